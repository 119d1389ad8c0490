"""The IR's types. All are scalars: the front end takes structs and pointers apart."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

_MADE: dict[tuple[type, str, int], Scalar] = {}


@dataclass(frozen=True, eq=False)
class Scalar:
    """A type. Each exists once, so that comparing two is comparing their identities."""

    kind: Literal["bool", "int", "uint", "float"]
    bits: int

    def __new__(cls, kind: str, bits: int) -> Scalar:
        return _MADE.setdefault((cls, kind, bits), super().__new__(cls))

    def __getnewargs__(self) -> tuple[str, int]:
        return self.kind, self.bits

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @cached_property
    def signed(self) -> bool:
        return self.kind == "int"

    @cached_property
    def bytes(self) -> int:
        return (self.bits + 7) // 8

    @cached_property
    def min(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @cached_property
    def max(self) -> int:
        return self.min + (1 << self.bits) - 1

    def wrap(self, value: int | float) -> int | float:
        """`value` converted to this type, as C converts it."""
        if self.is_integer:
            return (int(value) - self.min) % (1 << self.bits) + self.min
        if self.kind == "bool":
            return int(value != 0)
        return float(value) if self.bits == 64 else _round_to_single(value)

    def __str__(self) -> str:
        return "bool" if self.kind == "bool" else f"{self.kind}{self.bits}"


def _round_to_single(value: int | float) -> float:
    if isinstance(value, int) and (excess := abs(value).bit_length() - 53) > 0:
        # Going through a double would round twice: keep the lost bits as one sticky bit.
        value = (value >> excess | bool(value % (1 << excess))) << excess
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


BOOL = Scalar("bool", 1)
I8, I16, I32, I64 = (Scalar("int", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Scalar("uint", bits) for bits in (8, 16, 32, 64))
F32, F64 = Scalar("float", 32), Scalar("float", 64)
