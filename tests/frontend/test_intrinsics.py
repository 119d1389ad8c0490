"""Each kernel in library/ fills a table as it did on a GPU (an H200, `nvcc -fmad=false`)."""

import json
from pathlib import Path

import numpy as np
import pytest

CASES = sorted((Path(__file__).parent / "library").glob("*.json"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_design_gives_what_a_gpu_gave(launch, path):
    spec, recording = json.loads(path.read_text()), np.load(path.with_suffix(".npz"))
    source = path.with_name(spec.get("source", f"{path.stem}.cu"))
    given = {item["name"]: recording[f"in.{item['name']}"] for item in spec["args"]}

    results = launch(source, given, spec["block"], kernel=spec["kernel"])

    tolerance = spec.get("tolerance", 0)
    for name, values in results.items():
        expected = recording.get(f"out.{name}", given[name])
        rows = [array.reshape(spec["block"][0], -1) for array in (values, expected)]
        if tolerance:
            np.testing.assert_allclose(*rows, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(*rows, err_msg=name)
