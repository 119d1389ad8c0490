"""Lanes that rely on one another with no barrier, or that meet from the two sides of a branch."""

import numpy as np
import pytest
from direct import run
from support import framework, kernel, translate

X = (np.arange(128, dtype=np.int32) * 37) % 101
ROWS, WARPS = X.reshape(2, 64), X.reshape(4, 32)
T = np.arange(128) % 64
BUFFERS = "int *x, int *y, int n"
STAGED = "__shared__ int s[64]; s[t] = x[i]; __syncthreads();"
SUM = "if (t == 0) y[blockIdx.x] = s[0];"
SUMS = np.concatenate([ROWS.sum(axis=1), 0 * X[2:]])
SCANS = WARPS.cumsum(axis=1).ravel()
HELPER = "__device__ void fold(int *p, int d) { p[0] += p[d]; }\n"


def simulated(result):
    return run(result, 2, x=X, y=0 * X, n=32)


RACES = {
    "steps": (
        STAGED + "".join(f"if (t < {d}) s[t] += s[t + {d}];" for d in (32, 16, 8, 4, 2, 1)) + SUM,
        SUMS,
    ),
    "a tail through a function": (
        f"{STAGED} if (t < 32) for (int d = 32; d; d /= 2) fold(s + t, d); {SUM}",
        SUMS,
    ),
    "barriers only while several warps work": (
        f"""{STAGED}
        for (int d = n; d > 0; d >>= 1) {{
            if (t < d) s[t] += s[t + d];
            if (d > 32) __syncthreads();
        }}
        {SUM}""",
        SUMS,
    ),
    "scan": (
        f"{STAGED} for (int d = 1; d < 32; d *= 2) if (t % 32 >= d) s[t] += s[t - d]; y[i] = s[t];",
        SCANS,
    ),
    "scan in global memory": (
        "y[i] = x[i]; for (int d = 1; d < 32; d *= 2) if (t % 32 >= d) y[i] += y[i - d];",
        SCANS,
    ),
    "maximum": (
        f"""{STAGED}
        for (int d = 32; d; d /= 2) if (t < d && s[t + d] > s[t]) s[t] = s[t + d];
        {SUM}""",
        np.concatenate([ROWS.max(axis=1), 0 * X[2:]]),
    ),
    "broadcast": (
        "__shared__ int s[2]; if (t % 32 == 31) s[t / 32] = x[i]; y[i] = s[t / 32];",
        WARPS[:, 31].repeat(32),
    ),
    "a lane that data picks": (
        "__shared__ int s[64]; s[t] = x[i]; y[i] = s[(t & 32) + x[i] % 32];",
        np.take_along_axis(WARPS, WARPS % 32, axis=1).ravel(),
    ),
}


@pytest.mark.parametrize("name", RACES)
def test_lanes_that_share_memory_with_no_barrier_go_in_lockstep(name):
    body, expected = RACES[name]
    result = framework(HELPER + kernel(body, BUFFERS))
    assert "lockstep" in result.remarks("warp-order")[0]
    assert (simulated(result) == expected).all()


@pytest.mark.parametrize(
    "body",
    [
        f"{STAGED} for (int d = 32; d; d /= 2) {{ if (t < d) s[t] += s[t + d]; __syncthreads(); }}",
        f"{STAGED} for (int d = 16; d; d /= 2) {{ if (t < d) s[t] += s[t + d]; __syncwarp(); }}",
        f"{STAGED} if ((t ^ n) > t && s[t] > s[t ^ n]) {{ s[t] = s[t ^ n]; s[t ^ n] = 0; }}",
        "__shared__ int s[8][64]; s[0][t] = 0; s[x[i] % 8][t] += 1;",
        "x[i] += x[i + n];",
        "for (int k = 0; k < n; k++) x[i * n + k] += x[i * n];",
        "y[x[i]] += 1;",
        "for (int k = i; k < n; k += 64) if (x[k] > *y) atomicMax(y, x[k]);",
        "for (int k = x[i]; k < x[i + 1]; k++) y[k] *= 2;",
        "if (x[0]) y[i] = 1; else y[i ^ 1] = 2;",
    ],
)
def test_a_kernel_without_races_gets_no_barriers(body):
    tail = "__syncthreads(); y[i] = *(int *)s;" if "s[" in body else ""
    assert not translate(kernel(body + tail, BUFFERS), level=0).remarks("warp-order")


RECONVERGING = {
    "butterfly": (
        """int v = x[i];
        if (t & 1) v = __shfl_xor_sync(~0u, v, 1) - v; else v = __shfl_xor_sync(~0u, v, 1) + v;
        y[i] = v;""",
        X[np.arange(128) ^ 1] + np.where(T & 1, -X, X),
    ),
    "three ways, by data, with loops": (
        """auto sum = [](double v) {
            for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d);
            return v;
        };
        switch (x[i] % 3) {
        case 0: y[i] = sum(x[i]); break;
        case 1: y[i] = 1 + sum(x[i]); break;
        default: y[i] = 2 + sum(x[i]);
        }""",
        WARPS.sum(axis=1).repeat(32) + X % 3,
    ),
    "votes, and a return": (
        """if (x[i] & 1) { y[i] = __popc(__ballot_sync(~0u, 1)); return; }
        y[i] = __popc(__ballot_sync(~0u, 0));""",
        (WARPS & 1).sum(axis=1).repeat(32),
    ),
    "one branch after the other": (
        """__shared__ int s[64];
        if (t % 32 < 16) { __syncwarp(); y[i] = s[t + 16]; }
        if (t % 32 >= 16) { s[t] = x[i]; __syncwarp(); }""",
        np.hstack([WARPS[:, 16:], 0 * WARPS[:, 16:]]).ravel(),
    ),
    "two loops": (
        """int v = x[i], k = 0;
        for (; k < t % 2; k++) v = __shfl_xor_sync(~0u, v, 1);
        for (; k < 1; k++) v = __shfl_xor_sync(~0u, v, 1);
        y[i] = v;""",
        X[np.arange(128) ^ 1],
    ),
    "one branch in two iterations": (
        "for (int k = 0; k < 2; k++) if (t % 2 == k) y[i] = __shfl_xor_sync(~0u, x[i], 1);",
        X[np.arange(128) ^ 1],
    ),
    "a branch inside a uniform one": (
        """if (n) { y[i] = 1; if (t & 1) y[i] = __shfl_xor_sync(~0u, x[i], 1); }
        if (!(t & 1)) y[i] = __shfl_xor_sync(~0u, x[i], 1);""",
        X[np.arange(128) ^ 1],
    ),
    "tiles": (
        """namespace cg = cooperative_groups;
        auto tile = cg::tiled_partition<8>(cg::this_thread_block());
        y[i] = t & 2 ? tile.shfl_xor(x[i], 2) : tile.shfl_xor(-x[i], 2);""",
        X[np.arange(128) ^ 2] * np.where(T & 2, -1, 1),
    ),
}


@pytest.mark.parametrize("name", RECONVERGING)
def test_lanes_meet_from_the_two_sides_of_a_branch(name):
    body, expected = RECONVERGING[name]
    assert (simulated(framework(kernel(body, BUFFERS))) == expected).all()


def test_a_branch_that_divides_only_a_warp_of_a_later_block():
    body = """if (i < 141) y[i] = __shfl_xor_sync(~0u, x[i], 1);
    else y[i] = -__shfl_xor_sync(~0u, x[i], 1);"""
    i = np.arange(192, dtype=np.int32)
    result = run(framework(kernel(body, BUFFERS)), 3, x=i, y=0 * i, n=0)
    assert (result == np.where(i < 141, i ^ 1, -(i ^ 1))).all()


@pytest.mark.parametrize(
    ("condition", "first", "second"),
    [
        ("x[i / 32] > n", "~0u", "~0u"),
        ("__any_sync(~0u, x[i])", "~0u", "~0u"),
        ("t & 16", "0xffff0000", "0xffff"),
        ("x[i]", "__activemask()", "__activemask()"),
    ],
)
def test_lanes_that_cannot_meet_across_a_branch_need_no_coroutines(condition, first, second):
    body = f"""if ({condition}) y[i] = __shfl_xor_sync({first}, t, 1);
    else y[i] = __shfl_xor_sync({second}, t, 2);"""
    assert not translate(kernel(body), level=0).remarks("turns")


def test_the_reference_keeps_the_same_lockstep():
    result = translate(kernel(RACES["steps"][0], BUFFERS), level=0).design.verify(n=0, grid=2)
    assert result
    assert not result.warnings
