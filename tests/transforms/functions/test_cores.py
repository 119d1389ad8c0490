"""Several cores, each with memory ports of its own."""

import pytest
from support import framework, kernel, tiled, translate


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
