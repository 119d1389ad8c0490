"""Warp operations whose lanes reconverge from different places."""

import pytest
from thread_code import thread_code

from fcuda_py.analyses.cooperation.convergence_points import reconvergence_span
from fcuda_py.analyses.threads.warp_uniformity import WarpUniformity


@pytest.mark.parametrize(
    ("code", "reconverges"),
    [
        ("if (t & 1) SWAP else SWAP", True),
        ("if (t & 32) SWAP else SWAP", False),
        ("if (i < n) SWAP", False),
        ("if (t < 5) SWAP y[0] = 0; if (t < 5) SWAP", False),
        ("if (t < 5) SWAP if (t == 9) __syncwarp(1 << 9); if (t >= 5) SWAP", True),
        ("for (int k = 0; k < t; k++) SWAP for (int k = t; k < 64; k++) SWAP", True),
        ("for (int k = 0; k < 2; k++) if (t % 2 == k) SWAP", True),
        ("for (int k = 0; k < 2; k++) if (i < n) SWAP", False),
        ("for (int d = 16; d; d /= 2) if (t < d) __syncwarp();", False),
    ],
)
def test_it_takes_divergence_and_a_common_mask(code, reconverges):
    code = thread_code(code.replace("SWAP", "y[i] = __shfl_xor_sync(~0u, t, 1);"))
    assert bool(reconvergence_span(code.body, WarpUniformity(code))) == reconverges
