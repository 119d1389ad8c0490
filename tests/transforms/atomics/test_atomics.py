"""Atomics on chip: tables of partial results, resident elements, and cores that share them."""

import numpy as np
import pytest
from recordings import sample
from support import kernel, tiled, translate

from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.statements import Threads

BINS = "const unsigned char *x, int *y, int n"
FLOATS = "const float *x, float *y, int n"


def in_place(result):
    """The global arrays that threads still write themselves."""
    written = arrays_among(effects_of(result.nodes("unroll", Threads)).writes)
    return [array.name for array in written if array.space is Space.GLOBAL]


def intervals(result):
    loops = result.translation.report["estimate"]["loops"]
    return {loop["interval"] for loop in loops if loop["name"].startswith("threads")}


@pytest.mark.parametrize("cores", [1, 3])
def test_updates_of_every_operator_are_gathered_for_the_whole_grid(cores):
    body = """if (i >= n) return;
    int v = x[i] - 100;
    atomicSub(&y[x[i] / 8], v);
    if (v & 1) atomicMax(ends, v);
    atomicMin(ends + 1, v);
    atomicAnd(&bits[n % 2], ~(1u << (v & 15)));
    atomicXor(&bits[4 + n % 2 + (v & 3)], v);
    atomicAdd(total, (unsigned long long)v << 30);"""
    text = kernel(body, f"{BINS}, int *ends, unsigned *bits, unsigned long long *total")
    result = translate(text, block=16, cores=cores, unroll=4).matches({"n": 70}, {"n": 0}, grid=5)
    assert not in_place(result)
    assert all("once, after the last block" in remark for remark in result.remarks("atomics"))
    assert bool(result.remarks("cores")) == (cores > 1)


@pytest.mark.parametrize("in_shared_memory", [False, True])
def test_a_histogram_takes_many_values_in_each_cycle(in_shared_memory):
    source = kernel("if (i < n) atomicAdd(&y[x[i]], 1);", BINS)
    source = sample("histogram") if in_shared_memory else source
    count = 1 << 22
    launch = {
        "grid": (64 if in_shared_memory else count // 256, 1, 1),
        "arguments": {"n": str(count)},
    }
    result = translate(source, block=256, bram=64, **launch)
    assert max(intervals(result)) == 1
    assert count / result.translation.report["estimate"]["cycles"] > (5 if in_shared_memory else 7)


def test_updates_beyond_the_table_wait_in_a_queue():
    result = translate(kernel("atomicAdd(&y[x[i] - n], t);")).design
    x = np.resize([5, 4100, 4101, 9000, 5, 4101, 7], 128).astype(np.int32)
    y = result.simulate({"x": x, "y": np.ones(9000, np.int32), "n": 5}, grid=2)["y"]
    assert "y_queued" in result.code
    assert y.tolist() == (1 + np.bincount(x - 5, np.arange(128) % 64, 9000)).tolist()


@pytest.mark.parametrize(
    "choice",
    [
        "int b = x[i] % n; if (b < 0) b = 0;",
        "int b = x[i]; if ((unsigned)b >= n) return;",
        "int b = x[i]; b = b < 0 ? 0 : b >= n ? n - 1 : b;",
        "int b = 0; for (int c = 1; c < n; c++) if (x[c] == x[i]) b = c;",
    ],
)
def test_a_typical_argument_bounds_the_table(choice):
    result = tiled(kernel(f"{choice} atomicAdd(&y[b], t);"), options={"arguments": {"n": "20"}})
    assert result.remarks("reach") == ["the indices of 'y' lie from 0 to 31, if 'n' is at most 32"]
    assert not result.translation.estimate.assumed_trips
    if "for" in choice:
        result.matches({"n": 20}, {"n": 33}, {"n": 0})


@pytest.mark.parametrize(
    "choice",
    [
        "int b = x[i]; if (b >= n) return;",
        "int b = 0; for (int c = 0; c < n; c++) b += x[c] > t;",
        "int b = x[i] & 7; if (b < n) b = x[b];",
    ],
)
def test_data_that_nothing_bounds_gets_no_reach(choice):
    result = tiled(kernel(f"{choice} atomicAdd(&y[b], t);"), options={"arguments": {"n": "20"}})
    assert not result.remarks("reach")
    assert not result.translation.estimate.assumed_trips


def test_updates_off_chip_are_forwarded_to_the_next():
    body = "z[i] = atomicAdd(&y[x[i]], t); atomicMax(&y[x[i] / 2], n);"
    result = tiled(kernel(body, "const int *x, int *y, int *z, int n"))
    assert result.remarks("forward-updates") and max(intervals(result)) < 20
    x = np.resize([5, 10, 5, 2, 9000, *range(17), 5], 128).astype(np.int32)
    y, z = np.zeros(9001, np.int32), np.zeros(128, np.int32)
    out = result.design.simulate({"x": x, "y": y.copy(), "z": z.copy(), "n": 40}, grid=2)
    for i, at in enumerate(x):
        z[i], y[at] = y[at], y[at] + i % 64
        y[at // 2] = max(y[at // 2], 40)
    assert (out["y"].tolist(), out["z"].tolist()) == (y.tolist(), z.tolist())


def test_a_table_is_merged_before_its_array_is_used_otherwise():
    body = """__shared__ int best;
    best = -1; __syncthreads();
    atomicMax(&best, x[i]);
    atomicAdd(&y[8 * blockIdx.x + x[i] % 8], 1); __syncthreads();
    if (t < 8) y[8 * blockIdx.x + t] *= best;"""
    result = translate(kernel(body, BINS)).matches({"n": 0})
    assert len(result.remarks("atomics")) == 2
    assert all("after the code that makes them" in remark for remark in result.remarks("atomics"))


def test_operators_that_meet_in_one_element_keep_their_order():
    body = "atomicAdd(&y[t], 3); atomicMax(&y[t], x[i]);"
    result = translate(kernel(body, BINS), cores=2).matches({"n": 0}, grid=1)
    assert "y_partial" not in result.code
    assert "would not be atomic" in result.warnings("cores")[0]


@pytest.mark.parametrize("guard", ["i < n", "t == 0"])
def test_floats_whose_sums_are_used_are_added_to_the_element_itself_one_by_one(guard):
    result = tiled(kernel(f"if ({guard}) z[i] = atomicAdd(y, x[i]);", f"{FLOATS}, float *z"))
    given = {
        "x": np.ones(256, np.float32),
        "y": np.float32([2**24]),
        "z": np.zeros(256, np.float32),
    }
    y = result.design.simulate(given | {"n": 256}, grid=4)["y"]
    assert y[0] == 2**24  # each 1 is rounded away, in any order that a GPU can take
    assert "y" not in in_place(result)
    assert ("y_held" in result.code) == (guard == "i < n")  # with n = 0, y need not exist


def test_floats_are_gathered_in_copies_that_take_turns():
    result = tiled(kernel("if (i < n) atomicAdd(&y[t % 4 * 2], x[i]);", FLOATS))
    given = {"x": np.ones(256, np.float32), "y": np.full(7, -0.0, np.float32), "n": 200}
    y = result.design.simulate(given, grid=4)["y"]
    assert "y_partial" in result.code and intervals(result) == {1}
    assert y.tobytes() == np.float32([50, -0.0, 50, -0.0, 50, -0.0, 50]).tobytes()


def test_tickets_are_drawn_on_chip():
    text = kernel("if (i < n) z[i] = atomicAdd(&y[x[i] & 3], 1);", f"{BINS}, int *z")
    result = translate(text)
    x, y = (np.arange(128) % 3).astype(np.uint8), np.int32([0, 100, 200])
    out = result.design.simulate({"x": x, "y": y, "z": np.zeros(90, np.int32), "n": 90}, grid=2)
    assert out["y"].tolist() == [30, 130, 230]
    assert sorted(out["z"]) == [start + k for start in y for k in range(30)]
    assert not in_place(result)
    assert not result.lint()


def test_a_store_that_changes_its_own_index_marks_the_element_that_it_wrote():
    result = tiled(kernel("if (i == 0) { atomicExch(&y[x[0] & 3], 0); y[y[x[1] & 3] & 3] = n; }"))
    assert "stays on chip" in result.remarks("atomics")[0]
    given = {"x": np.zeros(64, np.int32), "y": np.full(4, 7, np.int32), "n": 2}
    assert result.design.simulate(given, grid=1)["y"].tolist() == [2, 7, 7, 7]


def test_an_array_that_may_overlap_another_stays_in_memory():
    result = tiled(kernel("atomicAdd(y, x[i]);"), options={"may_alias": (("x", "y"),)})
    assert in_place(result) == ["y"]
    assert "overlap" in result.remarks("atomics", applied=False)[0]


def test_a_short_table_is_looked_up_on_chip_as_far_as_it_is_needed():
    result = tiled(kernel("if (i < n) y[i] = table[x[i] & 63];", f"{BINS}, const int *table"))
    assert result.remarks("lookup") and not result.remarks("burst", applied=False)
    assert not result.lint()
    x, table = np.uint8([5] * 64 + [3, 9] * 32), np.arange(10, dtype=np.int32) * 7
    given = {"x": x, "y": np.zeros(100, np.int32), "n": 100, "table": table}
    assert result.design.simulate(given, grid=2)["y"].tolist() == table[x[:100]].tolist()


def test_a_table_that_indexes_itself_stays_in_memory():
    text = kernel("y[i] = table[table[x[i] & 7] & 7];", f"{BINS}, const int *table")
    assert not tiled(text).remarks("lookup")
