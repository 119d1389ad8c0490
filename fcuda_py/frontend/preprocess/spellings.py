"""Reads integer, character and string literals, for `#if` and for the language alike."""

from __future__ import annotations

import re

from fcuda_py.ir.types import I8

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,30})(u?l{0,2}|l{1,2}u)")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))", re.DOTALL)
_UNIVERSAL = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|.)")
_LETTERS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def integer_of(text: str) -> tuple[int, str] | None:
    """The value and the suffix, in lower case, if this is an integer literal."""
    if not (match := _INTEGER.fullmatch(text.lower().replace("'", ""))):
        return None
    digits, suffix = match.groups()
    return int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0), suffix


def character_of(text: str) -> int | None:
    """The value of a character literal, or None if it is empty. A plain `char` is signed."""
    if not (data := bytes_of(text)):
        return None
    if text.startswith("'"):
        return int(I8.wrap(data[0])) if len(data) == 1 else int.from_bytes(data)
    escape = _ESCAPE.fullmatch(text.partition("'")[2][:-1].encode(errors="replace"))
    return _code(escape) if escape else ord(data.decode(errors="replace")[0])


def bytes_of(text: str) -> bytes:
    """What stands between the quotes of a literal, in UTF-8, with its escapes replaced."""
    start = text.index(text[-1])
    if text[:start].endswith("R"):
        return text[text.index("(") + 1 : text.rindex(")")].encode(errors="replace")
    named = _UNIVERSAL.sub(_named_character, text[start + 1 : -1]).encode(errors="replace")
    return _ESCAPE.sub(lambda escape: bytes([_code(escape) & 255]), named)


def _named_character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)).replace("\\", "\\\\") if digits else escape[0]


def _code(escape: re.Match[bytes]) -> int:
    hexadecimal, octal, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter[0], int(letter[0]))
    return int(hexadecimal, 16) if hexadecimal else int(octal, 8)
