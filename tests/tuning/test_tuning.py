"""The tuner's choices, as the estimates show them."""

import pytest
from support import kernel, tiled, translate

FLOATS = "const float *x, float *y, int n"
MAP = kernel("y[i] = x[i] * x[i] + 1.0f;", FLOATS)
BUTTERFLY = kernel("""__shared__ int s[64];
    s[t] = x[i];
    for (int level = 0; level < n; level++) {
        __syncthreads();
        if (t < 32 >> level) s[2 * t << level] += s[(2 * t + 1) << level];
    }
    __syncthreads();
    if (t < 64 >> n) y[blockIdx.x * (64 >> n) + t] = s[t << n];""")
LARGE = (4096, 1, 1)


def estimate(result):
    return result.translation.estimate


def test_a_plain_map_comes_near_the_bandwidth():
    found = estimate(translate(MAP, grid=LARGE, bram=64))
    assert found.bandwidth_bound > 0.75 * found.cycles


@pytest.mark.parametrize(("bram", "dsp"), [(0, 2400), (8, 2400), (64, 25)])
def test_budgets_hold_and_the_design_is_still_faster_than_the_plain_one(bram, dsp):
    tuned, plain = (translate(MAP, grid=LARGE, bram=bram, dsp=dsp, level=n) for n in (2, 0))
    assert tuned.design.report["bram18"] <= bram
    assert estimate(tuned).area.dsp <= dsp
    assert estimate(tuned).cycles < estimate(plain).cycles


def test_a_design_for_typical_arguments_is_right_for_others():
    result = translate(BUTTERFLY, grid=LARGE, arguments={"n": "6"}, bram=64)
    assert "built for n = 6" in result.remarks("specialise")[0]
    assert result.design.report["bram18"] <= 64
    result.matches({"n": 6}, grid=70).matches({"n": 2}, {"n": 0})


def test_no_argument_is_built_in_unless_it_is_given_and_ends_a_loop():
    assert not translate(BUTTERFLY, grid=LARGE).remarks("specialise")
    offset = kernel("y[x[i] & 255] = n;")
    assert not translate(offset, grid=LARGE, arguments={"n": "6"}).remarks("specialise")


def test_adders_of_luts_spare_dsps():
    source = kernel("float v = x[i]; for (int k = 0; k < 4; k++) v = v * v + k; y[i] = v;", FLOATS)
    usual, bound = tiled(source), tiled(source, fabric=True).matches({"n": 0})
    assert "bind_op variable=v op=fadd impl=fabric" in bound.code
    assert estimate(usual).area.dsp - estimate(bound).area.dsp == 16 * 4 * 2
    assert estimate(bound).area.lut > estimate(usual).area.lut


def test_a_device_variable_that_a_row_buffer_holds_is_no_table_too():
    body = "float sum = 0; for (int k = 0; k < n; k++) sum += taps[k] * x[i + k]; y[i] = sum;"
    text = "__constant__ float taps[5];\n" + kernel(body, "const float *x, float *y, int n")
    translate(text).matches({"n": 5})
