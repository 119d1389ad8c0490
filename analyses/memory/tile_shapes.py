"""How large is a tile's buffer, and where in it does each element lie?

A buffer's size must be a constant. Three cases give one:

- the coordinates have constant bounds, as `threadIdx.x + k` has;
- only their spread has, as for a clamped index: then the block computes the tile's corner;
- the block's shape is a run-time port: then rows lie at a run-time pitch, in a buffer that holds
  the tile of any block of at most 1,024 threads.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fcuda_py.analyses.memory.delinearise import constant_steps
from fcuda_py.analyses.memory.tiles import Tile
from fcuda_py.analyses.scalars.ranges import MAX_BLOCK
from fcuda_py.analyses.symbolic.codegen import least
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, number, product
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounds, differences, is_empty
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast, const
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Dim3, Expr, Var
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import I32

_SHORT_SIDE = 64  # elements: no corner is worth computing to save part of so few


@dataclass(frozen=True)
class TileShape:
    """The size of a tile's buffer, and which coordinates its first element has."""

    corner: tuple[int | Assign, ...]  # the least coordinates: known, or computed before the region
    extents: tuple[Polynomial, ...]
    capacity: int | None = None  # of a flat buffer whose extents depend on the block's shape

    @property
    def shift(self) -> list[int]:
        """What to add to coordinates so that the known corners become 0."""
        return [-low if isinstance(low, int) else 0 for low in self.corner]

    @property
    def shape(self) -> tuple[int, ...]:
        if self.capacity:
            return (self.capacity,)
        return tuple(int(extent) for extent in self.extents if extent != 1) or (1,)

    def index(self, shifted: Sequence[Expr], algebra: Algebra) -> tuple[Expr, ...]:
        """The buffer's index for coordinates to which `shift` has been added."""
        parts = [
            cast(value if isinstance(low, int) else cast(value, low.target.type) - low.target, I32)
            for value, low in zip(shifted, self.corner, strict=True)
        ]
        if not self.capacity:
            kept = [part for part, extent in zip(parts, self.extents, strict=True) if extent != 1]
            return tuple(kept) or (const(0),)
        position = parts[0]
        for part, extent in zip(parts[1:], self.extents[1:], strict=True):
            position = position * algebra.expression(extent, I32) + part
        return (position,)


def find_tile_shape(tile: Tile, sets: Polyhedra, largest: int) -> TileShape:
    """The smallest buffer for the tile. Raises `Unknown` if it has over `largest` elements."""
    for layout in _candidates(tile, sets, largest):
        if math.prod(layout.shape) <= largest:
            return layout
    raise Unknown(f"a block's part of it does not fit in a buffer of {largest} elements")


def _candidates(tile: Tile, sets: Polyhedra, largest: int) -> Iterator[TileShape]:
    """The shapes of buffer that would hold the tile."""
    points = tile.points
    if is_empty(points):
        raise Unknown("no thread ever gets there")
    corner: list[int | Assign] = []
    extents = []
    for dimension in range(tile.rank):
        fixed = bounds(points, dimension)
        is_short = fixed and fixed.high - fixed.low <= _SHORT_SIDE
        spread = None if is_short else bounds(differences(points), dimension)
        if fixed and (not spread or fixed.high - fixed.low <= 2 * spread.high):
            corner.append(fixed.low)
            extents.append(fixed.high - fixed.low + 1)
        elif spread:
            value = least(sets, points, dimension)
            name = f"{tile.members[0].access.array.name}_corner"
            corner.append(Assign(Var(name, value.type), value))
            extents.append(spread.high + 1)
        else:
            return
    box = TileShape(tuple(corner), tuple(map(number, extents)))
    flat = None if sets.kernel.block or len(extents) == 1 else _by_block_shape(tile, sets)
    yield from sorted(filter(None, (box, flat)), key=lambda layout: math.prod(layout.shape))


def _by_block_shape(tile: Tile, sets: Polyhedra) -> TileShape | None:
    """A flat buffer, whose rows are as long as the block's run-time shape makes them."""
    algebra = sets.algebra
    corner, extents, recipes = [], [], []
    for coordinates in zip(*(member.address.coordinates for member in tile.members), strict=True):
        factors, others = zip(
            *(constant_steps(x, THREAD_IDX, algebra) for x in coordinates), strict=True
        )
        if min(map(min, factors)) < 0:
            return None
        rests = [algebra.interval(other) for other in others]
        low, widest = min(rest.low for rest in rests), list(map(max, zip(*factors, strict=True)))
        fixed = max(rest.high for rest in rests) - low + 1 - sum(widest)
        sizes = zip(widest, map(algebra.polynomial, BLOCK_DIM), strict=True)
        corner.append(low)
        extents.append(sum((product(number(f), size) for f, size in sizes), number(fixed)))
        recipes.append((fixed, *widest))
    capacity = max(
        math.prod([fixed + a * x + b * y + c * z for fixed, a, b, c in recipes])
        for x, y, z in _fullest_blocks(sets.kernel.max_threads)
    )
    return TileShape(tuple(corner), tuple(extents), capacity)


def _fullest_blocks(threads: int) -> Iterator[Dim3]:
    """Block shapes that cannot grow. Every other fits inside one of them."""
    for z in range(1, min(threads, MAX_BLOCK[2]) + 1):
        area = threads // z
        for side in range(1, math.isqrt(area) + 1):
            yield side, area // side, z
            yield area // side, side, z
