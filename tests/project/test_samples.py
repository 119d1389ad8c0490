"""Each sample makes a project whose test bench passes, and fails once an expected value changes.

A few run by default. FCUDA_SWEEP=1 runs them all.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fcuda_py

ROOT = Path(__file__).parents[2]
SAMPLES = sorted((ROOT / "samples/cuda").glob("*.cu"))


def launch_of(sample):
    """That of the recorded case with the same name, or else the one in the file."""
    case = ROOT / "tests/cases/bench" / f"{sample.stem}.json"
    if case.exists():
        spec, recording = json.loads(case.read_text()), np.load(case.with_suffix(".npz"))
        names = [item["name"] for item in spec["args"] + spec.get("symbols", [])]
        return spec["grid"], {name: recording[f"in.{name}"].tobytes() for name in names}
    text = sample.read_text()
    grid = re.search(r"<<<(?:dim3\((.*?)\)|(\d+))", text)
    values = re.findall(r"const \w+ (\w+) = ([\d.]+)f?;", text)
    return list(map(int, (grid[1] or grid[2]).split(","))), dict(values)


@pytest.mark.parametrize(
    "sample", SAMPLES if os.environ.get("FCUDA_SWEEP") else SAMPLES[::10], ids=lambda s: s.stem
)
def test_a_samples_project_checks_itself(sample, tmp_path):
    grid, arguments = launch_of(sample)
    design = fcuda_py.translate(sample)
    design.write_project(tmp_path, arguments, grid=grid)
    made = subprocess.run(["make", "sim", "CXXFLAGS=-O0"], cwd=tmp_path, capture_output=True)
    assert made.returncode == 0, made.stdout + made.stderr

    expected = max((tmp_path / "data").glob("*.expected.bin"))
    data = np.fromfile(expected, np.uint8)
    data[3] ^= 0x40
    data.tofile(expected)
    assert subprocess.run([f"build/{design.top}_tb"], cwd=tmp_path).returncode == 1
