"""Inner loops, lanes and banks."""

import pytest
from recordings import sample
from support import framework, kernel

from fcuda_py.ir.statements import Threads

FLOATS = "const float *x, float *y, int n"


def partitions(result):
    found = result.stages["unroll"].partitions
    return {a.name: [(p.dimension, p.kind, p.banks) for p in found[a]] for a in found}


def test_a_uniform_loop_moves_outside_the_threads_and_the_distance_is_stated():
    body = "float v = x[i]; for (int k = 0; k < n; k++) v = v * 0.5f + k; y[i] = v;"
    result = framework(kernel(body, FLOATS), unroll=4).matches({"n": 7}, {"n": 0})
    assert result.remarks("interchange")
    assert "type=inter dependent=true distance=16" in result.code


def test_a_loop_whose_trips_differ_between_threads_stays_inside():
    body = "int v = x[i] & 31; while (v > 1) v = v / 2 + (v & 1) - 1; y[i] = v;"
    result = framework(kernel(body)).matches({"n": 0})
    assert not result.remarks("interchange")
    assert result.remarks("interchange", applied=False)


@pytest.mark.parametrize("lanes", [2, 3, 7, 64, 100])
@pytest.mark.parametrize("block", [(10, 3), None])
def test_any_number_of_lanes_is_right(lanes, block):
    body = "int j = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + t; y[j] = 3 * x[j] + t;"
    result = framework(kernel(body), block=block, unroll=lanes).matches({"n": 0}, block=(10, 3))
    assert result.remarks("unroll")


def test_banks_follow_from_the_lanes_addresses():
    result = framework(kernel("y[i] = x[2 * i] * x[2 * i + 1];"), unroll=4)
    assert partitions(result) == {"x_buf": [(0, "cyclic", 8)], "y_buf": [(0, "cyclic", 4)]}
    assert [region.interval for region in result.nodes("unroll", Threads)] == [1]


def test_halves_that_are_read_together_get_a_bank_each():
    body = """__shared__ int s[128]; s[t] = x[i]; s[t + 64] = i; __syncthreads();
    y[i] = s[63 - t] * s[127 - t];"""
    assert partitions(framework(kernel(body), unroll=1)) == {"s": [(0, "block", 2)]}


def test_a_tile_that_is_read_whole_in_one_cycle_is_partitioned_completely():
    result = framework(sample("mm"), block=(16, 16), unroll=4)
    assert partitions(result)["b_tile"] == [(0, "complete", 16), (1, "cyclic", 4)]
    assert not result.remarks("pipeline", applied=False)


def test_memcpy_never_touches_a_partitioned_array():
    code = framework(kernel("y[i] = 2 * x[i];"), unroll=4).code
    copies = [line for line in code.splitlines() if "memcpy(" in line]
    assert len(copies) == 2
    assert all("stage" in line and "_buf" not in line for line in copies)


def test_lanes_stay_within_the_dsps():
    text = kernel("y[i] = x[i] * x[i] * x[i];", FLOATS)
    lanes = [framework(text, dsp=n).nodes("unroll", Threads)[0].lanes for n in (12, 2400)]
    assert lanes == [2, 16]


def test_a_pinned_unroll_that_cannot_apply_warns():
    result = framework(kernel("while (y[i] > n) y[i] /= 2;"), unroll=4)
    assert "does not apply" in result.warnings("unroll")[0]


def test_a_value_that_only_a_few_threads_carry_leaves_the_others_idle():
    body = "if (t < 8) { int a = x[t]; for (int k = 0; k < n; k++) a += x[k * 8 + t]; y[i] = a; }"
    result = framework(kernel(body), block=256).matches({"n": 5})
    assert {region.limits[0].value for region in result.nodes("narrow", Threads)} == {8}


def test_a_tile_that_is_walked_both_ways_is_skewed():
    body = """__shared__ int s[128][128];
        for (int k = 0; k < n; k++) { s[k][t] = x[k * 128 + t] + k; __syncthreads(); }
        s[t][n] = t; __syncthreads();
        y[i] = s[n - 1][t] + s[127 - t][n];"""
    result = framework(kernel(body), block=128, unroll=8)
    assert any(p.skewed for own in result.stages["unroll"].partitions.values() for p in own)
    result.matches({"n": 5})
