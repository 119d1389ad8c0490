"""A bit-field is part of an integer of its declared type, which is read and written whole.

One that is packed may lie anywhere, so only the bytes that it touches are.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fcuda_py.frontend.memory import addresses, type_punning
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Expr
from fcuda_py.ir.types import I32, I64, U8, U32, U64, Scalar

if TYPE_CHECKING:
    from fcuda_py.frontend.semantics.emitter import Emitter


@dataclass(frozen=True)
class Bits:
    shift: int
    width: int
    type: Scalar  # as declared
    packed: bool = False

    def read(self, out: Emitter, address: Expr, volatile: bool) -> Expr:
        return self._extract(self._load(out, address, volatile))

    def write(self, out: Emitter, address: Expr, value: Expr, volatile: bool) -> None:
        word = self._insert(self._load(out, address, False), value)
        if not self.packed:
            out.store(address, word, volatile)
            return
        word, address = out.hold(word, "bits"), out.hold(address, "at")
        for byte in self._bytes:
            part = type_punning.extract(word, build.const(byte), U8)
            out.store(addresses.member(address, byte), part, volatile)

    @property
    def _word(self) -> Scalar:
        if self.packed:
            return U64 if self.shift + self.width > 32 else U32
        return type_punning.unsigned(self.type.bytes)

    @property
    def _bytes(self) -> range:
        return range((self.shift + self.width + 7) // 8)

    def _load(self, out: Emitter, address: Expr, volatile: bool) -> Expr:
        if not self.packed:
            return out.load(address, self._word, volatile)
        parts = [out.load(addresses.member(address, byte), U8, volatile) for byte in self._bytes]
        return type_punning.join(parts, self._word)

    def _extract(self, word: Expr) -> Expr:
        """Shifting up and then down also spreads the sign."""
        wide, signed = (U64, I64) if self._word.bytes > 4 else (U32, I32)
        top = build.binary("<<", build.cast(word, wide), wide.bits - self.shift - self.width)
        top = build.cast(top, signed) if self.type.signed else top
        return build.cast(build.binary(">>", top, wide.bits - self.width), self.type)

    def _insert(self, word: Expr, value: Expr) -> Expr:
        wide = U64 if self._word.bytes > 4 else U32
        mask = build.const(((1 << self.width) - 1) << self.shift, wide)
        new = build.binary("&", build.binary("<<", build.cast(value, wide), self.shift), mask)
        kept = build.binary("&", build.cast(word, wide), build.unary("~", mask))
        return build.cast(build.binary("|", kept, new), self._word)
