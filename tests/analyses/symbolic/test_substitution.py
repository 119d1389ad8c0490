"""Polynomials in the place of variables."""

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.symbolic.substitution import cancelled, substituted
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.types import I32

B, T, G, W = (Var(name, I32) for name in "btgw")
ALGEBRA = Algebra(Ranges(Kernel("k", (), ())), frozenset())
VALUES = {T: ALGEBRA.polynomial(G - B * 256)}


def test_terms_cancel_also_within_a_division():
    assert substituted(B * 256 + T, VALUES, ALGEBRA) == G
    assert substituted((B * 256 + T) / W, VALUES, ALGEBRA) == G / W


def test_a_product_is_not_multiplied_out_where_nothing_vanishes():
    assert cancelled((B * 256 + T - 1) * W, VALUES, ALGEBRA) == (G - 1) * W
