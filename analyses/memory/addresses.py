"""The form of a global address: a uniform base, plus coordinates times uniform strides.

    (by*16 + ty + i) * width + bx*16 + tx + j   =   base + width * (ty + i) + 1 * (tx + j)

The whole is not affine, but each coordinate is. The last has stride 1, and is the direction of a
burst; the others number the rows. A large constant factor is a stride too, as in `a[i * 1024 + j]`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    number,
    primitive,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import THREAD_IDX

_NEAR = 16  # elements: a gap that a burst may as well cover


@dataclass(frozen=True)
class Address:
    base: Polynomial
    strides: tuple[Polynomial, ...]
    coordinates: tuple[Polynomial, ...]

    def rebased(self, other: Address, algebra: Algebra) -> Address | None:
        """This address from the base of `other`, if the two are neighbours in one tile."""
        if self.strides != other.strides:
            return None
        gap, coordinates = self.base - other.base, []
        for stride, mine, theirs in zip(
            self.strides, self.coordinates, other.coordinates, strict=True
        ):
            factor, monomial = terms(stride)[0]
            steps = round({m: c for c, m in terms(gap)}.get(monomial, 0) / factor)
            gap -= product(number(steps), stride)
            coordinates.append(mine + steps)
            a, b = algebra.interval(coordinates[-1]), algebra.interval(theirs)
            if max(a.low - b.high, b.low - a.high) > _NEAR:
                return None
        return Address(other.base, self.strides, tuple(coordinates)) if gap == ZERO else None

    def overlaps(self, other: Address, algebra: Algebra) -> bool:
        """Are the columns of the two shared or interleaved, not just next to one another?"""
        a, b = (algebra.interval(address.coordinates[-1]) for address in (self, other))
        return (
            max(a.low - b.high, b.low - a.high) <= 0
            or min(a.high - a.low, b.high - b.low) < 2 * _NEAR
        )


def address_of(access: Access, algebra: Algebra) -> Address:
    (index,) = access.index
    counters = {span.counter for span in access.context.spans}
    if reads_memory(index) or uses(index) & algebra.varying - counters - set(THREAD_IDX):
        raise Unknown("its index depends on data, or on what earlier iterations did")
    if (parts := algebra.split(algebra.polynomial(index))) is None:
        raise Unknown("its index multiplies two values that differ between threads")
    base, coefficients = parts
    rows: defaultdict[Polynomial, Polynomial] = defaultdict(lambda: ZERO)
    steps = []
    for atom, coefficient in coefficients.items():
        if (step := as_number(coefficient)) is not None:
            steps.append((step, atom))
        else:
            factor, stride = primitive(coefficient)
            rows[stride] += factor * atom
    levels = [_dense(*row) for row in sorted(rows.items(), key=lambda row: str(row[0]))]
    levels += _levels(steps, algebra, 1 if access.writes else 2)
    return Address(base, tuple(s for s, _ in levels), tuple(c for _, c in levels))


def _dense(stride: Polynomial, coordinate: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Rows `3 * y` at a stride of `width` are rows `y` at a stride of `3 * width`."""
    common = math.gcd(*(factor for factor, _ in terms(coordinate)))
    return product(number(common), stride), sum(
        (c // common * m for c, m in terms(coordinate)), ZERO
    )


def _levels(
    steps: list[tuple[int, Polynomial]], algebra: Algebra, sparsest: int
) -> list[tuple[Polynomial, Polynomial]]:
    """Terms with constant factors, as rows and columns: a new row starts where a gap opens.

    A read may cover a gap as long as its data, which the thread's next read usually fills.
    """
    levels = [(ONE, ZERO)]
    for step, atom in sorted(steps, key=lambda pair: abs(pair[0])):
        stride, coordinate = int(levels[-1][0]), levels[-1][1]
        low, high = algebra.interval(coordinate)
        if step % stride == 0 and abs(step) // stride <= max(
            sparsest * (high - low + 1), _NEAR * (stride == 1)
        ):
            levels[-1] = (number(stride), coordinate + step // stride * atom)
        else:
            levels.append((number(abs(step)), atom if step > 0 else -atom))
    return levels[::-1]
