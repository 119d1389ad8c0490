"""From one thread's code to regions: exits, loops, masks and private values."""

import numpy as np
import pytest
from direct import Stopped, run
from support import framework, kernel

from fcuda_py import Refusal
from fcuda_py.analyses.threads.region_graph import around_barrier, region_graph
from fcuda_py.ir.statements import Exit, For, Threads, While

SHARED = "__shared__ int s[64];"


def test_an_early_return_becomes_a_condition_without_a_flag():
    result = framework(kernel("if (i >= n) return; y[i] = x[i];"), level=0).matches({"n": 150})
    assert not result.nodes("exits", Exit)
    assert "if (i < n)" in result.code
    assert "did_" not in result.code


def test_a_break_out_of_two_loops_uses_a_flag():
    body = """int v = 0;
    for (int a = 0; a < 5; a++) for (int b = 0; b < 5; b++) {
        if (x[i] % 7 == a + b) goto out; v++; }
    out: y[i] = v;"""
    assert "did_" in framework(kernel(body), level=0).matches({"n": 0}).code


@pytest.mark.parametrize(
    ("head", "counted"),
    [
        ("int k = 0; k < n; k++", True),
        ("int k = 1; k <= n; k += 3", True),
        ("int k = n; k >= 0; k--", True),
        ("int k = 0; k < blockDim.x; k++", True),
        ("unsigned k = 2; n > k; k++", True),
        ("int k = 1; k < n; k *= 2", False),
        ("int k = 0; k < n--; k++", True),
        ("int k = 0; k < n; k++, n /= 2", False),
    ],
)
def test_a_loop_is_counted_only_if_its_trips_are_settled_at_the_start(head, counted):
    result = framework(kernel(f"for ({head}) y[i] += k * x[i];"), level=0)
    assert bool(result.nodes("counted-loops", For)) == counted
    assert bool(result.nodes("counted-loops", While)) != counted
    result.matches({"n": 11}, {"n": 0})


def test_a_counter_keeps_its_final_value():
    framework(kernel("int k; for (k = t; k < n; k += 7) {} y[i] = k;")).matches({"n": 40})


def test_regions_end_at_barriers_and_uniform_control_stays_outside():
    body = f"""{SHARED} s[t] = x[i];
    for (int k = 0; k < n; k++) {{
        __syncthreads(); int v = s[63 - t]; __syncthreads(); s[t] = v + k; }}
    y[i] = s[t];"""
    graph = region_graph(framework(kernel(body)).matches({"n": 3}).stages["regions"].body)
    kinds = [node.kind for node in graph if node.kind != "uniform"]
    assert kinds == ["compute", "control", "barrier", "compute", "barrier", "compute", "compute"]
    first_barrier = next(node for node in graph if node.kind == "barrier")
    before, after = around_barrier(graph, first_barrier)
    assert sum(node.kind == "compute" for node in before) == 2  # one of them by the back edge
    assert sum(node.kind == "compute" for node in after) == 1
    assert first_barrier.parent.kind == "control"


def test_an_index_is_recomputed_but_a_loaded_value_gets_slots():
    body = f"{SHARED} int v = x[i]; s[t] = v; __syncthreads(); y[i] = v - s[63 - t];"
    result = framework(kernel(body), level=0).matches({"n": 0})
    assert result.remarks("expand") == ["'v' outlives a region, so each thread gets a slot for it"]


def test_an_index_is_not_recomputed_from_an_input_that_has_changed():
    body = f"""{SHARED} int base = n, j = base + t;
    for (int k = 0; k < 3; k++) {{ s[t] = j; __syncthreads(); y[i] += s[63 - t]; j = base + t;
        base += 5; __syncthreads(); }}"""
    assert "j_slots" in framework(kernel(body), level=0).matches({"n": 2}).code


def test_a_uniform_value_is_kept_once():
    body = f"{SHARED} int m = x[blockIdx.x]; s[t] = m + t; __syncthreads(); y[i] = m * s[63 - t];"
    assert not framework(kernel(body), level=0).matches({"n": 0}).remarks("expand")


def test_a_block_with_no_live_thread_does_not_make_its_uniform_loads():
    body = f"""{SHARED} if (i >= n) return;
    int m = x[blockIdx.x]; s[t] = m; __syncthreads(); y[i] = s[0] + m;"""
    framework(kernel(body)).matches({"n": 70}, grid=40)


def test_a_lock_is_never_cut_in_two():
    body = """__shared__ int lock, total; if (t == 0) lock = total = 0; __syncthreads();
    bool done = false;
    while (!done) if (atomicCAS(&lock, 0, 1) == 0) {
        int seen = total; total = seen + x[i]; atomicExch(&lock, 0); done = true; }
    __syncthreads(); y[i] = total;"""
    framework(kernel(body)).matches({"n": 0})


@pytest.mark.parametrize(
    "body",
    [
        "if (t < 16) __syncthreads(); y[i] = 1;",
        "for (int k = 0; k < t; k++) __syncthreads(); y[i] = 1;",
        "for (int k = 0; k < 4; k++) { if (t == k) continue; __syncthreads(); y[i]++; }",
        "int m = 0; if (t) m = 1; if (m) __syncthreads(); y[i] = 1;",
        "if (t < 16) { __syncthreads(); return; } y[i] = 1;",
        "int m = 0; if (t) goto on; m = 1; on: if (m) __syncthreads(); y[i] = 1;",
        "int m = 0; if (t) { m = 1; goto on; } y[i]++; on: if (m) __syncthreads(); y[i] = 1;",
        "int m = 0; if (t) goto on; else m = 1; y[i]++; on: if (m) __syncthreads(); y[i] = 1;",
        "int m = 0; if (t) goto near; goto far; near: m = 1; far: if (m) __syncthreads(); y[i]++;",
    ],
)
def test_a_barrier_that_only_some_live_threads_reach_is_refused(body):
    with pytest.raises(Refusal, match=r"test.cu:4:\d+: error: .*\[divergent-barrier]"):
        framework(kernel(body))


@pytest.mark.parametrize(
    "body",
    [
        "if (i < n) { s[t] = x[i]; __syncthreads(); y[i] = s[t / 2]; }",
        "int m = t; m = n; if (m) { s[t] = x[i]; __syncthreads(); y[i] = s[63 - t]; }",
        "for (int k = 0; k < 3; k++) { if (t > 50 - k) return; s[t] = x[i] + k; __syncthreads();"
        " y[i] = s[t / 2]; __syncthreads(); }",
    ],
)
def test_threads_that_have_nothing_left_to_do_are_excused(body):
    framework(kernel(SHARED + body)).matches({"n": 150})


@pytest.mark.parametrize(
    "sets_m",
    [
        "m = n; if (x[i] > 0) goto on; y[i]++; on:",
        "m = n; if (t < 9) goto far; if (x[i] > 0) goto near; y[i]++; near: y[i] *= 2; far:",
        "do { m = n; if (x[i] > 0) break; y[i]++; } while (0);",
        "switch (n) { case 3: m = n; if (x[i] > 0) break; default: y[i]++; }",
        "[&] { m = n; if (x[i] > 0) return; y[i]++; }();",
        "for (m = n; m < 9; m++) { do { if (t) break; y[i]++; } while (0); if (m > 2) break; }",
    ],
)
def test_what_is_set_before_threads_part_stays_uniform(sets_m):
    loop = "for (int k = 0; k < m; k++) { s[t] = y[i]; __syncthreads(); y[i] += s[63 - t] + k;"
    body = f"{SHARED} int m = 0; {sets_m} {loop} __syncthreads(); }} y[i]++;"
    framework(kernel(body)).matches({"n": 3})


def test_a_barrier_in_a_block_stride_loop_is_accepted():
    body = f"""{SHARED} int v = 0;
    for (int k = t; k < n; k += 64) {{
        s[t] = x[k]; __syncthreads(); v += s[63 - t]; __syncthreads(); }}
    y[i] = v;"""
    assert not framework(kernel(body)).matches({"n": 128}).warnings("divergent-barrier")


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ("for (int r = 0; r < n + t / 32; r++) if (r < n) {", "}"),
        ("for (int r = 0; r < 2 + t % 3; r++) if (r < 2) {", "}"),
        ("for (unsigned k = t;; k += 64) { if (k - t >= 64 * n) break;", "}"),
        ("for (int r = 0; r < 9; r++) { if (x[i] / 64 + r == n + blockIdx.x) break;", "}"),
        ("for (int r = 0; r < 2; r++) if (i < 64 * n) {", "} else v = 0;"),
    ],
)
def test_a_barrier_that_all_threads_meet_in_this_launch_is_translated(head, tail):
    mix = "s[t] = v; __syncthreads(); v += 2 * s[63 - t]; __syncthreads();"
    result = framework(kernel(f"{SHARED} int v = x[i]; {head} {mix} {tail} y[i] = v;"))
    x = np.arange(128, dtype=np.int32)
    twice = 5 * x + 4 * x.reshape(2, 64)[:, ::-1].ravel()
    assert (run(result, 2, x=x, y=x, n=2) == twice).all()


@pytest.mark.parametrize(
    "body",
    [
        "if (x[i]) { s[t] = 1; __syncthreads(); } else { s[t] = 2; __syncthreads(); } y[i] = s[0];",
        "for (int k = 0; k < n + x[t]; k++) if (k >= x[t]) __syncthreads(); y[i] = 1;",
        "if (t < n) { __syncthreads(); y[i] = s[63]; } else s[t] = 1;",
    ],
)
def test_a_launch_in_which_a_barrier_diverges_stops_the_simulation(body):
    x = np.arange(64, dtype=np.int32)
    with pytest.raises(Stopped, match="without a __syncthreads"):
        run(framework(kernel(SHARED + body)), 1, x=x, y=x, n=2)


def test_an_axis_that_the_kernel_never_reads_still_counts_for_atomics():
    result = framework(kernel("atomicAdd(y, x[i]);"), block=None)
    result.matches({"n": 0}, grid=(2, 3), block=(8, 4))
    plain = framework(kernel("y[i] = x[i];"), block=None).translation.kernel
    assert [port.source for port in plain.ports][3:] == ["gridDim.x", "blockDim.x"]


def test_a_thread_loop_shrinks_to_the_threads_with_work():
    body = f"""{SHARED} s[t] = x[i];
    for (int h = 32; h; h /= 2) {{ __syncthreads(); if (t < h) s[t] += s[t + h]; }}
    __syncthreads(); if (t == 63) y[blockIdx.x] = s[0];"""
    result = framework(kernel(body)).matches({"n": 0})
    _, tree, last = result.nodes("narrow", Threads)
    assert tree.limits[0] is not None
    assert last.starts[0] == 63


def test_a_thread_loop_stays_whole_if_the_other_threads_have_work_too():
    result = framework(kernel("if (t < 8) y[i] = 1; else if (x[i] > 0) y[i] = 2;"))
    assert not result.matches({"n": 0}).remarks("narrow")
