"""A GPU's staging loops and register tiles are undone, however they are spelt."""

from dataclasses import replace

import pytest
from support import kernel, translate

from fcuda_py.ir.statements import Barrier, Store
from fcuda_py.pipeline.plan import Lanes, TiledPlan
from fcuda_py.tuning.tiles import double_buffered

PLAN = replace(double_buffered(TiledPlan(lanes=Lanes(4)), 128), spread=True)
PRODUCT = """__global__ void k(float *a, float *b, float *c, int n, int width, int pitch)
{
    __shared__ __align__(16) float staged[4 * 16];
    const int t = threadIdx.x, tx = t % 4, ty = t / 4, first = blockIdx.x * 16;
    float sum[2][4] = {};
    for (int k0 = 0; k0 < n; k0 += 4) {
        FILL
        __syncthreads();
        for (int k = 0; k < 4; k++)
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 4; j++) sum[i][j] += a[(2 * ty + i) * n + k0 + k] * READ;
        __syncthreads();
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++) c[(2 * ty + i) * pitch + first + 4 * tx + j] = sum[i][j];
}"""
FROM = "b[(k0 + e / 16) * width + first + e % 16]"
BY_ROWS = "staged[16 * k + 4 * tx + j]"
FILLS = {
    "strided": (f"for (int e = t; e < 64; e += 8) staged[e] = {FROM};", BY_ROWS),
    "vectors": (
        f"for (int e = 4 * t; e < 64; e += 32) *(float4 *)&staged[e] = *(const float4 *)&{FROM};",
        BY_ROWS,
    ),
    "transposed": (
        f"for (int e = t; e < 64; e += 8) staged[e % 16 * 4 + e / 16] = {FROM};",
        "staged[(4 * tx + j) * 4 + (k + tx) % 4]",
    ),
}


def product(fill, read=BY_ROWS):
    return translate(PRODUCT.replace("FILL", fill).replace("READ", read), 8, PLAN)


@pytest.mark.parametrize("spelling", FILLS)
def test_each_result_becomes_a_thread(spelling):
    design = product(*FILLS[spelling])
    spread = design.stages["spreading"]
    assert spread.block == (16, 4, 1) and not spread.preconditions
    assert len(design.nodes("spreading", Store)) == 1 and not design.nodes("spreading", Barrier)
    if spelling == "transposed":
        design.matches(*({"n": n, "width": 50, "pitch": 49} for n in (0, 44)))


@pytest.mark.parametrize(
    "fill",
    [
        f"for (int e = t; e < 56; e += 8) staged[e] = {FROM};",
        f"for (int e = t; e < 64; e += 8) if (k0 < width) staged[e] = {FROM};",
        f"for (int e = t; e < 64; e += 8) staged[e] = 2 * {FROM};",
    ],
    ids=["partly written", "may keep the last round's", "computed"],
)
def test_an_array_that_is_no_plain_copy_stays(fill):
    assert not product(fill).remarks("staged")


def test_results_that_may_meet_are_tested_for():
    body = """int s0 = 0, s1 = 0;
    for (int k = 0; k < 20; k++) { s0 += x[k] * x[i + 20]; s1 += x[k + 1] * x[i + 20]; }
    y[i] = 3 * y[i] + s0; y[i + n] = 3 * y[i + n] + s1;"""
    design = translate(kernel(body), 8, PLAN)
    assert design.stages["spreading"].block == (8, 2, 1)
    design.matches({"n": 0}, {"n": 24})


@pytest.mark.parametrize(
    "body",
    [
        "y[2 * i] = x[i] + 1; y[2 * i + 1] = x[i] * n;",
        "y[2 * i] = y[2 * i + 1]; y[2 * i + 1] = y[2 * i];",
        "y[4 * i] = x[0]; y[4 * i + 1] = x[1]; y[4 * i + 2] = x[3];",
    ],
    ids=["unlike", "dependent", "uneven"],
)
def test_other_results_stay_in_their_thread(body):
    assert translate(kernel(body), 8, PLAN).remarks("spread", applied=False)


def test_a_barrier_that_orders_global_memory_stays():
    design = translate(kernel("y[i] = x[i]; __syncthreads(); y[i + n] = y[i ^ 1];"), 8, PLAN)
    assert design.nodes("spreading", Barrier)
