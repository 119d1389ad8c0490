"""Folding in the model must agree with plain arithmetic, or banks and bursts would be misjudged."""

import operator

from hypothesis import given
from hypothesis import strategies as st

from fcuda_py.hardware.model.arithmetic import Arithmetic, counter
from fcuda_py.hardware.model.values import Value, bare, number
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.types import I32

OPERATIONS = {
    "/": operator.floordiv, "%": operator.mod, "&": operator.and_, "|": operator.or_,
    "^": operator.xor, "<": operator.lt, ">=": operator.ge, "==": operator.eq, "min": min,
    "max": max, "*": operator.mul,
}  # fmt: skip
FACTORS = st.sampled_from([0, 1, 2, 3, 4, 8, 12, 16, 64])


@given(FACTORS, FACTORS, st.integers(0, 40), st.sampled_from(list(OPERATIONS)), st.integers(1, 33))
def test_a_folded_value_covers_every_real_one(a, b, offset, op, right):
    i, j = counter(6), counter(4)
    left = bare(i).times(a).plus(bare(j).times(b)).plus(number(offset))
    result = Arithmetic(find_part("u55c")).integer(op, left, number(right), I32)
    for x in range(6):
        for y in range(4):
            real = OPERATIONS[op](a * x + b * y + offset, right)
            known = result.factor(i) * x + result.factor(j) * y + result.offset
            others = tuple(term for term in result.terms if term[0] not in (i, j))
            assert Value(others, known - real).may_be_zero()


def test_a_lane_of_an_aligned_group_has_a_constant_bank():
    group = bare(counter(100)).times(16)
    arithmetic = Arithmetic(find_part("u55c"))
    assert arithmetic.integer("%", group.plus(number(3)), number(8), I32) == number(3)
    rows = {arithmetic.integer("/", group.plus(number(k)), number(64), I32) for k in range(16)}
    assert len(rows) == 1
