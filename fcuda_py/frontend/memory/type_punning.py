"""Read and write a value through memory of another type, by bit casts and shifts.

The GPU is little-endian: the first word holds the lowest bits.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from fcuda_py.ir import build
from fcuda_py.ir.expressions import Bitcast, Const, Expr
from fcuda_py.ir.types import BOOL, Scalar

_FLOAT_FORMATS = {32: "<f", 64: "<d"}


def unsigned(size: int) -> Scalar:
    return Scalar("uint", 8 * size)


def to_bytes(constant: Const) -> bytes:
    if constant.type.is_float:
        return struct.pack(_FLOAT_FORMATS[constant.type.bits], constant.value)
    return int(constant.value).to_bytes(constant.type.bytes, "little", signed=constant.type.signed)


def from_bytes(data: bytes, type: Scalar) -> Const:
    if type.is_float:
        return Const(struct.unpack(_FLOAT_FORMATS[type.bits], data)[0], type)
    return build.const(int.from_bytes(data, "little"), type)


def reinterpret(value: Expr, type: Scalar) -> Expr:
    """The same bits as another type of the same size."""
    if value.type.is_float == type.is_float:
        return build.cast(value, type)
    if isinstance(value, Bitcast):
        return reinterpret(value.operand, type)
    if isinstance(value, Const):
        result = from_bytes(to_bytes(value), type)
        # A constant NaN has no payload of its own.
        if not math.isnan(result.value) or to_bytes(value) == to_bytes(Const(math.nan, type)):
            return result
    return Bitcast(value, type)


def _bits(value: Expr, size: int) -> Expr:
    """The value's bits, in an unsigned type of at least `size` bytes that can be shifted."""
    plain = value if value.type == BOOL else reinterpret(value, unsigned(value.type.bytes))
    return build.cast(plain, unsigned(max(size, 4)))


def extract(value: Expr, byte: Expr, type: Scalar) -> Expr:
    shifted = build.binary(">>", _bits(value, value.type.bytes), build.binary("*", byte, 8))
    return reinterpret(build.cast(shifted, unsigned(type.bytes)), type)


def insert(whole: Expr, byte: Expr, part: Expr) -> Expr:
    bits, shift = _bits(whole, whole.type.bytes), build.binary("*", byte, 8)
    mask = build.binary("<<", build.const(unsigned(part.type.bytes).max, bits.type), shift)
    kept = build.binary("&", bits, build.unary("~", mask))
    merged = build.binary("|", kept, build.binary("<<", _bits(part, whole.type.bytes), shift))
    return extract(merged, build.const(0), whole.type)


def join(words: Sequence[Expr], type: Scalar) -> Expr:
    if len(words) == 1:
        return reinterpret(words[0], type)
    total = _bits(words[0], type.bytes)
    for position, word in enumerate(words[1:], 1):
        shift = build.const(8 * position * word.type.bytes)
        total = build.binary("|", total, build.binary("<<", _bits(word, type.bytes), shift))
    return extract(total, build.const(0), type)
