"""The code around a table of partial results: clearing, updating and merging it.

The table does not record what was touched. An element that still holds the operator's identity
would change nothing, so merging reads and writes only from the first other one to the last.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from fcuda_py.analyses.memory.index_bounds import IndexRange
from fcuda_py.analyses.memory.reductions import Update, identity
from fcuda_py.ir.build import binary, cast, const, loop, select, split_index, tree, unrolled
from fcuda_py.ir.directives import Partition, Schedule
from fcuda_py.ir.expressions import LANE, Array, BinaryOp, Expr, Load, Space, Var
from fcuda_py.ir.rewrite import placed
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Atomic, Body, Declare, For, If, Stmt, Store, Transfer
from fcuda_py.ir.types import I32, I64, U32, U64, Scalar

_ZERO, _ONE = const(0), const(1)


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


def _combined(array: Array, index: tuple[Expr, ...], op: BinaryOp, operand: Expr) -> Store:
    return Store(array, index, binary(op, Load(array, index), operand))


@dataclass(frozen=True)
class PartialTable:
    """Partial results of a reduction into `array`, in one row or in a row for each lane."""

    array: Array
    op: BinaryOp
    reach: IndexRange
    rows: int
    table: Array
    loc: Loc

    @staticmethod
    def make(update: Update, reach: IndexRange, rows: int) -> PartialTable:
        array, loc = update.store.array, update.store.loc
        shape = (rows, reach.size) if rows > 1 else (reach.size,)
        return PartialTable(array, update.op, reach, rows, on_chip(array, "partial", shape), loc)

    def partitions(self) -> dict[Array, tuple[Partition, ...]]:
        return {self.table: (Partition(0, "complete", self.rows),)} if self.rows > 1 else {}

    def cleared(self) -> Body:
        """Code that declares the table and fills it with the identity."""
        code = each_element(self.reach.size, "clear", self._reset)
        return placed((Declare(self.table), *code), self.loc)

    def updated(self, update: Update, apart: bool) -> Stmt:
        """The update, made in the lane's row. `apart` says that lanes never meet."""
        place = self.reach.place(update.index) if self.reach.size > 1 else _ZERO
        store = _combined(self.table, self._at(LANE, place), self.op, update.operand)
        return placed((Atomic((store,), apart),), update.store.loc)[0]

    def merged(self) -> Body:
        """Code that combines the table into the array, and clears it for its next use."""
        if self.array.space is Space.GLOBAL:  # the mark tells that blocks meet in this array
            return placed((Atomic(self._merged_in_bursts(clears=True)),), self.loc)

        def merge(k: Expr) -> Body:
            return *self._merged_element(k), *self._reset(k)

        return placed(each_element(self.reach.size, "merge", merge), self.loc)

    def written_out(self) -> Stmt:
        """A transfer that combines the table into the global array, after the last block."""
        transfer = Transfer("store", self.array, self.table, self._merged_in_bursts(clears=False))
        return placed((transfer,), self.loc)[0]

    @property
    def _identity(self) -> Expr:
        return identity(self.op, self.array.type)

    def _at(self, row: Expr, place: Expr) -> tuple[Expr, ...]:
        return (row, place) if self.rows > 1 else (place,)

    def _reset(self, place: Expr) -> Body:
        row = Var("row", I32)
        store = Store(self.table, self._at(row, place), self._identity)
        return (unrolled(row, self.rows, (store,), "rows") if self.rows > 1 else store,)

    def _total(self, place: Expr) -> tuple[Assign, Expr]:
        """The rows combined, and whether that would change anything."""
        parts = [Load(self.table, self._at(const(row), place)) for row in range(self.rows)]
        total = Assign(Var("total", self.array.type), tree(self.op, parts))
        return total, binary("!=", total.target, self._identity)

    def _merged_element(self, place: Expr) -> Body:
        total, matters = self._total(place)
        index = split_index(self.reach.element(place), self.array.shape)
        store = _combined(self.array, index, self.op, total.target)
        return total, If(matters, (store,))

    def _merged_in_bursts(self, clears: bool) -> Body:
        """Fold the rows, then update the span that changes with one read and one write burst."""
        size, k = self.reach.size, Var("k", I32)
        reset = self._reset(k if size > 1 else _ZERO) if clears else ()
        if size == 1:
            return self._merged_element(_ZERO) + reset
        first, end = Var("first", I32), Var("end", I32)
        sums = on_chip(self.array, "totals", (size,))
        total, matters = self._total(k)
        found = Assign(first, binary("min", first, k)), Assign(end, k + 1)
        fold = total, Store(sums, (k,), total.target), If(matters, found), *reset
        element, own = Load(self.array, (self.reach.element(k),)), Load(sums, (k,))
        old = Assign(Var("old", self.array.type), element)
        new = binary(self.op, old.target, own)
        if self.array.type.is_float:  # adding 0 would turn -0 into 0
            new = select(binary("!=", own, self._identity), new, old.target)
        span = Schedule(trips=(0, size))
        return (
            Declare(sums),
            Assign(first, const(size)),
            Assign(end, _ZERO),
            loop(k, 0, size, fold, "fold"),
            For(k, first, end, _ONE, (old, Store(sums, (k,), new)), "read", span),
            For(k, first, end, _ONE, (Store(self.array, element.index, own),), "write", span),
        )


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
        choice = If(inside, (self.table.updated(update, apart=False),), (Atomic(enqueue),))
        return placed((choice,), update.store.loc)[0]

    def drained(self) -> Body:
        """Code that makes the queued updates in the array itself."""
        k = Var("k", I32)
        index = Assign(Var("at", self.indices.type), Load(self.indices, (k,)))
        operand = Load(self.operands, (k,))
        store = _combined(self.table.array, (index.target,), self.table.op, operand)
        drain = loop(k, 0, Load(self.count, (_ZERO,)), (index, store), "overflow")
        return placed((Atomic((drain,)),), self.table.loc)
