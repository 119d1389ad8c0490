"""`fcuda verify`, as a user runs it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from fcuda_py.cli.main import main

SCALE = """__global__ void scale(const float *x, float *y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i];
}"""
LAUNCH = ("--grid", "4", "--block", "32", "--arg", "a=2")


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, source=SCALE):
        Path("k.cu").write_text(source)
        status = main(["verify", "k.cu", *words])
        return status, "".join(capsys.readouterr())

    return run


def test_real_data_goes_in_and_results_come_out(verify):
    np.save("x.npy", np.arange(100))
    status, text = verify(*LAUNCH, "--arg", "n=100", "--arg", "x=@x.npy", "--save", "out.npz")
    assert (status, text) == (0, "match: 'y' agrees exactly (100 of its 100 values changed)\n")
    saved = np.load("out.npz")
    assert set(saved) == {f"{stage}.{name}" for stage in ("in", "expected", "out") for name in "xy"}
    assert saved["out.y"].tolist() == saved["expected.y"].tolist() == list(range(0, 200, 2))


def test_an_edited_design_is_checked_in_place_of_a_fresh_one(verify):
    Path("k.cu").write_text(SCALE.replace("a * x[i]", "i == 7 || i == 9 ? -1 : a * x[i]"))
    assert main(["translate", "k.cu", "--block", "32", "-o", "edited.cpp"]) == 0
    np.save("x.npy", np.arange(100))
    status, text = verify(*LAUNCH, "--arg", "n=100", "--arg", "x=@x.npy", "--design", "edited.cpp")
    assert status == 1
    assert "y[7] is -1.0 in the design and 14.0 in the CUDA source; 2 of 100 values differ" in text


def test_a_given_design_is_not_tuned_again_and_may_have_further_ports(verify, monkeypatch):
    source = SCALE.replace("*y", "*x_1").replace("y[i]", "x_1[i]")  # as a second core calls `x`
    Path("k.cu").write_text(source)
    assert main(["translate", "k.cu", "-O0", "--cores", "2", "-o", "cores.cpp"]) == 0
    monkeypatch.delattr("fcuda_py.tuning._tuned")
    status, text = verify(*LAUNCH, "--arg", "n=100", "--design", "cores.cpp", source=source)
    assert status == 0, text
    assert "warning" not in text


def test_an_overloaded_kernel_is_chosen_by_its_parameters(verify):
    source = "__global__ void f(float *p) { *p = 1; }\n__global__ void f(int *q) { *q = 999; }"
    _, text = verify("--grid=1", "--block=1", "--kernel=f(int *)", source=source)
    assert text.startswith("match: 'q' agrees")


def test_a_block_size_can_stay_a_port(verify):
    assert verify("--grid", "2", "--run-block", "7", "--arg", "a=2", "--arg", "n=13")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*LAUNCH, "--arg", "n=0"), "changed no buffer, so this run proves nothing"),
        (LAUNCH, "the launch needs --arg n=INT32"),
        (LAUNCH[2:], "give --grid"),
        (LAUNCH[:2], "give --block"),
        ((*LAUNCH, "--arg", "n=9", "--range", "n=0:8"), "n=9 is outside the range"),
        ((*LAUNCH, "--arg", "n=9", "--save", "k.cu"), "would overwrite 'k.cu'"),
        ((*LAUNCH, "--arg", "n=9", "--design", "none.cpp"), "none.cpp"),
    ],
)
def test_it_says_why_it_cannot_vouch_for_the_design(verify, words, message):
    status, text = verify(*words)
    assert status == 1
    assert message in text


def test_a_result_that_depends_on_thread_order_gets_a_warning(verify):
    source = "__global__ void last(int *out) { out[0] = blockIdx.x; }"
    _, text = verify("--grid", "3", "--block", "1", source=source)
    assert "warning: in the CUDA source, 'out' depends on thread order" in text


def test_a_race_does_not_hide_what_else_differs(verify):
    source = """__global__ void k(const int *x, int *y) {
        y[threadIdx.x] = x[threadIdx.x] / 2;
        if (x[threadIdx.x] < 0) y[32] = threadIdx.x;
    }"""
    Path("k.cu").write_text(source.replace("/ 2", ">> 1"))
    assert main(["translate", "k.cu", "-O0", "--block", "32", "-o", "wrong.cpp"]) == 0
    words = "-O0", "--grid", "1", "--block", "32", "--design", "wrong.cpp"
    status, text = verify(*words, source=source)
    assert status == 1
    assert "inconclusive: y[" in text


def test_sums_that_fast_math_reorders_are_compared_with_a_tolerance(verify):
    source = """__global__ void k(const float *x, float *y) {
        float sum = 0;
        for (int j = 0; j < 8; j++) sum += x[threadIdx.x + j];
        y[threadIdx.x] = sum;
    }"""
    words = "-O1", "--unroll", "1", "--fast-math", "--grid", "1", "--block", "32"
    assert verify(*words, source=source) == (
        0,
        "match: 'y' agrees within 0.0001 (32 of its 32 values changed)\n",
    )


def test_a_buffer_that_was_given_too_short_is_not_blamed_on_random_data(verify):
    np.save("x.npy", np.arange(99))
    _, text = verify(*LAUNCH, "-O0", "--arg", "n=100", "--arg", "x=@x.npy")
    assert "on this data the kernel goes out of bounds: it touches element 99 of 'x'" in text
    assert "random" not in text


def test_a_kernel_that_wide_data_keeps_idle_is_checked_on_tamer_data(verify):
    source = """__global__ void k(const unsigned *x, int *y) {
        if (x[0] < 32 && x[1] < 32 && x[2] < 32) y[0] = 1000;
    }"""
    status, text = verify("-O0", "--grid", "1", "--block", "1", source=source)
    assert status == 0
    assert "the kernel changes no buffer; this data has integers from 0 to 31" in text


@pytest.mark.parametrize(("tool", "words"), [("g++", ()), ("nvcc", ("--reference", "gpu"))])
def test_a_missing_tool_is_named(verify, monkeypatch, tool, words):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == tool else which(name))
    status, text = verify(*LAUNCH, "--arg", "n=9", *words)
    assert status == 1
    assert f"{tool} is not on PATH" in text
