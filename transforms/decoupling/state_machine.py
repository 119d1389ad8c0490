"""Turn a thread's nested loops into one step of a state machine, which has no loop.

A step goes through the text once, and makes at most one round of each loop. A thread that needs
another round notes the loop in `resume`, which disables the rest of the step:

    A; while (c) B; C   =>   if (resume == RUNNING) { A; if (c) resume = LOOP; }
                             if (resume == LOOP) { resume = RUNNING; B; if (c) resume = LOOP; }
                             if (resume == RUNNING) { C; resume = VACANT; }

So a round of an inner loop and the rest of the outer loop's round share a step. No statement runs
that the thread would not have run, and a generator advances exactly as it does on a GPU.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import Live, live_before, live_inside, walk_live
from fcuda_py.analyses.scalars.trip_counts import is_rolled
from fcuda_py.ir.build import all_of, binary, const, negate, select
from fcuda_py.ir.effects import reads_memory
from fcuda_py.ir.expressions import TRUE, Expr, Var
from fcuda_py.ir.rewrite import find, map_bodies, rewrite
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, While
from fcuda_py.ir.types import BOOL, I32

RUNNING, VACANT = Var("RUNNING", I32), Var("VACANT", I32)


@dataclass(frozen=True)
class Machine:
    resume: Var
    names: Body  # defines the values of `resume`
    step: Body
    state: Live  # what a later step may read


def flatten_loops(body: Body) -> Machine:
    body = rewrite(body, _as_while)
    state = frozenset().union(
        *(
            live_before(loop.body, live_inside(loop, after))
            for loop, after in walk_live(body)
            if isinstance(loop, While)
        )
    )
    flattener = _Flattener(body)
    step = flattener.sequence((*body, Assign(flattener.resume, VACANT)))
    values = RUNNING, VACANT, *flattener.loops.values()
    names = tuple(Assign(value, const(number)) for number, value in enumerate(values))
    return Machine(flattener.resume, names, step, state)


def _as_while(loop: Stmt) -> Stmt | Body:
    """Its test is built twice, so that must not cost a second access to memory."""
    loc = loop.loc
    if isinstance(loop, For) and is_rolled(loop):
        advance = Assign(loop.counter, loop.counter + loop.step, loc=loc)
        counted = While(binary("<", loop.counter, loop.stop), (*loop.body, advance), loc=loc)
        return Assign(loop.counter, loop.start, loc=loc), *rewrite((counted,), _as_while)
    if isinstance(loop, While) and reads_memory(loop.condition):
        goes_on = Var("goes_on", BOOL)
        body = Assign(goes_on, loop.condition, loc=loc), If(goes_on, loop.body, loc=loc)
        return Assign(goes_on, TRUE, loc=loc), While(goes_on, body, loc=loc)
    return replace(loop) if isinstance(loop, While) else loop  # each is known by its identity


class _Flattener:
    def __init__(self, body: Body) -> None:
        self.resume = Var("resume", I32)
        self.loops = {id(loop): Var(f"LOOP_AT_{loop.loc.line}", I32) for loop in find(body, While)}
        self._running = binary("==", self.resume, RUNNING)

    def sequence(self, body: Body) -> Body:
        result: list[Stmt] = []
        plain: list[Stmt] = []

        def enable_plain() -> None:
            result.extend([If(self._running, tuple(plain), loc=plain[0].loc)] if plain else [])
            plain.clear()

        for stmt in body:
            if isinstance(stmt, While):
                plain.append(self._test(stmt, plain))
                enable_plain()
                result.append(self._round(stmt))
            elif isinstance(stmt, If) and find((stmt,), While):
                enable_plain()
                result.append(self._branch(stmt))
            else:
                plain.append(stmt)
        enable_plain()
        return tuple(result)

    def _test(self, loop: While, before: Iterable[Stmt] = ()) -> Stmt:
        known, again = Definitions(), Assign(self.resume, self.loops[id(loop)], loc=loop.loc)
        for stmt in before:
            known.step(stmt)
        is_sure = known.close(loop.condition) == TRUE
        return again if is_sure else If(loop.condition, (again,), loc=loop.loc)

    def _round(self, loop: While) -> Stmt:
        go, body = Assign(self.resume, RUNNING), (*loop.body, self._test(loop))
        if find(body, While):
            start = If(binary("==", self.resume, self.loops[id(loop)]), (go,), loc=loop.loc)
            return If(self._waits_in((loop,)), (start, *self.sequence(body)), loc=loop.loc)
        return If(self._waits_in((loop,)), (go, *body), loc=loop.loc)

    def _branch(self, branch: If) -> Stmt:
        """A thread that waits elsewhere goes through the second arm, and finds it all disabled."""
        condition = select(self._running, branch.condition, self._waits_in(branch.then))
        return map_bodies(replace(branch, condition=condition), self.sequence)

    def _waits_in(self, body: Body) -> Expr:
        elsewhere = (binary("!=", self.resume, self.loops[id(loop)]) for loop in find(body, While))
        return negate(all_of(elsewhere))
