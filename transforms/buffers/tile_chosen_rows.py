"""Move in bursts the rows whose starts data chooses, as in an embedding look-up.

    threads { v = table[tokens[y] * width + x] }
      =>   load table { for (row) starts[row] = tokens[row]
                        for (row) memcpy(table_buf[row], table + starts[row] * width) }
           threads { v = table_buf[y][x] }

The transfer reads the starts itself, so it can run ahead of the computation like any other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.chosen_rows import ChosenRows, RowChoice
from fcuda_py.analyses.memory.delinearise import require_linear
from fcuda_py.analyses.memory.tile_shapes import find_tile_shape
from fcuda_py.analyses.memory.tiles import Tile, find_tiles
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.symbolic.codegen import scan
from fcuda_py.analyses.symbolic.sets import Points, Polyhedra, bounded_effort, shift
from fcuda_py.analyses.threads.uniformity import uses_atomic_results
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast, const, refold
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import rename_arrays, replace_statements, rewrite_expression, substitute
from fcuda_py.ir.statements import Assign, Body, Declare, Direction, Stmt, Store, Threads, Transfer
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.axi.adapters import GATHERING
from fcuda_py.transforms.buffers.tile_accesses import TileLimits
from fcuda_py.transforms.buffers.tile_copies import BufferedTile
from fcuda_py.transforms.common.simplify import without_dead_assignments

_SHORTEST_ROW = 32  # bytes: less is one request in any case, and is as fast in place


def tile_chosen_rows(kernel: Kernel, log: Log, limits: TileLimits) -> Kernel:
    """Give a tile to each access that is regular but for the start of its rows."""
    tiler = _RowTiler(kernel, limits, log)
    body = rewrite_known(kernel.body, tiler.tiled)
    if not tiler.readers:
        return kernel
    body, ports = without_dead_assignments(body), list(kernel.ports)
    for (array, *_), reader in tiler.readers.items():  # no two tasks may share a port
        at = next(n for n, port in enumerate(ports) if port.parameter is array)
        if array in effects_of(body).symbols:
            ports.append(Port(ports[at].source, reader, GATHERING))
        else:
            body, ports[at] = (
                rename_arrays(body, {reader: array}),
                replace(ports[at], interface=GATHERING),
            )
    return replace(kernel, body=body, ports=tuple(ports))


class _RowTiler:
    def __init__(self, kernel: Kernel, limits: TileLimits, log: Log) -> None:
        self._sets, self._limits, self._log = Polyhedra(kernel), limits, log
        self._rows = ChosenRows(kernel, self._sets.algebra)
        self._buffers = sum(isinstance(port.parameter, Array) for port in kernel.ports)
        # For an array of starts, the array that it steers and a direction: a port to read it by.
        self.readers: dict[tuple[Array, Array, Direction], Array] = {}

    def tiled(self, region: Stmt, known: Definitions) -> Stmt | Body:
        """A region between the transfers of its chosen rows."""
        if not isinstance(region, Threads):
            return region
        before: Body = ()
        after: Body = ()
        redirected: dict[int, Body] = {}
        everything = find_accesses(region.body, known)
        for array in arrays_among({a.array for a in everything if a.array.space is Space.GLOBAL}):
            accesses = [access for access in everything if access.array is array]
            for choice, own in self._by_choice(accesses, region).items():
                with suppress(Unknown), bounded_effort():
                    staged = [(b, b.before(), b.after()) for b in self._buffered(own, choice)]
                    for buffered, first, last in staged:
                        before, after = before + first, after + last
                        redirected |= buffered.redirections()
                        self._adopt(buffered)
        return *before, replace(region, body=replace_statements(region.body, redirected)), *after

    def _by_choice(self, accesses: list[Access], region: Threads) -> dict[RowChoice, list[Access]]:
        """The restated accesses to one array. If it is written, one choice must steer them all."""
        array, groups = accesses[0].array, defaultdict[RowChoice, list[Access]](list)
        is_plain = all(
            isinstance(a.stmt, Assign | Store) and not a.context.atomic for a in accesses
        )
        if not is_plain or array.may_alias or array in self._limits.direct:
            return {}
        for restated, choice in filter(None, map(self._rows.restated, accesses)):
            groups[choice].append(restated)
        is_whole = [len(own) for own in groups.values()] == [len(accesses)]
        if array in effects(region).writes and (not is_whole or uses_atomic_results(region.body)):
            return {}
        return groups

    def _buffered(self, accesses: list[Access], choice: RowChoice) -> list[_ChosenTile]:
        """The accesses' tiles. Raises `Unknown` unless each access has one that pays."""
        tiling = find_tiles(accesses, self._sets, self._limits.in_place)
        spare = self._limits.memory_ports // 2 - self._buffers - len(self.readers)
        if tiling.direct or spare < 2:  # half of the ports are kept for a fallback
            raise Unknown("it is not regular within its rows")
        return [self._with_buffer(tile, choice) for tile in (*tiling.reading, *tiling.writing)]

    def _with_buffer(self, tile: Tile, choice: RowChoice) -> _ChosenTile:
        layout = find_tile_shape(tile, self._sets, self._limits.largest)
        plain, source = BufferedTile.make(tile, layout, self._sets), choice.element.array
        if tile.masked or layout.capacity:
            raise Unknown("it is not known which of its rows exist")
        if int(layout.extents[-1]) * plain.array.type.bytes < _SHORTEST_ROW:
            raise Unknown("its rows are too short")
        readers = {
            way: self.readers.get((source, plain.array, way))
            or replace(source, name=f"{source.name}_rows")
            for way in _directions(tile)
        }
        return _ChosenTile(
            tile, layout, plain.buffer, None, self._sets, choice=choice, readers=readers
        )

    def _adopt(self, buffered: _ChosenTile) -> None:
        array, source = buffered.array, buffered.choice.element.array
        self.readers |= {(source, array, way): port for way, port in buffered.readers.items()}
        size = " x ".join(map(str, buffered.buffer.shape))
        message = f"the rows of '{array.name}' that '{source.name}' chooses move in bursts"
        self._log.applied(
            "chosen-rows", f"{message}, through a buffer of {size}", buffered.buffer.loc
        )


def _directions(tile: Tile) -> list[Direction]:
    ways: dict[Direction, object] = {"load": tile.fetches, "store": tile.writes}
    return [way for way, moved in ways.items() if moved]


@dataclass(frozen=True, kw_only=True)
class _ChosenTile(BufferedTile):
    """A tile whose transfers first read the start of each row, into a table of their own."""

    choice: RowChoice
    readers: dict[Direction, Array]
    starts: Array | None = None

    def redirections(self) -> dict[int, Body]:
        """The accesses as ones to the buffer, by the `id` of their statements."""
        return {id(m.access.stmt): self.redirected(m.access, m.address) for m in self.tile.members}

    def _transfer(self, direction: Direction, footprints: Sequence[Points]) -> Transfer:
        if not footprints:
            return super()._transfer(direction, footprints)
        reader, shape = self.readers[direction], self.buffer.shape[:-1] or (1,)
        starts = Array(
            f"{self.array.name}_starts", reader.type, shape, Space.SHARED, temporary=True
        )

        def read_start(point: Sequence[Expr], _: Expr) -> Body:
            return (Store(starts, self._row(point), Load(reader, (self._chooser(point),))),)

        shifted = (shift(points, self.layout.shift) for points in footprints)
        reads = [stmt for points in shifted for stmt in scan(self.sets, points, read_start)]
        transfer = BufferedTile._transfer(replace(self, starts=starts), direction, footprints)
        return replace(transfer, body=(Declare(starts), *reads, *transfer.body))

    def _row(self, point: Sequence[Expr]) -> tuple[Expr, ...]:
        return self.layout.index(point, self.sets.algebra)[:-1] or (const(0),)

    def _chooser(self, point: Sequence[Expr]) -> Expr:
        """The index of the element that chooses the row of a shifted point."""
        algebra, (index,) = self.sets.algebra, self.choice.element.index
        type = I64 if index.type.bits == 64 and algebra.is_exact(index) else I32
        linear = require_linear(index, algebra)
        total = algebra.wrapping(linear.base, type)
        for pitch, stride in zip(self.choice.pitches, linear.strides.values(), strict=True):
            at = self._dimension(pitch)
            row = cast(point[at], type) - self.layout.shift[at]
            total = total + row * algebra.wrapping(stride, type)
        return total

    def _dimension(self, pitch: Var) -> int:
        """The one that has this pitch, perhaps in a sum with a stride of the source's."""
        algebra, strides = self.sets.algebra, self.tile.address.strides
        at = next((n for n, stride in enumerate(strides) if pitch in algebra.inputs(stride)), -1)
        coordinates = {member.address.coordinates[at] for member in self.tile.members}
        if at < 0 or coordinates != {algebra.polynomial(self.choice.pitches[pitch])}:
            raise Unknown("its rows are not numbered as their starts are")
        return at

    def _place(self, point: Sequence[Expr]) -> Assign:
        assert self.starts
        values: dict[Var, Expr] = dict.fromkeys(self.choice.pitches, const(0))
        values[self.choice.start] = Load(self.starts, self._row(point))
        place = super()._place(point)
        return replace(place, value=rewrite_expression(substitute(place.value, values), refold))
