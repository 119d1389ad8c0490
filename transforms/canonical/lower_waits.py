"""Make the loops that wait for another thread or block end as they do on a GPU.

Blocks run in order, and so do the threads between two barriers. A wait therefore ends at once if
what it waits for comes earlier, and this pass sees to the rest:

- A thread that takes a lock runs on to its release, with no barrier of ours between.
- Where a thread may wait for another of its block in any other way, they take turns.
- A block that waits for a later one is refused.
- In simulation, a wait that has come to repeat itself stops with a message.
- Flags and `volatile` buffers are accessed as atomics are, which no later pass fetches ahead,
  writes late or shares out among cores.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Set
from dataclasses import replace

from fcuda_py.analyses.cooperation.deadlocks import wait_for_later_block
from fcuda_py.analyses.cooperation.sample_launch import holds_the_block
from fcuda_py.analyses.cooperation.waits import Wait, changed_arrays, find_waits
from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import killed_by
from fcuda_py.ir.build import binary, const
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.effects import arrays_among, effects, effects_of, own_writes, uses
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    THREAD_IDX,
    Array,
    Binary,
    Cast,
    Const,
    Expr,
    Space,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    find,
    map_bodies,
    map_expressions,
    replace_statements,
    rewrite,
    walk,
)
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    If,
    Stmt,
    Store,
    While,
)
from fcuda_py.ir.types import I32
from fcuda_py.transforms.canonical.reconverge_warps import (
    PATIENCE,
    between_block_barriers,
    take_turns,
)


def lower_waits(kernel: Kernel, log: Log) -> Kernel:
    waits = find_waits(kernel.body)
    arrays = arrays_among(effects_of(kernel.body).symbols)
    signals = {array for array in arrays if array.volatile and array.space is Space.GLOBAL}
    if not (waits or signals):
        return kernel
    sections = _Sections(kernel, waits)
    _refuse_later_blocks(kernel, [wait for wait in waits if not sections.is_lock(wait)])
    settler = _Settler(kernel, waits, sections, log)
    body = settler.body(kernel.body)
    signals |= settler.taken_in_turns
    signals |= {poll.load.array for wait in waits for poll in wait.polls if poll.kind == "flag"}
    return replace(kernel, body=_as_atomics(body, signals))


def _refuse_later_blocks(kernel: Kernel, waits: list[Wait]) -> None:
    if found := wait_for_later_block(kernel, [wait for wait in waits if not wait.is_update]):
        raise Refusal(
            "grid-sync",
            "this loop waits for a later block, but a design runs its blocks one after another",
            found.loc,
            f"in a grid of {found.blocks} blocks, block {found.block} would wait for ever",
            "split the kernel in two here, or let blocks wait only for those with lower numbers",
        )


class _Sections:
    """The stretches of code from taking a lock to giving it back, in one thread."""

    def __init__(self, kernel: Kernel, waits: list[Wait]) -> None:
        self._waits = {id(wait.loop): wait for wait in waits}
        self._accesses = find_accesses(kernel.body, Definitions())
        self._kernel = kernel
        self.ends: dict[int, Stmt] = {}  # by the `id` of the loop that takes the lock
        for body in (kernel.body, *_bodies(kernel.body)):
            for run in between_block_barriers(body):
                for position, stmt in enumerate(run):
                    if id(stmt) in self._waits:
                        self._find(self._waits[id(stmt)], run[position:])

    def is_lock(self, wait: Wait) -> bool:
        return id(wait.loop) in self.ends

    def _find(self, wait: Wait, rest: Body) -> None:
        attempts = [poll.atomic for poll in wait.polls if poll.kind == "lock" and poll.atomic]
        taking = {id(store) for store in find(attempts, Store)}
        places = {(a.array, a.index) for a in self._accesses if id(a.stmt) in taking}
        if not places or self._waits_for_its_turn(attempts):
            return
        releases = {
            id(access.stmt)
            for access in self._accesses
            if access.writes and (access.array, access.index) in places
        }
        releases -= taking
        end = None
        for position, stmt in enumerate(rest):
            is_retaken = any(self._retakes(inner, wait) for inner in walk([stmt]))
            if end is not None and is_retaken:
                break
            if not releases.isdisjoint(map(id, walk([stmt]))):
                end = position
        if end is not None and not any(map(_meets_others, walk(rest[: end + 1]))):
            self.ends[id(wait.loop)] = rest[end]

    def _retakes(self, stmt: Stmt, wait: Wait) -> bool:
        other = self._waits.get(id(stmt))
        return other is not None and not other.polled.isdisjoint(wait.polled)

    def _waits_for_its_turn(self, attempts: list[Atomic]) -> bool:
        """A free lock looks the same to everyone, unlike `atomicCAS(&turn, threadIdx.x, -1)`."""
        tested = {id(store) for store in find(find(attempts, If), Store)}
        guards = (a.context.guards[-1] for a in self._accesses if id(a.stmt) in tested)
        return any(not uses(guard).isdisjoint(THREAD_IDX + BLOCK_IDX) for guard in guards)

    def is_one_thread(self, body: Body, arrays: Set[Array]) -> bool:
        """Are all the accesses to `arrays` in `body` under one test such as `threadIdx.x == 0`?"""
        kernel, inside = self._kernel, set(map(id, walk(body)))
        rows = kernel.block[1:] != (1, 1) if kernel.block else False
        if rows or not effects_of(kernel.body).reads.isdisjoint(THREAD_IDX[1:]):
            return False
        own = (a for a in self._accesses if a.array in arrays and id(a.stmt) in inside)
        tests = [set(filter(_picks_a_thread, access.context.guards)) for access in own]
        return bool(set.intersection(*tests))


def _bodies(body: Body) -> Iterator[Body]:
    return (inner for stmt in walk(body) for inner in bodies(stmt))


def _meets_others(stmt: Stmt) -> bool:
    return isinstance(stmt, Collective) or holds_the_block(stmt)


def _picks_a_thread(test: Expr) -> bool:
    match test:
        case Binary("==", Cast(index) | index, Const()):
            return index is THREAD_IDX[0]
    return False


class _Settler:
    def __init__(self, kernel: Kernel, waits: list[Wait], sections: _Sections, log: Log) -> None:
        self._kernel, self._sections, self._log = kernel, sections, log
        self._waits = {id(wait.loop): wait for wait in waits}
        self.taken_in_turns: set[Array] = set()

    def body(self, body: Body) -> Body:
        result: list[Stmt] = []
        for run in between_block_barriers(body):
            span = range(0) if any(map(holds_the_block, walk(run))) else self._span(run)
            result += self._in_order(run[: span.start])
            if span:
                result += self._in_turns(run[span.start : span.stop])
            result += self._in_order(run[span.stop :])
        return tuple(result)

    def _waits_in(self, body: Body) -> list[Wait]:
        return [self._waits[id(stmt)] for stmt in walk(body) if id(stmt) in self._waits]

    def _span(self, run: Body) -> range:
        """Where a thread may wait for another of its block, or end such a wait."""
        needy = [w for w in self._waits_in(run) if not self._sections.is_lock(w)]
        arrays = {array for wait in needy if self._may_be_ended(wait, run) for array in wait.polled}
        if not arrays or self._kernel.threads == 1 or self._sections.is_one_thread(run, arrays):
            return range(0)
        ends = [n for n, stmt in enumerate(run) if not arrays.isdisjoint(effects(stmt).symbols)]
        first, last = ends[0], ends[-1]
        for start, stmt in enumerate(run):  # no lock is left half inside
            if (release := self._sections.ends.get(id(stmt))) is not None:
                end = next(n for n, other in enumerate(run) if other is release)
                if start <= last and first <= end:
                    first, last = min(first, start), max(last, end)
        return range(first, last + 1)

    def _may_be_ended(self, wait: Wait, run: Body) -> bool:
        """A loop that only retries is taken for a lock if a barrier and a release come after it."""
        own = {id(poll.atomic): () for poll in wait.polls if poll.atomic}
        if not wait.only_retries:
            return not wait.polled.isdisjoint(changed_arrays(replace_statements(run, own)))
        retries = {id(stmt) for other in self._waits_in(run) for stmt in walk([other.loop])}
        later = itertools.dropwhile(lambda stmt: stmt is not wait.loop, walk(run))
        later = itertools.dropwhile(lambda s: not isinstance(s, Barrier | Collective), later)
        stores = (stmt for stmt in later if isinstance(stmt, Store) and id(stmt) not in retries)
        return any(store.array in wait.polled for store in stores)

    def _in_turns(self, body: Body) -> Body:
        waits = self._waits_in(body)
        self.taken_in_turns.update(*(wait.polled for wait in waits))
        message = "a thread may wait for another of its block here, so they take turns"
        self._log.applied("turns", message, waits[0].loop.loc)
        return take_turns(body, waits, self._kernel)

    def _in_order(self, body: Body) -> Body:
        result: list[Stmt] = []
        section: list[Stmt] = []
        releases: set[int] = set()  # of the locks that are held
        for stmt in body:
            if (release := self._sections.ends.get(id(stmt))) is not None:
                releases.add(id(release))
            done = map_bodies(stmt, self.body)
            wait = self._waits.get(id(stmt))
            guarded = _with_patience(done, wait) if wait else (done,)
            (section if releases else result).extend(guarded)
            releases.discard(id(stmt))
            if section and not releases:
                result += _undivided(tuple(section))
                section.clear()
        return tuple(result)


def _undivided(section: Body) -> Body:
    """Under a lock no lanes are in step. They are again once all have been through it."""
    if not (barriers := [stmt for stmt in find(section, Barrier) if stmt.kind == "warp"]):
        return section
    bare = rewrite(section, lambda stmt: () if stmt in barriers else stmt)
    return barriers[0], *bare, replace(barriers[-1])


def _with_patience(loop: Stmt, wait: Wait) -> Body:
    """Count the rounds since the loop last got on by itself, unless it does in each."""
    assert isinstance(loop, While)
    counters, loc = wait.counters, loop.loc
    if counters is None or counters & killed_by(loop.body) or wait.is_update:
        return (loop,)
    rounds = Var("idle_rounds", I32)
    reset = Assign(rounds, const(0), loc=loc)
    body = rewrite(loop.body, lambda s: (s, reset) if counters & own_writes(s) else s)
    count = Assign(rounds, rounds + 1, loc=loc)
    message = f"the loop at line {loc.line} waits for something that no earlier block has done"
    check = Assert(binary("<", rounds, PATIENCE), message, loc=loc)
    return reset, replace(loop, body=(*body, count, check))


def _as_atomics(body: Body, arrays: Set[Array]) -> Body:
    result: list[Stmt] = []
    for stmt in body:
        if isinstance(stmt, Atomic) or arrays.isdisjoint(effects(stmt).symbols):
            result.append(stmt)
        else:
            result += _with_atomics(
                map_bodies(stmt, lambda inner: _as_atomics(inner, arrays)), arrays
            )
    return tuple(result)


def _with_atomics(stmt: Stmt, arrays: Set[Array]) -> Body:
    """The statement's own accesses. A loop reads again at the end of each round."""
    reads: list[Stmt] = []

    def atomic(inner: Stmt) -> Atomic:
        return Atomic((inner,), volatile=True, loc=stmt.loc)

    def seen(expr: Expr) -> Expr:
        if arrays.isdisjoint(uses(expr)):
            return expr
        reads.append(atomic(Assign(variable := Var("seen", expr.type), expr, loc=stmt.loc)))
        return variable

    if isinstance(stmt, Assign):
        return (atomic(stmt),)
    match rest := map_expressions(stmt, seen):
        case Store(array) if array in arrays:
            rest = atomic(rest)
        case While(body=body):
            rest = replace(rest, body=(*body, *map(replace, reads)))
    return *reads, rest
