"""Run a design on buffers of ints, with no reference beside it, and in a process that may stop."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np


class Stopped(Exception):
    """An assertion of the design has failed."""


def run(result, grid, **arguments):
    """What the launch leaves in `y`. The design has no wide ports."""
    values = {"gridDim.x": grid, "gridDim.y": 1, "gridDim.z": 1} | arguments
    buffers = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    sources = [port.source for port in result.translation.kernel.ports]
    passed = [name if name in buffers else str(values[name]) for name in sources]
    main = [
        "#include <stdio.h>",
        "int main() {",
        *(f"int {name}[] = {{{', '.join(map(str, data))}}};" for name, data in buffers.items()),
        f"{result.translation.top}({', '.join(passed)});",
        "fwrite(y, sizeof y, 1, stdout);",
        "}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        program, text = Path(folder, "design"), result.code + "\n".join(main)
        subprocess.run(["gcc", "-xc", "-", "-lm", "-o", program], input=text, text=True, check=True)
        done = subprocess.run([program], capture_output=True, timeout=60)
    if done.returncode:
        raise Stopped(done.stderr.decode())
    return np.frombuffer(done.stdout, np.int32)
