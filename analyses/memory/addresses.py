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
from fcuda_py.analyses.memory.delinearise import in_strides, require_linear
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    from_terms,
    number,
    primitive,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import THREAD_IDX

_SMALL_GAP = 16  # elements: a gap that a burst may as well cover


@dataclass(frozen=True)
class TileAddress:
    """`base`, plus each stride times its coordinate. The last stride is 1."""

    base: Polynomial
    strides: tuple[Polynomial, ...]
    coordinates: tuple[Polynomial, ...]

    def rebased(self, other: TileAddress, algebra: Algebra) -> TileAddress | None:
        """This address from the base of `other`, if the two are neighbours in one tile."""
        if self.strides != other.strides:
            return None
        steps, left_over = in_strides(self.base - other.base, self.strides)
        moved = tuple(own + step for own, step in zip(self.coordinates, steps, strict=True))
        gaps = (_gap(*pair, algebra) for pair in zip(moved, other.coordinates, strict=True))
        is_near = left_over == ZERO and max(gaps) <= _SMALL_GAP
        return TileAddress(other.base, self.strides, moved) if is_near else None

    def overlaps(self, other: TileAddress, algebra: Algebra) -> bool:
        """Are the columns of the two shared or interleaved, not just next to one another?"""
        mine, theirs = self.coordinates[-1], other.coordinates[-1]
        narrowest = min(high - low for low, high in map(algebra.interval, (mine, theirs)))
        return _gap(mine, theirs, algebra) <= 0 or narrowest < 2 * _SMALL_GAP


def _gap(first: Polynomial, second: Polynomial, algebra: Algebra) -> int:
    a, b = algebra.interval(first), algebra.interval(second)
    return max(a.low - b.high, b.low - a.high)


def address_of(access: Access, algebra: Algebra) -> TileAddress:
    """Delinearise a global access. Raises `Unknown` if data decides its index."""
    (index,) = access.index
    counters = {span.counter for span in access.context.spans}
    if reads_memory(index) or uses(index) & algebra.varying - counters - set(THREAD_IDX):
        raise Unknown("its index depends on data, or on what earlier iterations did")
    linear = require_linear(index, algebra)
    rows: defaultdict[Polynomial, Polynomial] = defaultdict(lambda: ZERO)
    steps = []
    for atom, coefficient in linear.strides.items():
        if (step := as_number(coefficient)) is not None:
            steps.append((step, atom))
        else:
            factor, stride = primitive(coefficient)
            rows[stride] += factor * atom
    levels = [_dense(*row) for row in sorted(rows.items(), key=lambda row: str(row[0]))]
    levels += _levels(steps, algebra, 1 if access.writes else 2)
    return TileAddress(linear.base, tuple(s for s, _ in levels), tuple(c for _, c in levels))


def _dense(stride: Polynomial, coordinate: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Rows `3 * y` at a stride of `width` are rows `y` at a stride of `3 * width`."""
    common = math.gcd(*(factor for factor, _ in terms(coordinate)))
    rows = from_terms((c // common, m) for c, m in terms(coordinate))
    return product(number(common), stride), rows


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
        widest = max(sparsest * (high - low + 1), _SMALL_GAP if stride == 1 else 0)
        if step % stride == 0 and abs(step) // stride <= widest:
            levels[-1] = (number(stride), coordinate + step // stride * atom)
        else:
            levels.append((number(abs(step)), atom if step > 0 else -atom))
    return levels[::-1]
