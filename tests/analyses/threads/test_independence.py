"""Whether threads could each run alone."""

import pytest
from support import kernel, translate

from fcuda_py.analyses.threads.independence import (
    divergent_loops,
    may_read_back,
    stored_side_by_side,
    what_ties_threads,
)


def one_thread(body):
    return translate(kernel(body), level=0).stages["counted-loops"]


@pytest.mark.parametrize(("index", "side_by_side"), [("i + n", True), ("2 * i", False)])
def test_threads_that_share_nothing_are_free(index, side_by_side):
    code = one_thread(f"int s = 0; for (int k = 0; k < t; k++) s += x[k]; y[{index}] = s;")
    assert len(divergent_loops(code.body)) == 1
    assert what_ties_threads(code.body) is None
    assert not may_read_back(code.body, code.buffers["y"])
    assert stored_side_by_side(code, code.buffers["y"]) == side_by_side


def test_a_barrier_ties_them():
    code = one_thread("y[i] = 1; __syncthreads(); y[i + n] = y[i ^ 1];")
    assert "barrier" in what_ties_threads(code.body)
    assert may_read_back(code.body, code.buffers["y"])
