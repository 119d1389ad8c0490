"""Does one thread's access in a region meet another thread's access in the next region?

For each pair of accesses to one array, of which one writes, isl relates the threads that touch the
same element. If the relation is empty apart from a thread and itself, no barrier is needed between
the regions. If the first region's thread is always the lower, running threads in order is enough.
An index that is not affine may be any element.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from fcuda_py.analyses.accesses import Access
from fcuda_py.analyses.polyhedra import Points, Polyhedra, Unknown, bounded_effort, relation, sample
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.statements import Hazard

_THREADS = "[z, y, x] -> [c, b, a]"
_LOWER = "z < c or (z = c and y < b) or (z = c and y = b and x < a)"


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
        return "war" if not self.first.writes else "waw" if self.second.writes else "raw"


def find_crossings(before: list[Access], after: list[Access], space: Polyhedra) -> list[Crossing]:
    crossings = []
    touched: dict[Access, Points] = {}
    for first, second in itertools.product(before, after):
        same = first.array is second.array
        if not (first.writes or second.writes) or first.array.space is Space.PRIVATE:
            continue
        if not same and first.array.may_alias and second.array.may_alias:
            crossings.append(Crossing(first, second, False))
        elif same and (crossing := _cross(first, second, touched, space)):
            crossings.append(crossing)
    return crossings


def elements(access: Access, space: Polyhedra, with_thread: bool = False) -> tuple[Points, bool]:
    """What the access touches, after the thread that does so if asked, and whether exactly."""
    index = [space.algebra.polynomial(part) for part in access.index]
    known = [part if space.is_affine(access.context, part) else None for part in index]
    points, exact = space.image(access.context, [*(space.thread() * with_thread), *known])
    return points, exact and None not in known


def _cross(
    first: Access, second: Access, touched: dict[Access, Points], space: Polyhedra
) -> Crossing | None:
    try:
        with bounded_effort():
            for access in (first, second):
                if access not in touched:
                    touched[access] = elements(access, space, with_thread=True)[0]
            index = ", ".join(f"e{d}" for d in range(len(first.index)))
            unpack = relation(f"{{ [z, y, x, {index}] -> [[z, y, x] -> [{index}]] }}")
            one, other = (touched[access].apply(unpack).unwrap() for access in (first, second))
            meetings = one.apply_range(other.reverse())
            forward = relation(f"{{ {_THREADS} : {_LOWER} }}")
            for pairs, in_order in (
                (meetings & forward.reverse(), False),
                (meetings & forward, True),
            ):
                if not pairs.is_empty():
                    z, y, x, c, b, a = sample(pairs.wrap().flatten())
                    names = (f"({x}, {y}, {z})", f"({a}, {b}, {c})") if y or z or b or c else (x, a)
                    return Crossing(first, second, in_order, "threads {} and {}".format(*names))
    except Unknown:
        return Crossing(first, second, False)
    return None
