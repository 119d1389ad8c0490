"""The conditions on which a warp may diverge."""

import pytest
from thread_code import thread_code

from fcuda_py.analyses.threads.warp_uniformity import WarpUniformity
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import If


@pytest.mark.parametrize(
    ("condition", "block", "diverges"),
    [
        ("t < 32", 64, False),
        ("t < 16", 64, True),
        ("t % 64 < 32", 64, False),
        ("t < 100", None, True),
        ("t <= 95", None, False),
        ("i < 1024", 64, False),
        ("i < 1000", 64, True),
        ("i + 8 < 1024", 64, True),
        ("i / 1000", 64, True),
        ("i < n", 64, True),
        ("x[i >> 5] > n", 64, False),
        ("x[i / 32] > n", 48, True),
        ("threadIdx.y", (32, 2), False),
        ("threadIdx.y", None, True),
        ("__any_sync(~0u, x[i])", 64, False),
        ("__shfl_sync(~0u, x[i], 0)", 64, False),
        ("__shfl_xor_sync(~0u, x[i], 1)", 64, True),
    ],
)
def test_a_condition_diverges_unless_all_lanes_surely_agree(condition, block, diverges):
    code = thread_code(f"if ({condition}) y[i] = 1;", block)
    assert WarpUniformity(code).diverges(find(code.body, If)[-1]) == diverges
