"""A bit-field is part of an integer of its declared type, which is read and written whole."""

from __future__ import annotations

from dataclasses import dataclass

from fcuda_py.frontend.memory.words import unsigned
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Expr
from fcuda_py.ir.types import I32, I64, U32, U64, Scalar


@dataclass(frozen=True)
class Bits:
    shift: int
    width: int
    type: Scalar  # as declared

    @property
    def word(self) -> Scalar:
        return unsigned(self.type.bytes)

    def extract(self, word: Expr) -> Expr:
        """Shifting up and then down also spreads the sign."""
        wide, signed = (U64, I64) if self.type.bytes > 4 else (U32, I32)
        top = build.binary("<<", build.cast(word, wide), wide.bits - self.shift - self.width)
        top = build.cast(top, signed) if self.type.signed else top
        return build.cast(build.binary(">>", top, wide.bits - self.width), self.type)

    def insert(self, word: Expr, value: Expr) -> Expr:
        wide = U64 if self.type.bytes > 4 else U32
        mask = build.const(((1 << self.width) - 1) << self.shift, wide)
        new = build.binary("&", build.binary("<<", build.cast(value, wide), self.shift), mask)
        kept = build.binary("&", build.cast(word, wide), build.unary("~", mask))
        return build.cast(build.binary("|", kept, new), self.word)
