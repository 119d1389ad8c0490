"""The estimator's off-chip memory, against AMD's measurements and in our own designs."""

import importlib.util
import sys

import pytest
from support import ROOT, kernel, translate

from fcuda_py.cli.summary import summarise
from fcuda_py.evaluate.text import estimate_text
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.source import Source

CHANNEL = 13.1 / 0.3  # bytes in a cycle, as measured on HBM
JUMP = 4  # cycles of a channel for a request at random


@pytest.fixture(scope="module")
def benchmark():
    spec = importlib.util.spec_from_file_location("rates", ROOT / "benchmarks" / "memory_rates.py")
    module = sys.modules["rates"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_published_rates_are_current_and_near_the_measured_ones(benchmark):
    rates = list(benchmark.rates())
    assert benchmark.MARKS.search(benchmark.PAGE.read_text())[0] == benchmark.table(rates)
    for rate in rates:
        waits_for_answers = "writes" in rate.title and " 4 outstanding" in rate.title
        assert abs(rate.error) < (0.25 if waits_for_answers else 0.06), rate


def cycles(body, note=""):
    text = f"""void top(hls::burst_maxi<hls::vector<int, 16>> x, int *y, int *z, int *sum) {{
        #pragma HLS interface m_axi port=x bundle=a num_read_outstanding=64 latency=64
        #pragma HLS interface m_axi port=y bundle=b num_read_outstanding=128
        #pragma HLS interface m_axi port=z bundle=c num_read_outstanding=128  {note}
        #pragma HLS interface s_axilite port=sum
        int s = 0;
        for (int i = 0; i < 65536; i++) {{\n{body}\n}}
        *sum = s;
    }}"""
    return estimate_text(Source("design.cpp", text), "top", find_part("u55c"), None, {}).cycles


@pytest.mark.parametrize(
    ("body", "note", "each"),
    [
        ("x.read_request(i, 1); s += x.read()[0];", "", 64 / CHANNEL),
        ("x.read_request(i * 99, 1); s += x.read()[0];", "", JUMP),
        ("s += y[2 * i];", "", 1),
        ("s += y[99 * i] + z[99 * i];", "", JUMP),
        ("s += y[99 * i] + z[99 * i];", "// same buffer as y", 2 * JUMP),
        ("s += z[99 * i];", "// used in 1 of 2 iterations", JUMP / 2),
    ],
)
def test_a_request_costs_by_its_order(body, note, each):
    assert cycles(body, note) == pytest.approx(65536 * each, rel=0.02)


def test_cores_share_the_channel_of_a_buffer():
    options = {"block": 256, "grid": (4096, 1, 1), "cores": 4}
    result = translate(kernel("y[i] = x[i] + 1;"), **options)
    assert result.remarks("cores")
    assert result.translation.estimate.cycles == pytest.approx((4 << 20) / CHANNEL, rel=0.05)


def test_a_decoupled_step_is_charged_for_the_requests_that_it_makes():
    walk = "int s = x[i]; for (int k = 0; k < s % 50; k++) s += k * n; y[i] = s;"
    result = translate(kernel(walk), grid=(64, 1, 1), decouple=1)
    assert "used in 1 of 16 iterations" in result.code
    assert "bandwidth" not in result.translation.estimate.bottleneck


def test_the_summary_says_when_a_trip_count_was_assumed():
    def summary(bound):
        text = kernel(f"for (int k = 0; k < {bound}; k++) y[i] += x[k];")
        return summarise(translate(text, level=0, grid=(4, 1, 1)).translation, "k.cpp")

    assert "assumes a trip count of 16 for the loop at line 4" in summary("x[i]")
    assert "trip count" not in summary("99")
