"""Threads that rely on one another without a block's barrier."""

import numpy as np
import pytest
from support import kernel

T = np.arange(64, dtype=np.int32)
BUFFERS = "int *x, int *y"


def test_a_warp_keeps_its_lockstep_in_global_memory(launch):
    body = """
        volatile int *v = x;
        if (t < 32) for (int step = 32; step; step /= 2) v[t] += v[t + step];
    """
    assert launch(kernel(body, "int *x"), {"x": T})["x"][0] == T.sum()


def test_a_volatile_load_sees_a_plain_store_of_its_warp(launch):
    body = "__shared__ int s[64]; s[t] = x[t]; y[t] = ((volatile int *)s)[t ^ 1];"
    assert (launch(kernel(body, BUFFERS), {"x": T, "y": T})["y"] == T ^ 1).all()


@pytest.mark.parametrize(
    ("condition", "masks", "first"),
    [
        ("t / warpSize", ("~0u", "~0u"), T >= 32),
        ("t <= 31", ("~0u", "~0u"), T < 32),
        ("t & 16", ("0xffff0000", "0xffff"), T & 16),
    ],
)
def test_whole_masks_may_take_different_branches(launch, condition, masks, first):
    body = f"""
        if ({condition}) y[t] = __shfl_xor_sync({masks[0]}, t, 1);
        else y[t] = __shfl_xor_sync({masks[1]}, t, 2);
    """
    assert (launch(kernel(body, "int *y"), {"y": T})["y"] == np.where(first, T ^ 1, T ^ 2)).all()


def test_the_parts_of_a_tile_reduce_on_their_own_sides_of_a_branch(launch):
    body = """
        namespace cg = cooperative_groups;
        auto part = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), x[t]);
        if (x[t]) y[t] = cg::reduce(part, t, cg::plus<int>());
        else y[t] = cg::reduce(part, t, cg::greater<int>());
    """
    chosen = (T % 3 == 0) | (T >= 32)
    expected = np.where(T >= 32, T[32:].sum(), np.where(chosen, T[:32:3].sum(), 31))
    result = launch(kernel(body, BUFFERS), {"x": chosen.astype(np.int32), "y": T})
    assert (result["y"] == expected).all()


def test_a_barrier_may_be_split_into_arriving_and_waiting(launch):
    body = """
        __shared__ cuda::barrier<cuda::thread_scope_block> all;
        if (t == 0) init(&all, blockDim.x);
        __syncthreads();
        x[t] = 2 * t;
        auto token = all.arrive();
        all.wait(std::move(token));
        y[t] = x[63 - t];
    """
    assert (launch(kernel(body, BUFFERS), {"x": T, "y": T})["y"] == 2 * T[::-1]).all()
