"""The compute task: slide each window on by one group, and run the lanes on it.

    lines[0][step]  ->  | a b | c d e f |      The new group enters at the lower right. The rows
    lines[1][step]  ->  | g h | i j k l |      above it come from the line buffers, and the columns
    FIFO            ->  | m n | o p q r |      to its left are shifted in from the last iteration.

The lanes share this one widened window. Each runs the thread's own code, with its own guards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.analyses.memory.windows import CoefficientTable, Window
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.ir.build import (
    Code,
    all_of,
    cast,
    combine,
    const,
    difference,
    flat_index,
    loop,
    registers,
    select,
    sum_of,
    unrolled,
    when,
)
from fcuda_py.ir.directives import Dependence, Partition, Schedule, Storage
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import TRUE, Array, Expr, Load, Space, Var
from fcuda_py.ir.rewrite import map_expressions, map_operands
from fcuda_py.ir.statements import Assign, Body, Declare, For, If, Receive, Send, Stmt, Store, Task
from fcuda_py.ir.types import I32, I64, U64
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.common.iteration_space import unrolled_nest
from fcuda_py.transforms.stencil.accumulators import Accumulator, LaneTotals
from fcuda_py.transforms.stencil.scan_addresses import PIPELINE, ScanTile, scan_counters, scan_loop
from fcuda_py.transforms.stencil.sizing import (
    LARGEST_MUXED,
    LEAST_ROW_TRIPS,
    ScanShape,
    kept_columns,
    line_buffers,
    window_extents,
)

_PURPOSE = (
    "Slides each window on by one group, through its line buffers, and runs the threads on it side "
    "by side. The first rows and steps only fill the windows."
)


class ComputeTask:
    """Builds the compute task: it is told of each array, and then given the thread's code."""

    def __init__(self, axes: Sequence[Var], tile: ScanTile, shape: ScanShape) -> None:
        self._axes, self._tile, self._shape = axes, tile, shape
        self._position, self._lane = scan_counters(tile.trips), Var("lane", I32)
        self._setup, self._slide, self._open, self._close = Code(), Code(), Code(), Code()
        self._inputs: dict[Array, tuple[Window, Array]] = {}
        self._tables: dict[Array, tuple[CoefficientTable, Array]] = {}
        self._lookups: dict[Array, Array] = {}
        self._outputs: dict[Array, tuple[Window, Array, Var]] = {}
        self._totals: dict[Array, LaneTotals] = {}
        self._buffers: list[Array] = []

    def _registers(self, name: str, like: Array, shape: tuple[int, ...]) -> Array:
        array, declaration = registers(name, like.type, shape)
        self._setup.append(declaration)
        return array

    def add_table(self, table: CoefficientTable) -> None:
        """Before the scan, copy into registers the elements of a table that the threads read."""
        (low, high), name, k = table.reach, table.array.name, Var("k", I32)
        values = self._registers(f"{name}_table", table.array, (high - low + 1,))
        (first,), (last,) = table.spans[0].firsts, table.spans[0].lasts
        if len(table.spans) > 1 or table.spans[0].exists != TRUE:
            first, last = Var(f"{name}_first", I64), Var(f"{name}_last", I64)
            self._setup += Assign(first, const(high + 1, I64)), Assign(last, const(low - 1, I64))
            for span in table.spans:
                wider = combine("min", first, *span.firsts), combine("max", last, *span.lasts)
                self._setup += when(span.exists, Assign(first, wider[0]), Assign(last, wider[1]))
        copy = Store(values, (k - low,), Load(table.array, (sum_of(table.base, k),)))
        self._setup.append(loop(k, first, sum_of(last, 1), (copy,), values.name))
        self._tables[table.array] = table, values

    def add_lookup(self, array: Array) -> None:
        """Before the scan, copy a whole array into registers, or into a memory for each lane."""
        name, k, lanes = f"{array.name}_table", Var("k", I32), self._shape.lanes
        if array.size <= LARGEST_MUXED:
            values = self._registers(name, array, array.shape)
            copy: Body = (Store(values, (k,), Load(array, (k,))),)
        else:
            values = Array(name, array.type, (lanes, array.size), Space.SHARED, temporary=True)
            banks = (Partition(0, "complete", lanes),) if lanes > 1 else ()
            self._setup.append(Declare(values, Storage(banks)))
            entry, lane = Var("entry", array.type), Var("lane", I32)
            copies = unrolled(lane, lanes, (Store(values, (lane, k), entry),), "copies")
            copy = Assign(entry, Load(array, (k,))), copies
        self._setup.append(loop(k, 0, array.size, copy, values.name))
        self._lookups[array] = values

    def add_accumulator(self, stand_in: Array, accumulator: Accumulator) -> None:
        """Let the lanes gather in registers what they store to `stand_in`."""
        self._totals[stand_in] = totals = LaneTotals(accumulator, self._shape.lanes)
        self._setup += totals.start_pass()
        self._open += totals.start_step()
        self._close += totals.end_step()

    def add_input(self, window: Window, groups: Array) -> None:
        """Slide a window on in each iteration, by one of the `groups` and its line buffers."""
        sizes, keep, name = window_extents(window), kept_columns(window), window.array.name
        tall = [size for size in sizes if size > 1]
        cells = self._registers(f"{name}_window", window.array, (*tall, keep + groups.word))
        group, i = word_of(groups, f"{name}_group"), Var("i", I32)
        rows = [Var("r", I32) for _ in tall]
        self._slide += Declare(group), Receive(group, groups)
        if keep:
            shift = Store(cells, (*rows, i), Load(cells, (*rows, i + groups.word)))
            self._slide += unrolled_nest([*rows, i], [*tall, keep], (shift,), f"shift_{name}")
        newest, column = [const(size - 1) for size in tall], i + keep
        enter: list[Stmt] = [Store(cells, (*newest, column), Load(group, (i,)))]
        for level, (axis, buffer) in enumerate(line_buffers(window, self._shape).items()):
            own, layers = rows[: level + 1], [*tall[:level], tall[level] - 1]
            slot = (flat_index(tuple(own), tuple(layers)), self._slot(axis), i)
            older = (*own, *newest[level + 1 :], column)
            younger = (*own[:-1], own[-1] + 1, *older[level + 1 :])
            enter += unrolled_nest(
                own, layers, (Store(cells, older, Load(buffer, slot)),), "recall"
            )
            enter += unrolled_nest(
                own, layers, (Store(buffer, slot, Load(cells, younger)),), "remember"
            )
            ends = [d for d in (0, len(buffer.shape) - 1) if buffer.shape[d] > 1]
            banks = tuple(Partition(d, "complete", buffer.shape[d]) for d in ends)
            self._setup.append(Declare(buffer, Storage(banks)))
            self._buffers.append(buffer)
        self._slide.append(unrolled(i, groups.word, tuple(enter), f"enter_{name}"))
        self._inputs[window.array] = window, cells

    def _slot(self, axis: int) -> Expr:
        """Where the buffer of this axis keeps the present step: the rows of a plane lie packed."""
        *rows, step = self._position[axis + 1 :]
        return sum_of(*(row * self._tile.trips[-1] for row in rows), step)

    def add_output(self, window: Window, groups: Array, masks: Array) -> None:
        """Gather the lanes' stores into one of the `groups`, with byte enables in `masks`."""
        name = window.array.name
        group, enables = word_of(groups, f"{name}_results"), Var(f"{name}_enables", U64)
        self._open += Declare(group), Assign(enables, const(0, U64))
        self._close += Send(groups, group), Send(masks, enables)
        self._outputs[window.array] = window, group, enables

    def task(self, body: Body, known: Definitions) -> Task:
        """The finished task, whose lanes each run `body` once the windows are full."""
        tile, shape, work = self._tile, self._shape, Code()
        done = [c - lead for c, lead in zip(self._position, shape.lead_in, strict=True)]
        for axis, first, count in zip(self._axes[:-1], tile.firsts, done, strict=False):
            work.append(Assign(axis, cast(sum_of(first, count), axis.type)))
        column = work.let("column", done[-1] * shape.lanes)
        left = work.let("left", tile.counts[-1] - column)
        index = cast(sum_of(tile.firsts[-1], column, self._lane), self._axes[-1].type)
        thread = Assign(self._axes[-1], index), *rewrite_known(body, self._on_chip, known)
        lanes = unrolled(self._lane, shape.lanes, (If(combine("<", self._lane, left), thread),))
        leads = zip(self._position, shape.lead_in, strict=True)
        started = [combine(">=", counter, lead) for counter, lead in leads if lead]
        if shape.capacity[-1]:
            started.append(combine("<", done[-1], tile.groups))
        iteration = *self._slide, *when(all_of(started), *work, *self._open, lanes, *self._close)
        apart = tuple(Dependence(buffer, LEAST_ROW_TRIPS, "raw") for buffer in self._buffers)
        schedule = replace(PIPELINE, pipeline=shape.interval, dependences=apart)
        scan = scan_loop(self._position, tile.trips, iteration, schedule)
        merges = (totals.end_pass() for totals in self._totals.values())
        return Task("compute", (*self._setup, *scan, *merges), _PURPOSE, loc=body[0].loc)

    def _on_chip(self, stmt: Stmt, known: Definitions) -> Stmt | Body:
        """The statement with windows, tables and groups in the place of global memory."""
        before = Code()

        def convert(expr: Expr) -> Expr:
            if isinstance(expr, Load) and expr.array in self._inputs | self._tables:
                return self._load(expr.array, known.close(expr.index[0]), before)
            if isinstance(expr, Load) and expr.array in self._lookups:
                copy = (self._lane,) if expr.array.size > LARGEST_MUXED else ()
                expr = Load(self._lookups[expr.array], (*copy, *expr.index), expr.loc)
            return map_operands(expr, convert)

        if isinstance(stmt, Store) and stmt.array in self._outputs:
            window, group, enables = self._outputs[stmt.array]
            if (tap := window.taps[known.close(stmt.index[0])]) is None:
                return ()
            at = self._column(window, tap.offsets[-1])
            store = Store(group, (at,), convert(stmt.value), loc=stmt.loc)
            return *before, store, enabled(enables, at, group.type)
        if isinstance(stmt, Store) and stmt.array in self._totals:
            update = self._totals[stmt.array].add(self._lane, convert(stmt.value))
            return *before, *update
        if isinstance(stmt, For):
            return replace(stmt, schedule=Schedule(unroll="full"))
        stmt = map_expressions(stmt, convert)
        return *before, stmt

    def _column(self, window: Window, offset: Expr) -> Expr:
        """Where in the window the lane finds the element at this offset from its own."""
        return sum_of(self._lane * window.spread, offset, -window.reach[-1].low)

    def _load(self, array: Array, index: Expr, before: Code) -> Expr:
        """The register that holds `array[index]`. What picks it is added to `before`."""
        source, cells = self._inputs.get(array) or self._tables[array]
        if (tap := source.taps[index]) is None:
            return const(0, array.type)
        if isinstance(source, CoefficientTable):
            return Load(cells, (difference(tap.offsets[0], source.reach.low),))
        rows = [
            difference(offset, low)
            for offset, (low, high) in zip(tap.offsets[:-1], source.reach, strict=False)
            if low < high
        ]
        if uses(tap.offsets[-1]).isdisjoint(self._axes):
            return Load(cells, (*rows, self._column(source, tap.offsets[-1])))
        # A choice among the few columns that it can be, and not among all lanes' columns.
        rows = [before.let(f"{array.name}_row", row) for row in rows]
        offset, (low, high) = before.let(f"{array.name}_offset", tap.offsets[-1]), tap.reach[-1]
        value: Expr = Load(cells, (*rows, self._column(source, const(high))))
        for column in reversed(range(low, high)):
            here = Load(cells, (*rows, self._column(source, const(column))))
            value = select(combine("==", offset, column), here, value)
        return value
