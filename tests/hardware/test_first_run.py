"""What a design must get right for Vitis, and g++ does not show."""

import re

import pytest
from support import ROOT, kernel, tiled, translate

from fcuda_py.pipeline.plan import bram18


def test_ports_keep_clear_of_systemverilogs_keywords():
    text = kernel("bins[i] = ref[i] * dist + Logic;", "int *bins, int *ref, int dist, int Logic")
    result = tiled(text)
    listing = result.translation.listing
    assert listing.port_names[:4] == ("bins_port", "ref_port", "dist_port", "Logic_port")
    signatures = " ".join(re.findall(r"void \w+\(([^)]*)\)", result.code))
    assert not re.search(r"\b(bins|ref|dist)\b", signatures)


@pytest.mark.parametrize("name", ["saxpy"])
def test_both_halves_of_a_ping_pong_buffer_count_against_the_budget(name):
    result = translate(ROOT / "samples" / "cuda" / f"{name}.cu", block=256, bram=64, stencil="off")
    memories = result.translation.estimate.memories
    assert "type=pipo depth=2" in result.code
    assert memories.bram18 == bram18(result.translation.kernel) <= 64


def test_a_bank_of_a_complete_partition_is_a_constant():
    text = """__global__ void k(const float *x, float *y, int n) {
        int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 4 + threadIdx.y;
        y[row * n + column] = x[row * n + column + 1] * 2;
    }"""
    result = tiled(text, block=(16, 4)).matches({"n": 37}, grid=(2, 3))
    assert "variable=x_buf type=complete dim=2" in result.code
    banks = re.findall(r"[^ ] *\b[xy]_buf\[[^;=]*?\]\[([^\]]*)\]", result.code)
    assert "bank" in banks
    assert all(bank.isidentifier() or bank == "16" for bank in banks)
