"""Make a select of a branch that only chooses a variable's value.

    if (v > best) best = v;         =>   best = v > best ? v : best;
    if (x < 0) x = 0;               =>   x = max(x, 0);

The variable then has a closed form, as it has where the source says `?:`, `min` or `max`.
"""

from __future__ import annotations

from fcuda_py.ir.build import binary, int_value, select
from fcuda_py.ir.expressions import Binary, Expr
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import Assign, If, Stmt
from fcuda_py.transforms.common.tidy import tidied


def form_selects(kernel: Kernel) -> Kernel:
    """Replace each `If` that compares, and then sets one variable to what it has compared."""
    return tidied(kernel, rewrite(kernel.body, _as_select))


def _as_select(stmt: Stmt) -> Stmt:
    match stmt:
        case If(test, (Assign(target, value),), ()):
            other: Expr = target
        case If(test, (Assign(target, value),), (Assign(again, other),)) if again is target:
            pass
        case _:
            return stmt
    if not (isinstance(test, Binary) and test.op in ("<", "<=", ">", ">=")):
        return stmt
    if not {value, other} & {test.left, test.right}:
        return stmt
    return Assign(target, _extremum(test, value, other) or select(test, value, other), loc=stmt.loc)


def _extremum(test: Binary, then: Expr, otherwise: Expr) -> Expr | None:
    """`test ? then : otherwise` as a `min` or a `max` of integers, if it is one."""
    low, high = (test.left, test.right) if "<" in test.op else (test.right, test.left)
    if not then.type.is_integer or then.type != low.type:
        return None
    is_strict = "=" not in test.op
    if {then, otherwise} == {low, high}:
        return binary("min" if then == low else "max", otherwise, then)
    # `x >= n ? n - 1 : x` is `min(x, n - 1)`, and `x <= c ? c + 1 : x` is `max(x, c + 1)`.
    if not is_strict and otherwise == high and low.type.signed and _is_next(then, low, -1):
        return binary("min", otherwise, then)
    if not is_strict and otherwise == low and low.type.signed and _is_next(then, high, 1):
        return binary("max", otherwise, then)
    return None


def _is_next(value: Expr, bound: Expr, by: int) -> bool:
    number = int_value(bound)
    return value == bound + by if number is None else int_value(value) == number + by
