"""Transfers that overlap with computation."""

from support import kernel, tiled


def test_a_load_does_not_run_ahead_of_a_store_that_it_needs():
    body = """for (int k = 0; k < n; k++) {
        y[(k + 1) * 192 + i] = y[k * 192 + (i ^ 1)] + x[k * 192 + i];
        __syncthreads();
    }"""
    result = tiled(kernel(body)).matches({"n": 5})
    assert all("'y" not in message for message in result.remarks("overlap"))
