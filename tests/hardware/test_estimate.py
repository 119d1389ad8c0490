"""Each test isolates one cause of time or area. "Reported" figures are from Vitis reports."""

import pytest

from fcuda_py.evaluate.text import estimate_text
from fcuda_py.frontend.hls import Reading
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Source

PIPELINE = "\n#pragma HLS pipeline II=1\n"
PORTS = """
#pragma HLS interface m_axi port=x bundle=gmem0
#pragma HLS interface m_axi port=y bundle=gmem1
"""


def estimate(text, flow="vivado", fast_math=False, **arguments):
    source, part = Source("design.cpp", text), find_part("u55c")
    return estimate_text(source, "top", part, None, arguments, Reading(flow), fast_math=fast_math)


def on_chip(body, **settings):
    return estimate(f"void top(float a[4096], float b[4096], int n) {{\n{body}\n}}", **settings)


def off_chip(body, **arguments):
    return estimate(
        f"void top(float *x, float *y, int n) {{{PORTS}{body}\n}}", "vitis", **arguments
    )


def interval(result):
    return max(loop.interval for loop in result.loops if loop.interval)


def near(cycles, share=0.03):
    return pytest.approx(cycles, rel=share)


# Pipelines


def test_a_multiply_add_has_the_reported_depth():
    result = on_chip(f"for (int i = 0; i < 4096; i++) {{{PIPELINE} a[i] += b[i] * 1.5f; }}")
    (loop,) = result.loops
    assert (loop.interval, loop.depth, loop.iterations) == (1, 14, 4096)
    assert result.cycles == near(4096 + 14, 0.002)
    assert result.area.dsp == 5


@pytest.mark.parametrize(("pragma", "ii", "dsp"), [(PIPELINE, 4, 0), ("", 7, 2)])
def test_a_float_sum_has_the_reported_interval(pragma, ii, dsp):
    result = on_chip(f"float s = 0; for (int i = 0; i < 999; i++) {{{pragma} s += a[i]; }} *b = s;")
    assert (interval(result), result.area.dsp) == (ii, dsp)
    assert "recurrence through 's'" in result.bottleneck


def test_an_integer_sum_over_many_lanes_is_a_tree():
    text = f"""void top(int a[4096], int *sum) {{
        #pragma HLS array_partition variable=a cyclic factor=64
        int s = 0;
        for (int i = 0; i < 4096; i++) {{{PIPELINE}
            #pragma HLS unroll factor=64
            s += a[i];
        }}
        *sum = s;
    }}"""
    assert interval(estimate(text)) == 1


def test_fast_math_shortens_a_chain_of_sums():
    body = f"""
        #pragma HLS array_partition variable=a cyclic factor=32
        for (int i = 0; i < 128; i++) {{{PIPELINE}
            float s = 0;
            for (int k = 0; k < 32; k++) s += a[i * 32 + k];
            b[i] = s;
        }}"""
    assert on_chip(body).loops[0].depth > 32 * 7
    assert on_chip(body, fast_math=True).loops[0].depth < 7 * 7


def test_a_running_sum_passes_through_every_level_of_its_tree():
    body = f"""float s = 0;
        #pragma HLS array_partition variable=a cyclic factor=16
        for (int i = 0; i < 256; i++) {{{PIPELINE}
            for (int k = 0; k < 15; k++) s += a[i * 16 + k];
        }}
        b[0] = s;"""
    assert interval(on_chip(body, fast_math=True)) == 16  # reported


def test_what_ends_a_row_is_no_part_of_the_rows_recurrence():
    nest = "for (int i = 0; i < 99; i++) { for (int j = 0; j < 99; j++) b[i] += a[j]; END }"
    plain = interval(on_chip(nest.replace("END", "")))
    assert interval(on_chip(nest.replace("END", "b[i] = b[i] * 3 + 1;"))) == plain


def test_ports_on_one_buffer_share_its_bandwidth():
    text = f"""void top(hls::vector<float, 16> *x, hls::vector<float, 16> *y) {{{PORTS} ALIAS
        for (int i = 0; i < 100000; i++) y[i] = x[100000 + i];
    }}"""
    apart = estimate(text.replace("ALIAS", ""), "vitis")
    together = estimate(text.replace("ALIAS", "#pragma HLS alias ports=x,y distance=0"), "vitis")
    assert together.cycles == near(2 * 1.17 * apart.cycles)  # it also changes direction


@pytest.mark.parametrize(("row", "ii"), [(2, 5), (16, 1)])
def test_a_flattened_nest_meets_an_accumulator_again_after_one_row(row, ii):
    inner = f"for (int j = 0; j < {row}; j++) {{{PIPELINE} a[j] += b[k]; }}"
    result = on_chip(f"a[99] = 0; float c[64]; for (int k = 0; k < 200; k++) {inner}")
    (loop,) = result.loops
    assert loop.iterations == 200 * row
    assert loop.interval == pytest.approx(ii, abs=1 if row == 2 else 0)


def test_rows_of_varying_length_are_not_flattened():
    inner = f"for (int j = 0; j <= i; j++) {{{PIPELINE} a[j] = b[j]; }}"
    outer, row = on_chip(f"for (int i = 0; i < 4000; i++) {inner}").loops
    assert (outer.interval, outer.iterations) == (None, 4000)
    assert row.iterations == near(4000 * 4001 / 2, 0.001)


def test_a_short_inner_loop_is_unrolled_into_its_parent():
    nest = "for (int i = 0; i < 100; i++) for (int j = 0; j < {}; j++) a[i] += b[j] * i;"
    assert on_chip(nest.format(8)).loops[0].iterations == 100
    assert on_chip(nest.format(80)).loops[0].iterations == 8000
    assert on_chip(nest.format(8), flow="vivado_hls").loops[0].interval is None


def test_an_unknown_index_is_a_dependence_until_a_pragma_denies_it():
    loop = "for (int i = 0; i < 999; i++) {{{} a[(int)b[i]] += 1; }}"
    assert "possible dependence through 'a'" in on_chip(loop.format(PIPELINE)).bottleneck
    denial = PIPELINE + "#pragma HLS dependence variable=a inter false\n"
    assert interval(on_chip(loop.format(denial))) == 1


@pytest.mark.parametrize(
    ("storage", "claim", "ii"),  # reported
    [
        ("", "", 1),
        ("#pragma HLS bind_storage variable=acc type=ram_2p impl=bram", "", 2),
        ("", "#pragma HLS dependence variable=acc inter true distance=1", 2),
    ],
)
def test_an_update_at_an_address_from_data_needs_a_bypass(storage, claim, ii):
    text = f"""void top(int x[999], int *y) {{
        static int acc[256];\n{storage}
        for (int i = 0; i < 999; i++) {{{PIPELINE}{claim}\n acc[x[i]] += 1; }}
        *y = acc[x[0]];
    }}"""
    assert interval(estimate(text)) == ii


def test_an_iteration_waits_for_the_test_that_ends_the_loop():
    body = f"float s = 0; int i = 0; while (s < 9) {{{PIPELINE} s = sqrtf(a[i++]); }} *b = i;"
    result = on_chip(body)
    assert interval(result) > 11
    assert "the test that ends it" in result.bottleneck


# Memories


@pytest.mark.parametrize(
    ("pragma", "index", "ii"),
    [
        ("", "i", 4),
        ("array_partition variable=a cyclic factor=4", "i", 1),
        ("array_partition variable=a block factor=4", "i", 4),
        ("array_partition variable=a cyclic factor=8", "i + n", 1),
        ("array_partition variable=a cyclic factor=8", "i * n", 4),
        ("bind_storage variable=a type=ram_1wnr", "i", 1),
        ("array_reshape variable=a cyclic factor=8", "i", 1),
    ],
)
def test_lanes_need_banks(pragma, index, ii):
    body = f"""
        #pragma {f"HLS {pragma}" if pragma else "nothing"}
        #pragma HLS array_partition variable=b cyclic factor=8
        for (int i = 0; i < 4096; i++) {{{PIPELINE}
            #pragma HLS unroll factor=8
            b[i] = a[{index}];
        }}"""
    assert interval(on_chip(body)) == ii


@pytest.mark.parametrize(
    ("words", "pragma", "bram18", "uram"),
    [
        (64, "", 0, 0),
        (512, "", 1, 0),
        (2048, "", 4, 0),
        (4096, "", 0, 1),
        (4096, "#pragma HLS array_partition variable=t cyclic factor=16", 16, 0),
        (64, "#pragma HLS bind_storage variable=t type=ram_s2p impl=bram", 1, 0),
        (4096, "#pragma HLS bind_storage variable=t type=ram_s2p impl=uram", 0, 1),
    ],
)
def test_blocks_of_an_array(words, pragma, bram18, uram):
    area = on_chip(f"""float t[{words}];\n{pragma}
        for (int i = 0; i < {words}; i++) t[i] = a[i];
        for (int i = 0; i < {words}; i++) b[i] = t[{words} - 1 - i];""").area
    assert (area.bram18, area.uram) == (bram18, uram)


def test_loops_in_sequence_share_cores_and_independent_ones_overlap():
    loop = "for (int i = 0; i < 4096; i++) {0}[i] = {0}[i] * 3.1f;"
    dependent = on_chip(loop.format("a") * 2)
    independent = on_chip(loop.format("a") + loop.format("b"))
    assert (dependent.cycles, dependent.area.dsp) == (near(8192), 3)
    assert (independent.cycles, independent.area.dsp) == (near(4096), 6)


# Off-chip memory


def test_a_burst_pays_the_latency_once():
    result = off_chip(f"for (int i = 0; i < n; i++) {{{PIPELINE} y[i] = x[i]; }}", n=10000)
    assert result.cycles == near(10000 + 145, 0.002)
    assert result.bytes_moved == 80000


@pytest.mark.parametrize("statement", ["y[i] = x[2 * i];", "if (i != 7) y[i] = x[i];"])
def test_single_requests_are_limited_by_those_in_flight(statement):
    result = off_chip(f"for (int i = 0; i < n; i++) {{{PIPELINE} {statement} }}", n=10000)
    assert result.cycles == near(10000 * 72 / 16)
    assert "no burst" in result.bottleneck


def test_each_row_of_a_tile_is_a_request():
    copy = "for (int r = 0; r < 16; r++) memcpy(t[r], x + r * n, 16 * sizeof(float));"
    assert off_chip(f"float t[16][16]; {copy}").cycles == near(16 * (72 + 16), 0.1)


def test_the_rows_of_a_pipelined_tile_are_in_flight_together():
    row = "for (int c = 0; c < 16; c++) t[r][c] = x[r * n + c];"
    body = f"float t[99][16]; for (int r = 0; r < 99; r++) {{{PIPELINE} {row} }} *y = t[n][n];"
    assert interval(off_chip(body)) == 16


@pytest.mark.parametrize(("start", "ii"), [("16 * n", 1), ("n", 16)])
def test_a_port_is_widened_only_for_an_aligned_start(start, ii):
    lanes = f"for (int k = 0; k < 16; k++) y[16 * i + k] = x[{start} + 16 * i + k];"
    assert interval(off_chip(f"for (int i = 0; i < n; i++) {{{PIPELINE} {lanes} }}")) == ii


def test_wide_words_are_limited_by_the_memory_channel():
    text = f"""typedef hls::vector<float, 16> word;
        void top(word *x, word *y) {{{PORTS}
            for (int i = 0; i < 65536; i++) {{{PIPELINE} y[i] = x[i]; }}
        }}"""
    result = estimate(text, "vitis")
    assert result.cycles == near(65536 * 64 / (13.1 / 0.3))
    assert result.bottleneck == "the bandwidth of off-chip memory"
    assert result.ports.bram18 == 60


# Dataflow

TASKS = f"""
void fill(float *from, float to[1024]) {{
    for (int i = 0; i < 1024; i++) {{{PIPELINE} to[i] = from[i]; }}
}}
void send(float from[1024], hls::stream<float> &to) {{
    for (int i = 0; i < 1024; i++) {{{PIPELINE} to.write(from[i]); }}
}}
void receive(hls::stream<float> &from, float to[1024]) {{
    for (int i = 0; i < 1024; i++) {{{PIPELINE} to[i] = from.read(); }}
}}
void receive_and_work(hls::stream<float> &from, float to[1024]) {{
    for (int r = 0; r < 2; r++)
        for (int i = 0; i < 1024; i++) {{{PIPELINE} to[i] = r == 0 ? from.read() : 0; }}
}}
"""


def region(body):
    return estimate(f"{TASKS} void top(float a[1024], float b[1024]) {{\n{body}\n}}")


def test_a_stream_overlaps_its_tasks_and_an_array_does_not():
    start = "#pragma HLS dataflow\n"
    assert region(start + "hls::stream<float> s; send(a, s); receive(s, b);").cycles == near(1024)
    assert region(start + "float t[1024]; fill(a, t); fill(t, b);").cycles == near(2048)


def test_a_dataflow_loop_runs_at_the_pace_of_its_slowest_task():
    result = region("""for (int k = 0; k < 100; k++) {
        #pragma HLS dataflow
        float t[1024]; fill(a, t); fill(t, b);
    }""")
    assert result.cycles == near(101 * 1024)
    assert result.area.bram18 == 2 * 2


def test_each_half_of_a_ping_pong_buffer_is_a_memory():
    result = region("""#pragma HLS dataflow
        float t[1024];
        #pragma HLS array_partition variable=t cyclic factor=4
        #pragma HLS bind_storage variable=t type=ram_s2p impl=bram
        fill(a, t); fill(t, b);""")
    assert result.area.bram18 == 2 * 4  # though both halves of a bank would fit one block


def test_a_deep_fifo_costs_its_bits():
    result = region("""#pragma HLS dataflow
        hls::stream<float> s;
        #pragma HLS stream variable=s depth=4096
        send(a, s); receive(s, b);""")
    assert result.fifos.bram18 == 8


# Control


def test_cycles_are_unknown_without_an_argument_that_they_depend_on():
    result = on_chip("for (int i = 0; i < n; i++) a[i] = 0;")
    assert (result.cycles, result.missing, result.loops[0].interval) == (None, "n", 1)


@pytest.mark.parametrize(("pragma", "trips"), [("", 16), ("#pragma HLS loop_tripcount max=70", 70)])
def test_a_trip_count_from_memory_is_assumed_and_stated(pragma, trips):
    result = on_chip(f"for (int i = 0; i < (int)b[0]; i++) {{\n{pragma}\n a[i] = 0; }}")
    assert result.loops[0].iterations == trips
    assert f"trip count depends on data: assumed {trips}" in result.assumptions[0]


def test_an_early_exit_on_data_is_stated():
    result = on_chip("for (int i = 0; i < 99; i++) { if (a[i] < 0) break; b[i] = 0; }")
    assert "trip count depends on an early exit: assumed 99" in result.assumptions[0]
    inner = "for (int j = 0; j < 99; j++) { if (a[j] < 0) continue; b[j] = 0; }"
    assert not on_chip(inner).assumptions


@pytest.mark.parametrize(
    ("header", "exit", "trips"),
    [
        ("for (int i = 3; i <= n; i += 7)", "", 143),
        ("for (int i = n; i > 0; i--)", "", 1000),
        ("for (unsigned char i = 0; i != 200; ++i)", "", 200),
        ("for (int i = 128; i > 0; i >>= 1)", "", 8),
        ("for (int i = 0; i < 4096; i++)", "if (i >= n) break;", 1001),
        ("for (int i = 0; i < -n; i++)", "", 0),
        ("int i = 0; while (++i < 50)", "", 50),
    ],
)
def test_trip_counts_follow_from_the_arguments(header, exit, trips):
    assert on_chip(f"{header} {{ {exit} a[i] = 0; }}", n=1000).loops[0].iterations == trips


def test_clipped_copies_over_a_huge_grid_are_sampled():
    body = """float t[256];
        for (int block = 0; block < 4000000; block++) {
            int count = n - block * 256 < 256 ? n - block * 256 : 256;
            if (count > 0) memcpy(t, x + block * 256, count * sizeof(float));
        }"""
    assert off_chip(body, n=256 * 4000000 - 9).bytes_moved == 4 * (256 * 4000000 - 9)
    assert off_chip(body, n=256 * 1500000).bytes_moved == near(4 * 256 * 1500000, 0.05)


@pytest.mark.parametrize("arguments", [{"m": 1}, {"n": 1.5}, {"n": 1 << 40}])
def test_a_bad_argument_is_refused(arguments):
    with pytest.raises(Refusal, match=r"\[argument\]"):
        on_chip("a[0] = n;", **arguments)


def test_a_flag_that_an_unrolled_loop_may_set_is_no_constant():
    text = """void top(const int keys[4], const float *x, float *y, int key) {
        bool hit = false;
        for (int k = 0; k < 4; k++) {
            #pragma HLS unroll
            if (keys[k] == key) hit = true;
        }
        if (!hit) *y = *x * *x;
    }"""
    assert estimate(text).area.dsp > 0
