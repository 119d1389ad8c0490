"""Shifts, conversions and divisions give the GPU's result, and cost nothing where they are safe."""

import re

import numpy as np
import pytest
from support import kernel, translate

PARAMETERS = "const int *x, const float *f, long long *y, int n, int m, float a"


def helpers_in(statements):
    translated = translate(kernel(statements, PARAMETERS), level=0)
    return set(re.findall(r"fcuda_(\w+)\(", translated.after("saturation")))


@pytest.mark.parametrize(
    "statements",
    [
        "y[i] = 1u << t % 32;",
        "int s = x[i] & 31; y[i] = n >> s;",
        "int s = 3; if (x[i]) s = 17; y[i] = n << s;",
        "for (int k = 63; k >= 0; k--) y[i] += 1ull << k;",
        "y[i] = i / n + (i - 1) % m + n / 7 + n / (t + 1) + (unsigned)n / m + (short)n / m;",
        "y[i] = (int)(t * 0.5f) + (unsigned)floorf(t / 3.0f) + (int)sqrtf(t);",
        "float v = fminf(fmaxf(f[i] * a, 0.0f), 255.0f); y[i] = (unsigned char)(v + 0.5f);",
        "y[i] = 1 << (int)fminf(fabsf(f[i]), 31.0f);",
    ],
)
def test_no_logic_is_spent_where_ranges_rule_the_case_out(statements):
    assert helpers_in(statements) == set()


@pytest.mark.parametrize(
    ("statements", "helper"),
    [
        ("y[i] = 1u << t;", "shl_u32"),
        ("int s = 1; for (int k = 0; k < n; k++) { y[i] += n >> s; s += 2; }", "shr_i32"),
        ("int s = 3; if (x[i]) s = 32; y[i] = n << s;", "shl_i32"),
        ("y[i] = 1ull << x[i] % 64;", "shl_u64"),
        ("y[i] = n / m;", "div_i32"),
        ("y[i] %= m;", "rem_i64"),
        ("y[i] = (unsigned)(t - 2.5f);", "f32_to_u32"),
        ("y[i] = (int)fmaxf(f[i], 0.0f);", "f32_to_i32"),
        ("y[i] = (int)fminf(fabsf(f[i]), 2147483647.0f);", "f32_to_i32"),
        ("y[i] = (int)(f[i] < 0 ? 0 : f[i] > 9 ? 9 : f[i]);", "f32_to_i32"),
        ("y[i] = 1.0 / t;", "f64_to_i64"),
    ],
)
def test_a_case_that_may_arise_gets_its_helper(statements, helper):
    assert helpers_in(statements) == {helper}


# What nvcc's code gives, with bits = 32, far = 2^32 + 1 and shift = 2.5.
RESULTS = {
    "(1u << bits) - 1u": 2**32 - 1,
    "-8 >> bits": -1,
    "5u << far": 10,  # only the count's low 32 bits are read
    "5u << 32": 0,
    "(unsigned)(threadIdx.x - shift)": 0,
    "(unsigned char)(120 * shift)": 44,
    "(unsigned char)300.0f": 44,
    "(signed char)-200.0f": 56,
    "(unsigned char)(threadIdx.x + 300.0f)": 44,
    "(long long)NAN": -(2**63),
    "(int)(double)NAN": -(2**31),
    "(int)NAN": 0,
    "(-2147483647 - 1 + bits - 32) / -1": -(2**31),
    "(-2147483647 - 1) % (31 - bits)": 0,
    "(unsigned char)__float2half(-100 * shift)": 0,
    "(unsigned char)__float2half(140 * shift)": 255,
    "pixel": 255,
    "(short)__float2bfloat16(1e6f * shift)": 32767,
    "(unsigned char)__nv_fp8_e4m3(160 * shift)": 255,
    "(double)__float2half(shift) * 2": 5,
}


def test_the_results_are_the_gpus():
    stores = "\n".join(f"y[{i}] = {text};" for i, text in enumerate(RESULTS))
    source = f"""#include <cuda_bf16.h>
        #include <cuda_fp8.h>
        __global__ void k(long long *y, int bits, long long far, float shift) {{
            unsigned char pixel = __float2half(1000 * shift);
            {stores}
        }}"""
    design = translate(source, block=1, level=0).design
    arguments = {"bits": 32, "far": 2**32 + 1, "shift": 2.5, "y": np.zeros(len(RESULTS), np.int64)}
    assert dict(zip(RESULTS, design.simulate(arguments, grid=1)["y"], strict=True)) == RESULTS
