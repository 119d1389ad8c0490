"""Building blocks for code that moves whole words through a wide port."""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import binary, cast, const
from fcuda_py.ir.directives import Partition, Schedule, Storage
from fcuda_py.ir.expressions import Array, Expr, Space, Var
from fcuda_py.ir.statements import Assign, Body, Declare, For
from fcuda_py.ir.types import I32, U64, Scalar


def power_of_two(least: int) -> int:
    return 1 << (max(least, 1) - 1).bit_length()


def ceiling(count: Expr, unit: int) -> Expr:
    """How many units hold `count`, which is not negative."""
    return binary("/", binary("+", count, unit - 1), unit)


def distance(start: Expr, stop: Expr) -> Expr:
    """How far `stop` lies beyond `start`, or 0. It is unsigned, so that it cannot overflow."""
    type = Scalar("uint", stop.type.bits)
    end = stop if start == const(0, type) else binary("max", stop, start)
    return binary("-", cast(end, type), cast(start, type))


def word_of(channel: Array, name: str = "word") -> Array:
    return Array(name, channel.type, (channel.word,), Space.WORD, temporary=True)


def registers(name: str, type: Scalar, shape: tuple[int, ...]) -> tuple[Array, Declare]:
    array = Array(name, type, shape, Space.PRIVATE, temporary=True)
    return array, in_registers(array)


def in_registers(array: Array) -> Declare:
    apart = tuple(Partition(d, "complete", n) for d, n in enumerate(array.shape) if n > 1)
    return Declare(array, Storage(apart))


def unrolled(counter: Var, count: int, body: Body, name: str = "lanes") -> For:
    loop = For(counter, const(0), const(count), const(1), body, name, Schedule(unroll="full"))
    return replace(loop, over="lanes") if name == "lanes" else loop


def enabled(enables: Var, lane: Expr, type: Scalar) -> Assign:
    """Set the bits of one element's bytes."""
    shift = binary("*", cast(lane, I32), type.bytes)
    return Assign(enables, binary("|", enables, binary("<<", const(2**type.bytes - 1, U64), shift)))
