"""Bring a comparison of 64-bit values into a range in which bounds cannot overflow.

    t0 + i <= hi   =>   i + clamp(t0 - hi) <= 0

isl reasons in true integers, but the bounds that it gives are computed in 64 bits, and `hi` may be
`LLONG_MAX`. Where what varies is small, it matters only that `t0 - hi` is far away, not how far.
"""

from __future__ import annotations

from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    Algebra,
    Polynomial,
    from_terms,
    number,
    plus,
    product,
    terms,
)
from fcuda_py.ir.build import binary, cast, const
from fcuda_py.ir.expressions import Expr
from fcuda_py.ir.types import I64, U32, U64

NEAR = 1 << 59  # up to here a clamped polynomial is the original
_FAR = 2 * NEAR
_SAFE = 5 << 60  # holds a product of two ints, and leaves room to add to it
_LARGEST_CLAMPED_FACTOR = 1 << 20


def clamped(polynomial: Polynomial, algebra: Algebra) -> Polynomial:
    """A polynomial with the same sign, and the same value up to `NEAR`; failing that, itself."""

    def size(part: Polynomial) -> int:
        return algebra.interval(part).magnitude

    if size(polynomial) <= _SAFE:
        return polynomial
    far = from_terms((c, m) for c, m in terms(polynomial) if size(c * m) >= NEAR)
    near = polynomial - far
    if size(near) >= NEAR or not all(
        _is_computable(c, m, algebra) for c, m in terms(far) if m != ONE
    ):
        return polynomial
    sign = 1 if terms(far)[0][0] > 0 else -1  # so that `a - b` and `b - a` share an atom
    return plus(near, sign * _clamp(sign * far, algebra))


def _is_computable(factor: int, monomial: Polynomial, algebra: Algebra) -> bool:
    is_uniform = all(algebra.is_uniform(algebra.meaning(a)) for a in algebra.atoms(monomial))
    return (
        is_uniform and abs(factor) <= _LARGEST_CLAMPED_FACTOR and bool(algebra.type_for(monomial))
    )


def _clamp(far: Polynomial, algebra: Algebra) -> Polynomial:
    def evaluated(monomial: Polynomial) -> Expr:
        return algebra.expression(monomial, U64 if algebra.type_for(monomial) == U64 else I64)

    def within(value: Expr, limit: int) -> Expr:
        low, high = algebra.ranges.of(value)
        value = binary("min", value, limit) if high > limit else value
        return binary("max", value, -limit) if low < -limit else value

    (factor, first), *others = terms(far)
    if first == ONE:
        return number(min(factor, _FAR))
    if not others:
        return product(number(factor), algebra.atom(within(evaluated(first), -(-_FAR // factor))))
    upper: Expr = const(0, I64)  # the sum takes more than 64 bits, so add it up in halves
    lower = upper
    for factor, monomial in terms(far):
        halves: tuple[Expr, Expr] = const(abs(factor) >> 32, I64), const(abs(factor) & U32.max, I64)
        if monomial != ONE:
            value = evaluated(monomial)
            high, low = value >> 32, cast(value, U32)
            halves = cast(high, I64) * abs(factor), cast(low, I64) * abs(factor)
        upper = binary("+" if factor > 0 else "-", upper, halves[0])
        lower = binary("+" if factor > 0 else "-", lower, halves[1])
    # The lower halves add up to less than 2^58, so they cannot undo the clamp.
    upper = within(upper, (_FAR + (_FAR >> 2)) >> 32)
    return algebra.atom(upper * (1 << 32) + lower)
