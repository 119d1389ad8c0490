"""Each fault that we plant in a correct, hand-written design is caught."""

import pytest

import fcuda_py

KERNEL = """
__global__ void flip(const int *x, int *y) {
    __shared__ int tile[8];
    tile[threadIdx.x] = x[8 * blockIdx.x + threadIdx.x];
    __syncthreads();
    y[16 * blockIdx.x + 2 * threadIdx.x] = tile[7 - threadIdx.x];
}"""

SEQUENTIAL = """#include <string.h>
extern "C" void flip(const int *x, int *y, unsigned grid_x LAUNCH) {
    for (unsigned block = 0; block < grid_x; block++) {
        int staged[9] = {}, tile[8] = {};
        memcpy(staged, x + 8 * block, 8 * sizeof(int));
        for (int t = 0; t < 8; t++) { tile[t] = staged[t];
        } for (int t = 0; t < 8; t++) {
            y[16 * block + 2 * t] = tile[7 - t];
        }
    }
}"""

DATAFLOW = """#include <hls_stream.h>
static void load(const int *x, hls::stream<int> &values, hls::stream<int> &ready, int block) {
    for (int t = 0; t < 8; t++) values.write(x[8 * block + t]);
    ready.write(1);
}
static void gather(hls::stream<int> &values, hls::stream<int> &ready, int tile[8]) {
    ready.read();
    for (int t = 0; t < 8; t++) tile[t] = values.read();
}
static void store(const int tile[8], int *y, int block) {
    for (int t = 0; t < 8; t++) y[16 * block + 2 * t] = tile[7 - t];
}
extern "C" void flip(const int *x, int *y, unsigned grid_x LAUNCH) {
    for (int block = 0; block < grid_x; block++) {
        #pragma HLS dataflow
        hls::stream<int> values, ready;  // the consumer's first read waits for the last write
        #pragma HLS stream variable=values depth=8
        int tile[8];
        load(x, values, ready, block);
        gather(values, ready, tile);
        store(tile, y, block);
    }
}"""

RELAYED = SEQUENTIAL.replace(
    "{ tile[t] = staged[t];",
    """{
            #pragma HLS dependence variable=tile inter true distance=3  // or less
            tile[t] = t < 3 ? staged[t] : tile[t - 3] + staged[t] - staged[t - 3];""",
)

WIDE = """#include <hls_burst_maxi.h>
#include <hls_vector.h>
typedef hls::vector<int, 8> Word;
extern "C" void flip(hls::burst_maxi<Word> x, hls::burst_maxi<Word> y, unsigned grid_x LAUNCH) {
    #pragma HLS interface m_axi port=x num_read_outstanding = 1 + 2 bundle=gmem0
    for (int block = 0; block < grid_x; block++) x.read_request(block, 1);
    for (int block = 0; block < grid_x; block++) {
        Word tile = x.read(), word = 1000;
        y.write_request(2 * block, 2);
        for (int t = 0; t < 8; t++) {
            word[2 * t % 8] = tile[7 - t];
            if (t % 4 == 3) y.write(word, 0x0F0F0F0F);
        }
        y.write_response();
    }
}"""


@pytest.fixture(scope="module")
def verify():
    design = fcuda_py.translate(KERNEL, block=8, level=0)
    more = "".join(f", unsigned {port['name']}" for port in design.report["ports"][3:])
    return lambda text: design.verify(grid=3, design=text.replace(" LAUNCH", more))


@pytest.mark.parametrize(
    "design", [RELAYED, DATAFLOW, WIDE], ids=["sequential", "dataflow", "wide"]
)
def test_the_designs_are_right_as_they_stand(verify, design):
    assert str(verify(design)) == "match: 'y' agrees exactly (24 of its 47 values changed)"


FAULTS = {
    "a burst one too long": (
        SEQUENTIAL.replace("8 * sizeof", "9 * sizeof"),
        "touches element 24 of 'x', which has 24 elements (<source>:5)",
    ),
    "a dropped barrier": (
        SEQUENTIAL.replace("} for (int t = 0; t < 8; t++) {", ""),
        "y[0] is 0 in the design",
    ),
    "a clobbered hole": (
        SEQUENTIAL.replace("tile[t] = staged[t];", "tile[t] = staged[t]; y[1] = 1000;"),
        "y[1] is 1000 in the design",
    ),
    "a changed input": (
        SEQUENTIAL.replace("tile[7 - t];", "tile[7 - t]; *(int *)x = 1000;"),
        "x[0] is 1000 in the design",
    ),
    "an overrun buffer": (SEQUENTIAL.replace("7 - t", "8 - t"), "index 8 out of bounds"),
    "an untrue dependence pragma": (
        RELAYED.replace("distance=3", "distance=4"),
        "only where a dataflow or dependence pragma",
    ),
    "a shallow FIFO": (
        DATAFLOW.replace("depth=8", "depth=7"),
        "deadlock; load waits to write 'values'; gather waits to read a stream",
    ),
    "a shallow FIFO under a macro": (
        DATAFLOW.replace("depth=8", "depth=7").replace("#pragma HLS dataflow", "DO(HLS dataflow)")
        .replace("static void load", "#define DO(words) _Pragma(#words)\nstatic void load"),
        "deadlock; load waits to write 'values'",
    ),
    "a static array that is never cleared": (
        SEQUENTIAL.replace("= tile[7", "= sums[block][t] += tile[7")
        .replace("extern", "static int sums[3][8];\nextern"),
        "only in a second launch",
    ),
    "an unread FIFO": (DATAFLOW.replace("    ready.read();", ""), "data that nobody read"),
    "tasks that race through a port": (
        DATAFLOW.replace("extern", "static void clear(int *y, int b) { y[16 * b] = 1000; }\nextern")
        .replace("        load(x", "        clear(y, block);\n        load(x"),
        "y[0] is 1000 in the design",
    ),
    "a block that is loaded before an earlier one is stored": (
        DATAFLOW.replace("write(1)", "write(!block || y[16 * block - 2] == x[8 * block - 8])")
        .replace("*x, hls", "*x, int *y, hls").replace("load(x,", "load(x, y,")
        .replace("    ready.read();", "    if (!ready.read()) __builtin_trap();"),
        "only where a dataflow or dependence pragma",
    ),
    "a byte mask that is too wide": (WIDE.replace("0x0F0F0F0F", "0x0F0F0FFF"), "y[1] is 1000"),
    "a request that is one word too long": (
        WIDE.replace("(block, 1)", "(block, 1 + block / 2)"),
        "a burst request is left open, for want of read()",
    ),
    "too many open requests": (
        WIDE.replace("x.read_request(block, 1)", "for (int k : {0, 0, 0, 0}) x.read_request(k, 1)"),
        "11 read requests are open, which can deadlock the adapter: the bursts of 3 fill",
    ),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(verify, fault):
    design, message = FAULTS[fault]
    verification = verify(design)
    assert verification.verdict == "mismatch"
    assert message in str(verification)


def test_a_region_in_a_header_runs_concurrently_though_it_ends_in_a_return(verify, tmp_path):
    tasks, _, loop = DATAFLOW.replace("depth=8", "depth=7").partition('extern "C"')
    region = loop[loop.index("#pragma HLS dataflow") : loop.index("    }")]
    header = f"{tasks}static void step(const int *x, int *y, int block) {{\n{region}return;\n}}\n"
    (tmp_path / "tasks.h").write_text(header)
    design = (
        f'#include "{tmp_path}/tasks.h"\nextern "C"{loop.replace(region, "step(x, y, block);")}'
    )
    assert "deadlock; load waits to write 'values'" in str(verify(design))


def test_a_pragma_may_go_on_in_the_next_line(verify):
    assert verify(DATAFLOW.replace(" depth=8", " \\\n depth=8"))


def test_a_region_that_cannot_run_concurrently_gets_a_warning(verify):
    (warning,) = verify(DATAFLOW.replace("store(tile, y", "if (grid_x) store(tile, y")).warnings
    assert "the dataflow region at <source>:15 is not canonical" in warning


def test_a_design_with_other_ports_is_refused(verify):
    with pytest.raises(fcuda_py.Refusal, match="its parameters are not those"):
        verify('extern "C" void flip(int *y) {}')
