"""Two threads that meet at one element, on either side of a barrier.

The compiler must be right for every launch, so it keeps a barrier unless it can prove that no such
pair exists. Here the same test runs with the example's values, which often makes it exact.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.dependences import Crossing, elements, find_crossings
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, listed, parameters_of, pinned
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.explain.example import Example
from fcuda_py.explain.facts.trace import Visit, trace
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Barrier, Threads

Point = tuple[int, ...]
Touches = Mapping[Point, Sequence[Point]]  # the threads, as (z, y, x), at each element

_MOST_PASSINGS = 3  # of one barrier
_MOST_ACCESSES = 24  # on one side, nearest first
_MOST_TOUCHES = 20_000


@dataclass(frozen=True)
class Meeting:
    element: Point
    threads: tuple[Point, Point]
    touches: tuple[Touches, Touches]


@dataclass(frozen=True)
class Witness:
    crossing: Crossing
    meeting: Meeting | None  # None if data decides the elements
    certain: bool  # False if data decides whether the two accesses happen


class Witnesses:
    def __init__(self, kernel: Kernel, example: Example, removed: Collection[Loc]) -> None:
        """`kernel` has its regions, and still all its barriers."""
        self._space = Polyhedra(replace(kernel, block=example.block))
        self._visits, self._removed = trace(kernel, example), removed
        self._accesses = cache(self._find_accesses)

    def at(self, barrier: Loc) -> Witness | None:
        """A sure one if there is any, and then one that thread order would not honour."""
        passings = (
            position
            for position, visit in enumerate(self._visits)
            if visit and isinstance(visit.stmt, Barrier) and visit.stmt.loc == barrier
        )
        found = []
        for position in islice(passings, _MOST_PASSINGS):
            for witness in self._across(
                position, () if barrier in self._removed else self._removed
            ):
                if witness.certain and not witness.crossing.in_thread_order:
                    return witness
                found.append(witness)
        return max(found, key=lambda w: (w.certain, bool(w.meeting)), default=None)

    def _across(self, position: int, gone: Collection[Loc]) -> Iterator[Witness]:
        before = self._side(range(position - 1, -1, -1), gone)[::-1]
        after = self._side(range(position + 1, len(self._visits)), gone)
        crossings = find_crossings(before, after, self._space, every=True)
        for crossing in sorted(crossings, key=lambda c: (c.in_thread_order, c.hazard != "raw")):
            yield self._witness(crossing)

    def _side(self, positions: range, gone: Collection[Loc]) -> list[Access]:
        """What is touched between a barrier and the next that is not `gone`, nearest first."""
        found: list[Access] = []
        for position in positions:
            visit = self._visits[position]
            if not visit or len(found) >= _MOST_ACCESSES:
                break
            if isinstance(visit.stmt, Barrier) and visit.stmt.loc not in gone:
                break
            found += self._accesses(position)[:: positions.step]
        return found[:_MOST_ACCESSES]

    def _find_accesses(self, position: int) -> list[Access]:
        visit = self._visits[position]
        if not (isinstance(visit, Visit) and isinstance(visit.stmt, Threads)):
            return []
        return [
            access
            if visit.certain
            else replace(access, context=replace(access.context, certain=False))
            for access in find_accesses(visit.stmt.body, visit.known)
            if access.array.space is not Space.PRIVATE
        ]

    def _witness(self, crossing: Crossing) -> Witness:
        try:
            (first, sure), (second, also) = map(self._touches, (crossing.first, crossing.second))
        except Unknown:
            return Witness(crossing, None, False)
        meetings = (
            Meeting(element, (a, b), (first, second))
            for element in sorted(first.keys() & second.keys())
            for a in first[element]
            for b in second[element]
            if (a < b if crossing.in_thread_order else a > b)
        )
        meeting = next(meetings, None) if crossing.first.array is crossing.second.array else None
        return Witness(crossing, meeting, sure and also and bool(meeting))

    def _touches(self, access: Access) -> tuple[Touches, bool]:
        with bounded_effort():
            points, exact = elements(access, self._space, with_thread=True)
            exact, points = exact and not parameters_of(points), pinned(points, {})
        threads = defaultdict(list)
        for point in listed(points, _MOST_TOUCHES):
            threads[point[3:]].append(point[:3])
        return dict(threads), exact
