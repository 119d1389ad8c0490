"""A design as a program that runs one launch on given memory, under AddressSanitizer."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import numpy as np

from fcuda_py.backend.headers import INCLUDE_DIR
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Source
from fcuda_py.verify import tools
from fcuda_py.verify.dataflow import sequential_regions, with_concurrent_tasks
from fcuda_py.verify.late_writes import with_late_writes
from fcuda_py.verify.launch import Fault, Launch
from fcuda_py.verify.layout import Bytes, Memory, Signature
from fcuda_py.verify.outline import read_items, render
from fcuda_py.verify.own_headers import with_own_headers
from fcuda_py.verify.reference import out_of_bounds

_PADDING = 0xA5  # as in runtime/design_main.cpp
_SANITIZE = ("-fsanitize=address,bounds,integer-divide-by-zero", "-fno-sanitize-recover=all")
_ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0:handle_abort=1:max_redzone=2048"
}
_OVERLAPS = re.compile(r"#\s*pragma\s+HLS\s+(dataflow|dependence)\b|burst_maxi", re.IGNORECASE)
_INCLUDES_MATH = re.compile(r"(?:[^#]|#include <)*?#include <math\.h>")  # before any macro
_OPTIMISE_FROM_THREADS = 200_000  # below this, optimising takes longer than it saves


class Way(Enum):
    """How a design is run, as the variables that tell its program."""

    IN_TURN = ("FCUDA_IN_TEXT_ORDER",)  # nothing overlaps
    OVERLAPPED = ()
    TWICE = ("FCUDA_IN_TEXT_ORDER", "FCUDA_TWICE")  # the second launch counts, on fresh buffers


class Simulator:
    def __init__(self, design: Source, top: str, sources: Sequence[str], signature: Signature):
        """`sources` tells, for each of the top function's parameters, what it stands for."""
        self._design, self._top, self._signature = design, top, signature
        self._sources = [memory_name(source, signature) for source in sources]
        self._folder = tools.new_folder(self)
        self._text = with_own_headers(design)
        self.overlaps = bool(_OVERLAPS.search(self._text))
        self.warnings: list[str] = []
        if self.overlaps:
            items = with_concurrent_tasks(with_late_writes(read_items(self._text), {}))
            self._text = f"#include <late_writes.h>\n{render(items)}"
            self.warnings = [
                f"the dataflow region at {place} is not canonical, so it ran in the order of its "
                f"text, where no deadlock shows; `fcuda lint` says what to change"
                for place in sequential_regions(items)
            ]

    def run(
        self,
        launch: Launch,
        memory: Memory,
        seconds: float | None = None,
        way: Way = Way.OVERLAPPED,
    ) -> Memory:
        """Every buffer after the launch. Raises Fault."""
        environment = _ENVIRONMENT | dict.fromkeys(way.value, "1")
        program = self._program(optimised=launch.threads >= _OPTIMISE_FROM_THREADS)
        values = memory | {
            n: np.array([v], np.uint64).view(np.uint8) for n, v in launch.sizes.items()
        }
        files = {name: f"port_{self._sources.index(name)}" for name in self._sources}
        with tools.scratch_folder() as folder:
            for name, file in files.items():
                values[name].tofile(folder / file)
            command = [str(program), *(files[name] for name in self._sources)]
            try:
                done = tools.run(command, folder, seconds=seconds, environment=environment)
            except subprocess.TimeoutExpired:
                raise Fault(
                    f"seems to loop without end: it is not done after {seconds:.0f} s"
                ) from None
            if done.returncode:
                raise self._fault(done.stderr, folder, memory)
            return {
                name: self._result(name, folder / files[name], memory)
                if name in files
                else memory[name]
                for name in self._signature.buffers
            }

    def _program(self, optimised: bool) -> Path:
        program = self._folder / f"design{int(optimised)}"
        if program.exists():
            return program
        text = f"""{self._text}

#line 1 "the top function"
void fcuda_harness::call_top() {{ fcuda_harness::call<{len(self._sources)}>(::{self._top}); }}
"""
        (self._folder / "design.cpp").write_text(text, encoding="utf-8", errors="surrogateescape")
        flags = [*_SANITIZE, f"-O{int(optimised)}", "-g1", "-pthread"]
        flags += [f"-I{INCLUDE_DIR}", f"-I{tools.RUNTIME_DIR}"]
        flags += tools.if_supported("-ftrivial-auto-var-init=pattern")
        slow = "#include <math.h>\n" if _INCLUDES_MATH.match(self._design.text) else ""
        command = [*tools.GXX, *flags, *tools.prelude(f"#include <design_call.h>\n{slow}", flags)]
        command += ["-iquote", str(Path(self._design.name).absolute().parent), "design.cpp"]
        command += [*tools.fast_linker(), str(tools.design_runtime())]
        command += ["-o", program.name]
        tools.build(command, self._folder, "design", f"g++ cannot build {self._design.name}")
        return program

    def _result(self, name: str, file: Path, memory: Memory) -> Bytes:
        data, size = np.fromfile(file, np.uint8), memory[name].size
        if (beyond := np.flatnonzero(data[size:] != _PADDING)).size:
            raise Fault(
                out_of_bounds(name, size + beyond[0], self._signature.buffers[name], memory)
            )
        return data[:size]

    def _fault(self, errors: str, folder: Path, memory: Memory) -> Fault:
        line = re.search(rf"{re.escape(Path(self._design.name).name)}:\d+", errors)
        place = line[0] if line else ""
        if failure := re.search(
            r"runtime error: (.*)|(Assertion .*) failed|^hls: (.*)", errors, re.M
        ):
            return Fault(f"fails: {failure[failure.lastindex or 0]}", place)
        if found := re.search(r"located \d+ bytes .* region \[(0x\w+),", errors):
            for entry in (folder / "addresses").read_text().splitlines():
                file, start = entry.split()
                name = self._sources[int(file.removeprefix("port_"))]
                if int(start, 16) == int(found[1], 16) and name in self._signature.buffers:
                    offset = int(errors[: found.start()].split()[-2], 16) - int(start, 16)
                    buffer = self._signature.buffers[name]
                    return Fault(out_of_bounds(name, offset, buffer, memory), place)
        if local := re.search(r"'(\w+)'.*<== Memory access", errors):
            return Fault(f"goes out of bounds of its array '{local[1]}'", place)
        kind = re.search(r"AddressSanitizer: ([\w-]+)", errors)
        return Fault(f"crashes with {kind[1]}" if kind else "crashes", place)


def memory_name(source: str, signature: Signature) -> str:
    """What the reference calls the source of a port."""
    known = [*signature.parameters, *signature.buffers]
    if source in known or source.partition(".")[0] in ("gridDim", "blockDim"):
        return source
    for name in known:
        if name.endswith(f"::{source}"):
            return name
    raise Refusal("reference", f"the design has a port for '{source}', which the reference lacks")
