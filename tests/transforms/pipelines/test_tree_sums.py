"""Floating-point sums change their order only under --fast-math."""

import numpy as np
from support import kernel, translate

SUMS = kernel(
    """float plain = 1, some = 0, used = 0;
    for (int k = 0; k < 8; k++) {
        plain += x[i + k];
        if (k < n) some -= x[i + k];
        used += x[i + k];
        if (used > 50) used = 0;
    }
    y[3 * i] = plain;
    y[3 * i + 1] = some;
    y[3 * i + 2] = used + x[i] + x[i + 1] + x[i + 2];""",
    "const float *x, float *y, int n",
)


def test_sums_keep_their_order_by_default():
    assert not translate(SUMS, level=1).remarks("fast-math")


def test_only_variables_that_are_just_added_to_become_trees():
    result = translate(SUMS, level=1, fast_math=True)
    assert "plain_terms[0] + plain_terms[1] + (plain_terms[2] + plain_terms[3])" in result.code
    assert "some_terms" in result.code
    assert "used_terms" not in result.code
    assert "this sum is added up as a tree" in result.remarks("fast-math")
    given = {"x": np.arange(71, dtype=np.float32) % 13, "y": np.zeros(192, np.float32), "n": 5}
    exact = translate(SUMS, level=0).design.simulate(given, grid=1)["y"]
    assert result.design.simulate(given, grid=1)["y"].tolist() == exact.tolist()
    assert not result.lint()
