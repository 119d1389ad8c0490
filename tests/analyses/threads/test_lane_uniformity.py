"""What is uniform among threads in lockstep."""

import pytest
from thread_code import thread_code

from fcuda_py.analyses.threads.lane_uniformity import Divergence, LaneUniformity
from fcuda_py.ir.expressions import THREAD_IDX


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("int v = x[n];", Divergence.UNIFORM),
        ("int v = 0; while (v < n) v += 3;", Divergence.UNIFORM),
        ("int v = t * n;", Divergence.THREAD),
        ("int v = 0; while (v < t) v += 3;", Divergence.THREAD),
        ("int v = x[t];", Divergence.DATA),
        ("int v = 0, w = 0; for (int k = 0; k < n; k++) { v += w; w = x[t]; }", Divergence.DATA),
    ],
)
def test_a_value_takes_the_highest_kind_that_reaches_it(code, kind):
    body = thread_code(f"{code} y[i] = v;").body
    assert LaneUniformity(body, THREAD_IDX[0]).of(body[-1].value) is kind
