"""Designs leave the same memory as a real GPU did.

Every third recording runs by default. FCUDA_SWEEP=1 runs them all.
"""

import os
import subprocess
from itertools import cycle

import pytest
from recordings import RECORDINGS
from support import translate

SETTINGS = [
    {},
    {"level": 0},
    {"level": 1, "unroll": 3},
    {"bram": 64, "block": None},
    {"level": 1, "bram": 8},
    {"bram": 64},
    {"level": 1, "bram": 16, "lutram": 0},
]
RUNS = list(zip(RECORDINGS, cycle(SETTINGS), strict=False))
RUNS = RUNS if os.environ.get("FCUDA_SWEEP") else RUNS[::3]


def describe(value):
    return value if isinstance(value, str) else "-".join(f"{k}={v}" for k, v in value.items())


@pytest.mark.parametrize(("name", "settings"), RUNS, ids=describe)
def test_the_design_reproduces_the_recording(name, settings):
    case = RECORDINGS[name]
    spec = case.spec
    settings = settings if "source" not in spec else settings | {"block": spec["block"]}
    translated = translate(
        case.source,
        kernel=spec["kernel"],
        defines=tuple(spec.get("defines", ())),
        shared_bytes=spec.get("shared_bytes"),
        **{"block": spec["block"]} | settings,
    )
    launch = {"grid": spec["grid"], "block": spec["block"]}
    case.assert_reproduced(translated.design.simulate(case.inputs(), **launch))
    assert not translated.lint()
    if settings.get("level", 2) < 2:
        as_c = ["gcc", "-std=c11", "-pedantic-errors", "-fsyntax-only", "-xc", "-"]
        subprocess.run(as_c, input=translated.code, text=True, check=True)
