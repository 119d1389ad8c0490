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
from fcuda_py.ir.build import all_of, binary, cast, const, loop, select
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Array, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_accesses, map_bodies, rename_arrays
from fcuda_py.ir.statements import Assign, Body, Stmt, Transfer
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.transfer_parts import TransferPart, after, only_part, with_part


def stack_tiles(kernel: Kernel) -> Kernel:
    """Join neighbouring transfers of one row each that differ only in where the row lies."""
    moves = Counter(transfer.buffer for transfer in find(kernel.body, Transfer))
    rows: dict[Array, Expr] = {}
    stacks: dict[Array, Array] = {}

    def kind(stmt: Stmt) -> object:
        if isinstance(stmt, Transfer) and moves[stmt.buffer] == 1 and (row := _row_of(stmt)):
            return stmt.array, stmt.direction, stmt.buffer.shape, row.start.type
        return object()

    def within(body: Body) -> Body:
        result: list[Stmt] = []
        for _, run in groupby(body, kind):
            alike = list(run)
            if len(transfers := [s for s in alike if isinstance(s, Transfer)]) < 2:
                result += (map_bodies(stmt, within) for stmt in alike)
                continue
            stack = replace(first := transfers[0].buffer, shape=(len(alike), *first.shape))
            for row, transfer in enumerate(transfers):
                rows[transfer.buffer], stacks[transfer.buffer] = const(row), stack
            part = _stacked([*filter(None, map(_row_of, transfers))])
            result.append(with_part(replace(transfers[0], buffer=stack), part))
        return tuple(result)

    body = within(kernel.body)
    if not rows:
        return kernel
    body = map_accesses(body, lambda a, at: (stacks[a], (rows[a], *at)) if a in rows else None)
    return replace(kernel, body=rename_arrays(body, stacks))  # their declarations


def _row_of(transfer: Transfer) -> TransferPart | None:
    """What the transfer moves, in closed form with one condition, if that is one unmasked row."""
    part = only_part(transfer)
    if not part or part.rows or part.mask or len(part.index) > 1:
        return None
    condition = all_of(item for item in part.guard if not isinstance(item, Assign))
    values = condition, part.start, part.index[0], cast(part.count, I32)
    known = after(part.guard, Definitions())
    condition, start, column, count = closed = [known.close(value) for value in values]
    is_closed = all(effects(transfer).writes.isdisjoint(uses(value)) for value in closed)
    return TransferPart(start, (column,), count, guard=(condition,)) if is_closed else None


def _stacked(rows: list[TransferPart]) -> TransferPart:
    """One part that moves all the rows."""
    row = Var("row", I32)

    def of_this_row(values: Sequence[Expr]) -> Expr:
        chosen = values[-1]
        for number, value in reversed(list(enumerate(values[:-1]))):
            chosen = select(binary("==", row, number), value, chosen)
        return chosen

    fields = ((*part.guard, part.start, *part.index, part.count) for part in rows)
    condition, start, column, count = map(of_this_row, zip(*fields, strict=True))
    at, each = Var("at", start.type), loop(row, 0, len(rows), (), "rows")
    guard = condition, Assign(at, start)
    return TransferPart(at, (row, column), count, rows=each, row_guard=guard)
