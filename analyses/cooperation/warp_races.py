"""Through which arrays do the lanes of a warp hand values on, with no barrier between them?

That is a race by the letter, but much code was written for GPUs whose warps ran in lockstep. A
rehearsal of some warps looks for two lanes that touch one element. Different warps were never in
step, so a race between them has no meaning to keep.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import TypeAlias

from fcuda_py.analyses.cooperation.sample_launch import (
    Element,
    Guess,
    Launch,
    Thread,
    Touch,
    holds_the_block,
    integer_parameters,
    sliced,
)
from fcuda_py.analyses.cooperation.waits import find_waits
from fcuda_py.ir.effects import effects_of, own_reads, own_writes
from fcuda_py.ir.expressions import BLOCK_IDX, WARP_SIZE, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import loads, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Barrier, Body, Collective, If, Stmt, Store, While

_Phase: TypeAlias = list[tuple[int, Touch]]  # each with its thread
_Touches: TypeAlias = dict[tuple[int, int, bool], Touch]  # by thread, statement and direction

_MOST_STEPS = 1500  # of one thread


@dataclass(frozen=True)
class Race:
    array: Array
    lanes: tuple[int, int]
    loc: Loc  # of the store


def warp_races(kernel: Kernel) -> list[Race]:
    """One for each array. The code must be free of exits."""
    suspects = _Neighbours(kernel.body).arrays
    if not suspects or kernel.threads == 1:
        return []
    body = sliced(kernel.body, suspects)
    launch = Launch.of(kernel, 2, _large_argument)
    launch = replace(launch, open_branches=frozenset(integer_parameters(kernel)))
    last_warp = (launch.threads - 1) // WARP_SIZE
    last_block = int(BLOCK_IDX[0] in effects_of(body).reads)
    positions = {id(stmt): position for position, stmt in enumerate(walk(body))}
    races: dict[Array, Race] = {}
    untried = {id(s) for s in walk(body) if suspects & (own_reads(s) | own_writes(s))}
    for block, warp in dict.fromkeys([(0, 0), (0, last_warp), (last_block, 0)]):
        ranks = range(warp * WARP_SIZE, min((warp + 1) * WARP_SIZE, launch.threads))
        for phase in _phases(body, [Thread(launch, block, rank) for rank in ranks], positions):
            untried -= {id(touch.stmt) for _, touch in phase}
            for race in _races(phase, suspects - races.keys(), positions):
                races.setdefault(race.array, race)
        if not untried:
            break
    return list(races.values())


def _large_argument(position: int) -> int:
    """As a size, a pitch or a row, it keeps the lanes apart. No two are alike."""
    return 4096 - 96 * (position % 32)


class _Neighbours:
    """The arrays that are written and accessed again, with perhaps no barrier between."""

    def __init__(self, body: Body) -> None:
        self.arrays: set[Array] = set()
        self._walk(body, frozenset(), False)

    def _walk(
        self, body: Body, seen: frozenset[tuple[Array, bool, bool]], atomic: bool
    ) -> frozenset[tuple[Array, bool, bool]]:
        """`seen` has each array since the last barrier, whether written, and whether atomically."""
        for stmt in body:
            own = [(load.array, False) for load in loads(stmt)]
            if isinstance(stmt, Store):
                own.append((stmt.array, True))
            for array, writes in own:
                meets = any(a is array and (w or writes) and not (t and atomic) for a, w, t in seen)
                if meets and array.space in (Space.SHARED, Space.GLOBAL):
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
    """What the lanes touch from one barrier to the next. Those furthest behind go on first.

    A lane that has been through a wait is in order with the others, until the block next meets.
    """
    wait_places = {wait.loop.loc for wait in find_waits(body) if not wait.only_retries}
    runs = {lane: lane.run(body) for lane in lanes}
    stops: dict[Thread, Stmt] = {}
    going = lanes
    while going:
        phase: _Phase = []
        for lane in going:
            stops.pop(lane, None)
            for pause in runs[lane]:
                if lane.steps > _MOST_STEPS:
                    break
                if not isinstance(pause, While):
                    stops[lane] = pause
                    break
            if lane.visited.isdisjoint(wait_places):
                phase += [(lane.rank, touch) for touch in lane.touches]
            lane.touches.clear()
            if lane in stops and holds_the_block(stops[lane]):
                lane.visited.clear()
        yield phase
        order = {lane: (holds_the_block(s), positions[id(s)]) for lane, s in stops.items()}
        first = min(order.values(), default=None)
        going = [lane for lane, place in order.items() if place == first]


def _races(phase: _Phase, arrays: Set[Array], positions: Mapping[int, int]) -> Iterator[Race]:
    by_element: defaultdict[Element, _Touches] = defaultdict(dict)
    for rank, touch in phase:
        if touch.element[0] in arrays:
            by_element[touch.element][rank, id(touch.stmt), touch.writes] = touch
    for (array, _), touches in by_element.items():
        touches = _without_peeks(touches, positions)
        stores = ((rank, touch) for (rank, *_), touch in touches.items() if touch.writes)
        races = (
            Race(array, (rank, other), store.stmt.loc)
            for rank, store in stores
            for (other, *_), touch in touches.items()
            if other != rank and _order_matters(store, touch)
        )
        if race := next(races, None):
            yield race


def _without_peeks(touches: _Touches, positions: Mapping[int, int]) -> _Touches:
    """A load ahead of an atomic, as in `if (v > *p) atomicMax(p, v)`, may see any older value."""
    last = max((positions[id(t.stmt)] for t in touches.values() if t.atomic), default=-1)
    return {key: t for key, t in touches.items() if t.writes or positions[id(t.stmt)] > last}


def _order_matters(store: Touch, other: Touch) -> bool:
    """An index from data may lie anywhere in a buffer, but a shared array is small."""
    guesses = store.guessed + other.guessed
    if guesses > (store.element[0].space is Space.SHARED) or (store.atomic and other.atomic):
        return False
    if any((branch, not side) in other.arms for branch, side in store.arms):
        return False
    if not other.writes:
        return True
    are_known = not any(isinstance(touch.value, Guess) for touch in (store, other))
    return store.stmt is not other.stmt and not (are_known and store.value == other.value)
