"""Which global accesses become bursts. `matches` also fails on any access out of bounds."""

import pytest
from recordings import sample
from support import framework, kernel

from fcuda_py.ir.expressions import Space
from fcuda_py.ir.rewrite import loads, walk
from fcuda_py.ir.statements import Assign, Store, Threads, Transfer

EDGES = [{"n": 150}, {"n": 64}, {"n": 1}, {"n": 0}]
IMAGE = """__global__ void k(const int *x, int *y, int w, int h, int p)
{{
    int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    {}
}}"""
IMAGES = [{"w": 21, "h": 10, "p": 25}, {"w": 1, "h": 9, "p": 1}, {"w": 3, "h": 3, "p": 3}]


def direct_arrays(result):
    """The global arrays that threads still touch themselves."""
    inside = list(walk(result.nodes("bursts", Threads)))
    arrays = [load.array for stmt in inside for load in loads(stmt)]
    arrays += [stmt.array for stmt in inside if isinstance(stmt, Store)]
    return {array.name for array in arrays if array.space is Space.GLOBAL}


def transfers(result):
    return [(t.direction, t.array.name) for t in result.nodes("bursts", Transfer)]


def test_splitting_leaves_each_global_access_a_plain_copy():
    result = framework(kernel("y[i] = 2 * x[i] + (i + 1 < n ? x[i + 1] : 0);"))
    copies = [stmt for stmt in walk(result.stages["split"].body) if loads(stmt)]
    assert len(copies) == 2
    assert all(isinstance(stmt, Assign) and loads(stmt) == [stmt.value] for stmt in copies)
    assert "x_in" not in result.code


@pytest.mark.parametrize(
    "body",
    [
        "if (i < n) y[i] += x[i];",
        "if (i > 0 && i < n - 1) y[i] = x[i - 1] + x[i] + x[i + 1];",
        "if (i < n) y[n - 1 - i] = x[i];",
        "if (i < n) { y[2 * i] = x[3 * i]; y[2 * i + 1] = x[3 * i + 2]; }",
        "if (i < n) y[i] = x[max(0, min(n - 1, i - 3))];",
        "if (i < n) y[i] = x[i / 2];",
        "if (i - 1u < n) y[i] = x[i - 1];",
        "for (int k = i; k < n; k += gridDim.x * blockDim.x) y[k] = x[k];",
        "int v = 0; for (int k = 0; k < 3 * n; k++) v += x[i + k]; y[i] = v;",
        "if (i < n && x[i] > 0) y[i] = 1;",
    ],
)
@pytest.mark.parametrize("block", [64, None])
def test_regular_accesses_all_burst(body, block):
    result = framework(kernel(body), block=block).matches(*EDGES, block=64)
    assert not direct_arrays(result)


@pytest.mark.parametrize(
    "body",
    [
        "if (c < w && r < h) y[r * w + c] = x[r * p + c];",
        "if (c > 0 && c < w - 1 && r > 0 && r < h - 1) { int i = r * p + c;"
        " y[i] = x[i - 1] + x[i + 1] + x[i - p] + x[i + p]; }",
        "if (c < w && r < h) y[r * w + c] = x[max(r - 1, 0) * p + min(c + 1, w - 1)];",
        "if (c < w && r < h) y[r * 1024 + c] = x[r * 1024 + c] + x[(r + 1) * 1024 + c];",
        "if (c < w && r < h) for (int z = 0; z < 3; z++) y[r * w + c] += x[(z * h + r) * p + c];",
    ],
)
def test_bufs_with_pitches_and_halos_burst(body):
    result = framework(IMAGE.format(body), block=(8, 4)).matches(*IMAGES, grid=(3, 3))
    assert not direct_arrays(result)


@pytest.mark.parametrize(
    ("body", "direct", "reason"),
    [
        ("y[i] = y[i] + x[y[i] & 15];", "x", "depends on data"),
        ("if (y[i] > 0) y[i] = x[i];", "x", "whether it happens depends on data"),
        ("y[3 * i] = x[i];", "y", "skips elements"),
        ("y[i] = x[i * n];", "x", "a whole row apart"),
        ("y[i] = x[t * t];", "x", "multiplies two values"),
        ("atomicAdd(&y[t], x[i]);", "y", "atomically"),
        ("y[i] = x[i]; y[i] += y[i + n - 5];", "y", "by another index"),
    ],
)
def test_an_irregular_access_stays_direct_and_the_rest_still_bursts(body, direct, reason):
    result = framework(kernel(body)).matches({"n": 5})
    assert direct_arrays(result) == {direct}
    assert any(reason in message for message in result.remarks("burst", applied=False))


def test_the_condition_of_a_loop_sees_what_its_thread_has_stored():
    body = "y[i] = x[i] & 7; int k = 0; while (y[i + k / 32] > 0 && k < 20) y[i] -= 2, k++;"
    assert direct_arrays(framework(kernel(body)).matches({"n": 0})) == {"y"}


def test_overlapping_reads_share_one_fetch():
    result = framework(kernel("y[i] = x[i] + x[i + 1] + x[i + 7];"))
    assert transfers(result) == [("load", "x"), ("store", "y")]
    assert "x_buf[71]" in result.after("binding")


def test_rows_that_may_overlap_keep_the_order_of_their_writes():
    body = "for (int k = 2; k >= 0; k--) y[k * n + i] = x[i] + k;"
    result = framework(kernel(body)).matches({"n": 0}, {"n": 200})
    assert direct_arrays(result) == {"y"}


def test_what_is_on_chip_is_not_read_again():
    body = (
        "y[i] = x[i]; __syncthreads(); int v = y[i - t + 63 - t] + x[i]; __syncthreads(); z[i] = v;"
    )
    result = framework(kernel(body, "const int *x, int *y, int *z")).matches()
    assert transfers(result) == [("load", "x"), ("store", "y"), ("store", "z")]


def test_what_may_have_changed_is_read_again():
    body = """int v = y[i]; __syncthreads(); y[i - t + x[t] * n + 63 - t] = t; __syncthreads();
    z[i] = v + y[i];"""
    result = framework(kernel(body, "const int *x, int *y, int *z, int n")).matches({"n": 0})
    assert transfers(result).count(("load", "y")) == 2


@pytest.mark.parametrize(
    "index", ["(i & (n - 1)) + 2 * (i - (i & (n - 1)))", "i / n * 300 + i % n"]
)
def test_an_address_that_is_contiguous_for_some_launches_is_tested_at_run_time(index):
    result = framework(kernel(f"y[i] = x[{index}];"))
    result.matches({"n": 128}, {"n": 16}, {"n": 100}, {"n": 1})
    assert result.remarks("version")
    assert ("load", "x") in transfers(result)


def test_a_table_is_fetched_once_for_the_grid():
    body = "if (i < n) for (int k = 0; k < 9; k++) y[i] += x[k];"
    result = framework(kernel(body)).matches(*EDGES)
    assert result.remarks("table") == ["'x' is fetched once for the whole grid"]


def test_data_that_moves_with_the_block_is_no_table():
    assert not framework(kernel("y[i] = x[blockIdx.x + t];")).remarks("table")


def test_a_range_lets_a_table_fit_on_chip():
    text = kernel("int v = 0; for (int k = 0; k < n; k++) v += x[k] * t; y[i] = v;")
    assert not framework(text).remarks("table")
    assert framework(text, ranges=("n=0:100",)).matches({"n": 100}, {"n": 3}).remarks("table")


def test_a_range_lets_a_guard_vanish():
    text = kernel("if (i < n) y[i] = x[i];")
    result = framework(text, ranges=("n=2^k,k=8:10", "gridDim.x=1:4")).matches({"n": 256})
    assert "if (" not in result.after("outlining")
    assert "assert(n >= 256 && n <= 1024 && (n & (n - 1)) == 0 &&" in result.code


def test_pointers_that_may_alias_keep_their_order_and_share_an_adapter():
    result = framework(kernel("y[i] = 1; y[i] += x[i];"), may_alias=(("x", "y"),))
    assert direct_arrays(result) == {"x", "y"}
    assert result.code.count("bundle=gmem0") == 2
    assert not result.translation.contract.overlaps


@pytest.mark.parametrize("name", ["vecmul", "mm", "transpose", "reduce"])
def test_all_data_bursts_with_a_run_time_block_size(name):
    result = framework(sample(name), block=None, bram=64)
    assert not direct_arrays(result)
    assert "--block" in result.remarks("block", applied=False)[0]
