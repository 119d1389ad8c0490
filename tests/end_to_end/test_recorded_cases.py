"""Designs leave the same memory as a real GPU did."""

import json
import subprocess

import numpy as np
import pytest
from support import CASES, translate

PATHS = sorted(CASES.glob("*/*.json"))
OTHER_SETTINGS = [
    {"level": 0},
    {"level": 1, "unroll": 3},
    {"level": 1, "bram": 64, "block": None},
    {"level": 1, "bram": 8},
    {"level": 1, "bram": 16, "lutram": 0},
]
# Every case runs with the defaults, and with one of the other settings.
RUNS = [(path, {}) for path in PATHS]
RUNS += [(path, OTHER_SETTINGS[i % len(OTHER_SETTINGS)]) for i, path in enumerate(PATHS)]


def describe(value):
    return value.stem if hasattr(value, "stem") else "-".join(f"{k}={v}" for k, v in value.items())


@pytest.mark.parametrize(("path", "settings"), RUNS, ids=describe)
def test_the_design_reproduces_the_recording(path, settings):
    spec, recording = json.loads(path.read_text()), np.load(path.with_suffix(".npz"))
    settings = settings if "source" not in spec else settings | {"block": spec["block"]}
    translated = translate(
        path.with_name(spec.get("source", f"{path.stem}.cu")),
        kernel=spec["kernel"],
        defines=tuple(spec.get("defines", ())),
        shared_bytes=spec.get("shared_bytes"),
        **{"block": spec["block"]} | settings,
    )
    items = spec["args"] + spec.get("symbols", [])
    given = {item["name"]: recording[f"in.{item['name']}"].tobytes() for item in items}

    results = translated.design.simulate(given, grid=spec["grid"], block=spec["block"])

    for item in (item for item in items if "count" in item):
        name = item["name"]
        expected = recording.get(f"out.{name}", recording[f"in.{name}"])
        actual = np.frombuffer(results[name].tobytes(), expected.dtype)
        if item.get("unordered"):
            expected, actual = np.sort(expected), np.sort(actual)
        tolerance = spec.get("tolerance", 0) * (expected.dtype.kind == "f")
        if tolerance:
            np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name)
    assert not translated.lint()
    if settings.get("level", 2) < 2:
        as_c = ["gcc", "-std=c11", "-pedantic-errors", "-fsyntax-only", "-xc", "-"]
        subprocess.run(as_c, input=translated.code, text=True, check=True)
