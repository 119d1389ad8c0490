"""Which off-chip accesses of a pipeline become bursts, and how fast an m_axi port then is.

A burst needs one unconditional run of rising, consecutive addresses for each direction of a
bundle. Failing that, each iteration makes requests of its own, one for each run of neighbouring
elements, and only so many can be in flight.
"""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fcuda_py.hardware.adapter import USUAL_LATENCY
from fcuda_py.hardware.dram import Moved
from fcuda_py.hardware.model.banking import at_once
from fcuda_py.hardware.model.circuit import Circuit, MemoryOp
from fcuda_py.hardware.model.values import ONE, ZERO, Value
from fcuda_py.ir.directives import Interface
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.hls_design import HlsModule

_DEFAULT_WIDTH = 512  # of the Vitis flow; the others widen nothing
_ADAPTER_READ, _ADAPTER_WRITE = 8, 5  # cycles that the adapter adds to the memory's latency
USUAL_READ_LATENCY = USUAL_LATENCY + _ADAPTER_READ
USUAL_WRITE_LATENCY = USUAL_LATENCY + _ADAPTER_WRITE
_NEIGHBOURING_BYTES = 64  # a request that starts this near to the one before continues it


class Way(NamedTuple):
    """One direction of one bundle."""

    bundle: str
    is_store: bool


@dataclass(frozen=True)
class Traffic:
    """What one iteration moves in one direction of one bundle."""

    interface: Interface
    accesses: tuple[MemoryOp, ...]
    latency: int
    obstacle: str | None  # why there is no burst
    port_bits: int
    levels: int = 0  # how many loops one burst spans, from the innermost
    runs: tuple[list[MemoryOp], ...] = ()  # if there is no burst, the accesses of each request

    @property
    def is_store(self) -> bool:
        return self.accesses[0].is_store

    @property
    def way(self) -> Way:
        return Way(self.interface.bundle, self.is_store)

    @property
    def is_burst(self) -> bool:
        return self.obstacle is None

    @property
    def requests(self) -> int:
        return at_once([run[0].guard for run in self.runs])

    @cached_property
    def bytes(self) -> int:
        moving = [a.guard for a in self.accesses if not (a.index and self.interface.manual)]
        return at_once(moving) * self.accesses[0].array.type.bytes

    @property
    def beats(self) -> int:
        return max(math.ceil(8 * self.bytes / self.port_bits), self.requests)

    @property
    def least_interval(self) -> float:
        """Each request holds one of the adapter's slots until it is answered."""
        pace = beat_interval(self.interface, self.is_store, self.latency)
        asking = self.requests * self.latency / self.interface.outstanding(self.is_store)
        if self.interface.manual and self.bytes:
            return max(self.beats * pace, asking)
        return self.beats * pace if self.is_burst else asking


def port_latency(module: HlsModule, array: Array) -> int:
    """The memory's latency as the pragma states it, or the flow's default."""
    return module.interfaces[array].latency or (USUAL_LATENCY if module.flow == "vitis" else 0)


def request_latency(module: HlsModule, array: Array, is_store: bool) -> int:
    """The cycles from a request to its answer, through the adapter."""
    return port_latency(module, array) + (_ADAPTER_WRITE if is_store else _ADAPTER_READ)


def beat_interval(interface: Interface, is_store: bool, latency: int) -> float:
    """Cycles for each beat of a long burst: more than 1 if too few beats can be in flight."""
    length = interface.burst_words(is_store)
    return max(1.0, (latency + length) / (length * interface.outstanding(is_store)))


def data_moved(interface: Interface, is_store: bool, size: float, port_bits: int) -> Moved:
    """`size` bytes, without the requests for them."""
    return Moved(size, 8 * size / port_bits / interface.burst_words(is_store))


def moved_by_iteration(
    module: HlsModule, circuit: Circuit, traffic: list[Traffic]
) -> dict[Way, Moved]:
    """A burst that spans the loop has its one request outside it."""
    found = {}
    for flow in traffic:
        bits = flow.interface.word_bits if flow.interface.manual else flow.port_bits
        moved = data_moved(flow.interface, flow.is_store, flow.bytes, bits)
        if not flow.interface.manual:
            jumps = at_once([run[0].guard for run in flow.runs if _run_jumps(circuit, flow, run)])
            moved = moved.plus(Moved(requests=flow.requests, jumps=jumps))
        periods = [module.interfaces[access.array].period for access in flow.accesses]
        found[flow.way] = Moved().plus(moved, statistics.fmean(1 / period for period in periods))
    for asked in circuit.requests:
        interface = module.interfaces[asked.array]
        way, word = Way(interface.bundle, asked.is_store), interface.word_bits // 8
        size = (asked.count.constant or 1) * word
        jumps = _jumps(circuit, asked.first.times(word), size)
        found[way] = found.get(way, Moved()).plus(Moved(requests=1, jumps=int(jumps)))
    return found


def _run_jumps(circuit: Circuit, flow: Traffic, run: list[MemoryOp]) -> bool:
    array = run[0].array
    return _jumps(circuit, flat_address(array, run[0].index).times(array.type.bytes), flow.bytes)


def _jumps(circuit: Circuit, address: Value, size: int) -> bool:
    """Unless each iteration is seen to go on where the `size` bytes of the last one ended."""
    if not circuit.levels:
        return True
    iteration = circuit.levels[-1].iteration
    if any(node is not iteration and node.varies & iteration.varies for node, _ in address.terms):
        return True
    return abs(address.factor(iteration)) > max(size, _NEIGHBOURING_BYTES)


def widened_bits(module: HlsModule, array: Array, start: Value, length: int | None) -> int:
    """The port's width. Vitis widens it as far as a burst's start and length are multiples."""
    limit = module.interfaces[array].widen_bits
    if limit is None:
        limit = _DEFAULT_WIDTH if module.flow == "vitis" else 0
    element = 1 << (max(array.type.bits, 8) - 1).bit_length()
    if (word := module.interfaces[array].word_bits) > element:
        return word
    multiple = math.gcd(start.spacing, start.offset, length or 1)
    return max(element, min(limit, element * (multiple & -multiple)))


def flat_address(array: Array, index: tuple[Value, ...]) -> Value:
    address = ZERO
    for position, extent in zip(index, array.shape, strict=False):
        address = address.times(extent).plus(position)
    return address


def find_traffic(module: HlsModule, circuit: Circuit) -> list[Traffic]:
    """A circuit's off-chip accesses, grouped by bundle and direction."""
    groups: dict[tuple[str, bool], list[MemoryOp]] = {}
    for array, accesses in circuit.by_array.items():
        for access in accesses if array.space is Space.GLOBAL else ():
            if not circuit.is_hoisted(access.node):
                key = module.interfaces[array].bundle, access.is_store
                groups.setdefault(key, []).append(access)
    return [_traffic(module, circuit, tuple(accesses)) for accesses in groups.values()]


def _traffic(module: HlsModule, circuit: Circuit, accesses: tuple[MemoryOp, ...]) -> Traffic:
    array, interface = accesses[0].array, module.interfaces[accesses[0].array]
    latency = request_latency(module, array, accesses[0].is_store)
    addresses = [flat_address(access.array, access.index) for access in accesses]
    if obstacle := _obstacle(module, circuit, accesses, addresses):
        runs = _runs(accesses)
        starts = [
            (run[0].array, flat_address(run[0].array, run[0].index), len(run)) for run in runs
        ]
        bits = min(widened_bits(module, *start) for start in starts or [(array, ZERO, 1)])
        return Traffic(interface, accesses, latency, obstacle, bits, runs=runs)
    start, length, levels = addresses[0], len(accesses), 0
    is_known = True
    for level in reversed(circuit.levels):
        rest = start.minus(Value(((level.iteration, length),)))
        if not is_known or rest.varies & level.iteration.varies:
            break
        start, length, levels = rest, length * (level.trips or 1), levels + 1
        is_known = level.trips is not None
    bits = widened_bits(module, array, start, length if is_known else len(accesses))
    return Traffic(interface, accesses, latency, None, bits, levels)


def _runs(accesses: tuple[MemoryOp, ...]) -> tuple[list[MemoryOp], ...]:
    runs: list[list[MemoryOp]] = []
    for access in (a for a in accesses if a.index):
        last = runs[-1][-1] if runs else None
        is_alike = last and (last.array, last.guard) == (access.array, access.guard)
        if last and is_alike and access.index[-1].minus(last.index[-1]) == ONE:
            runs[-1].append(access)
        else:
            runs.append([access])
    return tuple(runs)


def _obstacle(
    module: HlsModule, circuit: Circuit, accesses: tuple[MemoryOp, ...], addresses: list[Value]
) -> str | None:
    array, first = accesses[0].array, addresses[0]
    if module.interfaces[array].manual:
        return "it makes its own requests"
    if not circuit.levels:
        return "it is not in a pipelined loop"
    if other := next((a.array for a in accesses if a.array is not array), None):
        return f"'{other.name}' uses the same bundle in the same direction"
    if circuit.exits_early:
        return "the loop can end early"
    if any(access.guard for access in accesses):
        return "it is under a condition"
    if len({access.is_store for access in circuit.by_array[array]}) > 1:
        return "the loop both reads and writes it"
    if array.type.bits > 64 and array.type.bits.bit_count() > 1:
        return f"its elements have {array.type.bits} bits, which is not a power of two"
    if any(address.minus(first) != Value((), k) for k, address in enumerate(addresses)):
        return "the accesses of one iteration are not consecutive"
    iteration = circuit.levels[-1].iteration
    if any(node is not iteration and node.varies & iteration.varies for node, _ in first.terms):
        return "its index is not the counter plus a fixed base"
    if (stride := first.factor(iteration)) != len(accesses):
        return f"its index moves by {stride} in each iteration"
    return None
