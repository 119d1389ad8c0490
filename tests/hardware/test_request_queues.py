"""The adapter's queue, in the simulation headers and in lint, against AMD's own Verilog.

`RUNS` were made in Icarus Verilog, on the adapters that Vitis 2025.1.1 generated for
WYI1223/ECE8893MyLab (lab0): first all the requests, then all the data, then all the responses.
"""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import fcuda_py
from fcuda_py.backend.headers import INCLUDE_DIR
from fcuda_py.evaluate.text import lint_text
from fcuda_py.frontend.hls import Reading
from fcuda_py.ir.source import Source

SAMPLES = Path(__file__).parents[2] / "samples" / "cuda"
PAGE = 1024  # words
REGISTERS = 5  # requests that the Verilog holds between its queues, and the model does not count on


class Run(NamedTuple):
    way: str
    requests: int
    words: int
    outstanding: int
    burst: int
    stuck_after: int | None  # requests, at latency 0. At latency 64 no run is stuck
    first: int = 0


RUNS = [
    Run("read", 64, 8, 64, 8, None),
    Run("write", 64, 8, 64, 8, None),
    Run("read", 64, 8, 64, 8, 43, first=PAGE - 4),
    Run("read", 64, 9, 64, 8, 44),
    Run("write", 64, 9, 64, 8, 41),
    Run("read", 64, 32, 64, 8, 28),
    Run("write", 64, 16, 64, 8, 41),
    Run("write", 16, 64, 32, 16, 13),
    Run("read", 16, 256, 32, 16, 13),
    Run("write", 16, 256, 32, 16, 10),
]

PROGRAM = f"""#include <hls_burst_maxi.h>
int main(int, char **given) {{
    static int memory[66 * {PAGE}];
    int requests = atoi(given[2]), words = atoi(given[3]), outstanding = atoi(given[4]);
    int burst = atoi(given[5]), first = atoi(given[6]), latency = atoi(given[7]);
    bool reads = given[1][0] == 'r';
    hls::burst_maxi<int> x(memory);
    fcuda_state_adapter(x, latency, outstanding, burst, outstanding, burst);
    for (int i = 0; i < requests; i++, first += {PAGE})
        reads ? x.read_request(first, words) : x.write_request(first, words);
    for (int i = 0; i < requests * words; i++) reads ? (void)x.read() : x.write(i);
    for (int i = 0; !reads && i < requests; i++) x.write_response();
}}"""


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    program = tmp_path_factory.mktemp("queues") / "queues"
    command = ["g++", "-std=c++17", f"-I{INCLUDE_DIR}", "-x", "c++", "-", "-o", program]
    subprocess.run(command, input=PROGRAM, text=True, check=True)

    def simulate(run, latency):
        words = map(str, (program, *run[:5], run.first, latency))
        return subprocess.run(list(words), capture_output=True, text=True)

    return simulate


def findings(text, flow="vivado"):
    found = lint_text(Source("design.cpp", text), None, Reading(flow))
    return [finding for finding in found if finding.severity != "remark"]


def design(run, options=""):
    beat = "*y += x.read();" if run.way == "read" else "x.write(i);"
    answer = "x.write_response();" if run.way == "write" else ""
    options += f" num_{run.way}_outstanding={run.outstanding}"
    return f"""void top(hls::burst_maxi<int> x, int *y, int n) {{
        #pragma HLS interface m_axi port=x max_{run.way}_burst_length={run.burst} {options}
        for (int i = 0; i < {run.requests}; i++)
            x.{run.way}_request({run.first} + i * {PAGE}, {run.words});
        for (int i = 0; i < {run.requests} * {run.words}; i++) {{ {beat} }}
        for (int i = 0; i < {run.requests}; i++) {{ {answer} }}
    }}"""


@pytest.mark.parametrize("run", RUNS, ids=str)
def test_the_model_stops_where_the_adapter_does(simulate, run):
    assert simulate(run, latency=64).returncode == 0
    assert not findings(design(run, "latency=64"))
    done, found = simulate(run, latency=0), findings(design(run))
    if not run.stuck_after:
        assert (done.returncode, found) == (0, [])
        return
    taken = int(re.search(r"(\d+) \w+ requests are open", done.stderr)[1]) - 1
    assert run.stuck_after - REGISTERS <= taken <= run.stuck_after
    (error,) = found
    assert (error.severity, error.id, error.loc.line) == ("error", "request-queue", 4)
    assert f"takes {taken} at latency=0" in error.message


def test_the_queue_ends_at_any_latency(simulate):
    run = Run("read", 64, 16, 4, 16, None)
    assert "deadlock" in simulate(run, latency=32).stderr
    assert [f.severity for f in findings(design(run, "latency=32"), "vitis")] == ["error"]


@pytest.mark.parametrize(
    ("run", "flow", "words"),
    [
        (Run("read", 64, 9, 64, 8, None), "vitis", "the Vivado flow's latency"),
        (Run("write", 16, "n", 16, 16, None), "vivado", "may take only 4"),
        (Run("read", "n", 8, 64, 8, None), "vitis", "nothing bounds"),
    ],
)
def test_what_may_deadlock_is_a_warning(run, flow, words):
    (warning,) = findings(design(run), flow)
    assert warning.severity == "warning"
    assert words in warning.message


def test_requests_that_are_served_as_they_go_need_no_queue():
    assert not findings("""void top(hls::burst_maxi<int> x, hls::burst_maxi<int> y, int n) {
        for (int i = 0; i < n; i++) {
            if (i % 64 == 0) x.read_request(i, 64), y.write_request(i, 64);
            y.write(x.read());
            if (i % 64 == 63) y.write_response();
        }
    }""")


@pytest.mark.parametrize("name", ["transpose", "jacobi2d"])
def test_our_designs_state_the_latency_that_they_need(name):
    code = fcuda_py.translate(SAMPLES / f"{name}.cu", part="kv260", bram=64).code
    assert not findings(code)
    assert {found.id for found in findings(code.replace(" latency=64", ""))} == {"request-queue"}
