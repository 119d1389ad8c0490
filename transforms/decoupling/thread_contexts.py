"""Where a thread's state waits while the other threads take their steps.

A scalar has an element in an array of slots. So has each element of a small private array, which
then lives in registers for the length of a step, with as many ports as the step needs. Any other
private array is accessed in place, in the row of its thread.
"""

from __future__ import annotations

from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.hardware.quick_costs import accesses_per_iteration
from fcuda_py.ir.build import const
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import effects_of, on_chip_arrays, variables_among
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.rewrite import add_dimensions, find, replace_statements
from fcuda_py.ir.statements import Assign, Body, Declare, Stmt, Store
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.iteration_space import unrolled_nest

_LARGEST_IN_REGISTERS = 32  # elements of one private array


class Slots:
    """The arrays that hold the state of `count` threads. `slot` is the current one's place."""

    def __init__(self, count: int) -> None:
        self.count, self.slot = count, Var("slot", I32)
        self.arrays: dict[Symbol, Array] = {}
        self.partitions: dict[Array, tuple[Partition, ...]] = {}

    def around(self, step: Body, state: Live, bank_arrays: bool) -> Body:
        """`step`, which must not mention `slot`, between restoring its state and saving it."""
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
            is_busy = max(accesses_per_iteration(step, array)) > 1 and bank_arrays
            if array.size > _LARGEST_IN_REGISTERS or (array in state and not is_busy):
                step = add_dimensions(step, {array: self._slots_of(array)}, (self.slot,))
                continue
            declarations = (d for d in find(step, Declare) if d.symbol is array)
            step = replace_statements(step, dict.fromkeys(map(id, declarations), ()))
            self._partition(array, array)
            before.append(Declare(array))
            if array in state:
                restore, save = self._restore_and_save(array)
                before += restore
                after += save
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

    def _partition(self, array: Array, like: Array) -> None:
        """Split `array` completely along the last dimensions, which are those of `like`."""
        extents = enumerate(like.shape, len(array.shape) - len(like.shape))
        self.partitions[array] = tuple(Partition(d, "complete", n) for d, n in extents if n > 1)

    def _restore_and_save(self, array: Array) -> tuple[Body, Body]:
        slots, at = self._slots_of(array), tuple(Var("element", I32) for _ in array.shape)
        self._partition(slots, array)
        restore = Store(array, at, Load(slots, (self.slot, *at)))
        save = Store(slots, (self.slot, *at), Load(array, at))
        return (
            unrolled_nest(at, array.shape, (restore,), f"restore_{array.name}"),
            unrolled_nest(at, array.shape, (save,), f"save_{array.name}"),
        )
