"""Reads source files, up to a limit on their size."""

from __future__ import annotations

import sys
from pathlib import Path

from fcuda_py.frontend.limits import FILE_BYTES
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc, Source
from fcuda_py.support.text import decode_text


def load_source(path: str) -> Source:
    """Read the file that a command line names, where `-` is standard input."""
    if path == "-":
        return decode("<stdin>", sys.stdin.buffer.read(FILE_BYTES + 1))
    return read_source(Path(path))


def read_source(path: Path) -> Source:
    """Read a file, or refuse with the reason."""
    try:
        with path.open("rb") as file:
            return decode(str(path), file.read(FILE_BYTES + 1))
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise Refusal("input", message, Loc(Source(str(path), ""))) from None


def decode(name: str, data: bytes) -> Source:
    """The source that these bytes hold. Refuses too many of them."""
    if len(data) > FILE_BYTES:
        message = f"the file is larger than {FILE_BYTES >> 20} MB; move the kernel to a smaller one"
        raise Refusal("file-limit", message, Loc(Source(name, "")))
    return Source(name, decode_text(name, data))
