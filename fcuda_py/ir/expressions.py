"""Symbols and expressions.

An expression has no side effect, and every conversion in it is explicit. A symbol is an
identity, not a string: only the printer picks names.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, TypeAlias, TypeVar

from fcuda_py.ir.source import NOWHERE, Loc
from fcuda_py.ir.types import BOOL, I32, U32, Scalar

T = TypeVar("T")

_serials = itertools.count()


def _hashed_once(cls: type[T]) -> type[T]:
    """Keep each node's hash with it, or every look-up would walk the whole tree."""
    of_fields: Callable[[Any], int] = cls.__hash__

    def __hash__(node: Any) -> int:
        if (found := getattr(node, "_hash", None)) is None:
            object.__setattr__(node, "_hash", found := of_fields(node))
        return found

    cls.__hash__ = __hash__  # type: ignore[assignment, method-assign]
    return cls


def _operator(op: BinaryOp) -> Callable[[Any, Expr | int], Expr]:
    def apply(left: Expr, right: Expr | int) -> Expr:
        from fcuda_py.ir.build import arithmetic  # which imports the nodes below

        return arithmetic(op, left, right)

    return apply


class _Arithmetic:
    """`row * width + 1` builds an expression, and folds it. `/` and `%` truncate, as in C.

    There are no comparisons, since `==` and `<` must keep their meaning in Python.
    """

    __add__, __sub__, __mul__ = _operator("+"), _operator("-"), _operator("*")
    __truediv__, __mod__ = _operator("/"), _operator("%")
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")


class Space(Enum):
    """Where an array lives."""

    GLOBAL = "global"  # off chip, behind a port
    SHARED = "shared"  # on chip, one for the block
    PRIVATE = "private"  # on chip, one for each thread
    ROM = "rom"  # on chip, holds `Array.contents` and is never written
    ARGUMENT = "argument"  # a member of a struct passed by value; never written
    STREAM = "stream"  # a FIFO, of scalars or of words
    WORD = "word"  # registers that pass through a port or a FIFO all at once


@dataclass(frozen=True, eq=False)
class Var(_Arithmetic):
    """A scalar variable. Sort by `serial` wherever order could reach the output."""

    name: str
    type: Scalar
    temporary: bool = False  # ours, not the user's: it may be folded into its one use
    isolated: bool = False  # carries a value to or from global memory, for the next statement
    opaque: bool = False  # its value takes a divider, so no closed form repeats it
    serial: int = field(default_factory=_serials.__next__, init=False, repr=False)


@dataclass(frozen=True, eq=False)
class Array:
    """An array of scalars. A global one is flat, and its length is 0 unless it was declared."""

    name: str
    type: Scalar
    shape: tuple[int, ...]
    space: Space
    contents: tuple[int | float, ...] = field(default=(), repr=False)  # of a ROM, row by row
    may_alias: bool = False
    volatile: bool = False  # the source reads it through `volatile`
    temporary: bool = False  # ours, not the user's
    replica: bool = False  # a further core has it as its copy, so counts for one core leave it out
    word: int = 0  # elements in a word, for a FIFO of words or a port that takes `Request`s
    loc: Loc = field(default=NOWHERE, repr=False)
    serial: int = field(default_factory=_serials.__next__, init=False, repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Symbol: TypeAlias = Var | Array


@dataclass(frozen=True, eq=False)
class Const(_Arithmetic):
    """A number. `build.const` brings any value into the range of its type."""

    value: int | float  # a bool is 0 or 1
    type: Scalar

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Const) or self.type is not other.type:
            return False
        if self.type.is_float:  # by spelling: 0.0 and -0.0 are two constants, and a NaN is one
            return repr(self.value) == repr(other.value)
        return self.value == other.value

    def __hash__(self) -> int:
        return hash(repr(self.value) if self.type.is_float else self.value)


@_hashed_once
@dataclass(frozen=True)
class Load(_Arithmetic):
    """`array[index...]`, with one index for each dimension, each within that dimension."""

    array: Array
    index: tuple[Expr, ...]
    loc: Loc = field(default=NOWHERE, compare=False, repr=False)

    @property
    def type(self) -> Scalar:
        return self.array.type


@dataclass(frozen=True, eq=False)
class Fetched(Var):
    """Holds an element that no thread changes. The top function loads it before all else."""

    element: Load = field(kw_only=True, repr=False)


UnaryOp: TypeAlias = Literal["-", "~", "!"]
BinaryOp: TypeAlias = Literal[
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "min", "max",
    "<", "<=", ">", ">=", "==", "!=", "&&", "||",
]  # fmt: skip
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@_hashed_once
@dataclass(frozen=True)
class Unary(_Arithmetic):
    """`!` takes a bool; the others take a promoted type, of at least 32 bits."""

    op: UnaryOp
    operand: Expr
    type: Scalar = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", self.operand.type)


@_hashed_once
@dataclass(frozen=True, init=False)
class Binary(_Arithmetic):
    """Both sides have one promoted type, except that a shift counts in any integer type.

    `min` and `max` take integers. `&&` and `||` take bools, and evaluate `right` only if needed.
    """

    op: BinaryOp
    left: Expr
    right: Expr
    type: Scalar = field(init=False, compare=False, repr=False)

    def __init__(self, op: BinaryOp, left: Expr, right: Expr) -> None:
        own = self.__dict__  # the commonest node: this is twice as fast as a frozen class's way
        own["op"], own["left"], own["right"] = op, left, right
        own["type"] = BOOL if op in COMPARISONS else left.type


@_hashed_once
@dataclass(frozen=True)
class Select(_Arithmetic):
    """`condition ? then : otherwise`, evaluating only the side that is chosen."""

    condition: Expr
    then: Expr
    otherwise: Expr
    type: Scalar = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", self.then.type)


@_hashed_once
@dataclass(frozen=True)
class Cast(_Arithmetic):
    """The value converted as C converts it."""

    operand: Expr
    type: Scalar


@_hashed_once
@dataclass(frozen=True)
class Bitcast(_Arithmetic):
    """The bits of a float as an integer of the same width, or the reverse."""

    operand: Expr
    type: Scalar


@_hashed_once
@dataclass(frozen=True)
class Call(_Arithmetic):
    """A pure function: one of C's math library, or a helper that the backend supplies."""

    function: str
    arguments: tuple[Expr, ...]
    type: Scalar


Expr: TypeAlias = Var | Const | Load | Unary | Binary | Select | Cast | Bitcast | Call

Dim3: TypeAlias = tuple[int, int, int]


def _builtin(name: str) -> tuple[Var, Var, Var]:
    return Var(f"{name}.x", U32), Var(f"{name}.y", U32), Var(f"{name}.z", U32)


THREAD_IDX = _builtin("threadIdx")
BLOCK_IDX = _builtin("blockIdx")
BLOCK_DIM = _builtin("blockDim")
GRID_DIM = _builtin("gridDim")
LANE = Var("lane", I32)  # the thread's place among those that run side by side
WARP_SIZE = 32
MAX_THREADS = 1024

TRUE, FALSE = Const(1, BOOL), Const(0, BOOL)
