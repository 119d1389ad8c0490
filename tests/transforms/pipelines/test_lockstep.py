"""Warps that run side by side where they shuffle."""

import pytest
from support import kernel, tiled, translate

from fcuda_py.ir.statements import Threads

DOWN = "for (int d = 16; d > 0; d >>= 1) v += __shfl_down_sync(~0u, v, d);"
BLOCK_SUM = kernel(
    f"""__shared__ float part[8];
    float v = i < n ? x[i] : 0;
    {DOWN}
    if (t % 32 == 0) part[t / 32] = v;
    __syncthreads();
    if (t < 32) {{
        v = t < 8 ? part[t] : 0;
        {DOWN}
        if (t == 0) y[blockIdx.x] = v;
    }}""",
    "const float *x, float *y, int n",
)


def test_a_sum_by_shuffles_keeps_up_with_memory():
    size = 1 << 24
    result = translate(
        BLOCK_SUM, 256, bram=64, grid=(size // 256, 1, 1), arguments={"n": str(size)}
    )
    assert size / result.translation.estimate.cycles > 8
    assert [region.lanes for region in result.nodes("unroll", Threads)] == [32, 32]
    assert not result.remarks("expand")
    result.matches({"n": 9000}, {"n": 1}, grid=37)


@pytest.mark.parametrize(
    "body",
    [
        "int v = x[i]; v = __shfl_xor_sync(~0u, v, 17); if (t == 35) y[blockIdx.x] = v;",
        "int v = x[i]; v = __shfl_up_sync(~0u, v, 1); if (t % 4 == 0) y[i] = v;",
        "y[i] = __shfl_sync(~0u, x[i], x[i + 1]);",
        "int v = x[i]; if (t & 32) v = __shfl_xor_sync(~0u, v, 1); else v++; y[i] = v;",
        "int v = x[i]; for (int k = t / 32; k < n; k++) v += __shfl_up_sync(~0u, v, 2); y[i] = v;",
        "int a[2] = {x[i], t}; int v = __shfl_xor_sync(~0u, a[n & 1], 3); y[i] = v - a[t & 1];",
        "int v = x[i]; v += __shfl_xor_sync(~0u, v, 2); atomicAdd(&y[v & 7], 1);",
    ],
    ids=["one thread", "a stride", "by data", "a branch", "a loop", "an array", "atomics"],
)
def test_every_lane_gets_the_value_that_it_asks_for(body):
    result = tiled(kernel(body), lockstep=True, merge=(2, 1, 1))
    assert result.remarks("lockstep")
    result.matches({"n": 3})


@pytest.mark.parametrize("block", [48, (16, 2), None])
def test_a_warp_must_be_32_neighbours_along_x(block):
    source = kernel("y[i] = __shfl_xor_sync(__activemask(), x[i], 1);")
    assert not tiled(source, block, lockstep=True).remarks("lockstep")
