"""Loads and stores in a circuit, less those that Vitis removes.

A load of what was just loaded or stored reuses that value, and a store that is overwritten goes.
A load that may or may not read an earlier store has to wait for it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import islice

from fcuda_py.hardware.model.arithmetic import Arithmetic
from fcuda_py.hardware.model.circuit import Circuit, Guard, Index, MemoryOp, exclude_each_other
from fcuda_py.hardware.model.values import ALWAYS, ZERO, Node, Terms, Value, bare, number
from fcuda_py.hardware.operators import WIRE, logic
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.hls_design import HlsModule
from fcuda_py.ir.source import Loc
from fcuda_py.ir.types import I64

_STORES_SEARCHED = 32  # by a load, for one that it must wait for


@dataclass
class _Content:
    value: Value
    valid: Guard  # where `value` is what the element holds
    access: MemoryOp
    store: MemoryOp | None  # the last one


class Accesses:
    """Adds loads and stores to a circuit, and tracks what each element holds."""

    def __init__(self, module: HlsModule, circuit: Circuit, arithmetic: Arithmetic) -> None:
        self._module, self._circuit, self._arithmetic = module, circuit, arithmetic
        self.changing: frozenset[object] = frozenset()  # the arrays that the pipeline writes
        self.independent: set[Array] = set()  # those under `dependence intra false`
        self.starts_row = self.ends_row = False
        # Two indices with the same terms are the same element only if their offsets are equal.
        self._contents: dict[Array, dict[tuple[Terms, ...], dict[Index, _Content]]] = {}
        self._stores: dict[Array, dict[MemoryOp, None]] = {}
        self._effects: dict[Node, None] = {}

    def effects(self) -> list[Node]:
        """The accesses that count even if nothing uses their result."""
        return list(self._effects)

    def load(self, array: Array, index: Index, guard: Guard, loc: Loc) -> Value:
        if self._is_queue(array):
            return bare(self._add(array, index, None, guard, loc).node)
        if array.contents and not any(i.terms for i in index):
            return self._arithmetic.apply((array, index), WIRE, (), array.type)
        known = self._alike(array, index).get(index)
        if known and guard[: len(known.valid)] == known.valid:
            if not known.access.is_store and guard[: len(known.access.guard)] != known.access.guard:
                known.access.guard = ()
            return known.value
        access = self._add(array, index, None, guard, loc)
        value = bare(access.node)
        if known and known.access.is_store and not exclude_each_other(known.valid, guard):
            value = self._arithmetic.select(
                bare(known.valid[-1][0]), known.value, value, array.type
            )
        if self.starts_row:
            return value
        valid = guard if array.space is Space.GLOBAL else ()  # a RAM may be read just in case
        self._alike(array, index)[index] = _Content(
            value, valid, access, known.store if known else None
        )
        return value

    def store(self, array: Array, index: Index, value: Value, guard: Guard, loc: Loc) -> None:
        if self._is_queue(array):
            self._add(array, index, value, guard, loc)
            return
        alike = self._alike(array, index)
        self._contents[array] = {_shape(index): alike}
        known = alike.get(index)
        stores = self._stores.setdefault(array, {})
        if known and known.store and known.store.guard[: len(guard)] == guard:
            stores.pop(known.store, None)
            self._effects.pop(known.store.node, None)
        access = self._add(array, index, value, guard, loc)
        stores[access] = None
        if known and guard != known.valid == guard[: len(known.valid)]:
            value = self._arithmetic.select(bare(guard[-1][0]), value, known.value, array.type)
            guard = known.valid
        alike[index] = _Content(value, guard, access, access)

    def _alike(self, array: Array, index: Index) -> dict[Index, _Content]:
        return self._contents.setdefault(array, {}).setdefault(_shape(index), {})

    def _is_queue(self, array: Array) -> bool:
        """Does each access take or give the next word, as on a stream or an `hls::burst_maxi`?"""
        interface = self._module.interfaces.get(array)
        return array.space is Space.STREAM or bool(interface and interface.manual)

    def _add(
        self, array: Array, index: Index, stored: Value | None, guard: Guard, loc: Loc
    ) -> MemoryOp:
        is_store, is_queue = stored is not None, self._is_queue(array)
        inputs = self._arithmetic.nodes((*self._address(array, index), stored or ZERO))
        if is_store or array.space in (Space.GLOBAL, Space.STREAM):
            inputs += tuple([node for node, _ in guard])
        if not is_store:
            inputs += self._awaited(array, index, guard)
        type = array.type
        bounds = (type.min, type.max)
        node = Node(logic("ram", type.bits, self._arithmetic.part), inputs, type.bits, *bounds)
        if self._circuit.levels and (is_queue or array in self.changing):
            node.varies = ALWAYS
        if is_store or is_queue:
            self._effects[node] = None
        access = MemoryOp(array, index, node, is_store, guard, loc, self.starts_row, self.ends_row)
        self._circuit.accesses.append(access)
        return access

    def _awaited(self, array: Array, index: Index, guard: Guard) -> tuple[Node, ...]:
        if array in self.independent:
            return ()
        for store in islice(reversed(self._stores.get(array, {})), _STORES_SEARCHED):
            if (
                store.index != index  # that one's value is forwarded
                and all(a.minus(b).may_be_zero() for a, b in zip(store.index, index, strict=True))
                and not exclude_each_other(store.guard, guard)
            ):
                return (store.node,)
        return ()

    def _address(self, array: Array, index: Index) -> list[Value]:
        """The word within a bank, and then what picks the bank."""
        partitions = {p.dimension: p for p in self._module.storage_of(array).partitions}
        word, picks = ZERO, []
        for dimension, (position, extent) in enumerate(zip(index, array.shape, strict=False)):
            if (split := partitions.get(dimension)) and split.kind == "cyclic":
                picks.append(self._arithmetic.integer("%", position, number(split.banks), I64))
                position = self._arithmetic.integer("/", position, number(split.banks), I64)
            elif split and split.kind == "complete":
                picks.append(position)
                continue
            word = word.times(math.ceil(extent / (split.banks if split else 1))).plus(position)
        return [word, *picks]


def _shape(index: Index) -> tuple[Terms, ...]:
    return tuple([position.terms for position in index])
