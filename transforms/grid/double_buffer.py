"""Load the next tile and store the last one while this one is computed.

    for (i) { load x; threads { ... } store y }
      =>   for (i) dataflow { task load_x;  task compute;  task store_y }

Each task is the loop's body with the other tasks' statements left out, and the tiles between them
become ping-pong buffers. A transfer gets a task of its own only if its addresses follow from the
loop's counter, and if running ahead or behind cannot change what is read. What remains is computed
in order, as before.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import Live, exposed, live_inside, with_liveness
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.threads.uniformity import uses_atomic_results
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    may_fault,
    on_chip_arrays,
    own_reads,
    reads_memory,
    variables_among,
)
from fcuda_py.ir.expressions import Array, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, replace_statements, rewrite
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Body,
    Declare,
    Direction,
    For,
    If,
    Stmt,
    Task,
    Threads,
    Transfer,
)
from fcuda_py.transforms.common.flatten import ASSUMPTION, TOO_MANY_STEPS, flatten, perfect_nest
from fcuda_py.transforms.common.simplify import without_dead_assignments

_PING_PONG = Storage(depth=2)


def double_buffer(kernel: Kernel, log: Log, part: Part) -> Kernel:
    """Make dataflow regions of the loops whose transfers can overlap with computation."""
    if not find(kernel.body, Transfer):
        return kernel
    reason = None
    if uses_atomic_results(kernel.body):
        reason = "blocks may wait for one another through atomics"
    elif sum(isinstance(port.parameter, Array) for port in kernel.ports) > part.memory_ports:
        reason = "tasks cannot share an adapter, and the part has too few"
    else:
        body = _DoubleBufferer(kernel, log).body(kernel.body, frozenset(), Definitions())
        if find(body, Task):
            kernel = replace(kernel, body=body, counts=kernel.counts | {"blocks"})
            if any(check.message == TOO_MANY_STEPS for check in find(body, Assert)):
                kernel = replace(kernel, assumptions=(*kernel.assumptions, ASSUMPTION))
            return kernel
    reason = reason or "each one depends on the computation around it"
    log.missed("overlap", f"transfers do not overlap with computation: {reason}", kernel.loc)
    return kernel


class _DoubleBufferer:
    def __init__(self, kernel: Kernel, log: Log) -> None:
        self._ranges, self._log = Ranges(kernel), log
        self._names = {port.parameter: port.source for port in kernel.ports}

    def body(self, body: Body, after: Live, known: Definitions) -> Body:
        """`body` with its loops double-buffered, where they can be."""
        result: list[Stmt] = []
        known = known.copy()
        for stmt, live in with_liveness(body, after):
            result += self._statement(stmt, live, known) if find([stmt], Transfer) else [stmt]
            known.step(stmt)
        return tuple(result)

    def _statement(self, stmt: Stmt, after: Live, known: Definitions) -> Body:
        """Double-buffer the innermost loop that allows it, since that runs most often."""
        if isinstance(stmt, Transfer):
            return (stmt,)
        nest = perfect_nest(stmt, known, self._ranges) if isinstance(stmt, For) else []
        deepest = nest[-1] if nest else stmt
        live = live_inside(stmt, after) | exposed(deepest)
        inner = map_bodies(deepest, lambda body: self.body(body, live, known.inside(stmt)))
        if not find([inner], Task):
            for first in range(len(nest)):
                if overlapped := self._overlapped(nest[first:], live if first else after):
                    return replace_statements((stmt,), {id(nest[first]): overlapped})
        return replace_statements((stmt,), {id(deepest): inner})

    def _overlapped(self, nest: list[For], after: Live) -> Body:
        """The nest as one dataflow loop, or nothing if no transfer can have a task."""
        if variables_among(effects(nest[0]).writes & (after | exposed(nest[0]))):
            return ()
        setup, loop = flatten(nest)
        independent = all(level.over in ("blocks", "rounds") for level in nest)
        lifted = _independent_transfers(loop.body, independent, after)
        computing = find(loop.body, Threads)
        if not (lifted and computing):
            return ()
        names = ", ".join(dict.fromkeys(f"'{self._names[t.array]}'" for t in lifted))
        unit = "block" if nest[-1].over == "blocks" else "round"
        message = f"the transfers of {names} overlap with the computation of another {unit}"
        self._log.applied("overlap", message, lifted[0].loc)
        tasks = _tasks(loop.body, lifted)
        return *setup, replace(loop, body=tasks, schedule=Schedule(dataflow=True))


def _data_dependent(body: Body) -> set[Symbol]:
    """The variables that only the computing task can know."""
    tainted: set[Symbol] = set()
    while True:
        found = {
            v
            for s in _leaves(body, tainted)
            if not _is_control(s, tainted) and not isinstance(s, Transfer)
            for v in variables_among(effects(s).writes)
        }
        if found <= tainted:
            return tainted
        tainted |= found


def _is_control(stmt: Stmt, tainted: set[Symbol]) -> bool:
    """Could every task work out the statement's own expressions?"""
    return (
        isinstance(stmt, Assign | If)
        and not arrays_among(own_reads(stmt))
        and tainted.isdisjoint(own_reads(stmt))
    )


def _leaves(body: Body, tainted: set[Symbol]) -> Iterator[Stmt]:
    """The statements in order, looking into the branches that every task can decide."""
    for stmt in body:
        if isinstance(stmt, If) and _is_control(stmt, tainted):
            yield from _leaves((*stmt.then, *stmt.otherwise), tainted)
        elif not (isinstance(stmt, Declare) and isinstance(stmt.symbol, Var)):
            yield stmt


def _independent_transfers(body: Body, independent: bool, after: Live) -> list[Transfer]:
    """The transfers that can have tasks. If `independent`, no iteration reads another's stores."""
    tainted, whole = _data_dependent(body), effects_of(body)
    leaves = list(_leaves(body, tainted))
    writers = Counter(a for s in leaves if not isinstance(s, Declare) for a in effects(s).writes)

    def may_move(position: int, transfer: Transfer) -> bool:
        array = transfer.array
        if array.may_alias or not tainted.isdisjoint(effects(transfer).reads):
            return False
        if array in whole.reads & whole.writes and not independent:
            return False
        if transfer.direction == "load":
            is_last = writers[transfer.buffer] == 1 and transfer.buffer not in after
            return is_last and array not in effects_of(leaves[:position]).writes
        later = effects_of(leaves[position + 1 :])
        kept = effects(transfer).reads
        return (
            array not in later.reads
            and later.writes.isdisjoint(arrays_among(kept))
            and after.isdisjoint(arrays_among(kept))
        )

    movable = [s for i, s in enumerate(leaves) if isinstance(s, Transfer) and may_move(i, s)]
    rest = effects_of(s for s in leaves if not any(s is transfer for transfer in movable))
    # A port has one task that reads it, and one that writes it.
    return [
        t for t in movable if t.array not in (rest.reads if t.direction == "load" else rest.writes)
    ]


def _tasks(body: Body, lifted: list[Transfer]) -> Body:
    """The loop's body as tasks: loads, the computation, and stores."""
    tainted, loc = _data_dependent(body), lifted[0].loc
    # The leading assignments, up to the last division, are made once, by a task of theirs.
    leading = takewhile(lambda s: isinstance(s, Assign) and not reads_memory(s.value), body)
    dear = [n for n, s in enumerate(leading, 1) if isinstance(s, Assign) and may_fault(s.value)]
    cheap = max(dear, default=0)
    locate, body = body[:cheap], body[cheap:]
    rest = replace_statements(body, {id(transfer): () for transfer in lifted})
    ping_pongs = [array for array in on_chip_arrays(lifted) if array in effects_of(rest).symbols]

    def only(keeps: Callable[[Stmt], bool], body: Body = body) -> Body:
        kept: list[Stmt] = []
        for stmt in body:
            if _is_control(stmt, tainted):
                kept.append(map_bodies(stmt, lambda inner: only(keeps, inner)))
            elif keeps(stmt):
                kept.append(stmt)
        return tuple(kept)

    def task(name: str, transfers: list[Transfer], others: bool = False) -> Task:
        chosen = set(map(id, transfers))
        code = only(lambda stmt: (id(stmt) in chosen) != others)
        code = rewrite(
            code, lambda s: () if isinstance(s, Declare) and s.symbol in ping_pongs else s
        )
        loc = (find(code, Transfer) + find(code, Threads))[0].loc
        return Task(name, without_dead_assignments(code), loc=loc)

    def movers(direction: Direction) -> Iterator[Task]:
        for array in dict.fromkeys(t.array for t in lifted if t.direction == direction):
            own = [t for t in lifted if (t.array, t.direction) == (array, direction)]
            yield task(f"{direction}_{array.name}", own)

    return (
        *(Declare(array, _PING_PONG) for array in ping_pongs),
        *([Task("locate", locate, loc=loc)] if locate else []),
        *movers("load"),
        task("compute", lifted, others=True),
        *movers("store"),
    )
