"""Reads that a pipeline makes from global memory overlap."""

from support import kernel, translate


def test_irregular_reads_are_in_flight_together():
    result = translate(kernel("y[i] = x[y[i]];"))
    assert "port=x offset=slave bundle=gmem0 num_read_outstanding=64" in result.code
