"""Count the bytes that a design moves off chip, by running it on buffers of zeros.

g++ calls a function at each memory access under `-fsanitize=kernel-address`, and traffic.cpp has
those functions. Zeros are fair only to a kernel whose addresses do not depend on data.
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from fcuda_py.backend.headers import INCLUDE_DIR
from fcuda_py.driver.compile import Translation
from fcuda_py.ir.expressions import GRID_DIM, Array

_COUNTER = Path(__file__).with_suffix(".cpp")
_CALLS = ["-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0"]
_MAIN = """
char *counted_buffer(int number);
struct Counted {{
  int number;
  template <class T> operator T *() {{ return (T *)counted_buffer(number); }}
  template <class T> operator hls::burst_maxi<T>() {{ return (T *)counted_buffer(number); }}
}};
void run_design() {{ {top}({arguments}); }}
"""


class Traffic(NamedTuple):
    moved: int
    distinct: int  # bytes read, plus bytes written


def measure_traffic(translation: Translation) -> Traffic:
    """For the launch in the translation's options. A scalar that it lacks is 1."""
    options, ports = translation.options, translation.kernel.ports
    values = {size.name: str(n) for size, n in zip(GRID_DIM, options.grid or (), strict=True)}
    values |= options.arguments
    buffers = [port.source for port in ports if isinstance(port.parameter, Array)]
    arguments = (
        f"Counted{{{buffers.index(p.source)}}}"
        if p.source in buffers
        else values.get(p.source, "1")
        for p in ports
    )
    main = _MAIN.format(top=translation.top, arguments=", ".join(arguments))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "design.cpp").write_text(
            f"#include <hls_burst_maxi.h>\n{translation.code}{main}"
        )
        gxx = ["g++", "-std=c++17", "-O1", "-w", "-fno-builtin-memcpy", "-U_FORTIFY_SOURCE"]
        build = [*gxx, *_CALLS, f"-I{INCLUDE_DIR}", "-c", "design.cpp"]
        link = [*gxx, "design.o", str(_COUNTER), "-Wl,--wrap=memcpy", "-pthread", "-o", "design"]
        for command in (build, link):
            subprocess.run(command, cwd=folder, check=True)
        return Traffic(*map(int, subprocess.check_output(["./design"], cwd=folder).split()))
