"""Recognise loops that count, as `For`.

    while (i < n) { A; i += s; }    =>    for (k = first; k < n; k += s) { i = k; A }
    while (i > n) { A; i -= s; }    =>    for (k = 0; k < first - n; k += s) { i = first - k; A }

Only the cost of the result matters, so unlike the translator we prove nothing about wrapping.
"""

from __future__ import annotations

from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.effects import effects_of, uses
from fcuda_py.ir.expressions import Array, Binary, BinaryOp, Cast, Expr, Var
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import Assign, Body, For, Stmt, While
from fcuda_py.ir.types import I32, I64

_MIRRORED: dict[BinaryOp, BinaryOp] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


def count_loops(body: Body) -> Body:
    """Turn each `While` that counts into a `For`."""

    def count(stmt: Stmt) -> Stmt | Body:
        match stmt:
            case While(Binary(op, left, right)) if op in _MIRRORED and left.type.is_integer:
                counted = _counted(stmt, op, left, right)
                return counted or _counted(stmt, _MIRRORED[op], right, left) or stmt
        return stmt

    return rewrite(body, count)


def _uncast(expr: Expr) -> Expr:
    while isinstance(expr, Cast) and expr.operand.type.is_integer:
        expr = expr.operand
    return expr


def _update(loop: While, variable: Var) -> tuple[Body, Expr, bool] | None:
    """The rest of the body, the step, and whether the variable rises."""
    changes = [stmt for stmt in loop.body if variable in effects_of((stmt,)).writes]
    match changes:
        case [Assign(_, value) as update] if isinstance(change := _uncast(value), Binary):
            base, step = change.left, change.right
            if change.op == "+" and _uncast(step) is variable:
                base, step = step, base
            at = next(i for i, stmt in enumerate(loop.body) if stmt is update)
            later = effects_of(loop.body[at + 1 :])
            if change.op in ("+", "-") and _uncast(base) is variable and not later.exits:
                rest = (
                    loop.body if variable in later.reads else loop.body[:at] + loop.body[at + 1 :]
                )
                return rest, step, change.op == "+"
    return None


def _counted(loop: While, op: BinaryOp, moving: Expr, bound: Expr) -> Body | None:
    variable, shift = _uncast(moving), None
    if isinstance(variable, Binary) and variable.op == "+":  # such as `i + 3 < n`
        shift, variable = variable.right, _uncast(variable.left)
    if not isinstance(variable, Var) or not (found := _update(loop, variable)):
        return None
    rest, step, rises = found
    fixed = uses(bound) | uses(step) | (uses(shift) if shift else frozenset())
    directions = ("<", "<=", "!=") if rises else (">", ">=", "!=")
    if op not in directions or int_value(step) == 0 or fixed & effects_of(loop.body).writes:
        return None

    type = I32 if moving.type == I32 else I64
    first, counter = Var(variable.name, type), Var(variable.name, type)
    before = [Assign(first, cast(variable, type), loc=loop.loc)]
    end, step = cast(bound, type), cast(step, type)
    end = binary("-", end, cast(shift, type)) if shift else end
    if any(isinstance(symbol, Array) for symbol in uses(end)):
        before.append(Assign(Var("end", type), end, loc=loop.loc))
        end = before[-1].target
    start: Expr = first
    value: Expr = counter
    stop = end
    if not rises:
        start, stop, value = const(0, type), binary("-", first, end), binary("-", first, counter)
    if op in ("<=", ">="):
        stop, end = binary("+", stop, 1), binary("+" if rises else "-", end, 1)
    body = (Assign(variable, cast(value, variable.type), loc=loop.loc), *rest)
    counted = For(counter, start, stop, step, body, loop.name, loop.schedule, loc=loop.loc)
    last = binary("max" if rises else "min", first, end)
    return *before, counted, Assign(variable, cast(last, variable.type), loc=loop.loc)
