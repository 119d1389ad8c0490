"""The values of literals."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import lru_cache

from fcuda_py.frontend.memory.addresses import NULL
from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Value, number
from fcuda_py.frontend.syntax import nodes
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.types import F32

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,30})(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"((?:[0-9]*\.[0-9]+|[0-9]+\.)(?:e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)([fl]?)")
_HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?|[0-9a-f]*\.[0-9a-f]+)p[-+]?[0-9]{1,3})([fl]?)")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))", re.DOTALL)
_UNIVERSAL = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|.)")
_LETTERS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_CHARACTER_TYPES = {"L": "wchar_t", "u8": "char", "u": "char16_t", "U": "char32_t"}
_KEYWORDS = {
    "true": number(1, types.BOOL),
    "false": number(0, types.BOOL),
    "nullptr": Value(types.NullPointer(), NULL),
}


def literal(cx: Context, node: nodes.Literal) -> Value:
    text = node.pieces[0]
    if node.kind == "keyword":
        return _KEYWORDS[text]
    if node.kind == "string":
        if any(re.match("[LU]|u(?!8)", piece) for piece in node.pieces):
            cx.refuse("literal", "wide strings are not supported: use an array of integers")
        return string(cx, b"".join(map(_contents, node.pieces)))
    value = _character(text) if node.kind == "char" else _number(text.lower().replace("'", ""))
    return value or cx.refuse("literal", f"{text} is not a valid {node.kind}")


@lru_cache(maxsize=1024)
def _number(text: str) -> Value | None:
    if match := _INTEGER.fullmatch(text):
        return _integer(*match.groups())
    if match := _DECIMAL.fullmatch(text):
        digits, single = match[1], match[2] == "f"
        return (
            number(_nearest_single(digits), types.FLOAT)
            if single
            else number(float(digits), types.DOUBLE)
        )
    if match := _HEXADECIMAL.fullmatch(text):
        return number(float.fromhex(match[1]), types.FLOAT if match[2] == "f" else types.DOUBLE)
    return None


def _integer(digits: str, suffix: str) -> Value | None:
    is_decimal = digits[0] != "0"
    value = int(digits, 8 if digits.isdigit() and not is_decimal else 0)
    for type in types.INTEGER_RANKS[2 * suffix.count("l") :]:
        allowed = "u" not in suffix if type.scalar.signed else "u" in suffix or not is_decimal
        if allowed and value <= type.scalar.max:
            return number(value, type)
    return number(value, types.SIZE) if value <= types.SIZE.scalar.max else None


def _nearest_single(digits: str) -> float:
    """Rounding to a double first could land on a tie that the digits do not."""
    double = float(digits)
    below, above = (F32.wrap(math.nextafter(double, to)) for to in (0, math.inf))
    if below == above or len(digits) > 1000:
        return double
    tie = (Fraction(below) + Fraction(min(above, 2**128))) / 2
    return double if Fraction(digits) == tie else below if Fraction(digits) < tie else above


def _character(text: str) -> Value | None:
    if not (data := _contents(text)):
        return None
    if not text.startswith("'"):
        type = types.fundamental((_CHARACTER_TYPES[text.partition("'")[0]],))
        assert isinstance(type, types.Arithmetic)
        escape = _ESCAPE.fullmatch(text.partition("'")[2][:-1].encode(errors="replace"))
        code = _code(escape) if escape else ord(data.decode(errors="replace")[0])
        return number(code, type)
    return number(data[0], types.CHAR) if len(data) == 1 else number(int.from_bytes(data))


def _contents(text: str) -> bytes:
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


def string(cx: Context, data: bytes) -> Value:
    type = types.ArrayType(types.qualify(types.CHAR, True), len(data) + 1)
    block = cx.out.block("text", type, Space.ROM)
    block.cells = {i: build.const(byte, types.CHAR.scalar) for i, byte in enumerate(data)}
    cx.strings[block] = data
    return Value(type, block.address, True)
