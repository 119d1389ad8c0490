"""Building blocks for code that moves whole words through a wide port."""

from __future__ import annotations

from fcuda_py.ir.build import (
    cast,
    const,
)
from fcuda_py.ir.expressions import Array, Expr, Space, Var
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import I32, U64, Scalar


def word_of(channel: Array, name: str = "word") -> Array:
    return Array(name, channel.type, (channel.word,), Space.WORD, temporary=True)


def enabled(enables: Var, lane: Expr, type: Scalar) -> Assign:
    """Set the bits of one element's bytes."""
    shift = cast(lane, I32) * type.bytes
    return Assign(enables, enables | (const(2**type.bytes - 1, U64) << shift))
