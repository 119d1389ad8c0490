"""Put polynomials in the place of variables, so that terms can cancel.

With `t := g - 256 * b`, the index `b * 256 + t` becomes `g`. Sums and products of one width form a
ring, so collecting their terms changes no bit. Whatever else occurs is left as it is, around its
rewritten operands.
"""

from __future__ import annotations

from collections.abc import Mapping

from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, terms, with_values
from fcuda_py.ir.build import refold
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    THREAD_IDX,
    Binary,
    Cast,
    Const,
    Expr,
    Unary,
    Var,
)
from fcuda_py.ir.rewrite import map_operands, substitute

_LAUNCH_INDICES = frozenset(THREAD_IDX + BLOCK_IDX + BLOCK_DIM)  # the same in any wide type


def substituted(expr: Expr, values: Mapping[Var, Polynomial], algebra: Algebra) -> Expr:
    """`expr` with the values put in, and multiplied out, so that equal sums look alike."""
    if values.keys().isdisjoint(uses(expr)):
        return expr
    if not _is_arithmetic(expr):
        return refold(map_operands(expr, lambda operand: substituted(operand, values, algebra)))
    return _collected(expr, expr, values, algebra)


def cancelled(expr: Expr, values: Mapping[Var, Polynomial], algebra: Algebra) -> Expr:
    """Like `substituted`, but multiplied out only where a variable then vanishes.

    The user's `(i - n) * w` may be free of overflow where `i * w - n * w` is not.
    """
    if values.keys().isdisjoint(uses(expr)):
        return expr
    if isinstance(expr, Var) or _is_launch_index(expr):
        return substituted(expr, values, algebra)
    plain = refold(map_operands(expr, lambda operand: cancelled(operand, values, algebra)))
    if isinstance(plain, Binary) and _is_arithmetic(plain) and uses(plain.left) & uses(plain.right):
        collected = _collected(plain, expr, {}, algebra)
        return collected if uses(collected) < uses(plain) else plain
    return plain


def _collected(
    expr: Expr, original: Expr, values: Mapping[Var, Polynomial], algebra: Algebra
) -> Expr:
    """Arithmetic with the values put in and its terms collected, wrapping if `original` may."""
    opaque: dict[Expr, Var] = {}

    def hide(node: Expr) -> Expr:
        if _is_arithmetic(node):
            return node if _is_launch_index(node) else map_operands(node, hide)
        return opaque.setdefault(substituted(node, values, algebra), Var("part", node.type))

    polynomial = algebra.polynomial(hide(expr))
    polynomial = with_values(polynomial, {algebra.polynomial(v): p for v, p in values.items()})
    # What may wrap must not turn into signed arithmetic, of which we assume that it does not.
    is_signed = algebra.is_exact(original) and all(
        abs(coefficient) <= expr.type.max for coefficient, _ in terms(polynomial)
    )
    collected = (algebra.expression if is_signed else algebra.wrapping)(polynomial, expr.type)
    return substitute(collected, {variable: node for node, variable in opaque.items()})


def _is_launch_index(expr: Expr) -> bool:
    while isinstance(expr, Cast) and expr.type.is_integer and expr.type.bits >= 32:
        expr = expr.operand
    return expr in _LAUNCH_INDICES


def _is_arithmetic(expr: Expr) -> bool:
    if not expr.type.is_integer or expr.type.bits < 32:
        return False
    match expr:
        case Var() | Const() | Unary("-") | Binary("+" | "-" | "*") | Binary("<<", _, Const()):
            return True
        case Cast(operand):
            same_width = operand.type.is_integer and operand.type.bits == expr.type.bits
            return same_width or _is_launch_index(expr)
    return False
