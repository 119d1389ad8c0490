"""Give shifts, conversions and divisions the GPU's result where C leaves it undefined.

    1u << n        =>   n < 32 ? 1u << n : 0
    (unsigned)x    =>   x <= 0 ? 0 : x >= 2^32 ? 0xffffffff : (unsigned)x
    a / b          =>   b == -1 ? -a : a / b

Each becomes a call of a small helper, unless ranges show that the case cannot arise. Before this
pass these operators mean what they do on a GPU, and after it what they do in C.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.value_bounds import Bounds, ValueBounds
from fcuda_py.ir.build import (
    SHIFTS,
    cast,
    converted_through,
    int_value,
    saturating_cast,
    total_binary,
)
from fcuda_py.ir.expressions import Binary, Cast, Const, Expr
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, map_expressions, map_operands, subexpressions, walk
from fcuda_py.ir.statements import Stmt, While


def saturate_arithmetic(kernel: Kernel) -> Kernel:
    """Call a helper for each operation whose operands may lie where C leaves it undefined."""
    roots = (expr for stmt in walk(kernel.body) for expr in expressions(stmt))
    if not any(_is_partial(node) for root in roots for node in subexpressions(root)):
        return kernel
    values = ValueBounds(kernel)

    def in_statement(stmt: Stmt, before: Definitions) -> Stmt:
        known = before.inside(stmt) if isinstance(stmt, While) else before

        def bounds(expr: Expr) -> Bounds:
            return values.of(known.close(expr))

        def saturated(expr: Expr) -> Expr:
            new = map_operands(expr, saturated)
            if not _is_partial(expr):
                return new
            match expr, new:
                case Cast(operand, type), Cast(number):
                    found, wide = bounds(operand), converted_through(type)
                    if found.truncates_into(type):
                        return new
                    if found.truncates_into(wide):
                        return cast(Cast(number, wide), type)
                    return saturating_cast(number, type)
                case Binary(op, left, right), Binary(_, new_left, new_right):
                    if op in SHIFTS:
                        is_undefined = bounds(right).low < 0 or bounds(right).high >= left.type.bits
                    else:
                        is_undefined = bounds(right).holds(-1) and bounds(left).holds(left.type.min)
                    return total_binary(op, new_left, new_right) if is_undefined else new
            return new

        return map_expressions(stmt, saturated)

    return replace(kernel, body=rewrite_known(kernel.body, in_statement))


def _is_partial(expr: Expr) -> bool:
    """Whether C leaves the result undefined for some values of the operands."""
    match expr:
        case Cast(operand, type):
            return operand.type.is_float and type.is_integer
        case Binary("<<" | ">>", left, right):
            return not (isinstance(right, Const) and 0 <= right.value < left.type.bits)
        case Binary("/" | "%", left, right):
            return left.type.signed and int_value(right) in (None, -1)
    return False
