"""The code around a table of partial results: clearing, updating and merging it.

The table does not record what was touched. An element that still holds the operator's identity
would change nothing, so merging reads and writes only the others.

A floating-point sum takes many cycles. So a lane's updates rotate through *copies* of its row, and
come back to one only when the adder is done with it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.index_bounds import IndexRange
from fcuda_py.analyses.memory.reductions import Update, identity
from fcuda_py.hardware.memory import LUTRAM_WORDS, bram18_blocks
from fcuda_py.ir.build import binary, cast, const, loop, split_index, tree, unrolled, when
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.expressions import LANE, Array, BinaryOp, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Port
from fcuda_py.ir.rewrite import placed
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Atomic, Body, Declare, If, Stmt, Store, Transfer
from fcuda_py.ir.types import I32, I64, U32, U64, Scalar
from fcuda_py.transforms.axi.adapters import GATHERING

_ZERO = const(0)
_SHARE_OF_BRAM = 2  # tables get one part in so many
_DRAINED_TOGETHER = 256  # updates: enough to hide the wait for memory


@dataclass(frozen=True)
class TableLimits:
    """How large the tables with a row for each lane may be."""

    lanes: int
    brams: int | None = None  # of the design; None if the lanes are pinned, and each needs a row

    def rows(self, tables: list[tuple[int, int]]) -> int:
        """The most that fit their share of the BRAM, given the words and bits of each table's."""
        each = sum(bram18_blocks(words, bits) for words, bits in tables if words > LUTRAM_WORDS)
        rows = self.lanes
        while self.brams is not None and rows > 1 and rows * each * _SHARE_OF_BRAM > self.brams:
            rows //= 2
        return rows


def asking_ahead(ports: tuple[Port, ...], arrays: list[Array]) -> tuple[Port, ...]:
    """Let these arrays' ports keep many requests in flight: a table makes one for each element."""
    return tuple(replace(p, interface=GATHERING) if p.parameter in arrays else p for p in ports)


def on_chip(
    beside: Array, suffix: str, shape: tuple[int, ...], type: Scalar | None = None
) -> Array:
    """A new shared array, named after `beside`."""
    name = f"{beside.name}_{suffix}"
    return Array(name, type or beside.type, shape, Space.SHARED, temporary=True, loc=beside.loc)


def each_element(size: int, name: str, body: Callable[[Expr], Body]) -> Body:
    """A loop over `size` elements, or only its body if there is one."""
    if size == 1:
        return body(_ZERO)
    k = Var("k", I32)
    return (loop(k, 0, size, body(k), name),)


def _each(count: int, name: str, body: Callable[[Expr], Body]) -> Body:
    """Like `each_element`, side by side."""
    counter = Var(name, I32)
    return (unrolled(counter, count, body(counter), f"each_{name}"),) if count > 1 else body(_ZERO)


def _combined(array: Array, index: tuple[Expr, ...], op: BinaryOp, operand: Expr) -> Store:
    return Store(array, index, binary(op, Load(array, index), operand))


@dataclass(frozen=True)
class PartialTable:
    """Partial results of a reduction into `array`, in one row or in a row for each lane."""

    array: Array
    op: BinaryOp
    reach: IndexRange
    rows: int
    copies: int  # of each row
    table: Array
    turns: Array  # the copy that each row takes next
    loc: Loc

    @staticmethod
    def make(update: Update, reach: IndexRange, rows: int, copies: int) -> PartialTable:
        array, loc = update.store.array, update.store.loc
        table = on_chip(array, "partial", (*(n for n in (rows, copies) if n > 1), reach.size))
        turns = on_chip(array, "turn", (rows,), I32)
        return PartialTable(array, update.op, reach, rows, copies, table, turns, loc)

    def partitions(self) -> dict[Array, tuple[Partition, ...]]:
        arrays = (self.table, self.turns) if self.copies > 1 else (self.table,)
        return (
            dict.fromkeys(arrays, (Partition(0, "complete", self.rows),)) if self.rows > 1 else {}
        )

    def cleared(self) -> Body:
        """Code that declares the table and fills it with the identity."""
        code = each_element(self.reach.size, "clear", self._reset)
        if self.copies > 1:
            start = _each(self.rows, "row", lambda row: (Store(self.turns, (row,), _ZERO),))
            code = (Declare(self.turns), *start, *code)
        return placed((Declare(self.table), *code), self.loc)

    def updated(self, update: Update, apart: bool) -> Body:
        """The update, made in the lane's row. `apart` says that lanes never meet."""
        place = self.reach.place(update.index) if self.reach.size > 1 else _ZERO
        copy, row = Var("copy", I32), LANE if self.rows > 1 else _ZERO
        store = _combined(self.table, self._at(row, copy, place), self.op, update.operand)
        code: Body = (store,)
        if self.copies > 1:
            advance = Store(self.turns, (row,), (copy + 1) & (self.copies - 1))
            code = (Assign(copy, Load(self.turns, (row,))), advance, store)
        atomic = Atomic(code, apart, counts=update.atomic.counts, rotation=self.copies)
        return placed((atomic,), update.store.loc)

    def merged(self) -> Body:
        """Code that combines the table into the array, and clears it for its next use."""

        def merge(k: Expr) -> Body:
            return *self._merged_element(k), *self._reset(k)

        code = each_element(self.reach.size, "merge", merge)
        is_global = self.array.space is Space.GLOBAL  # then a mark tells that blocks meet in it
        return placed((Atomic(code),) if is_global else code, self.loc)

    def written_out(self) -> Stmt:
        """A transfer that combines the table into the global array, after the last block."""
        code = each_element(self.reach.size, "merge", self._merged_element)
        return placed((Transfer("store", self.array, self.table, code),), self.loc)[0]

    @property
    def _identity(self) -> Expr:
        return identity(self.op, self.array.type)

    def _at(self, row: Expr, copy: Expr, place: Expr) -> tuple[Expr, ...]:
        return *(i for i, n in ((row, self.rows), (copy, self.copies)) if n > 1), place

    def _reset(self, place: Expr) -> Body:
        def in_row(row: Expr) -> Body:
            def in_copy(copy: Expr) -> Body:
                return (Store(self.table, self._at(row, copy, place), self._identity),)

            return _each(self.copies, "copy", in_copy)

        return _each(self.rows, "row", in_row)

    def _total(self, place: Expr) -> tuple[Body, Var]:
        """Code that combines the rows and their copies, and the result."""
        total = Var("total", self.array.type)

        def add(copy: Expr) -> Body:
            rows = [Load(self.table, self._at(const(r), copy, place)) for r in range(self.rows)]
            return (Assign(total, binary(self.op, total, tree(self.op, rows))),)

        return (Assign(total, self._identity), *_each(self.copies, "copy", add)), total

    def _merged_element(self, place: Expr) -> Body:
        code, total = self._total(place)
        index = split_index(self.reach.element(place), self.array.shape)
        store = _combined(self.array, index, self.op, total)
        return *code, If(binary("!=", total, self._identity), (store,))


@dataclass(frozen=True)
class Overflow:
    """A queue for the updates of one run of a region that fall outside the table."""

    table: PartialTable
    count: Array
    indices: Array
    operands: Array

    @staticmethod
    def make(table: PartialTable, capacity: int, wide: bool) -> Overflow:
        array = table.array
        count = on_chip(array, "queued", (1,), I32)
        indices = on_chip(array, "indices", (capacity,), I64 if wide else I32)
        return Overflow(table, count, indices, on_chip(array, "operands", (capacity,)))

    def emptied(self) -> Body:
        """Code that declares the queue, empty."""
        declares = map(Declare, (self.count, self.indices, self.operands))
        return placed((*declares, Store(self.count, (_ZERO,), _ZERO)), self.table.loc)

    def updated(self, update: Update) -> Stmt:
        """The update, made in the table if it falls there, and queued otherwise."""
        slot = Assign(Var("slot", I32), Load(self.count, (_ZERO,)))
        enqueue = (
            slot,
            Store(self.indices, (slot.target,), cast(update.index, self.indices.type)),
            Store(self.operands, (slot.target,), update.operand),
            Store(self.count, (_ZERO,), slot.target + 1),
        )
        unsigned = cast(update.index, U64 if update.index.type.bits == 64 else U32)
        inside = binary("<", unsigned, self.table.reach.size)
        choice = If(inside, self.table.updated(update, apart=False), (Atomic(enqueue),))
        return placed((choice,), update.store.loc)[0]

    def drained(self) -> Body:
        """Code that makes the queued updates in the array itself, in parts of a fixed length."""
        capacity, first, k = self.indices.size, Var("first", I32), Var("k", I32)
        length, at = min(capacity, _DRAINED_TOGETHER), Var("slot", I32)
        count = Assign(Var("queued", I32), Load(self.count, (_ZERO,)))
        index = Assign(Var("at", self.indices.type), Load(self.indices, (at,)))
        operand = Load(self.operands, (at,))
        store = _combined(self.table.array, (index.target,), self.table.op, operand)
        update = when(binary("<", at, count.target), index, Atomic((store,)))
        part = loop(k, 0, length, (Assign(at, first + k), *update), "overflow")
        parts = loop(
            first, 0, capacity, when(binary("<", first, count.target), part), "parts", length
        )
        return placed((count, parts), self.table.loc)
