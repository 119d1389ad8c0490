"""What a `Transfer` moves, as parts: rows, each with a start, a count and a guard.

    guard  for rows { row_guard  memcpy(buffer[index], array + start, count) }

The body of a transfer spells its parts out as above, so that effects, liveness and simplification
see plain code. Only this module reads parts from that code and writes them back. Where a tile has
a ragged outline or planes, branches and loops around the parts keep them in order.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.build import all_of, int_value, when
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import TRUE, Array, Expr
from fcuda_py.ir.rewrite import map_bodies, placed
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, For, If, Stmt, Transfer

# Conditions that must all hold, in order, among the assignments that name values for what follows.
Guard: TypeAlias = tuple[Assign | Expr, ...]


def guarded(guard: Guard, *body: Stmt) -> Body:
    """The code that evaluates `guard`, and runs `body` if it holds."""
    conditions: list[Expr] = []
    for item in reversed(guard):
        if isinstance(item, Assign):
            body, conditions = (item, *when(all_of(conditions), *body)), []
        else:
            conditions.insert(0, item)
    return when(all_of(conditions), *body)


def after(guard: Guard, known: Definitions) -> Definitions:
    """Move `known` past the guard's assignments, and return it."""
    for item in guard:
        if isinstance(item, Assign):
            known.step(item)
    return known


@dataclass(frozen=True)
class TransferPart:
    """`count` elements, from `start` in the global array and `index` in the buffer, in each row."""

    start: Expr
    index: tuple[Expr, ...]
    count: Expr
    mask: Array | None = None  # which elements of the buffer a store writes
    guard: Guard = ()  # evaluated once
    rows: For | None = None  # a loop in steps of 1, with no body; None is one row
    row_guard: Guard = ()  # evaluated for each row

    def code(self, transfer: Transfer) -> Body:
        """The loop and the copy that spell the part out."""
        inside, outside = (transfer.buffer, self.index), (transfer.array, (self.start,))
        target, source = (inside, outside) if transfer.direction == "load" else (outside, inside)
        row = guarded(self.row_guard, Copy(*target, *source, self.count, self.mask))
        return guarded(self.guard, *((replace(self.rows, body=row),) if self.rows else row))


def with_part(transfer: Transfer, part: TransferPart) -> Transfer:
    """A transfer like this one that moves just `part`."""
    fresh = (Declare(transfer.buffer),) if transfer.direction == "load" else ()
    return replace(transfer, body=placed((*fresh, *part.code(transfer)), transfer.loc))


def only_part(transfer: Transfer) -> TransferPart | None:
    """The transfer's part, if it has just one."""
    return _read(_undeclared(transfer), transfer)


def map_parts(
    transfer: Transfer, change: Callable[[TransferPart, Definitions], Body], known: Definitions
) -> Transfer:
    """Replace each part by the code that `change` gives, which learns what is known before it."""

    def within(body: Body, known: Definitions) -> Body:
        result: list[Stmt] = []
        known = known.copy()
        for stmt in body:
            if part := _read((stmt,), transfer):
                result += change(part, known.copy())
            else:
                result.append(map_bodies(stmt, partial(within, known=known.inside(stmt))))
            known.step(stmt)
        return tuple(result)

    return replace(transfer, body=placed(within(transfer.body, known), transfer.loc))


def split_condition(load: Transfer) -> tuple[Expr, Transfer]:
    """The condition of the whole load, and the load without it or its buffer's declaration."""
    condition: Expr = TRUE
    body = _undeclared(load)
    while len(body) == 1 and isinstance(body[0], If) and not body[0].otherwise:
        condition, body = all_of([condition, body[0].condition]), body[0].then
    return condition, replace(load, body=body)


def _undeclared(transfer: Transfer) -> Body:
    return tuple(stmt for stmt in transfer.body if not isinstance(stmt, Declare))


def _read(body: Body, transfer: Transfer) -> TransferPart | None:
    """The part that `body` spells out, if it is one. What all rows share goes to its `guard`."""
    match body:
        case (Copy(_, target, _, source, count, mask),):
            index, (start,) = (target, source) if transfer.direction == "load" else (source, target)
            return TransferPart(start, index, count, mask)
        case (If(condition, then, ()),) if part := _read(then, transfer):
            return replace(part, guard=(condition, *part.guard))
        case (Assign() as first, *rest) if part := _read(tuple(rest), transfer):
            return replace(part, guard=(first, *part.guard))
        case (For() as rows,) if int_value(rows.step) == 1:
            if (part := _read(rows.body, transfer)) and not part.rows:
                return _in_rows(part, rows)
    return None


def _in_rows(part: TransferPart, rows: For) -> TransferPart:
    """The part repeated by `rows`, with the loop-invariant items of its guard hoisted."""
    varying, invariant, own = {rows.counter}, list[Assign | Expr](), list[Assign | Expr]()
    for item in part.guard:
        value = item.value if isinstance(item, Assign) else item
        varies = reads_memory(value) or not varying.isdisjoint(uses(value))
        (own if varies else invariant).append(item)
        if varies and isinstance(item, Assign):
            varying.add(item.target)
    return replace(part, guard=tuple(invariant), rows=replace(rows, body=()), row_guard=tuple(own))
