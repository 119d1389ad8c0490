"""How many cycles the accesses of one iteration keep an array's memory ports busy.

An access whose bank is not known at compile time takes a port on every bank that it might use.
Only loads from neighbours, such as `a[i]` and `a[i + 1]`, are seen to need different banks.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.hardware.model.circuit import Guard, MemoryOp
from fcuda_py.hardware.model.values import Value
from fcuda_py.ir.directives import Partition, Storage
from fcuda_py.ir.expressions import Array, Space

Banks = tuple[range, ...]  # those that an access may use, along each partitioned dimension

_SMALL_ARRAY = 4  # elements; Vitis makes registers of these by itself
_UNLIMITED = 1 << 30
# Reads, writes and both together that one bank serves in a cycle.
_PORTS = {
    "ram_1p": (1, 1, 1),
    "rom_1p": (1, 1, 1),
    "ram_s2p": (1, 1, 2),
    "fifo": (1, 1, 2),
    "ram_2p": (2, 1, 2),
    "ram_1wnr": (_UNLIMITED, 1, _UNLIMITED),
    "rom_np": (_UNLIMITED, 1, _UNLIMITED),
}


def is_registers(array: Array, storage: Storage) -> bool:
    """Does each element have a register of its own?"""
    if array.space in (Space.GLOBAL, Space.STREAM):
        return False
    if array.size <= _SMALL_ARRAY and array.space is not Space.ARGUMENT and not storage.type:
        return True
    split = {partition.dimension: partition.banks for partition in storage.partitions}
    return all(split.get(d, 1) >= extent for d, extent in enumerate(array.shape))


def ports(array: Array, storage: Storage) -> tuple[int, int, int]:
    """The reads, the writes, and both together that one bank serves in a cycle."""
    if is_registers(array, storage) or (array.space is Space.ROM and not storage.type):
        return _UNLIMITED, _UNLIMITED, _UNLIMITED  # Vitis copies a ROM as often as it is read
    is_fifo = array.space is Space.STREAM or storage.fifo
    return _PORTS.get("fifo" if is_fifo else storage.type or "", (2, 2, 2))


def banks_of(access: MemoryOp, storage: Storage) -> Banks:
    """The banks that the access may use."""
    array, partitions = access.array, storage.partitions
    if (found := access.banks.get(partitions)) is None:
        splits = [p for p in partitions if not p.reshape]
        if array.space is Space.STREAM:
            splits = [Partition(d, "complete", n) for d, n in enumerate(array.shape)]
        found = access.banks[partitions] = tuple(
            [_candidates(access.index[p.dimension], array.shape[p.dimension], p) for p in splits]
        )
    return found


def _candidates(position: Value, extent: int, partition: Partition) -> range:
    if partition.kind == "block":
        size = math.ceil(extent / partition.banks)
        low, high = position.bounds()
        return range(max(low // size, 0), min(high // size + 1, partition.banks))
    if partition.kind == "complete" and position.terms:
        return range(position.offset % position.spacing, extent, position.spacing)
    stride = math.gcd(position.spacing, partition.banks)
    return range(position.offset % stride, partition.banks, stride)


def busy_cycles(accesses: Sequence[MemoryOp], storage: Storage) -> int:
    """The cycles that these accesses to one array need on its busiest bank."""
    reads, writes, both = ports(accesses[0].array, storage)
    if writes == _UNLIMITED:
        return 1
    by_banks: dict[Banks, list[MemoryOp]] = {}
    for access in _one_for_each_word(accesses, storage):
        by_banks.setdefault(banks_of(access, storage), []).append(access)
    loads: Counter[tuple[int, ...]] = Counter()
    stores: Counter[tuple[int, ...]] = Counter()
    for banks, group in by_banks.items():
        reading = _rivals([access for access in group if not access.is_store], storage)
        for tally, rivals in ((loads, reading), (stores, [a for a in group if a.is_store])):
            if count := at_once([access.guard for access in rivals]):
                tally.update(dict.fromkeys(itertools.product(*banks), count))
    demands = (loads, reads), (stores, writes), (loads + stores, both)
    return max(math.ceil(max(tally.values(), default=1) / limit) for tally, limit in demands)


def _rivals(loads: list[MemoryOp], storage: Storage) -> list[MemoryOp]:
    """Of loads that rotate through the banks together, those that meet in the fullest one."""
    splits = [p for p in storage.partitions if p.kind != "block" and not p.reshape]
    rotations: dict[object, dict[tuple[int, ...], list[MemoryOp]]] = {}
    for load in loads:
        base = load.guard, *(load.index[p.dimension].terms for p in splits)
        shift = tuple(load.index[p.dimension].offset % p.banks for p in splits)
        rotations.setdefault(base, {}).setdefault(shift, []).append(load)
    return [load for group in rotations.values() for load in max(group.values(), key=len)]


def at_once(guards: Sequence[Guard], depth: int = 0) -> int:
    """How many of the guards can hold together: the two sides of a branch take turns."""
    if len(guards) < 2:
        return len(guards)
    sides: dict[object, tuple[list[Guard], list[Guard]]] = {}
    for guard in guards:
        if len(guard) > depth:
            node, wanted = guard[depth]
            sides.setdefault(node, ([], []))[wanted].append(guard)
    if not any(all(pair) for pair in sides.values()) and depth > 2:
        return len(guards)
    deeper = [max(at_once(side, depth + 1) for side in pair) for pair in sides.values()]
    return sum(len(guard) == depth for guard in guards) + sum(deeper)


def _one_for_each_word(accesses: Sequence[MemoryOp], storage: Storage) -> Sequence[MemoryOp]:
    """In a reshaped array, neighbours that share a word share one access."""
    joined = {p.dimension: p for p in storage.partitions if p.reshape}
    if not joined:
        return accesses

    def word(dimension: int, position: Value, extent: int) -> object:
        if not (partition := joined.get(dimension)):
            return position
        if partition.kind == "cyclic":
            is_aligned = position.spacing % partition.banks == 0
            return (position.terms, position.offset // partition.banks) if is_aligned else position
        words = math.ceil(extent / partition.banks)
        return (position.terms, position.offset % words) if words > 1 else None

    distinct = {
        (a.is_store, *map(word, itertools.count(), a.index, a.array.shape)): a for a in accesses
    }
    return list(distinct.values())


def split_for_throughput(accesses: Sequence[MemoryOp], storage: Storage, interval: int) -> Storage:
    """Vitis banks a local array by itself where a pipeline walks along a dimension in groups."""
    busy = busy_cycles(accesses, storage)
    taken = {partition.dimension for partition in storage.partitions}
    for dimension in reversed(range(len(accesses[0].array.shape))):
        positions = [access.index[dimension] for access in accesses]
        if busy <= interval or dimension in taken or len({p.terms for p in positions}) > 1:
            continue
        extent, spacing = accesses[0].array.shape[dimension], positions[0].spacing
        splits = [Partition(dimension, "complete", extent)]
        if spacing:
            needed = 1 << (math.ceil(busy / interval) - 1).bit_length()
            factors = math.gcd(needed, spacing), len({position.offset for position in positions})
            splits = [Partition(dimension, "cyclic", factor) for factor in factors]
        for tried in [replace(storage, partitions=(*storage.partitions, s)) for s in splits]:
            if busy > interval and (less := busy_cycles(accesses, tried)) < busy:
                storage, busy = tried, less
    return storage
