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
from functools import cache, partial

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    Relation,
    bounded_effort,
    relation,
    sample,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.statements import Hazard

_LOWER = "z < c or (z = c and y < b) or (z = c and y = b and x < a)"
_FORWARD = relation(f"{{ [z, y, x] -> [c, b, a] : {_LOWER} }}")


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


def find_crossings(
    before: list[Access], after: list[Access], space: Polyhedra, every: bool = False
) -> list[Crossing]:
    """Without `every`, those of an array end at the first that thread order does not honour."""
    crossings, blocked = [], set[Array]()
    touches = cache(partial(_touches, space=space))
    for first, second in itertools.product(before, after):
        same = first.array is second.array
        if not (first.writes or second.writes) or first.array.space is Space.PRIVATE:
            continue
        if not same and first.array.may_alias and second.array.may_alias:
            crossings.append(Crossing(first, second, False))
        elif same and first.array not in blocked and (found := _cross(first, second, touches)):
            crossings.append(found)
            blocked |= set() if every or found.in_thread_order else {first.array}
    return crossings


def elements(access: Access, space: Polyhedra, with_thread: bool = False) -> tuple[Points, bool]:
    """What the access touches, after the thread that does so if asked, and whether exactly."""
    index = [space.algebra.index(part) for part in access.index]
    known = [part if space.is_affine(access.context, part) else None for part in index]
    points, exact = space.image(access.context, [*(space.thread() * with_thread), *known])
    return points, exact and None not in known


def _touches(access: Access, space: Polyhedra) -> Relation:
    """From each thread to its elements."""
    index = ", ".join(f"e{d}" for d in range(len(access.index)))
    unpack = relation(f"{{ [z, y, x, {index}] -> [[z, y, x] -> [{index}]] }}")
    return elements(access, space, with_thread=True)[0].apply(unpack).unwrap()


def _cross(first: Access, second: Access, touches: Callable[[Access], Relation]) -> Crossing | None:
    try:
        with bounded_effort():
            meetings = touches(first).apply_range(touches(second).reverse())
            for pairs, in_order in (
                (meetings & _FORWARD.reverse(), False),
                (meetings & _FORWARD, True),
            ):
                if not pairs.is_empty():
                    z, y, x, c, b, a = sample(pairs.wrap().flatten())
                    names = (f"({x}, {y}, {z})", f"({a}, {b}, {c})") if y or z or b or c else (x, a)
                    return Crossing(first, second, in_order, "threads {} and {}".format(*names))
    except Unknown:
        return Crossing(first, second, False)
    return None
