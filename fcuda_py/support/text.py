"""Turns the bytes of a user's file into text."""

from __future__ import annotations

import re

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc, Source

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What is not Unicode is read as GBK. That only garbles a Latin-1 comment, whereas the reverse may
# find a backslash in a character's second byte, and so pull the next line into a `//` comment.
_LEGACY = "gb18030"
_PLAIN = re.compile(rb"[\t\n\r -~]+")


def _encoding(data: bytes) -> str | None:
    """None if the bytes are not text."""
    if _PLAIN.fullmatch(data):
        return "ascii"
    import chardet  # which takes a tenth of a second

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, _LEGACY),
        no_match_encoding=_LEGACY,
    )
    return found["encoding"]


def decode_text(name: str, data: bytes) -> str:
    """The text of the file `name`, with Unix line ends. Refuses a file that is not text."""
    encoding = _encoding(data)
    text = encoding and data.decode(encoding, "replace").rstrip(
        "\0\x1a"
    )  # padding; DOS's last mark
    if text is None or "\0" in text:
        raise Refusal(
            "binary-file", "this is a binary file, not source text", Loc(Source(name, ""))
        )
    return re.sub(r"\r\r?\n?", "\n", text)
