"""Split statements that mix computation and global access, so that each access is a plain copy.

    y[i] = a * x[i]          =>   x0 = x[i];  y0 = a * x0;  y[i] = y0
    v = i < n ? x[i] : 0     =>   if (i < n) x0 = x[i];  v = i < n ? x0 : 0

Only the condition of a `while` keeps its loads, since it is evaluated in each iteration.
Once the copies have been turned into bursts, `rejoin_statements` restores the source's shape.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import all_of, negate
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import Array, Binary, Expr, Load, Select, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    map_expressions,
    map_operands,
    rewrite,
    rewrite_in_regions,
    substitute,
)
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Body, Declare, If, Stmt, Store, While


def isolate_accesses(kernel: Kernel, log: Log) -> Kernel:
    """Make each global access in a region a statement of its own."""

    def split(stmt: Stmt) -> Stmt | Body:
        if isinstance(stmt, While) or _is_copy(stmt):
            return stmt
        copies: list[Stmt] = []
        rest = map_expressions(stmt, lambda expr: _extract(expr, (), copies, stmt.loc))
        match rest:
            case Store(Array(space=Space.GLOBAL) as array, _, value) if not isinstance(value, Var):
                held = Var(f"{array.name}_out", array.type, isolated=True)
                copies.append(Assign(held, value, loc=stmt.loc))
                rest = replace(rest, value=held)
        if copies:
            log.applied("split", "global accesses are separated from the computation", stmt.loc)
        return *copies, rest

    return replace(kernel, body=rewrite_in_regions(kernel.body, split))


def rejoin_statements(kernel: Kernel) -> Kernel:
    """Undo `isolate_accesses`, by putting each value back where it is used."""
    values: dict[Var, Expr] = {}

    def rejoin(stmt: Stmt) -> Stmt | Body:
        stmt = map_expressions(stmt, lambda expr: substitute(expr, values))
        match stmt:
            case Assign(Var(isolated=True) as target, value):
                values[target] = value
                return ()
            case Declare(Var(isolated=True)) | If(_, (), ()):
                return ()
        return stmt

    return replace(kernel, body=rewrite(kernel.body, rejoin))


def _is_copy(stmt: Stmt) -> bool:
    if not (isinstance(stmt, Assign) and isinstance(stmt.value, Load)):
        return False
    return all(_extract(part, (), [], stmt.loc) is part for part in stmt.value.index)


def _extract(expr: Expr, guards: tuple[Expr, ...], copies: list[Stmt], loc: Loc) -> Expr:
    """`expr` with a variable for each global load. `guards` say when it is evaluated."""

    def under(operand: Expr, *more: Expr) -> Expr:
        return _extract(operand, guards + more, copies, loc)

    match expr:
        case Select(condition, then, otherwise):
            test = under(condition)
            return Select(test, under(then, test), under(otherwise, negate(test)))
        case Binary("&&" | "||" as op, left, right):
            test = under(left)
            return Binary(op, test, under(right, test if op == "&&" else negate(test)))
    expr = map_operands(expr, under)
    if not (isinstance(expr, Load) and expr.array.space is Space.GLOBAL):
        return expr
    value = Var(f"{expr.array.name}_in", expr.type, isolated=True)
    copy = Assign(value, expr, loc=loc)
    copies += [Declare(value), If(all_of(guards), (copy,), loc=loc)] if guards else [copy]
    return value
