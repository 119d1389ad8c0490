"""Building blocks for code that moves whole words through a wide port."""

from __future__ import annotations

from fcuda_py.ir.build import cast, const
from fcuda_py.ir.expressions import Array, Expr, Space, Var
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import I32, U64, Scalar


def word_of(port: Array, name: str = "word") -> Array:
    """Registers for one word of a port or a FIFO."""
    return Array(name, port.type, (port.word,), Space.WORD, temporary=True)


def enabled(enables: Var, lane: Expr, type: Scalar) -> Assign:
    """The assignment that sets the enable bits of one element's bytes."""
    shift = cast(lane, I32) * type.bytes
    return Assign(enables, enables | (const(2**type.bytes - 1, U64) << shift))
