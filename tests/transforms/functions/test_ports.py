"""Wide ports, transfers that overlap with computation, and cores."""

import pytest
from support import framework, kernel, tiled, translate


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


def test_columns_are_read_through_skewed_banks():
    body = """int row = blockIdx.y * 16, column = blockIdx.x * 16, u = threadIdx.y;
    __shared__ int s[16][16];
    s[u][t] = x[(row + u) * n + column + t];
    __syncthreads();
    y[(column + u) * n + row + t] = s[t][u];"""
    result = tiled(kernel(body), block=(16, 16), merge=(2, 2, 1))
    assert "16 threads run side by side" in result.remarks("unroll")
    assert not result.remarks("pipeline", applied=False)
    result.matches({"n": 48}, {"n": 51}, grid=(3, 3))


def test_a_load_does_not_run_ahead_of_a_store_that_it_needs():
    body = """for (int k = 0; k < n; k++) {
        y[(k + 1) * 192 + i] = y[k * 192 + (i ^ 1)] + x[k * 192 + i];
        __syncthreads();
    }"""
    result = tiled(kernel(body)).matches({"n": 5})
    assert all("'y" not in message for message in result.remarks("overlap"))


@pytest.mark.parametrize("grid", [1, 2, 7])
def test_cores_share_the_blocks(grid):
    result = tiled(kernel("y[i] += x[i];"), options={"cores": 3}).matches({"n": 0}, grid=grid)
    assert [port["source"] for port in result.design.report["ports"]].count("y") == 3


def test_cores_take_a_struct_member_by_member():
    text = "struct Line { int slope[2][2]; int base; };\n"
    text += kernel(
        "y[i] = x[i] * line.slope[i & 1][t & 1] + line.base;", "int *x, int *y, Line line"
    )
    assert framework(text, cores=2).matches({"line": "3,5,7,11,100"}).remarks("cores")


def test_cores_need_memory_ports():
    result = translate(kernel("y[i] = x[i];"), level=1, cores=40)
    assert "memory ports" in result.warnings("cores")[0]
