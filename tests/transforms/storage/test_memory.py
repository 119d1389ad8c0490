"""Sharing memories among arrays, and counting their BRAM18."""

import math
import re

import pytest
from recordings import CASES, sample
from support import framework, kernel

from fcuda_py.hardware.memory import bram18_blocks

BITS = {"bool": 1, "char": 8, "short": 16, "long": 64, "double": 64}
CHAIN = """__shared__ float a[1024]; __shared__ short b[1024]; __shared__ int c[1024];
    a[t] = x[i] / 4.0f; __syncthreads();
    b[t] = a[63 - t]; __syncthreads();
    c[t] = b[(t + 9) % 64]; __syncthreads();
    y[i] = c[63 - t] + {};"""


def bram18_in(code):
    """Count from the text alone."""
    total = 0
    for name in re.findall(r"bind_storage variable=(\w+) type=\w+ impl=bram", code):
        type, sizes = re.search(rf"(\w+) {name}((?:\[\d+])+)(?:;| =)", code).groups()
        shape, banks = [int(n) for n in re.findall(r"\d+", sizes)], 1
        pattern = rf"array_partition variable={name} type=\w+(?: factor=(\d+))? dim=(\d+)"
        for factor, dimension in re.findall(pattern, code):
            parts = int(factor or shape[int(dimension) - 1])
            shape[int(dimension) - 1] = math.ceil(shape[int(dimension) - 1] / parts)
            banks *= parts
        total += banks * bram18_blocks(math.prod(shape), BITS.get(type, 32))
    return total


def test_arrays_with_disjoint_lives_share_one_even_across_types():
    result = framework(kernel(CHAIN.format(0)), unroll=1).matches({"n": 0})
    assert any("'a'" in message and "'c'" in message for message in result.remarks("share"))


@pytest.mark.parametrize("lutram", [None, 0])
def test_declared_arrays_are_shared_wherever_they_are_kept(lutram):
    source = CASES / "core" / "disjoint_lifetimes.cu"
    result = framework(source, 40, bram=16, lutram=lutram).matches()
    assert re.search(r"(samples|codes|ratio)_(or_\w+|pool)\[40];", result.code)


def test_arrays_that_are_live_together_do_not():
    result = framework(kernel(CHAIN.format("(int)a[t]")), unroll=1).matches({"n": 0})
    assert not any("'a'" in message and "'c'" in message for message in result.remarks("share"))


def test_an_array_that_is_carried_round_a_loop_is_live_all_through_it():
    body = """__shared__ int a[64], b[64]; a[t] = x[i]; __syncthreads();
    for (int k = 0; k < n; k++) {
        int v = a[(t + k) % 64]; __syncthreads(); y[i] += v; __syncthreads();
        b[t] = k + t; __syncthreads(); y[i] += b[63 - t]; __syncthreads(); }"""
    framework(kernel(body), unroll=1).matches({"n": 3})


@pytest.mark.parametrize("name", ["dwt", "mm_naive", "conv2d", "divergent"])
@pytest.mark.parametrize(("bram", "lutram"), [(64, 0), (8, 0), (4, None)])
def test_the_count_is_within_the_budget_and_agrees_with_the_text(name, bram, lutram):
    block = (16, 16) if name in ("mm_naive", "conv2d") else 256
    result = framework(sample(name), block, bram=bram, lutram=lutram)
    assert bram18_in(result.code) == result.translation.report["bram18"] <= bram
    assert lutram != 0 or "impl=lutram" not in result.code
