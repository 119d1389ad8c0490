"""Each sample makes a project whose test bench passes, and fails once an expected value changes.

A few run by default. FCUDA_SWEEP=1 runs them all.
"""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from recordings import RECORDINGS, SAMPLES

import fcuda_py

ALL = sorted(SAMPLES.glob("*.cu"))


def launch_of(sample):
    """That of the recorded case with the same name, or else the one in the file."""
    if case := RECORDINGS.get(sample.stem):
        return case.spec["grid"], case.inputs()
    text = sample.read_text()
    grid = re.search(r"<<<(?:dim3\((.*?)\)|(\d+))", text)
    values = re.findall(r"const \w+ (\w+) = ([\d.]+)f?;", text)
    return list(map(int, (grid[1] or grid[2]).split(","))), dict(values)


@pytest.mark.parametrize(
    "sample", ALL if os.environ.get("FCUDA_SWEEP") else ALL[::10], ids=lambda s: s.stem
)
def test_a_samples_project_checks_itself(sample, tmp_path):
    grid, arguments = launch_of(sample)
    design = fcuda_py.translate(sample)
    design.write_project(tmp_path, arguments, grid=grid)
    assert json.loads((tmp_path / "report.json").read_text())["estimate"]["cycles"]
    made = subprocess.run(["make", "sim", "CXXFLAGS=-O0"], cwd=tmp_path, capture_output=True)
    assert made.returncode == 0, made.stdout + made.stderr

    expected = max((tmp_path / "data").glob("*.expected.bin"))
    data = np.fromfile(expected, np.uint8)
    data[3] ^= 0x40
    data.tofile(expected)
    assert subprocess.run([f"build/{design.top}_tb"], cwd=tmp_path).returncode == 1
