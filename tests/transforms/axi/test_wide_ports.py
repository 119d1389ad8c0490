"""Ports that move a word of several elements in each cycle."""

import pytest
from support import kernel, tiled


@pytest.mark.parametrize("type", ["unsigned char", "float", "double"])
def test_a_wide_port_is_right_for_any_start_pitch_and_tail(type):
    body = """int at = skew + (blockIdx.y * 2 + threadIdx.y) * pitch + i;
    if (i < n) y[at] = x[at + 1];"""
    parameters = f"const {type} *x, {type} *y, int n, int pitch, int skew"
    result = tiled(kernel(body, parameters), block=(32, 2), merge=(2, 1, 1))
    assert len(result.remarks("wide")) == 2
    sizes = (96, 128, 0), (70, 71, 5), (1, 1, 63), (0, 3, 1)
    result.matches(*({"n": n, "pitch": p, "skew": s} for n, p, s in sizes), grid=(3, 2))


def test_holes_are_left_alone_through_byte_enables():
    result = tiled(kernel("if (x[i] & 1) y[2 * i + n] = t;")).matches({"n": 3}, {"n": 0})
    assert "y.write(word, enables)" in result.code
    assert "y.read" not in result.code


def test_a_buffer_that_may_alias_keeps_a_narrow_port_and_its_order():
    result = tiled(kernel("y[i] = x[i] + 1;"), options={"may_alias": (("x", "y"),)})
    assert "burst_maxi" not in result.code
    assert "dataflow" not in result.code


def test_a_store_task_waits_for_its_answers_last():
    body = "y[i] = x[i]; if (t < 32) y[n + blockIdx.x * 32 + t] = 1;"
    result = tiled(kernel(body), options={"burst": "loop"}).matches({"n": 192}, {"n": 203})
    assert result.code.count("write_request") == 2
    assert result.code.count("write_response") == 1
