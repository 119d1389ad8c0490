"""Larger tiles: merged blocks, forwarded data, and rounds written out."""

from support import kernel, tiled

from fcuda_py.ir.statements import For, Threads, While

STAGED = """__shared__ int s[64];
    s[t] = x[i];
    __syncthreads();
    """
TREE = """for (int half = 32; half > 0; half /= 2) {
        if (t < half) s[t] += s[t + half];
        __syncthreads();
    }
    """


def test_merged_blocks_stop_where_the_launch_does():
    result = tiled(kernel("y[i] = x[i] + blockIdx.x;"), merge=(4, 1, 1))
    assert "256 elements" in result.remarks("burst")[0]
    for grid in (1, 4, 7):
        result.matches({"n": 0}, grid=grid)


def test_a_block_size_that_is_a_port_gives_way_to_tiles():
    result = tiled(kernel("if (i < n) y[i] = x[i] + 1;"), block=None, merge=(2, 1, 1))
    assert "whatever its block size" in result.remarks("coarsen-blocks")[0]
    result.matches({"n": 700}, {"n": 90}, grid=19, block=33)


def test_blocks_that_may_wait_for_one_another_are_not_merged():
    body = "if (t == 0) { while (atomicAdd(y, 0) < blockIdx.x); atomicAdd(y, 1); }"
    result = tiled(kernel(body), merge=(2, 1, 1))
    assert "wait for one another" in result.remarks("coarsen-blocks", applied=False)[0]


def test_a_shared_array_that_only_stages_data_goes():
    result = tiled(kernel(STAGED + "y[i] = s[63 - t] - s[t];"), merge=(2, 1, 1)).matches({"n": 0})
    assert result.remarks("forward")
    assert result.design.report["barriers"]["kept"] == 0


def test_data_is_not_forwarded_past_a_write_of_its_source_or_into_a_loop():
    overwritten = kernel(STAGED + "x[i] = 0; __syncthreads(); x[i] += s[63 - t];", "int *x")
    assert not tiled(overwritten).matches().remarks("forward")
    loop = "for (int k = 0; k < n; k++) { y[i] += s[(t + k) % 64]; __syncthreads(); }"
    assert not tiled(kernel(STAGED + loop)).remarks("forward")


def test_known_rounds_are_written_out_and_merged_blocks_keep_their_own_arrays():
    body = STAGED + TREE + "if (t == 0) y[blockIdx.x] = s[0];"
    result = tiled(kernel(body), merge=(4, 1, 1)).matches({"n": 0}, grid=6)
    assert "6 rounds" in result.remarks("rounds")[0]
    assert not result.nodes("rounds", While)


def test_a_counted_loop_is_written_out_only_if_its_rounds_differ_in_shape():
    def rounds(index):
        step = f"int v = s[{index}]; __syncthreads(); s[t] += v; __syncthreads();"
        return tiled(kernel(STAGED + f"for (int k = 0; k < 3; k++) {{ {step} }} y[i] = s[t];"))

    assert not rounds("t ^ (1 << k)").matches({"n": 0}).nodes("rounds", For)
    assert rounds("(t + k) % 64").nodes("rounds", For)


def test_an_array_starts_a_new_life_only_where_all_that_is_read_is_written():
    def lives(guard, index):
        refill = f"int v = s[63 - t]; __syncthreads(); if ({guard}) s[t] = v + 1; __syncthreads();"
        return tiled(kernel(f"{STAGED}{refill} y[i] = s[{index}];")).matches({"n": 9})

    assert "s_new[32]" in lives("t < 32", "t / 2").code
    assert not lives("t < 32", "t").remarks("lives")
    assert not lives("t < n", "t / 2").remarks("lives")


def test_a_thread_loop_steps_over_threads_with_no_work():
    body = STAGED + "if (t % 8 == 3) s[t] += s[t + 1]; __syncthreads(); y[i] = s[63 - t];"
    result = tiled(kernel(body), merge=(2, 1, 1)).matches({"n": 0})
    limits = [region.limits[0] for region in result.nodes("narrow", Threads)]
    assert [limit.value for limit in limits if limit] == [8]


def test_thinned_threads_of_an_absent_block_stay_idle():
    result = tiled(kernel("if (t % 4 == 1) y[x[i] & 0 | i] = 7;"), merge=(4, 1, 1))
    assert result.matches({"n": 0}, grid=5).remarks("narrow")


def test_rows_of_interleaved_channels_make_a_dense_tile():
    body = """int at = (blockIdx.y * 4 + threadIdx.y) * n + i;
    if (i < n) y[at] = x[3 * at] + x[3 * at + 2];"""
    result = tiled(kernel(body), block=(16, 4)).matches({"n": 21}, {"n": 32}, grid=(2, 3))
    assert "4 x 48 elements" in result.remarks("burst")[0]


def test_lanes_lie_across_blocks_where_a_blocks_threads_would_queue():
    network = """for (int k = 2; k <= 64; k *= 2) for (int j = k / 2; j > 0; j /= 2) {
        int a = s[t], b = s[t ^ j];
        __syncthreads();
        s[t] = ((t & k) == 0) == ((t & j) == 0) ? min(a, b) : max(a, b);
        __syncthreads();
    }
    y[i] = s[t];"""
    source, launch = kernel(STAGED + network), {"options": {"grid": (64, 1, 1)}, "merge": (8, 1, 1)}
    along, across = tiled(source, **launch), tiled(source, across_blocks=True, **launch)
    assert any("8 threads of different blocks" in text for text in across.remarks("unroll"))
    assert 3 * across.translation.estimate.cycles < along.translation.estimate.cycles
    across.matches({"n": 0}, grid=11)


def test_a_loop_whose_work_is_dead_has_nothing_to_overlap_with():
    body = """int v = x[i];
    y[i] = v;
    for (int k = i; k < n; k += gridDim.x * blockDim.x)
        v = (i < n ? x[k] : v) - (x[i + k * 2] > 0 ? 1 : 2);"""
    result = tiled(kernel(body)).matches({"n": 300})
    assert not any("another round" in remark for remark in result.remarks("overlap"))


def test_a_read_that_chooses_between_equal_values_is_not_made():
    result = tiled(kernel("y[i] = x[0] + (x[i + 64] > 3 ? n : n);")).matches({"n": 5})
    assert result.remarks("burst")[0] == "'x' is read in bursts, through a buffer of 1 element"
