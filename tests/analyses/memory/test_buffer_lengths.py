"""The least length of a buffer, for a launch."""

import pytest

from fcuda_py.analyses.memory.buffer_lengths import least_lengths
from fcuda_py.ir.build import const, int_value, refold
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.rewrite import rewrite_expression


@pytest.mark.parametrize(("n", "length"), [(0, 0), (100, 199), (1000, 383)])
def test_the_guard_or_the_grid_ends_a_buffer(lowered, n, length):
    (formula,) = least_lengths(lowered("if (i < n) y[2 * i] = 1;", "exits")).values()
    launch = {"n": n, "gridDim.x": 3}

    def fold(node):
        return const(launch.get(node.name, 1), node.type) if isinstance(node, Var) else refold(node)

    assert int_value(rewrite_expression(formula, fold)) == length
