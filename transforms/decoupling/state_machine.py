"""Turn a thread's nested loops into one step of a state machine, which has no loop.

A step goes through the text once, and makes at most one iteration of each loop. A thread that needs
another notes the loop in `resume`, which disables the rest of the step:

    A; while (c) B; C   =>   if (resume == RUNNING) { A; if (c) resume = LOOP; }
                             if (resume == LOOP) { resume = RUNNING; B; if (c) resume = LOOP; }
                             if (resume == RUNNING) { C; resume = VACANT; }

So an iteration of an inner loop shares a step with the rest of the outer loop's. No statement runs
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
class StateMachine:
    """A thread's code as one step, which is run until `resume` is `VACANT`."""

    resume: Var
    names: Body  # defines the values of `resume`
    step: Body
    state: Live  # what a later step may read


def to_state_machine(body: Body) -> StateMachine:
    """Turn the rolled loops of a thread's code into the states of a machine."""
    body = rewrite(body, _as_while)
    state = frozenset().union(
        *(
            live_before(loop.body, live_inside(loop, after))
            for loop, after in walk_live(body)
            if isinstance(loop, While)
        )
    )
    predicator = _Predicator(body)
    step = predicator.sequence((*body, Assign(predicator.resume, VACANT)))
    values = RUNNING, VACANT, *predicator.loops.values()
    names = tuple(Assign(value, const(number)) for number, value in enumerate(values))
    return StateMachine(predicator.resume, names, step, state)


def _as_while(loop: Stmt) -> Stmt | Body:
    """A rolled loop as a `While` whose test reads no memory, since the test is built twice."""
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


class _Predicator:
    def __init__(self, body: Body) -> None:
        self.resume = Var("resume", I32)
        self.loops = {id(loop): Var(f"LOOP_AT_{loop.loc.line}", I32) for loop in find(body, While)}
        self._running = binary("==", self.resume, RUNNING)

    def sequence(self, body: Body) -> Body:
        """The body without loops, each part under the state in which it runs."""
        result: list[Stmt] = []
        plain: list[Stmt] = []

        def enable_plain() -> None:
            if plain:
                result.append(If(self._running, tuple(plain), loc=plain[0].loc))
            plain.clear()

        for stmt in body:
            if isinstance(stmt, While):
                plain.append(self._test(stmt, plain))
                enable_plain()
                result.append(self._iteration(stmt))
            elif isinstance(stmt, If) and find((stmt,), While):
                enable_plain()
                result.append(self._branch(stmt))
            else:
                plain.append(stmt)
        enable_plain()
        return tuple(result)

    def _test(self, loop: While, before: Iterable[Stmt] = ()) -> Stmt:
        """Ask for an iteration of the loop, if its condition holds after `before`."""
        known, again = Definitions(), Assign(self.resume, self.loops[id(loop)], loc=loop.loc)
        for stmt in before:
            known.step(stmt)
        is_sure = known.close(loop.condition) == TRUE
        return again if is_sure else If(loop.condition, (again,), loc=loop.loc)

    def _iteration(self, loop: While) -> Stmt:
        go, body = Assign(self.resume, RUNNING), (*loop.body, self._test(loop))
        if find(body, While):
            start = If(binary("==", self.resume, self.loops[id(loop)]), (go,), loc=loop.loc)
            return If(self._waits_in((loop,)), (start, *self.sequence(body)), loc=loop.loc)
        return If(self._waits_in((loop,)), (go, *body), loc=loop.loc)

    def _branch(self, branch: If) -> Stmt:
        """The branch, with loops inside. A thread that waits elsewhere idles through its `else`."""
        condition = select(self._running, branch.condition, self._waits_in(branch.then))
        return map_bodies(replace(branch, condition=condition), self.sequence)

    def _waits_in(self, body: Body) -> Expr:
        elsewhere = (binary("!=", self.resume, self.loops[id(loop)]) for loop in find(body, While))
        return negate(all_of(elsewhere))
