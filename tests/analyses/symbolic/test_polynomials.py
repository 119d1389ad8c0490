"""Expressions as polynomials."""

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.clamps import clamped
from fcuda_py.analyses.symbolic.polynomials import (
    Algebra,
    constant_of,
    from_terms,
    linear_in,
    terms,
    with_values,
)
from fcuda_py.ir.build import cast
from fcuda_py.ir.expressions import THREAD_IDX, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.types import I32, I64

T, N = cast(THREAD_IDX[0], I32), Var("n", I32)
ALGEBRA = Algebra(Ranges(Kernel("k", (), (), (64, 1, 1))), frozenset(THREAD_IDX))


def test_terms_are_collected():
    t, n, whole = map(ALGEBRA.polynomial, (T, N, (T + 1) * (N + 2) - N))
    assert whole == t * n + 2 * t + 2 == from_terms(terms(whole))
    assert (constant_of(whole), linear_in(whole, t)) == (2, (n + 2, 2))
    assert with_values(whole, {n: t - 2}) == t * t + 2
    assert ALGEBRA.inputs(whole) == {THREAD_IDX[0], N}


def test_unsigned_arithmetic_has_a_lap_for_each_wrap():
    t = ALGEBRA.polynomial(T)
    assert set(ALGEBRA.laps(THREAD_IDX[0] - 1)) == {t - 1, t - 1 + 2**32}


def test_a_clamp_makes_a_difference_of_64_bit_values_fit():
    gap = ALGEBRA.value(Var("a", I64)) - ALGEBRA.value(Var("b", I64)) + ALGEBRA.value(T)
    assert not ALGEBRA.interval(gap).fits(I64)
    assert ALGEBRA.interval(clamped(gap, ALGEBRA)).fits(I64)
