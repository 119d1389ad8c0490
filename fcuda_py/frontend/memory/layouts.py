"""Choose the variables and arrays that hold a block, having seen every access to it.

    struct { float mass; int cells[4]; } p[8];

becomes `float p_mass[8]` and `int p_cells[8][4]`, if each access plainly reaches one field. If
not, and always in global memory, the block is one flat array of the smallest unit accessed.
"""

from __future__ import annotations

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from fcuda_py.frontend.memory import type_punning
from fcuda_py.frontend.memory.addresses import ADDRESS, Block, Dimension, Leaf, Offset, byte_term
from fcuda_py.frontend.memory.indices import index_of, locate
from fcuda_py.ir import build
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import Array, Const, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Body, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, U8, Scalar


@dataclass(frozen=True)
class ByteAccess:
    offset: Offset
    type: Scalar
    writes: bool
    loc: Loc


class ObjectLayout(ABC):
    members: list[tuple[int, Symbol]]  # each with its byte offset

    @abstractmethod
    def load(self, offset: Offset, type: Scalar, loc: Loc) -> Expr: ...

    @abstractmethod
    def store(self, offset: Offset, value: Expr, loc: Loc) -> Body: ...


def choose_layout(
    block: Block, accesses: Sequence[ByteAccess], space: Space, unaligned: bool = False
) -> ObjectLayout:
    """A GPU's accesses are aligned to their size, unless the kernel has `unaligned` types."""
    if block.variable:
        return _InVariable(block.variable)
    leaves = None if space is Space.GLOBAL or block.untyped else _leaves_reached(block, accesses)
    if leaves is not None and block.space is not Space.ARGUMENT:
        return _ByField(block, leaves, space)
    data = [leaf for leaf in block.leaves if leaf.type != ADDRESS]
    if leaves is not None and all(
        _is_contiguous(leaf) and _is_aligned(leaf, block) for leaf in data
    ):
        return _ByField(block, data, space)
    if block.size and len(data) < len(block.leaves):
        for access in accesses:
            if access.offset.punned:
                message = f"'{block.name}' holds pointers, so it cannot be used as another type"
                raise Refusal("pointer-bits", message, access.loc)
    alignment = math.gcd(*map(_proven_alignment, accesses)) if unaligned else 0
    return _Flat(block, _element_type(block, accesses, alignment), space)


def _proven_alignment(access: ByteAccess) -> int:
    """A number of which the access's offset is a multiple."""
    steps = (t.stride * (build.int_value(t.index) or 1) for t in access.offset.all_terms)
    return math.gcd(*steps)


def _is_aligned(leaf: Leaf, block: Block) -> bool:
    """So that a plain struct can have it at the same place, and be of the same size."""
    return math.gcd(leaf.offset, block.size) % leaf.type.bytes == 0


def _leaves_reached(block: Block, accesses: Sequence[ByteAccess]) -> list[Leaf] | None:
    reached = set()
    for access in accesses:
        found = locate(block, access.offset)
        if not found or found[0].type.bytes != access.type.bytes or found[0].type == ADDRESS:
            return None
        if found[0].type == BOOL != access.type:
            return None
        reached.add(found[0].offset)
    return [leaf for leaf in block.leaves if leaf.offset in reached]


def _is_contiguous(leaf: Leaf) -> bool:
    extent = leaf.dimensions[0].length * leaf.dimensions[0].stride if leaf.dimensions else 0
    return extent in (0, math.prod(leaf.shape) * leaf.type.bytes)


def _element_type(block: Block, accesses: Sequence[ByteAccess], alignment: int) -> Scalar:
    declared = {leaf.type for leaf in block.leaves} - {ADDRESS}
    accessed = {access.type for access in accesses}
    size = math.gcd(block.size, alignment, *(type.bytes for type in accessed or declared or {U8}))
    for types in (accessed, declared) if block.untyped else (declared, accessed):
        if len(types) == 1 and (type := next(iter(types))).bytes == size:
            return type if type != BOOL or accessed <= {BOOL} else U8
    return type_punning.unsigned(size)


def make_symbol(block: Block, name: str, leaf: Leaf, space: Space) -> Symbol:
    if not leaf.dimensions and space in (Space.PRIVATE, Space.ARGUMENT):
        return Var(name, leaf.type, block.temporary)
    name = re.sub(r"\W+", "_", name).rstrip("_") or name  # from `params.rows[1]`
    contents = _contents(block, leaf) if space is Space.ROM else ()
    return Array(
        name, leaf.type, leaf.shape or (1,), space, contents, volatile=block.volatile, loc=block.loc
    )


def _contents(block: Block, leaf: Leaf) -> tuple[int | float, ...]:
    image = bytearray(block.size)
    for offset, value in block.cells.items():
        if isinstance(value, Const):
            image[offset : offset + value.type.bytes] = type_punning.to_bytes(value)
        elif value.type != ADDRESS:
            message = f"the values of '{block.name}' cannot be computed while translating"
            raise Refusal("not-constant", message, block.loc)
    steps = (range(0, d.length * d.stride, d.stride) for d in leaf.dimensions)
    starts = (leaf.offset + sum(combination) for combination in itertools.product(*steps))
    data, size = bytes(image), leaf.type.bytes
    return tuple(type_punning.from_bytes(data[at : at + size], leaf.type).value for at in starts)


def is_rom(symbol: Symbol) -> bool:
    return isinstance(symbol, Array) and symbol.space is Space.ROM


def read(symbol: Symbol, index: tuple[Expr, ...], loc: Loc) -> Expr:
    if isinstance(symbol, Var):
        return symbol
    index = index or (build.const(0),)
    if symbol.space is Space.ROM and all(isinstance(i, Const) for i in index):
        position = 0
        for i, length in zip(index, symbol.shape, strict=True):
            position = position * length + (build.int_value(i) or 0)
        if 0 <= position < symbol.size:
            return Const(symbol.contents[position], symbol.type)
    return Load(symbol, index, loc)


def write(symbol: Symbol, index: tuple[Expr, ...], value: Expr, loc: Loc) -> Stmt:
    if isinstance(symbol, Var):
        return Assign(symbol, value, loc=loc)
    return Store(symbol, index or (build.const(0),), value, loc=loc)


class _ByField(ObjectLayout):
    def __init__(self, block: Block, leaves: Sequence[Leaf], space: Space) -> None:
        self.block = block
        self.members = []
        for leaf in leaves:
            within_record = space is Space.ARGUMENT and leaf.path
            name = "_".join(leaf.path if within_record else (block.name, *leaf.path))
            self.members.append((leaf.offset, make_symbol(block, name, leaf, space)))
        self.symbols = dict(self.members)

    def _element(self, offset: Offset) -> tuple[Symbol, tuple[Expr, ...]]:
        found = locate(self.block, offset)
        assert found
        return self.symbols[found[0].offset], found[1]

    def load(self, offset: Offset, type: Scalar, loc: Loc) -> Expr:
        return type_punning.reinterpret(read(*self._element(offset), loc), type)

    def store(self, offset: Offset, value: Expr, loc: Loc) -> Body:
        symbol, index = self._element(offset)
        return (write(symbol, index, type_punning.reinterpret(value, symbol.type), loc),)


class _Flat(ObjectLayout):
    def __init__(self, block: Block, type: Scalar, space: Space) -> None:
        length = block.size // type.bytes
        rows = () if length == 1 else (Dimension(length, type.bytes),)
        self.symbol = make_symbol(block, block.name, Leaf((), type, 0, rows), space)
        self.members = [(0, self.symbol)]

    def _indices(self, offset: Offset, type: Scalar) -> list[Expr]:
        size = self.symbol.type.bytes
        starts = range(0, type.bytes, size)
        return [index_of(offset.all_terms + byte_term(start), size) for start in starts]

    def load(self, offset: Offset, type: Scalar, loc: Loc) -> Expr:
        return type_punning.join(
            [read(self.symbol, (i,), loc) for i in self._indices(offset, type)], type
        )

    def store(self, offset: Offset, value: Expr, loc: Loc) -> Body:
        first, *others = self._indices(offset, value.type)
        element = self.symbol.type
        if not others:
            return (write(self.symbol, (first,), type_punning.reinterpret(value, element), loc),)
        # The first word that is stored may be one that the index or the value reads.
        at, whole = Var("at", first.type, True), Var("whole", value.type, True)
        stores = [Assign(at, first, loc=loc), Assign(whole, value, loc=loc)]
        return *stores, *(
            write(
                self.symbol,
                (build.binary("+", first if isinstance(first, Const) else at, k),),
                type_punning.extract(whole, build.const(k * element.bytes), element),
                loc,
            )
            for k in range(1 + len(others))
        )


class _InVariable(ObjectLayout):
    """A scalar whose address was taken."""

    def __init__(self, variable: Var) -> None:
        self.variable = variable
        self.members = [(0, variable)]

    def _is_whole(self, type: Scalar, loc: Loc) -> bool:
        name = self.variable.name
        if self.variable.type == ADDRESS:
            raise Refusal("pointer-bits", f"the pointer '{name}' cannot be used as a number", loc)
        if type.bytes > self.variable.type.bytes:
            raise Refusal("out-of-bounds", f"this access is wider than '{name}'", loc)
        return type.bytes == self.variable.type.bytes

    def load(self, offset: Offset, type: Scalar, loc: Loc) -> Expr:
        if self._is_whole(type, loc):
            return type_punning.reinterpret(self.variable, type)
        return type_punning.extract(self.variable, index_of(offset.all_terms, 1, I32), type)

    def store(self, offset: Offset, value: Expr, loc: Loc) -> Body:
        if self._is_whole(value.type, loc):
            value = type_punning.reinterpret(value, self.variable.type)
        else:
            value = type_punning.insert(self.variable, index_of(offset.all_terms, 1, I32), value)
        return (Assign(self.variable, value, loc=loc),)
