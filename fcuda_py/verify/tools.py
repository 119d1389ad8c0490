"""Running the compilers, and the programs that they build."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import NOWHERE

RUNTIME_DIR = Path(__file__).resolve().parent / "runtime"

# Integers wrap, products are rounded before they are added, and memory may change its type.
GXX = ("g++", "-std=c++17", "-w", "-fsigned-char", "-ffp-contract=off", "-fno-strict-aliasing")

_REMEDIES = {
    "g++": "install g++ 11 or later (Debian and Ubuntu: apt install g++)",
    "nvcc": "put the CUDA toolkit's bin folder on PATH, or use --reference cpu",
}
_NOTES_SHOWN = 4
_PRECOMPILE_AT_USE = 4  # that takes as long as it saves in three builds

_preludes: dict[tuple[str, ...], Path] = {}
_uses: Counter[tuple[str, ...]] = Counter()


def run(
    command: Sequence[str | Path],
    folder: Path,
    *,
    stdin: str = "",
    seconds: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    if (tool := command[0]) in _REMEDIES and not shutil.which(tool):
        raise Refusal("missing-tool", f"{tool} is not on PATH: {_REMEDIES[str(tool)]}")
    return subprocess.run(
        command,
        cwd=folder,
        input=stdin,
        capture_output=True,
        timeout=seconds,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, "LC_ALL": "C", **(environment or {})},
        check=False,
    )


def build(command: Sequence[str | Path], folder: Path, id: str, complaint: str) -> None:
    """Run a compiler. If it fails, refuse with the first of its errors."""
    if (done := run(command, folder)).returncode:
        raise Refusal(id, complaint, NOWHERE, *first_errors(done.stderr))


def first_errors(output: str) -> list[str]:
    lines = output.splitlines()
    errors = [line for line in lines if re.search(r"\berror\b|undefined reference", line)]
    return (errors or lines)[:_NOTES_SHOWN]


def string_literal(text: str) -> str:
    """`text` as C spells it, with nothing in it that could end the literal or the line."""
    data = text.encode(errors="surrogateescape")
    plain = re.compile(rb"[ !#->@-\[\]-~]")
    return '"' + "".join(chr(b) if plain.match(bytes([b])) else f"\\{b:03o}" for b in data) + '"'


def new_folder(owner: object) -> Path:
    """An empty folder that lasts as long as its owner does."""
    folder = tempfile.mkdtemp(prefix="fcuda-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fcuda-") as folder:
        yield Path(folder)


@functools.cache
def if_supported(flag: str) -> tuple[str, ...]:
    with scratch_folder() as folder:
        return () if run([*GXX, flag, "-E", "-x", "c++", "-"], folder).returncode else (flag,)


@functools.cache
def fast_linker() -> tuple[str, ...]:
    """gold, if it is there and takes the options that this g++ gives it."""
    with scratch_folder() as folder:
        probe = run(["g++", "-fuse-ld=gold", "-shared", "-Wl,-lc", "-o", "probe"], folder)
    return () if probe.returncode else ("-fuse-ld=gold",)


def prelude(text: str, flags: Sequence[str]) -> list[str]:
    """The options that put this text before a file's. Text that keeps coming is precompiled."""
    key = text, *flags
    if key not in _preludes:
        _preludes[key] = new_folder(prelude) / "prelude.h"
        _preludes[key].write_text(text, encoding="utf-8")
    header = _preludes[key]
    _uses[key] += 1
    if _uses[key] == _PRECOMPILE_AT_USE:  # if this fails, g++ reads the text
        run([*GXX, *flags, "-x", "c++-header", header.name], header.parent)
    return ["-include", str(header)]


@functools.cache
def reference_runtime() -> Path:
    return _compiled("machine.cpp", "-O1", "-fno-omit-frame-pointer")


@functools.cache
def design_runtime() -> Path:
    return _compiled("design_main.cpp")


@contextlib.contextmanager
def compiling_runtimes() -> Iterator[None]:
    """Keep another core busy meanwhile. What fails here fails again, aloud, when it is needed."""
    with ThreadPoolExecutor() as pool:
        pool.submit(reference_runtime)
        pool.submit(design_runtime)
        yield


def _compiled(name: str, *flags: str) -> Path:
    folder = new_folder(_compiled)
    command = [*GXX, *flags, "-c", str(RUNTIME_DIR / name), "-o", "runtime.o"]
    build(command, folder, "compiler", "g++ cannot build the simulator; it needs g++ 11 or later")
    return folder / "runtime.o"
