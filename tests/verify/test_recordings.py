"""The CPU reference leaves the same memory as a real GPU did."""

import json
from pathlib import Path

import numpy as np
import pytest

from fcuda_py.ir.source import Source
from fcuda_py.verify.arguments import read_arguments
from fcuda_py.verify.device_code import extract_device_code
from fcuda_py.verify.inputs import make_sample
from fcuda_py.verify.launch import Launch
from fcuda_py.verify.reference import Reference

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/*.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_reference_reproduces_the_recording(case):
    spec, recording = json.loads(case.read_text()), np.load(case.with_suffix(".npz"))
    path = case.with_name(spec.get("source", f"{case.stem}.cu"))
    source = Source(str(path), path.read_text())
    reference = Reference(extract_device_code(source, spec["kernel"], spec.get("defines", ()), ()))
    grid, block = (tuple([*spec[key], 1, 1][:3]) for key in ("grid", "block"))
    items = spec["args"] + spec.get("symbols", [])
    given = {item["name"]: recording[f"in.{item['name']}"].tobytes() for item in items}

    launch = Launch(grid, block, spec.get("shared_bytes", 0))
    sample = make_sample(reference, launch, read_arguments(reference.signature, given), seed=0)

    tolerance = spec.get("tolerance", 0)
    for item in (item for item in items if "count" in item):
        name = item["name"]
        expected = recording.get(f"out.{name}", recording[f"in.{name}"])
        actual = sample.expected[name].view(expected.dtype)
        if item.get("unordered"):
            expected, actual = np.sort(expected), np.sort(actual)
        if tolerance and expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name)
