"""Merged threads: which meet, how their statements interleave, and what they do once."""

import pytest
from support import framework, kernel, translate

from fcuda_py.ir.rewrite import loads, walk
from fcuda_py.ir.statements import For, If, Store, Threads, While
from fcuda_py.options import Coarsening

GAPPED = Coarsening(3, gapped=True)

# Each kind of control, nested, with values that idle threads must keep and loads they must skip.
DIVERGENT = kernel("""
    int seen[40], total = 0, v = i < n ? x[i] & 15 : 0;
    for (int k = 0; k < 40; k++) seen[k] = k * t;
    for (int k = t % 3; k < v; k += 2) {
        int steps = 0;
        for (int w = k + v; w > 1; steps++) {
            if (w & 1) w += 1;
            else w /= 2;
        }
        seen[steps] += total;
        total += v ? 100 / v : steps;
    }
    for (int k = 0; k < v; k++) total += x[k];
    if (i < n) {
        int first;
        if (v > 7) { first = x[n - 1]; for (int k = 0; k < n % 5; k++) total += k * first; }
        else first = seen[v];
        y[i] = total + first;
    }""")


def loads_of(result, name):
    body = result.stages["coarsening"].body
    return [load for stmt in walk(body) for load in loads(stmt) if load.array.name == name]


@pytest.mark.parametrize(
    ("coarsen", "convergence", "block"),
    [
        (Coarsening(4), "static", 10),
        (GAPPED, "static", None),
        (GAPPED, "dynamic", 10),
        (None, "dynamic", None),
    ],
)
def test_merged_threads_keep_their_own_results(coarsen, convergence, block):
    result = translate(DIVERGENT, block=block, coarsen=coarsen, convergence=convergence)
    result.matches({"n": 27}, {"n": 0}, block=10)
    assert result.remarks("coarsen")
    assert bool(result.remarks("convergence")) == (convergence == "dynamic")


def test_statements_interleave_and_uniform_work_is_done_once():
    body = "__shared__ int s[1]; s[0] = n; __syncthreads(); int v = x[i]; y[i] = v * s[0];"
    result = translate(kernel(body), level=1, coarsen=Coarsening(4))
    assert len(loads_of(result, "x_buf")) == 4
    assert len(loads_of(result, "s")) == 1
    assert result.code.index("v_3 =") < result.code.index("v_0 *")


def test_gapped_threads_lie_evenly_spread_and_each_has_a_bank():
    result = translate(kernel("y[i] = 2 * x[i];"), level=1, coarsen=GAPPED)
    assert "threadIdx_x_2 = turn + 44;" in result.code
    assert "variable=x_buf type=block factor=3" in result.code
    assert [region.interval for region in result.nodes("unroll", Threads)] == [1]


def test_a_gap_grows_by_one_where_its_lanes_would_share_a_bank_of_a_wide_port():
    body = "if (i < n) y[i] = 2 * x[i];"
    result = translate(kernel(body), coarsen=Coarsening(4, gapped=True), burst="loop")
    regions = result.nodes("unroll", Threads)
    assert [(region.extra_gap, region.interval) for region in regions] == [(1, 1)]
    result.matches({"n": 4400}, grid=70)


def test_each_branch_is_classified():
    body = """int v = x[i], w = 0;
    if (threadIdx.y < n) v += y[threadIdx.y];
    if (t % 3 == n) v = -v;
    if (v > 9) w = 1;
    if (w) y[i + 4] = v;"""
    result = translate(kernel(body), block=(8, 2), level=1, coarsen=Coarsening(2))
    verdicts = {r.loc.line: r.message for r in result.translation.log.remarks if r.id == "branch"}
    assert [verdicts[line].split()[-1] for line in (5, 6, 7, 8)] == [
        "together", "number", "data", "data",
    ]  # fmt: skip


def test_threads_with_loops_of_their_own_share_one_pipeline():
    body = "int v = x[i] & 31; while (v > 1) v = v / 2 + (v & 1) - 1; y[i] = v;"
    result = translate(kernel(body), coarsen=Coarsening(4))
    assert [loop.schedule.pipeline for loop in result.nodes("pipelining", While)] == [1]


def test_the_path_for_threads_that_agree_has_no_masks():
    body = "if (x[i] > 0) { for (int k = 0; k < t; k++) y[i * 64 + k] += k; }"
    result = translate(kernel(body), level=1, coarsen=Coarsening(2), convergence="dynamic")
    (together,) = [w for w in result.nodes("coarsening", While) if w.condition.op == "&&"]
    assert sum(isinstance(stmt, Store) for stmt in together.body) == 2
    assert not any(isinstance(stmt, If) for stmt in together.body)
    assert any(loop.name == "one_by_one" for loop in result.nodes("coarsening", For))


@pytest.mark.parametrize(("coarsen", "kept"), [(Coarsening(4), 0), (GAPPED, 1)])
def test_a_barrier_that_thread_order_replaces_stays_between_gapped_threads(coarsen, kept):
    body = "__shared__ int s[64]; s[t] = x[i] * t; __syncthreads(); y[i] = t ? s[t - 1] : 0;"
    result = translate(kernel(body), level=1, coarsen=coarsen).matches({"n": 0})
    assert result.translation.report["barriers"]["kept"] == kept


def test_threads_that_may_wait_for_a_lock_do_not_go_in_step():
    body = """__shared__ int lock; lock = 0; __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {}
    y[blockIdx.x] += x[i];
    __threadfence_block(); atomicExch(&lock, 0);"""
    result = translate(kernel(body), coarsen=Coarsening(2)).matches({"n": 0})
    assert "wait for another" in result.warnings("coarsen")[0]


def test_flags_that_cannot_apply_warn():
    text = kernel("y[i] = x[i];")
    assert translate(text, level=0, coarsen=Coarsening(2)).warnings("coarsen")
    assert "disagree" in framework(text, convergence="dynamic").warnings("convergence")[0]
