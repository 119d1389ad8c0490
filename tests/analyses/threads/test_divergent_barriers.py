"""Barriers that only some of the live threads may reach."""

import pytest
from thread_code import thread_code, with_exits

from fcuda_py.analyses.threads.divergent_barriers import divergent_barriers, is_surely_divergent


@pytest.mark.parametrize(
    "code",
    [
        "if (n) __syncthreads();",
        "if (t >= n) return; __syncthreads();",
        "int v = t; v = n; if (v) __syncthreads();",
        "for (int k = 0; k < n; k++) { if (x[k]) break; __syncthreads(); }",
    ],
)
def test_uniform_control_and_returns_are_harmless(code):
    assert not divergent_barriers(with_exits(f"{code} y[i] = 1;").body)


@pytest.mark.parametrize(
    ("code", "is_sure"),
    [
        ("if (t < 5) __syncthreads();", True),
        ("if (t < n) __syncthreads();", False),
        ("for (int k = 0; k < 3; k++) { if (t == k) break; __syncthreads(); }", True),
        ("for (int k = 0; k < 3; k++) { if (x[t]) continue; __syncthreads(); }", False),
    ],
)
def test_only_divergence_that_needs_no_data_is_sure(code, is_sure):
    [found] = divergent_barriers(with_exits(f"{code} y[i] = 1;").body)
    assert not found.strided
    assert is_surely_divergent(found, thread_code(f"{code} y[i] = 1;")) == is_sure


def test_a_stride_loop_is_marked():
    code = with_exits("for (int k = t; k < n; k += 64) __syncthreads(); y[i] = 1;")
    assert [found.strided for found in divergent_barriers(code.body)] == [True]
