"""The code that moves one tile between global memory and its buffer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.memory.addresses import TileAddress
from fcuda_py.analyses.memory.clips import Clip
from fcuda_py.analyses.memory.tile_shapes import TileShape
from fcuda_py.analyses.memory.tiles import Tile
from fcuda_py.analyses.symbolic.codegen import scan
from fcuda_py.analyses.symbolic.polynomials import number, product
from fcuda_py.analyses.symbolic.sets import Points, Polyhedra, shift
from fcuda_py.ir.build import binary, cast, const, int_value, offset_index
from fcuda_py.ir.expressions import TRUE, Array, Expr, Load, Space, Var
from fcuda_py.ir.rewrite import placed
from fcuda_py.ir.statements import Assign, Body, Declare, Direction, Store, Transfer
from fcuda_py.ir.types import BOOL, I32, I64, U32, Scalar
from fcuda_py.transforms.common.transfer_parts import TransferPart


@dataclass(frozen=True)
class BufferedTile:
    """A tile with its on-chip arrays."""

    tile: Tile
    layout: TileShape
    buffer: Array
    mask: Array | None
    sets: Polyhedra
    clip: Clip | None = None  # of the global array, outside which nothing is fetched

    @staticmethod
    def make(tile: Tile, layout: TileShape, sets: Polyhedra) -> BufferedTile:
        """Make the buffer of a tile, and its mask if it needs one."""
        access = tile.members[0].access
        name, type = access.array.name, access.array.type
        buffer = Array(
            f"{name}_buf", type, layout.shape, Space.SHARED, temporary=True, loc=access.loc
        )
        mask = replace(buffer, name=f"{name}_written", type=BOOL) if tile.masked else None
        return BufferedTile(tile, layout, buffer, mask, sets)

    @property
    def array(self) -> Array:
        return self.tile.members[0].access.array

    def element(self, address: TileAddress) -> tuple[Expr, ...]:
        """Where a thread finds the element of an address that has the tile's base."""
        algebra, type = self.sets.algebra, self._index_type
        moved = zip(address.coordinates, self.layout.shift, self.layout.corner, strict=True)
        values = [
            algebra.expression(c + by, I32 if isinstance(low, int) and type.signed else type)
            for c, by, low in moved
        ]
        return self.layout.index(values, algebra)

    def before(self) -> Body:
        """What must run before the region."""
        loc = self.buffer.loc
        corners = tuple(low for low in self.layout.corner if isinstance(low, Assign))
        start: Body = (Declare(self.buffer),)
        if (load := self._transfer("load", self.tile.fetches)).body:
            start = (replace(load, body=(*start, *load.body)),)
        return placed((*corners, *start, *([Declare(self.mask)] if self.mask else ())), loc)

    def after(self) -> Body:
        """What must run after the region."""
        if self.tile.flush is None:
            return ()
        return placed((self._transfer("store", [self.tile.flush]),), self.tile.writes[0].access.loc)

    def _transfer(self, direction: Direction, footprints: Sequence[Points]) -> Transfer:
        """The transfer of these points, with a part for each run that isl finds."""
        transfer = Transfer(direction, self.array, self.buffer, ())
        mask = self.mask if direction == "store" else None

        def run(point: Sequence[Expr], count: Expr) -> Body:
            place, index = self._place(point), self.layout.index(point, self.sets.algebra)
            part = TransferPart(place.target, index, count, mask, (place,))
            return (_clipped(part, self.clip) if self.clip else part).code(transfer)

        codes = (scan(self.sets, shift(points, self.layout.shift), run) for points in footprints)
        return replace(transfer, body=tuple(stmt for code in codes for stmt in code))

    @cached_property
    def _index_type(self) -> Scalar:
        """The type of indices: unsigned if they may wrap, since 32 bits then find the element."""
        indices = [member.access.index[0] for member in self.tile.members]
        if not all(map(self.sets.algebra.is_exact, indices)):
            return U32
        return I64 if any(index.type.bits == 64 for index in indices) else I32

    def _place(self, point: Sequence[Expr]) -> Assign:
        """Where a shifted point lies in the global array."""
        algebra, address, type = self.sets.algebra, self.tile.address, self._index_type
        base = address.base
        for stride, by, value in zip(address.strides, self.layout.shift, point, strict=True):
            base += product(stride, number((int_value(value) or 0) - by))
        index = algebra.expression(base, type)
        for stride, value in zip(address.strides, point, strict=True):
            if int_value(value) is None:
                index = index + cast(value, type) * algebra.expression(stride, type)
        index = index if type.signed else cast(index, I32)
        return Assign(Var("at", index.type), index)

    def redirected(self, access: Access, address: TileAddress) -> Body:
        """The access as one to the buffer. A store also marks the mask."""
        index = self.element(address)
        match stmt := access.stmt:
            case Store():
                marks = (Store(self.mask, index, TRUE, loc=stmt.loc),) if self.mask else ()
                return replace(stmt, array=self.buffer, index=index), *marks
            case Assign(value=Load(loc=loc)):
                return (replace(stmt, value=Load(self.buffer, index, loc)),)
        raise AssertionError(f"{access.loc}: isolate_accesses has not made this a copy")


def _clipped(part: TransferPart, clip: Clip) -> TransferPart:
    """The run less the elements at either end that lie outside the clip."""
    start, count = cast(part.start, I64), cast(part.count, I64)

    def within_run(bound: Expr) -> Expr:
        return cast(binary("max", binary("min", bound - start, count), 0), I32)

    skipped = Assign(Var("skipped", I32), within_run(clip.first) if clip.first else const(0))
    end = within_run(clip.end) if clip.end else cast(count, I32)
    kept = Assign(Var("kept", I32), end - skipped.target)
    guard = *part.guard, skipped, kept, binary(">", kept.target, 0)
    index = offset_index(part.index, skipped.target)
    return TransferPart(part.start + skipped.target, index, kept.target, guard=guard)
