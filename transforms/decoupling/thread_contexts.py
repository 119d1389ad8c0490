"""Where a thread's state waits while the other threads take their steps.

A scalar has an element in an array of slots. So has each element of a small private array, which
then lives in registers for the length of a step, with as many ports as the step needs. Any other
private array is accessed in place, in the row of its thread.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.ir.build import const, unrolled
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import effects_of, on_chip_arrays, variables_among
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.rewrite import rewrite, rewrite_expressions
from fcuda_py.ir.statements import Assign, Body, Declare, Stmt, Store
from fcuda_py.ir.types import I32
from fcuda_py.transforms.decoupling.pace import accesses_in_a_step

_MOST_REGISTERS = 32  # elements of one private array

Index = tuple[Expr, ...]


class Slots:
    def __init__(self, count: int) -> None:
        self.count, self.slot = count, Var("slot", I32)
        self.arrays: dict[Symbol, Array] = {}
        self.partitions: dict[Array, tuple[Partition, ...]] = {}

    def around(self, step: Body, state: Live, roomy: bool) -> Body:
        """`step` for the thread in the current slot. It must not mention `slot` itself."""
        own = effects_of(step).writes
        before: list[Stmt] = []
        after: list[Stmt] = []
        for variable in variables_among(own & state):
            slots = self._slots_of(variable)
            before.append(Assign(variable, Load(slots, (self.slot,))))
            after.append(Store(slots, (self.slot,), variable))
        for array in on_chip_arrays(step):
            if array.space is not Space.PRIVATE:
                continue
            is_busy = max(accesses_in_a_step(step, array)) > 1 and roomy
            if array.size > _MOST_REGISTERS or (array in state and not is_busy):
                step = self._in_place(step, array)
                continue
            step = _undeclared(step, array)
            self._split(array, array)
            before.append(Declare(array))
            if array in state:
                restore, save = self._copies(array)
                before.append(restore)
                after.append(save)
        return *before, *step, *after

    def clear(self, values: dict[Var, Expr], first: Var) -> Body:
        """Give the slot numbered `first` these values, and zero for its other scalars."""
        return tuple(
            Store(self.arrays[v], (first,), values.get(v) or const(0, v.type))
            for v in variables_among(self.arrays)
        )

    def _slots_of(self, symbol: Symbol) -> Array:
        shape = (self.count, *(symbol.shape if isinstance(symbol, Array) else ()))
        slots = Array(f"{symbol.name}_slots", symbol.type, shape, Space.SHARED, temporary=True)
        return self.arrays.setdefault(symbol, slots)

    def _split(self, array: Array, like: Array) -> None:
        extents = enumerate(like.shape, len(array.shape) - len(like.shape))
        self.partitions[array] = tuple(Partition(d, "complete", n) for d, n in extents if n > 1)

    def _copies(self, array: Array) -> tuple[Stmt, Stmt]:
        slots, slot = self._slots_of(array), self.slot
        self._split(slots, array)
        return (
            _for_each(array, "restore", lambda at: Store(array, at, Load(slots, (slot, *at)))),
            _for_each(array, "save", lambda at: Store(slots, (slot, *at), Load(array, at))),
        )

    def _in_place(self, step: Body, array: Array) -> Body:
        slots = self._slots_of(array)

        def in_load(expr: Expr) -> Expr:
            if isinstance(expr, Load) and expr.array is array:
                return replace(expr, array=slots, index=(self.slot, *expr.index))
            return expr

        def in_store(stmt: Stmt) -> Stmt:
            if isinstance(stmt, Store) and stmt.array is array:
                return replace(stmt, array=slots, index=(self.slot, *stmt.index))
            return stmt

        return rewrite(rewrite_expressions(_undeclared(step, array), in_load), in_store)


def _undeclared(body: Body, array: Array) -> Body:
    return rewrite(body, lambda s: () if isinstance(s, Declare) and s.symbol is array else s)


def _for_each(array: Array, verb: str, action: Callable[[Index], Stmt]) -> Stmt:
    counters = tuple(Var("element", I32) for _ in array.shape)
    stmt = action(counters)
    for counter, extent in zip(counters[::-1], array.shape[::-1], strict=True):
        stmt = unrolled(counter, extent, (stmt,), f"{verb}_{array.name}")
    return stmt
