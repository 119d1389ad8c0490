"""Through which arrays do the lanes of a warp pass values, with no barrier between them?

That is a race by the letter, but much code is warp-synchronous: written for GPUs whose warps ran in
lockstep. Some warps are interpreted, in search of two lanes that access one element. Different
warps were never in lockstep, so a race between them has no meaning to keep.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import TypeAlias

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier
from fcuda_py.analyses.cooperation.interpreter import (
    Element,
    Launch,
    Thread,
    TracedAccess,
    integer_parameters,
    slice_for,
)
from fcuda_py.analyses.cooperation.spin_waits import find_spin_waits
from fcuda_py.ir.effects import effects_of, own_reads, own_writes
from fcuda_py.ir.expressions import BLOCK_IDX, WARP_SIZE, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import loads, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Barrier, Body, Collective, If, Stmt, Store, While

_Phase: TypeAlias = list[tuple[int, TracedAccess]]  # each with its thread
_ElementTrace: TypeAlias = dict[tuple[int, int, bool], TracedAccess]  # by thread, stmt, writes
_Seen: TypeAlias = frozenset[tuple[Array, bool, bool]]  # an array, if written, and if atomically

_MAX_THREAD_STEPS = 1500


@dataclass(frozen=True)
class WarpRace:
    """Two lanes of a warp access one element of `array`, and one of them stores."""

    array: Array
    lanes: tuple[int, int]
    loc: Loc  # of the store


def warp_races(kernel: Kernel) -> list[WarpRace]:
    """One race for each array on which any is seen. The code must be free of exits."""
    candidates = _Candidates(kernel.body).arrays
    if not candidates or kernel.threads == 1:
        return []
    body = slice_for(kernel.body, candidates)
    launch = Launch.of(kernel, 2, _large_argument)
    launch = replace(launch, free_symbols=frozenset(integer_parameters(kernel)))
    last_warp = (launch.threads - 1) // WARP_SIZE
    last_block = int(BLOCK_IDX[0] in effects_of(body).reads)
    positions = {id(stmt): position for position, stmt in enumerate(walk(body))}
    races: dict[Array, WarpRace] = {}
    unreached = {id(s) for s in walk(body) if candidates & (own_reads(s) | own_writes(s))}
    for block, warp in dict.fromkeys([(0, 0), (0, last_warp), (last_block, 0)]):
        ranks = range(warp * WARP_SIZE, min((warp + 1) * WARP_SIZE, launch.threads))
        for phase in _phases(body, [Thread(launch, block, rank) for rank in ranks], positions):
            unreached -= {id(access.stmt) for _, access in phase}
            for race in _races(phase, candidates - races.keys(), positions):
                races.setdefault(race.array, race)
        if not unreached:
            break
    return list(races.values())


def _large_argument(position: int) -> int:
    """A value for an argument that keeps lanes apart, as a size or a pitch. No two are alike."""
    return 4096 - 96 * (position % 32)


class _Candidates:
    """The arrays that are written and accessed again, with perhaps no barrier between."""

    def __init__(self, body: Body) -> None:
        self.arrays: set[Array] = set()
        self._walk(body, frozenset(), False)

    def _walk(self, body: Body, seen: _Seen, atomic: bool) -> _Seen:
        """Note the conflicts in `body`, given the accesses since the last barrier. Return those."""
        for stmt in body:
            own = [(load.array, False) for load in loads(stmt)]
            if isinstance(stmt, Store):
                own.append((stmt.array, True))
            for array, writes in own:
                earlier = ((wrote, was_atomic) for a, wrote, was_atomic in seen if a is array)
                conflicts = any((w or writes) and not (a and atomic) for w, a in earlier)
                if conflicts and array.space in (Space.SHARED, Space.GLOBAL):
                    self.arrays.add(array)
                seen |= {(array, writes, atomic)}
            match stmt:
                case Barrier() | Collective():
                    seen = frozenset()
                case Atomic():
                    seen = self._walk(stmt.body, seen, True)
                case If(_, then, otherwise):
                    seen = self._walk(then, seen, atomic) | self._walk(otherwise, seen, atomic)
                case While():
                    if not (again := self._walk(stmt.body, seen, atomic)) <= seen:
                        seen |= self._walk((If(stmt.condition, stmt.body),), again, atomic)
        return seen


def _phases(body: Body, lanes: list[Thread], positions: Mapping[int, int]) -> Iterator[_Phase]:
    """What the lanes access from one barrier to the next. Those furthest behind run first.

    A lane that has been through a spin-wait is ordered with the others, until a block barrier.
    """
    wait_locs = {wait.loop.loc for wait in find_spin_waits(body) if not wait.only_retries}
    runs = {lane: lane.run(body) for lane in lanes}
    points: dict[Thread, Stmt] = {}
    running = lanes
    while running:
        phase: _Phase = []
        for lane in running:
            points.pop(lane, None)
            for point in runs[lane]:
                if lane.steps > _MAX_THREAD_STEPS:
                    break
                if not isinstance(point, While):
                    points[lane] = point
                    break
            if lane.visited.isdisjoint(wait_locs):
                phase += [(lane.rank, access) for access in lane.trace]
            lane.trace.clear()
            if lane in points and is_block_barrier(points[lane]):
                lane.visited.clear()
        yield phase
        order = {lane: (is_block_barrier(s), positions[id(s)]) for lane, s in points.items()}
        first = min(order.values(), default=None)
        running = [lane for lane, place in order.items() if place == first]


def _races(phase: _Phase, arrays: Set[Array], positions: Mapping[int, int]) -> Iterator[WarpRace]:
    """A race for each element of `arrays` that has one in this phase."""
    by_element: defaultdict[Element, _ElementTrace] = defaultdict(dict)
    for rank, access in phase:
        if access.element[0] in arrays:
            by_element[access.element][rank, id(access.stmt), access.writes] = access
    for (array, _), trace in by_element.items():
        trace = _without_early_loads(trace, positions)
        stores = ((rank, access) for (rank, *_), access in trace.items() if access.writes)
        races = (
            WarpRace(array, (rank, other), store.stmt.loc)
            for rank, store in stores
            for (other, *_), access in trace.items()
            if other != rank and _order_matters(store, access)
        )
        if race := next(races, None):
            yield race


def _without_early_loads(trace: _ElementTrace, positions: Mapping[int, int]) -> _ElementTrace:
    """Drop loads ahead of an atomic, as in `if (v > *p) atomicMax(p, v)`: any value serves."""
    last = max((positions[id(t.stmt)] for t in trace.values() if t.atomic), default=-1)
    return {key: t for key, t in trace.items() if t.writes or positions[id(t.stmt)] > last}


def _order_matters(store: TracedAccess, other: TracedAccess) -> bool:
    """Does the result depend on which of two lanes' accesses to an element comes first?"""
    opaque_indices = store.opaque_index + other.opaque_index
    # An index from data may lie anywhere in a buffer, but a shared array is small.
    allowed = 1 if store.element[0].space is Space.SHARED else 0
    if opaque_indices > allowed or (store.atomic and other.atomic):
        return False
    if any((branch, not side) in other.arms for branch, side in store.arms):
        return False
    if not other.writes:
        return True
    store_the_same = store.value.known and store.value == other.value
    return store.stmt is not other.stmt and not store_the_same
