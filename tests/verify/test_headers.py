"""The headers with which g++ builds a design compute as AMD's do, and stop at misuse."""

import subprocess
from pathlib import Path

import pytest

from fcuda_py.backend.headers import INCLUDE_DIR

MISUSES = [  # in the order of the cases in headers.cpp
    "a length of 0",
    "read() has no burst request",
    "write() has no burst request",
    "write_response() has no burst request",
    "bytes 16 to 31 overlaps an open one",
    "bytes 0 to 15 overlaps an open one",
    "left open, for want of read()",
    "left open, for want of write_response()",
    "passes an older request of another port",
    "s is read while it is empty",
    "lane 4 is out of bounds",
    "bits 8 to 1 are out of bounds",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    program = tmp_path_factory.mktemp("headers") / "headers"
    source = Path(__file__).with_name("headers.cpp")
    subprocess.run(["g++", "-std=c++17", f"-I{INCLUDE_DIR}", source, "-o", program], check=True)
    return lambda *words: subprocess.run([program, *words], capture_output=True, text=True)


def test_integers_vectors_and_bursts_give_the_right_values(run):
    done = run()
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("message", MISUSES)
def test_a_misuse_stops_the_simulation(run, message):
    done = run(str(MISUSES.index(message)))
    assert done.returncode
    assert message in done.stderr
