"""A file means the same however an editor saved it.

Only comments and strings hold anything but ASCII, so a wrong guess at a legacy encoding is
harmless, with one exception: the second byte of a GBK character may be a backslash, which would
pull the next line into a `//` comment.
"""

from __future__ import annotations

import codecs
import re
import sys
from pathlib import Path

from fcuda_py.frontend.limits import FILE_BYTES
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc, Source

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Western text seldom has three accented letters in a row, or one before a continued line.
_LOOKS_LIKE_GBK = re.compile(rb"[\x81-\xfe]{3}|[\x81-\xfe]\\\s*$")


def load_source(path: str) -> Source:
    """`-` stands for standard input."""
    if path == "-":
        return decode("<stdin>", sys.stdin.buffer.read(FILE_BYTES + 1))
    return read_source(Path(path))


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise Refusal("input", f"cannot read the file: {error.strerror}", _whole(path)) from None
    return decode(str(path), data)


def decode(name: str, data: bytes) -> Source:
    if len(data) > FILE_BYTES:
        message = f"the file is larger than {FILE_BYTES >> 20} MB; move the kernel to a smaller one"
        raise Refusal("file-limit", message, _whole(name))
    wide = _wide_encoding(data)
    text = data.decode(wide, "replace") if wide else _decode_narrow(data)
    text = text.rstrip("\0\x1a")  # padding, and the end-of-file mark of DOS
    if "\0" in text:
        raise Refusal("binary-file", "this is a binary file, not source text", _whole(name))
    return Source(name, re.sub(r"\r\r?\n?", "\n", text.removeprefix("\ufeff")))


def _whole(name: str | Path) -> Loc:
    return Loc(Source(str(name), ""))


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if re.match(rb"(?:[\t-~]\0){2}", data):
        return "utf-16-le"
    if re.match(rb"(?:\0[\t-~]){2}", data):
        return "utf-16-be"
    return None


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Line by line, since a file that passed through several editors mixes encodings.
        lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
        return "\n".join(line.decode() if line.isascii() else _decode_line(line) for line in lines)


def _decode_line(line: bytes) -> str:
    for encoding in ("utf-8", "gbk") if _LOOKS_LIKE_GBK.search(line) else ("utf-8",):
        try:
            return line.decode(encoding)
        except UnicodeDecodeError:
            continue
    return line.decode("latin-1")
