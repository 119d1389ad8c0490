"""Decoupled work-items: each thread keeps its results, whatever its pace."""

import pytest
from support import kernel, translate

from fcuda_py.ir.statements import While
from fcuda_py.options import Coarsening

# Nested rejection, a generator whose state goes back to memory, and a row of stores for each round.
REJECTION = kernel(
    """
    unsigned state = seeds[i];
    for (int taken = 0; taken < n;) {
        do state = state * 1664525u + 1013904223u; while (state >> 30 == 1);
        if (state >> 29 == 0) continue;
        y[taken++ * gridDim.x * blockDim.x + i] = state >> 8;
    }
    seeds[i] = state;""",
    "unsigned *seeds, float *y, int n",
)

# Loops in both arms and in sequence, private arrays, and a parameter that some threads change.
BRANCHING = kernel("""
    int few[3] = {t, 1, 2}, many[40], v = x[i] & 15, total = 0;
    for (int k = 0; k < 40; k++) many[k] = k * t;
    if (v == 3) n = 2;
    if (v & 1) {
        #pragma unroll
        for (int r = 0; r < 2; r++)
            for (int k = 1; k < v; k *= 2) few[k % 3] += many[k + r] + few[(k + 1) % 3];
    } else {
        for (int k = t % 3; k < x[i] % 5; k++) { if (k == n) return; total += k; }
    }
    while (v > n) v -= 2;
    y[i] = total + few[0] + few[2] + v;""")

STEPS = "int v = x[i] & 31, steps = 0; for (; v > 1; steps++) v = v / 2 + (v & 1) - 1;"


def test_the_tuner_makes_rejection_loops_one_pipeline_that_feeds_bursts():
    result = translate(REJECTION, cores=2, grid=(64, 1, 1), arguments={"n": "8"})
    result.matches({"n": 21}, {"n": 0}, grid=7)
    loops = {loop.name: loop.schedule.pipeline for loop in result.nodes("pipelining", While)}
    assert loops == {"rotate": 1, "pack": 1, "beats": 1}
    assert "each of 8 pipelines" in result.remarks("decouple")[0]
    assert result.remarks("cores")
    assert result.code.count("y.write_request(") == 1
    estimated = result.translation.report["estimate"]["loops"]
    assert {loop["interval"] for loop in estimated if loop["name"] == "rotate"} == {1}


def test_loops_under_branches_keep_their_state():
    result = translate(BRANCHING, block=None, decouple=3)
    result.matches({"n": 1}, {"n": 9}, grid=5, block=50)
    assert result.remarks("decouple")


@pytest.mark.parametrize(
    "options",
    [
        {"coarsen": Coarsening(3, gapped=True), "coarsen_blocks": (2, 1, 1)},
        {"coarsen": Coarsening(2), "convergence": "dynamic"},
    ],
)
def test_a_work_item_may_be_several_threads(options):
    body = f"int a[2] = {{t, 1}}; {STEPS} if (v) a[steps & 1] += n; y[i] = steps + a[0] * a[1];"
    result = translate(kernel(body), block=10, decouple=2, **options).matches({"n": 3}, grid=7)
    assert all(result.remarks(flag.replace("_", "-")) for flag in ("decouple", *options))


def test_an_element_is_not_kept_where_the_loops_test_may_read_it():
    body = "y[2 * i] = 0; while (y[2 * i + n] < t % 5 && t) y[2 * i] += 1; y[2 * i + 1] = 7;"
    result = translate(kernel(body), decouple=1).matches({"n": 0})
    assert result.remarks("decouple")


def test_atomics_go_through_one_task():
    body = "for (int k = 0; k < (x[i] & 3); k++) atomicAdd(&y[k], 1); if (t) atomicMax(&y[9], i);"
    result = translate(kernel(body), decouple=3).matches({"n": 0})
    assert result.warnings("decouple") == [
        "--decouple 3 is lowered to 1: atomics must all go through one task"
    ]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for (int k = 0; k < n; k++) y[i] += k;", "no loop's trip count differs"),
        (f"{STEPS} y[i] = __shfl_xor_sync(~0u, steps, 1);", "meet at a barrier or a warp"),
        (f"{STEPS} y[1 + atomicAdd(y, 1)] = 0;", "use the results of atomics"),
    ],
)
def test_threads_that_are_tied_stay_so(body, reason):
    result = translate(kernel(body), block=32, decouple=2, unroll=1)
    assert reason in result.warnings("decouple")[0]
    assert "decoupling" not in result.stages
