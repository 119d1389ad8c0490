"""The Python interface."""

import subprocess
import sys

import numpy as np
import pytest

import fcuda_py

SCALE = """__global__ void scale(const float *x, float *y, float grid, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = FACTOR * grid * x[i];
}"""


@pytest.fixture(scope="module")
def design():
    return fcuda_py.translate(SCALE, block=16, defines={"FACTOR": 2}, arguments={"grid": 0.25})


def test_importing_the_package_does_not_load_the_compiler():
    probe = "import sys, fcuda_py; print(sorted({'numpy', 'sympy', 'islpy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"


def test_only_the_listed_names_are_public():
    assert all(getattr(fcuda_py, name) for name in fcuda_py.__all__)
    assert not hasattr(fcuda_py, "Rig")


def test_a_file_gives_the_same_design_as_its_text(design, tmp_path):
    (tmp_path / "k.cu").write_text(SCALE)
    again = fcuda_py.translate(tmp_path / "k.cu", block=[16], defines="FACTOR=2")
    assert again.report["ports"] == design.report["ports"]
    assert f"void {again.top}(" in again.code


def test_a_simulation_returns_new_arrays_in_the_shapes_given(design):
    x, y = np.arange(24).reshape(4, 6).T, np.zeros((6, 4), np.float32)
    result = design.simulate(grid=2, x=x, y=y, n=np.int64(24))
    np.testing.assert_array_equal(result["y"], x / 2)
    assert not y.any()


def test_structured_arrays_stand_for_structs():
    source = "struct P { char c; double d; }; __global__ void k(P *p) { p[threadIdx.x].d += p->c; }"
    items = np.array([(3, 0.5), (9, 1.5)], np.dtype([("c", "i1"), ("d", "f8")], align=True))
    result = fcuda_py.translate(source, level=0).simulate(grid=1, block=2, p=items)
    assert result["p"].tolist() == [(3, 3.5), (9, 4.5)]


def test_a_verification_is_true_only_for_a_match(design):
    assert design.verify({"grid": 3}, grid=2, n=30)
    assert design.verify(grid=2, n=0).verdict == "inconclusive"
    assert not design.verify(grid=2, n=0)


def test_the_estimate_follows_the_launch(design):
    small, large = (design.estimate(grid=blocks, n=16 * blocks) for blocks in (10, 1000))
    assert small["cycles"] < large["cycles"]
    assert small["lut"] == large["lut"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.ones(4), "n": 4}, "needs an array for y"),
        ({"x": np.ones(4), "y": np.ones(3), "n": 4}, "element 3 of 'y', which has 3 elements"),
        ({"block": 8}, "runs blocks of 16 x 1 x 1"),
    ],
)
def test_a_simulation_that_cannot_run_is_refused(design, arguments, message):
    with pytest.raises(fcuda_py.Refusal, match=message):
        design.simulate(grid=1, **arguments)


@pytest.mark.parametrize("option", [{"block": 0}, {"block": "16"}, {"level": 3}, {"bram": -1}])
def test_a_bad_option_is_refused(option):
    with pytest.raises(fcuda_py.Refusal, match=r"\[option\]"):
        fcuda_py.translate(SCALE, **option)


def test_a_refusal_carries_its_place():
    with pytest.raises(fcuda_py.Refusal) as refusal:
        fcuda_py.translate(SCALE)
    assert refusal.value.diagnostic.loc.line == 3
    assert "FACTOR" in refusal.value.diagnostic.message
