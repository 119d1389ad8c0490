"""What counts as agreement: no false mismatch, and no false match."""

import numpy as np
import pytest

import fcuda_py
from fcuda_py.verify.compare import compare
from fcuda_py.verify.layout import Element, Leaf

FLOAT = Element(4, (Leaf("", 0, np.dtype("f4")),))
FLOAT4 = Element(16, (Leaf("", 0, np.dtype("f4"), 4),))

SUMS = """__global__ void k(const float *x, float *sum, double *swapped, float *part, float *copy) {
    __shared__ float s;
    int t = threadIdx.x;
    s = 0;
    __syncthreads();
    float y0 = x[t], norm = 1;  // no math functions, though named like two
    copy[t] = y0 * norm;
    atomicAdd(sum, x[t]);
    unsigned long long *bits = (unsigned long long *)swapped, old = *bits;
    for (unsigned long long seen = ~old; seen != old;) {
        seen = old;
        old = atomicCAS(bits, seen, __double_as_longlong(x[t] + __longlong_as_double(seen)));
    }
    if (!part) return;
    atomicAdd(&s, x[t]);
    __syncthreads();
    if (t == 0) *part = s;
}"""


def test_float_atomics_get_a_tolerance_though_two_orders_agree(monkeypatch):
    design = fcuda_py.translate(SUMS, level=0, block=3, grid=1)
    x = np.float32([2**-24, 1, 2**-24])  # only a sum that starts with both small terms keeps them
    given = {"x": x, "sum": "zeros", "swapped": "zeros"}

    def third_order(self, launch, memory):
        return self.run(launch, memory).memory | {"sum": np.float32([1 + 2**-23]).view(np.uint8)}

    monkeypatch.setattr("fcuda_py.verify.reference.Reference.run_on_gpu", third_order)
    result = design.verify(given, part=None, reference="gpu")
    assert result, str(result)
    assert result.expected["sum"] != result.actual["sum"]
    assert [finding.partition(" (")[0] for finding in result.findings] == [
        "'sum' agrees within 0.0001",
        "'swapped' agrees within 0.0001",
        "'copy' agrees exactly",
    ]
    assert "'part' depends on the order of float atomics" in str(design.verify(given))


COMPACT = """__global__ void k(int *keys, int *values, int *count, float *zero) {
    int at = atomicAdd(count, 1);
    keys[at] = 1000 + threadIdx.x;
    values[at] = 2000 + threadIdx.x;
    *zero = 0.0f;
}"""


@pytest.fixture(scope="module")
def verify_edited():
    design = fcuda_py.translate(COMPACT, level=0, block=4, grid=1)

    def verify(value, zero):
        text = f"""void k(int *keys, int *values, int *count, float *zero) {{
            for (int t = 0; t < 4; t++) keys[3 - t] = 1000 + t, values[{value}] = 2000 + t;
            *count = 4, *zero = {zero};
        }}"""
        return design.verify(design=text, count="zeros")

    return verify


def test_keys_and_values_may_come_in_any_order_but_only_together(verify_edited):
    together = verify_edited("3 - t", "-0.0f")
    assert together, str(together)
    assert "'zero' agrees but for the sign of 1 of its zeros" in str(together)
    assert "'keys' and 'values' hold the source's elements, but pair" in str(verify_edited("t", 0))


def floats(*values):
    return np.float32(values).view(np.uint8)


def test_values_that_the_kernel_leaves_alone_do_not_widen_the_tolerance():
    before, expected, actual = floats(1, 1, 1), floats(1, 1e-6, 1), floats(1, 2e-6, 1)
    assert compare("y", FLOAT, expected, actual, 1e-4, before).index == 1


def test_an_array_that_ends_within_a_vector_is_compared_to_its_end():
    mismatch = compare("y", FLOAT4, floats(1, 2, 3, 4, 5, 6), floats(1, 2, 3, 4, 5, 0))
    assert (mismatch.index, mismatch.member) == (1, "[1]")
