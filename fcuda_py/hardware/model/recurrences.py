"""Values that one iteration of a pipeline needs from an earlier one.

A path of `c` cycles from a load to a store, whose result is loaded again `d` iterations later,
allows a new iteration only every `c / d` cycles. Where two indices differ by a constant, `d`
follows from the loop counters. Otherwise it is 1, as it is for Vitis, unless a pragma says more.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile

from fcuda_py.hardware.model.banking import banks_of, is_registers
from fcuda_py.hardware.model.circuit import Circuit, Level, MemoryOp
from fcuda_py.hardware.model.values import Node, Terms
from fcuda_py.ir.directives import Storage
from fcuda_py.ir.expressions import Array, Space, Symbol

_Shape = tuple[Terms, ...]


@dataclass(frozen=True)
class Recurrence:
    """A value that `sinks` produce, and that `sources` need `distance` iterations later."""

    symbol: Symbol
    sources: tuple[Node, ...]
    sinks: tuple[Node, ...]
    distance: int = 1
    is_exact: bool = True  # False if the distance is only the worst that could happen
    is_only_pair: bool = False  # one load and one store, whose addresses Vitis can compare
    is_bound: bool = False  # to a kind of RAM, around which Vitis then builds no bypass
    is_certain: bool = False  # exact, and with no condition that could keep it from happening

    @property
    def is_forwarded(self) -> bool:
        """Does the value stay in a register on its way to the next iteration?"""
        is_off_chip = isinstance(self.symbol, Array) and self.symbol.space is Space.GLOBAL
        return (self.is_exact or self.is_only_pair) and self.distance == 1 and not is_off_chip


def find_recurrences(circuit: Circuit, storage: Mapping[Array, Storage]) -> list[Recurrence]:
    """All recurrences of a pipeline, whatever the pragmas say."""
    found = [Recurrence(r.variable, (r.before,), (r.after,)) for r in circuit.registers]
    levels = circuit.levels
    rows_are_known = len(levels) < 2 or bool(levels[-1].trips)
    for array, accesses in circuit.by_array.items():
        own = storage.get(array) or Storage()
        if array.space is Space.STREAM or not levels or _is_scratch(array, accesses, own):
            continue
        loads, stores = _by_shape(accesses, False), _by_shape(accesses, True)
        paired = _only_pairs(accesses, own)
        for stored_shape, writers in stores.items():
            for loaded_shape, readers in loads.items():
                for store, sources, distance, is_exact in _between(
                    levels, loaded_shape, readers, stored_shape, writers
                ):
                    is_certain = is_exact and not store.guard and rows_are_known
                    facts = is_exact, store.node in paired, bool(own.type), is_certain
                    found.append(Recurrence(array, sources, (store.node,), distance, *facts))
    return found


def _is_scratch(array: Array, accesses: Sequence[MemoryOp], storage: Storage) -> bool:
    """Is it registers that each iteration begins by overwriting, so that they carry nothing?"""
    first = takewhile(lambda access: access.is_store and not access.guard, accesses)
    elements = {a.index for a in first if not any(position.terms for position in a.index)}
    return len(elements) == array.size and is_registers(array, storage)


def _only_pairs(accesses: Sequence[MemoryOp], storage: Storage) -> set[Node]:
    """The accesses that share their memory with just one other. Each bank is a memory."""
    banks = [banks_of(access, storage) for access in accesses]
    if any(len(candidates) > 1 for own in banks for candidates in own):
        banks = [() for _ in accesses]
    users = Counter(banks)
    return {access.node for access, own in zip(accesses, banks, strict=True) if users[own] == 2}


def _by_shape(accesses: Sequence[MemoryOp], is_store: bool) -> dict[_Shape, list[MemoryOp]]:
    groups: dict[_Shape, list[MemoryOp]] = {}
    for access in accesses:
        is_beat = len(access.index) < len(access.array.shape)
        if access.is_store == is_store and not (is_beat or access.starts_row):
            groups.setdefault(tuple([i.terms for i in access.index]), []).append(access)
    return groups


def _between(
    levels: Sequence[Level],
    loaded: _Shape,
    loads: Sequence[MemoryOp],
    stored: _Shape,
    stores: Sequence[MemoryOp],
) -> Iterator[tuple[MemoryOp, tuple[Node, ...], int, bool]]:
    """Each store, with the loads that read it at one distance, and whether that is exact."""
    counters = {level.iteration for level in levels}
    # The dimensions along which both indices are the same function of the counters.
    exact = [
        d
        for d, (a, b) in enumerate(zip(loaded, stored, strict=True))
        if a == b and all(node in counters or not node.varies for node, _ in a)
    ]
    moduli = [
        math.gcd(*[factor for node, factor in a + b if node.varies or a != b])
        for a, b in zip(loaded, stored, strict=True)
    ]

    def residues(access: MemoryOp) -> tuple[int, ...]:
        return tuple(
            [i.offset % m if m else i.offset for i, m in zip(access.index, moduli, strict=True)]
        )

    readers: dict[tuple[int, ...], list[MemoryOp]] = {}
    for load in loads:
        readers.setdefault(residues(load), []).append(load)
    factors = [[loads[0].index[d].factor(level.iteration) for d in exact] for level in levels]
    is_exact = len(exact) == len(loaded)
    distance_of = cache(partial(_distance, levels, factors))
    for store in stores:
        at_distance: dict[int, list[Node]] = {}
        for load in readers.get(residues(store), ()):
            gaps = tuple([store.index[d].offset - load.index[d].offset for d in exact])
            if distance := distance_of(gaps, store.ends_row):
                at_distance.setdefault(distance, []).append(load.node)
        for distance, sources in at_distance.items():
            yield store, tuple(sources), distance, is_exact


def _distance(
    levels: Sequence[Level], factors: list[list[int]], gaps: Sequence[int], ends_row: bool
) -> int | None:
    """The fewest iterations after which an index that moves by `factors` has closed `gaps`."""
    trips = levels[-1].trips
    steps = _steps(factors[-1], gaps)
    if (
        steps is not None
        and not ends_row
        and (steps > 0 or not any(factors[-1]))
        and max(steps, 1) < (trips or math.inf)
    ):
        return max(steps, 1)
    row = trips or 1  # a row of unknown length may be that short
    for depth in reversed(range(len(levels) - 1)):
        rest = [gap - factor for gap, factor in zip(gaps, factors[depth], strict=True)]
        steps = _steps(factors[-1], rest)
        if steps is not None and (trips is None or abs(steps) < trips) and levels[depth].trips != 1:
            return 1 if ends_row and depth == len(levels) - 2 else max(row + steps, 1)
        row *= levels[depth].trips or 1
    return None


def _steps(factors: list[int], gaps: Sequence[int]) -> int | None:
    """The number by which all the factors multiply to their gaps, if there is one."""
    steps = next((gap // factor for gap, factor in zip(gaps, factors, strict=True) if factor), 0)
    fits = all(gap == factor * steps for gap, factor in zip(gaps, factors, strict=True))
    return steps if fits else None
