"""The values of literals."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import lru_cache

from fcuda_py.frontend.memory.addresses import NULL
from fcuda_py.frontend.preprocess.spellings import bytes_of, character_of, integer_of
from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Value, number
from fcuda_py.frontend.syntax import nodes
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.types import F32

_DECIMAL = re.compile(r"((?:[0-9]*\.[0-9]+|[0-9]+\.)(?:e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)([fl]?)")
_HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?|[0-9a-f]*\.[0-9a-f]+)p[-+]?[0-9]{1,3})([fl]?)")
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
        return string(cx, b"".join(map(bytes_of, node.pieces)))
    value = _character(text) if node.kind == "char" else _number(text.lower().replace("'", ""))
    return value or cx.refuse("literal", f"{text} is not a valid {node.kind}")


@lru_cache(maxsize=1024)
def _number(text: str) -> Value | None:
    if integer := integer_of(text):
        return _integer(*integer, is_decimal=text[0] != "0")
    if match := _DECIMAL.fullmatch(text):
        if match[2] == "f":
            return number(_nearest_single(match[1]), types.FLOAT)
        return number(float(match[1]), types.DOUBLE)
    if match := _HEXADECIMAL.fullmatch(text):
        return number(float.fromhex(match[1]), types.FLOAT if match[2] == "f" else types.DOUBLE)
    return None


def _integer(value: int, suffix: str, is_decimal: bool) -> Value | None:
    """The value in the first type that C++ allows and that holds it."""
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
    if (code := character_of(text)) is None:
        return None
    if prefix := text.partition("'")[0]:
        type = types.fundamental((_CHARACTER_TYPES[prefix],))
        assert isinstance(type, types.Arithmetic)
        return number(code, type)
    return number(code, types.CHAR) if len(bytes_of(text)) == 1 else number(code)


def string(cx: Context, data: bytes) -> Value:
    type = types.ArrayType(types.qualify(types.CHAR, True), len(data) + 1)
    block = cx.out.block("text", type, Space.ROM)
    block.cells = {i: build.const(byte, types.CHAR.scalar) for i, byte in enumerate(data)}
    cx.strings[block] = data
    return Value(type, block.address, True)
