"""Does one thread's access in a region meet another thread's access in the next region?

For each pair of accesses to one array, of which one writes, isl relates the threads that touch the
same element. If the relation is empty apart from a thread and itself, no barrier is needed between
the regions. If the first region's thread is always the lower, running threads in order is enough.
An index that is not affine may be any element.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.symbolic.sets import Points, Polyhedra, bounded_effort, meeting_threads
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.statements import Hazard


@dataclass(frozen=True)
class Crossing:
    """Accesses through which different threads depend on one another."""

    first: Access
    second: Access
    in_thread_order: bool
    witness: str = ""  # two threads that may meet

    @property
    def array(self) -> Array:
        return self.first.array

    @property
    def hazard(self) -> Hazard:
        """Which of the two accesses write."""
        return "war" if not self.first.writes else "waw" if self.second.writes else "raw"


def find_crossings(
    before: list[Access], after: list[Access], sets: Polyhedra, every: bool = False
) -> list[Crossing]:
    """The dependences between different threads of two regions.

    Without `every`, those of an array end at the first that thread order does not honour.
    """
    crossings, blocked = [], set[Array]()
    touches = cache(lambda access: elements(access, sets, with_thread=True)[0])
    for first, second in itertools.product(before, after):
        same = first.array is second.array
        if not (first.writes or second.writes) or first.array.space is Space.PRIVATE:
            continue
        if not same and first.array.may_alias and second.array.may_alias:
            crossings.append(Crossing(first, second, False))
        elif same and first.array not in blocked and (found := _cross(first, second, touches)):
            crossings.append(found)
            if not (every or found.in_thread_order):
                blocked.add(first.array)
    return crossings


def elements(access: Access, sets: Polyhedra, with_thread: bool = False) -> tuple[Points, bool]:
    """What the access touches, after the thread that does so if asked, and whether exactly."""
    index = [sets.algebra.index(part) for part in access.index]
    known = [part if sets.is_affine(access.context, part) else None for part in index]
    points, exact = sets.image(access.context, [*sets.thread(), *known] if with_thread else known)
    return points, exact and None not in known


def _cross(first: Access, second: Access, touches: Callable[[Access], Points]) -> Crossing | None:
    """The dependence between two accesses. If it is unknown, one is assumed and reported."""
    try:
        with bounded_effort():
            threads = meeting_threads(touches(first), touches(second))
    except Unknown:
        return Crossing(first, second, False)
    if not threads:
        return None
    (z, y, x), (c, b, a) = threads
    names = ((x, y, z), (a, b, c)) if y or z or b or c else (x, a)
    return Crossing(first, second, threads[0] < threads[1], "threads {} and {}".format(*names))
