"""Where C++ leaves a result open, the reference gives the GPU's, however the operation is spelt."""

import numpy as np
import pytest

from fcuda_py.ir.source import Source
from fcuda_py.verify.device_code import extract_device_code
from fcuda_py.verify.launch import Fault, Launch
from fcuda_py.verify.reference import Reference

MOST, LEAST = 2**31 - 1, -(2**31)

DECLARATIONS = """
    typedef unsigned word;
    struct Cell {
        float x;
        int field : 20;
        __device__ float get() const { return x; }
        __device__ float operator[](int) const { return x; }
    };
    struct Count { int n; __device__ Count(float f) : n(f) {} };
    __device__ float same(float x) { return x; }
    __device__ int second(unsigned, int b) { return b; }
    __device__ int whole(const float &x) { return x; }
    template <class A, class B> __device__ A as(B x) { return x; }
"""

# Each sets the `T k`, where T is int, v and r are 1e10f, p points to that, and n is 32.
STATEMENTS = {
    "k = v": MOST,
    "k = -v": LEAST,
    "k = *p": MOST,
    "k = r": MOST,
    "k = p[n - 32] * 2 + 1": MOST,
    "k = (n) * v": MOST,
    "k = sizeof(T) * v": MOST,
    "k = cell.x": MOST,
    "k = cell.get()": MOST,
    "k = cell[1]": MOST,
    "k = as<float, double>(v) + as<double, float>(v)": MOST,
    "k = n > 3 ? v : 0": MOST,
    "k = v = r": MOST,
    "k = 1 - (T)v": 1 - MOST,
    "k = 1 - (T)-v / 2": 2**30 + 1,
    "k = (word)-v + 7": 7,
    "k = (unsigned char)(v * 3e-8f + 0.5f)": 44,
    "k = (signed char)-200.0f": 56,
    "k = (short)(double)v": -1,
    "k = (T)*p + (uint8_t)-v": MOST,
    "k = (T)(float)(T)same(v)": MOST,
    "k = T(r) - static_cast<T>(*p) + unsigned(-v)": 0,
    "k = (T)(v * 0 / 0)": 0,
    "k = (T)(v * 0.0 / 0)": LEAST,
    "k = (unsigned long long)(v * v) >> 40": 2**24 - 1,
    "k = second(-v, *p)": MOST,
    "k = whole(v)": MOST,
    "k = Count(v).n": MOST,
    "T a = r, b[2] = {1, (T)r}, c(*p); k = a & b[1] & c": MOST,
    "k = make_uchar4(v, 1, -v, 2).x": 255,
    "k = [&]() -> T { return *p; }()": MOST,
    "cell.field = v; k = cell.field": -1,
    "k = 5; k += v": MOST,
    "k = 5; k /= 1 / v": MOST,
    "unsigned char c = 5; c -= v; k = c": 0,
    "volatile T s = 5; s *= v; k = s": MOST,
    "k = lrintf(v * v) >> 32": MOST,
    "k = 5 << n": 0,
    "k = 3 + 5 << n - 33": 0,
    "k = -8 >> n >> 1": -1,
    "k = 5u << 32": 0,
    "k = 5 << (1ll << n) + 1": 10,
    "k = (1u << n) & 1": 0,
    "k = 9u << n + 1 | 9u >> 31 - n": 0,
    "k = 5; k <<= n + 1": 0,
    "short s = -5; s >>= n; k = s": -1,
    "k = INT_MIN / (31 - n)": LEAST,
    "k = 1 + 1 * INT_MIN % (31 - n)": 1,
    "k = INT_MIN; k /= 31 - n": LEAST,
}


def results(text, count=1):
    reference = Reference(extract_device_code(Source("k.cu", text), "k", (), ()))
    memory = {"y": np.zeros(4 * count, np.uint8), "f": np.float32([1e10]).view(np.uint8)}
    return reference.run(Launch((1, 1, 1), (1, 1, 1)), memory).memory["y"].view(np.int32).tolist()


@pytest.mark.parametrize("head", ["using T = int; using F = float;", "template <class T, class F>"])
def test_every_spelling_gets_the_gpus_result(head):
    body = "\n".join(f"{{ T k; {statement}; *y++ = k; }}" for statement in STATEMENTS)
    text = f"""{DECLARATIONS}
        {head} __device__ void each(T *y, F v, F *p, F &r, T n) {{
            Cell cell = {{v}};
            {body}
        }}
        __global__ void k(int *y, float *f) {{ each(y, *f, f, *f, 32); }}"""
    assert dict(zip(STATEMENTS, results(text, len(STATEMENTS)), strict=True)) == STATEMENTS


def test_other_instances_of_a_template_keep_their_results():
    text = """#include <cuda_fp16.h>
        template <class T, class F> __device__ float store(F x) {
            T a = x, b = (T)x;
            a += b;
            return a;
        }
        __global__ void k(int *y, float *f) {
            y[0] = store<unsigned>(-*f);
            y[1] = 4 * store<float>(1.25f);
            y[2] = 4 * store<__half>(1.25f);
            y[3] = store<int>(21ll);
        }"""
    assert results(text, 4) == [0, 10, 10, 42]


def test_a_form_that_cannot_be_repaired_is_named():
    text = """struct Bits { int low : 9; };
        __global__ void k(int *y, float *f) {
            Bits bits = {1};
            bits.low *= *f;
            *y = bits.low;
        }"""
    with pytest.raises(Fault, match=r"cannot give the GPU's result.*\(k.cu:4\)"):
        results(text)
