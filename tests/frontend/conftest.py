import ctypes
import subprocess

import numpy as np
import pytest
from support import translate


@pytest.fixture
def launch(tmp_path):
    """Runs one block of a design on these buffers, with no CPU reference involved."""

    def run(source, buffers, block=64, **options):
        translation = translate(source, block=block, level=0, **options).translation
        path = tmp_path / "design.so"
        command = ["gcc", "-xc", "-shared", "-fPIC", "-ffp-contract=off", "-", "-lm", "-o", path]
        subprocess.run(command, input=translation.code, text=True, check=True)
        results = {name: np.array(values) for name, values in buffers.items()}
        sources = [port["source"] for port in translation.report["ports"]]
        values = {name: array.ctypes for name, array in results.items()}
        values |= {f"sizeof {name}": ctypes.c_uint64(a.nbytes) for name, a in results.items()}
        arguments = [1 if name.startswith("gridDim") else values[name] for name in sources]
        ctypes.CDLL(path)[translation.top](*arguments)
        return results

    return run
