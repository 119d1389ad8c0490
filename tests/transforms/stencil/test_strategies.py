"""A scan gives each array a strategy of its own, and finds the stencil behind a GPU's schedule."""

import pytest
from support import translate

from fcuda_py.ir.diagnostics import Log
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import StencilPlan

BLOCK = (8, 4)
INSIDE = "if (x >= w || y >= h) return;"


def image(body, buffers="const float *a, float *b"):
    return f"""#include <cassert>
__constant__ float lut[256];
__global__ void k({buffers}, int w, int h, int d)
{{
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * 8 + tx, y = blockIdx.y * 4 + ty, i = y * w + x;
    {body}
}}
"""


def streaming(source, **options):
    """What the stencil pass finds, and its remarks, with no design built."""
    plain = translate(source, BLOCK, level=0, **options).translation
    manager, options = PassManager(plain.source_kernel, Log()), plain.options
    found = manager.streaming(StencilPlan(), type(options)(**vars(options) | {"level": 2}))
    return found, " ".join(remark.message for remark in manager.latest[-1].log.remarks)


def agrees(result, *launches):
    assert not result.lint()
    design = result.design
    for grid, w, h, d in launches:
        verdict = design.verify({"w": w, "h": h, "d": d}, grid=grid)
        assert verdict, f"{grid, w, h, d}: {verdict}"


def test_a_flag_a_total_a_lookup_and_an_assertion_keep_the_pipeline():
    body = f"""assert(w > 0); {INSIDE}
    float v = lut[a[i]] + a[max(y - 1, 0) * w + x];
    assert(x < w);
    b[i] = v;
    if (x == d) *flag = 1;
    atomicAdd(total + 1, x & 3);
    atomicAdd(sum, 0.5f);"""
    buffers = "const unsigned char *a, float *b, int *flag, int *total, float *sum"
    result = translate(image(body, buffers), BLOCK, StencilPlan(3))
    assert sum("updated in registers" in remark for remark in result.remarks("stencil")) == 3
    agrees(result, ((5, 6), 37, 21, 36), ((1, 1), 1, 1, 5), ((2, 1), 40, 9, 20))


def test_periodic_borders_and_strided_rows_get_further_windows():
    body = f"""{INSIDE}
    float v = a[y * w + (x + w - 1) % w] + a[(y == h - 1 ? 0 : y + 1) * w + x];
    for (int r = max(2 * y - 1, 0); r < min(2 * y + 2, 2 * h - 1); r++)
        v += c[r * 2 * w + 2 * x + 1];
    b[i] = v;"""
    result = translate(
        image(body, "const float *a, const float *c, float *b"), BLOCK, StencilPlan(3)
    )
    assert len(result.remarks("windows")) == 2
    agrees(result, ((5, 6), 37, 21, 0), ((1, 1), 1, 1, 0), ((1, 1), 30, 9, 0))


MARCHING = """__shared__ float s[4][8];
    float below = a[i];
    s[ty][tx] = a[w * h + i];
    b[i] = below;
    int z = 1;
    for (; z < d - 1; z++) {
        int at = z * w * h + i;
        __syncthreads();
        float west = tx > 0 ? s[ty][tx - 1] : x > 0 ? a[at - 1] : 0, above = a[at + w * h];
        b[at] += west + below - above;
        __syncthreads();
        below = s[ty][tx];
        s[ty][tx] = above;
    }
    b[z * w * h + i] = below;"""


def test_planes_carried_in_shared_memory_are_traced_back():
    result = translate(image(MARCHING), BLOCK, StencilPlan(4), bram=8)
    assert result.remarks("elements")
    assert "'a' streams through a window of 3 x 1 x 2" in result.remarks("stencil")
    # In the last the loop is over before it starts, which is left to the plain design.
    agrees(result, ((3, 2), 24, 8, 5), ((2, 1), 19, 6, 2), ((1, 1), 8, 4, 0))


@pytest.mark.parametrize(
    ("body", "remark"),
    [
        (
            """__shared__ float s[4][8];
            s[ty][tx] = 2 * a[i];
            __syncthreads();
            b[i] = s[ty][tx] + (ty < 3 ? s[ty + 1][tx] : 2 * a[i + w]);""",
            "window of 2 x 1",
        ),
        (
            """__shared__ float s[8];
            int at = blockIdx.x * 4 + tx - 2;
            bool fresh = false;
            if (ty == 0) s[tx] = a[at];
            for (int step = 1; step <= 2; step++) {
                __syncthreads();
                float v = 0;
                fresh = false;
                if (tx >= step && tx < 8 - step) { fresh = true; v = s[tx - 1] * s[tx + 1]; }
                __syncthreads();
                if (fresh && ty == 0) s[tx] = v;
            }
            if (fresh && ty == 0) b[at] = s[tx];""",
            "window of 5",
        ),
        (f"{INSIDE} b[i] = a[i] + a[i + 1] + g[(int)a[i] & 7];", "'g' gets no burst"),
        (f"{INSIDE} b[i] = a[i + 1]; b[w * h + i] = a[w * h + i];", "'b' has 2 windows"),
    ],
    ids=["results in a tile", "two time steps", "gather", "structure of arrays"],
)
def test_it_streams(body, remark):
    found, remarks = streaming(image(body, "const float *a, const float *g, float *b"))
    assert not found.obstacle
    assert remark in remarks


@pytest.mark.parametrize(
    "body",
    [
        "float v = b[i + 1]; __syncthreads(); b[i] = v;",
        "b[i] = a[i]; __syncthreads(); b[i] += b[i + w];",
        "__shared__ float s[32]; s[ty * 8 + tx] = a[i]; __syncthreads(); b[i] = s[(int)a[i] & 31];",
        "float v = 0; for (int z = 0; z < d; z++) b[z * w * h + i] = v += a[z * w * h + i];",
        "b[i] = a[i] + atomicAdd(b - 1, a[i + 1]);",
        "for (int z = 0; z < d; z++) { b[z * w + x] = a[i]; b[z * w + h + x] = a[i + 1]; }",
    ],
    ids=["in place", "read back", "by data", "running sum", "ticket", "two ports in a loop"],
)
def test_it_must_not_stream(body):
    assert streaming(image(body))[0].obstacle


def test_lanes_share_operators_before_the_scan_is_given_up():
    body = "float v = 0; for (int k = 0; k < 25; k++) v += lut[k] * a[i + k]; b[i] = v;"
    rich, poor = (streaming(image(body), dsp=dsp)[0] for dsp in (200, 100))
    assert not poor.obstacle
    assert 1 <= (rich.lanes / rich.interval) / (poor.lanes / poor.interval) <= 4


def test_tasks_that_do_the_same_are_one_function_with_a_comment():
    source = image(f"{INSIDE} b[i] = a[i] * c[i];", "const float *a, const float *c, float *b")
    code = translate(source, BLOCK, StencilPlan(2)).code
    assert code.count("static void read_") == 1
    assert code.count("read_buffer(") == 3
    assert "// Reads a box of rows in bursts" in code
