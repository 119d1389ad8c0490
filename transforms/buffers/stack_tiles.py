"""Make the like tiles of one array the rows of one buffer.

    load x[i..] into a;  load x[i + n..] into b
      =>   for (row < 2) load x[i + row * n..] into ab[row]

Their requests are then in flight together, and one memory holds what took several.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.build import all_of, binary, cast, const, int_value, loop, select
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Array, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_accesses, map_bodies, rename_arrays, substitute
from fcuda_py.ir.statements import Assign, Body, Stmt, Transfer
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.transfer_parts import TransferPart, after, only_part, with_part

_ROW = Var("row", I32)


def stack_tiles(kernel: Kernel) -> Kernel:
    """Join neighbouring transfers that differ only in where their rows lie."""
    moves = Counter(transfer.buffer for transfer in find(kernel.body, Transfer))
    layers: dict[Array, Expr] = {}
    stacks: dict[Array, Array] = {}

    def kind(stmt: Stmt) -> object:
        if not (isinstance(stmt, Transfer) and moves[stmt.buffer] == 1 and (part := _closed(stmt))):
            return object()
        # Tiles with other edges follow other axes, and would want other banks.
        outline = (part.rows, part.guard, part.count, part.index) if part.rows else None
        return stmt.array, stmt.direction, stmt.buffer.shape, part.start.type, outline

    def within(body: Body) -> Body:
        result: list[Stmt] = []
        for _, run in groupby(body, kind):
            alike = list(run)
            if len(transfers := [s for s in alike if isinstance(s, Transfer)]) < 2:
                result += (map_bodies(stmt, within) for stmt in alike)
                continue
            stack = replace(first := transfers[0].buffer, shape=(len(alike), *first.shape))
            for layer, transfer in enumerate(transfers):
                layers[transfer.buffer], stacks[transfer.buffer] = const(layer), stack
            part = _stacked([*filter(None, map(_closed, transfers))], first.shape[0])
            result.append(with_part(replace(transfers[0], buffer=stack), part))
        return tuple(result)

    body = within(kernel.body)
    if not layers:
        return kernel
    body = map_accesses(body, lambda a, at: (stacks[a], (layers[a], *at)) if a in layers else None)
    return replace(kernel, body=rename_arrays(body, stacks))  # their declarations


def _closed(transfer: Transfer) -> TransferPart | None:
    """What the transfer moves, in closed form with one condition, if that is one unmasked box.

    The rows of a box are counted by `_ROW` from 0, and lie in that row of the buffer.
    """
    part = only_part(transfer)
    if not part or part.mask or len(part.index) != (2 if part.rows else 1):
        return None
    known, rows = after(part.guard, Definitions()), part.rows
    if rows:
        if int_value(rows.start) != 0 or cast(part.index[0], I32) != cast(rows.counter, I32):
            return None
        known.formulas[rows.counter] = cast(_ROW, rows.counter.type)
        after(part.row_guard, known)
    conditions = [item for item in part.guard + part.row_guard if not isinstance(item, Assign)]
    values = all_of(conditions), part.start, part.index[-1], cast(part.count, I32)
    stop = known.close(rows.stop) if rows else const(1)
    condition, start, column, count = closed = [known.close(value) for value in values]
    if any(effects(transfer).writes & uses(value) for value in (*closed, stop)):
        return None
    box = loop(_ROW, 0, binary("max", stop, 0), (), "rows") if rows else None
    is_ragged = _ROW in uses(condition) | uses(count)
    return (
        None if is_ragged else TransferPart(start, (column,), count, guard=(condition,), rows=box)
    )


def _stacked(parts: list[TransferPart], height: int) -> TransferPart:
    """One part that moves them all, one after another. A box has at most `height` rows."""
    row, box = Var("row", I32), parts[0].rows
    layer, place = (row / height, row % height) if box else (row, const(0))

    def of_this_layer(values: Sequence[Expr]) -> Expr:
        chosen = values[-1]
        for number, value in reversed(list(enumerate(values[:-1]))):
            chosen = select(binary("==", layer, number), value, chosen)
        return substitute(chosen, {_ROW: place})

    fields = ((*part.guard, part.start, *part.index, part.count) for part in parts)
    condition, start, column, count = map(of_this_layer, zip(*fields, strict=True))
    at = Assign(Var("at", start.type), start)
    if not box:
        each = loop(row, 0, len(parts), (), "rows")
        return TransferPart(at.target, (row, column), count, rows=each, row_guard=(condition, at))
    each, is_there = loop(row, 0, len(parts) * height, (), "rows"), binary("<", place, box.stop)
    index = layer, place, column
    return TransferPart(at.target, index, count, None, (condition,), each, (is_there, at))
