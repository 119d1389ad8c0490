"""When do one thread's accesses to a tile keep their order, though the tile's rows may overlap?

Rows that overlap give one address two places in the buffer. Two threads cannot meet there, since
that would be a race. So only the axes along which a single thread moves are in question:

    out[t * pitch + i]      a thread stays in its row: always
    out[i * pitch + t]      it walks down a column: where `pitch` is not 0
    out[i * pitch + t + j]  with j < 4: where `pitch` is at least 4
"""

from __future__ import annotations

from collections.abc import Sequence

from fcuda_py.analyses.memory.addresses import TileAddress
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    Algebra,
    Polynomial,
    as_number,
    degree,
    from_terms,
    terms,
)
from fcuda_py.analyses.symbolic.sets import Points, bounds, differences
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, binary, cast, const
from fcuda_py.ir.expressions import THREAD_IDX, TRUE, Expr
from fcuda_py.ir.types import I64, U32

MAY_OVERLAP = "a thread's own rows may overlap, and then the order of its writes would matter"
_FARTHEST = 1 << 20  # steps along one axis: the test's products then fit 64 bits


def own_rows_apart(addresses: Sequence[TileAddress], points: Points, algebra: Algebra) -> Expr:
    """A uniform test that one thread's different coordinates are different addresses.

    The `addresses` have one base, and touch `points`. Strides count modulo 2^32, so that the test
    also holds of indices that wrap.
    """
    moves = []
    for dimension, stride in enumerate(addresses[0].strides):
        spread = _own_spread([address.coordinates[dimension] for address in addresses], algebra)
        if spread != 0 and (whole := bounds(differences(points), dimension)):
            spread = whole.high if spread is None else min(spread, whole.high)
        if spread is None or spread > _FARTHEST:
            raise Unknown(MAY_OVERLAP)
        if spread:
            moves.append((stride, spread))
    moves.sort(key=lambda move: (degree(move[0]), as_number(move[0]) or 0))
    tests: list[Expr] = []
    reach: Expr = const(0, I64)
    for stride, spread in moves:
        step = cast(algebra.wrapping(stride, U32), I64)
        tests.append(binary(">", step, reach))
        reach = reach + step * spread
    return all_of([*tests, binary("<=", reach, U32.max)]) if moves else TRUE


def _own_spread(coordinates: Sequence[Polynomial], algebra: Algebra) -> int | None:
    """How far a coordinate moves within one thread. None if the accesses place threads unalike."""
    changing = algebra.varying - set(THREAD_IDX)
    moving = [
        from_terms((c, m) for c, m in terms(x) if m == ONE or changing & algebra.inputs(m))
        for x in coordinates
    ]
    if len({whole - part for whole, part in zip(coordinates, moving, strict=True)}) > 1:
        return None
    extents = [algebra.interval(part) for part in moving]
    return max(extent.high for extent in extents) - min(extent.low for extent in extents)
