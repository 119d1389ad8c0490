"""How do the rounds of a sweep depend on one another, through the arrays on chip?

No barrier stands between the rounds, so no thread depends on another in any of them. What is left
is whether a thread comes back to an element of its own.
"""

from __future__ import annotations

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import (
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    constant_of,
    product,
)
from fcuda_py.ir.directives import Dependence
from fcuda_py.ir.effects import arrays_among, effects, variables_among
from fcuda_py.ir.expressions import Space, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Atomic, For, Threads


def sweep_dependences(
    sweep: For, region: Threads, trips: int | None, ranges: Ranges
) -> tuple[Dependence, ...]:
    """What holds of the sweep's one region, both alone and flattened. A round takes `trips`."""
    if find(region.body, Atomic) or region.ordered:
        return ()
    counters = (loop.counter for loop in find([sweep], For))
    algebra = Algebra(ranges, frozenset([*variables_among(effects(sweep).writes), *counters]))
    accesses, found = find_accesses(region.body, Definitions()), []
    for array in arrays_among(effects(region).reads & effects(region).writes):
        if array.space is not Space.SHARED:
            continue
        own = [access for access in accesses if access.array is array]
        if _moves_on(own, sweep.counter, algebra):
            found.append(Dependence(array))
        elif trips and all(algebra.is_uniform(part) for access in own for part in access.index):
            found.append(Dependence(array, trips))
    return tuple(found)


def _moves_on(accesses: list[Access], round_: Var, algebra: Algebra) -> bool:
    """Does each round take a thread along the array's rows, past all that it has touched?"""
    motions: set[tuple[Polynomial, int]] = set()
    offsets: list[int] = []
    for access in accesses:
        if not (parts := algebra.split(algebra.polynomial(access.index[-1]))):
            return False
        start, slopes = parts
        step = as_number(slopes.pop(algebra.polynomial(round_), ZERO)) or 0
        motions.add((start - constant_of(start), step))
        rest = sum((product(slope, atom) for atom, slope in slopes.items()), ZERO)
        offsets += (end + constant_of(start) for end in algebra.interval(rest))
    return len(motions) == 1 and max(offsets) - min(offsets) < abs(step)
