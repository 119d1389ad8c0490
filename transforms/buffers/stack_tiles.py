"""Make the like tiles of one array the rows of one buffer.

    load x[i..] into a;  load x[i + n..] into b
      =>   for (row < 2) load x[i + row * n..] into ab[row]

Their requests are then in flight together, and one memory holds what took several.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, TypeVar

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.build import binary, cast, const, select
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import TRUE, Array, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rename_arrays, rewrite, rewrite_expressions
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, For, If, Stmt, Store, Transfer
from fcuda_py.ir.types import I32

Node = TypeVar("Node", Expr, Stmt)


class _Row(NamedTuple):
    """A transfer that is one copy, in closed form."""

    guard: Expr
    at: Expr
    column: Expr
    length: Expr


def stack_tiles(kernel: Kernel) -> Kernel:
    moves = Counter(transfer.buffer for transfer in find(kernel.body, Transfer))
    rows: dict[Array, int] = {}
    stacks: dict[Array, Array] = {}

    def kind(stmt: Stmt) -> object:
        if isinstance(stmt, Transfer) and moves[stmt.buffer] == 1 and (row := _row_of(stmt)):
            return stmt.array, stmt.direction, stmt.buffer.shape, row.at.type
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
                rows[transfer.buffer], stacks[transfer.buffer] = row, stack
            result.append(_stacked(transfers, stack))
        return tuple(result)

    def in_row(node: Node) -> Node:
        if isinstance(node, Load | Store) and node.array in rows:
            return replace(node, index=(const(rows[node.array]), *node.index))
        return node

    body = within(kernel.body)
    if not rows:
        return kernel
    body = rewrite(rewrite_expressions(body, in_row), in_row)
    return replace(kernel, body=rename_arrays(body, stacks))


def _row_of(transfer: Transfer) -> _Row | None:
    known, body = Definitions(), transfer.body
    guard: Expr = TRUE
    while len(transfer.buffer.shape) == 1:
        match body:
            case (Declare() | Assign() as first, *rest):
                known.step(first)
                body = tuple(rest)
            case (If(condition, then, ()),):
                guard, body = binary("&&", guard, condition), then
            case (Copy(_, (to,), _, (source,), count, None),):
                at, column = (source, to) if transfer.direction == "load" else (to, source)
                row = _Row(*map(known.close, (guard, at, column, cast(count, I32))))
                own = effects(transfer).writes
                return row if all(own.isdisjoint(uses(e)) for e in row) else None
            case _:
                break
    return None


def _stacked(transfers: list[Transfer], stack: Array) -> Transfer:
    first, row = transfers[0], Var("row", I32)
    parts = [part for transfer in transfers if (part := _row_of(transfer))]

    def of_this_row(values: list[Expr]) -> Expr:
        chosen = values[-1]
        for number, value in reversed(list(enumerate(values[:-1]))):
            chosen = chosen if value == chosen else select(binary("==", row, number), value, chosen)
        return chosen

    guard, at, column, count = (of_this_row(list(values)) for values in zip(*parts, strict=True))
    place = Assign(Var("at", at.type), at)
    inside, outside = (stack, (row, column)), (first.array, (place.target,))
    loads = first.direction == "load"
    copy = Copy(*inside, *outside, count) if loads else Copy(*outside, *inside, count)
    body: Body = (place, copy) if guard == TRUE else (If(guard, (place, copy)),)
    body = (
        *[Declare(stack)] * loads,
        For(row, const(0), const(len(parts)), const(1), body, "rows"),
    )
    return replace(first, buffer=stack, body=rewrite(body, lambda s: replace(s, loc=first.loc)))
