"""How often a circuit can start.

The initiation interval is the largest of those that the pragma, the RAM ports, the m_axi ports,
the recurrences and the loop's exit test demand.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from fcuda_py.hardware.dram import Moved
from fcuda_py.hardware.memory import banks
from fcuda_py.hardware.model.banking import banks_of, busy_cycles, is_registers
from fcuda_py.hardware.model.bursts import (
    Traffic,
    Way,
    find_traffic,
    moved_by_iteration,
    request_latency,
)
from fcuda_py.hardware.model.circuit import Circuit, MemoryOp
from fcuda_py.hardware.model.elaborate import Target
from fcuda_py.hardware.model.placement import SLACK, place
from fcuda_py.hardware.model.recurrences import Recurrence, find_recurrences
from fcuda_py.hardware.model.values import Node, ancestors
from fcuda_py.hardware.operators import WIRE, Operator, logic, without_dsps
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.expressions import Array, Space, Symbol

_BYPASS = 0.15  # of a cycle, to pick between a RAM's word and the one just written


@dataclass(frozen=True)
class Limit:
    """Something that keeps iterations at least `interval` cycles apart."""

    interval: float
    cause: str


@dataclass(frozen=True)
class Scheduled:
    """The timing of one circuit."""

    depth: int  # cycles that one iteration takes
    setup: int  # cycles before the first, for what is computed only once
    reported_limit: Limit  # the tightest that Vitis sees
    limit: Limit  # the tightest of all
    traffic: tuple[Traffic, ...]
    moved: Mapping[Way, Moved]  # by one iteration
    violated: tuple[Recurrence, ...]  # certain ones that a pragma denies, and the schedule breaks
    register_bits: int

    @property
    def interval(self) -> int:
        return math.ceil(self.reported_limit.interval)


def schedule(
    target: Target, storage: Mapping[Array, Storage], circuit: Circuit, asked: Schedule
) -> Scheduled:
    """Find a circuit's initiation interval, depth and traffic."""
    traffic = find_traffic(target.module, circuit)
    _time_accesses(target, storage, circuit, traffic)
    wanted = asked.pipeline if isinstance(asked.pipeline, int) else 1
    limit = Limit(wanted, "its trip count" if wanted == 1 else "the interval that its pragma asks")
    limit = _tightest(limit, *_port_limits(storage, circuit, traffic))
    claims, denied = _claims(circuit), []
    for recurrence in find_recurrences(circuit, storage):
        distance = claims.get(recurrence.symbol, recurrence.distance)
        if distance != recurrence.distance and recurrence.is_certain:
            denied.append(recurrence)
        if distance:
            # A pragma that states a distance takes the bypass away, as binding does.
            if recurrence.symbol in claims:
                recurrence = replace(recurrence, distance=distance, is_bound=True)
            limit = _tightest(limit, _recurrence_limit(recurrence, asked, limit, target))
    placed = place(storage, target.module.interfaces, circuit)
    if circuit.levels:  # a word may be read from a RAM before it is known to be needed
        limit = _tightest(limit, Limit(placed.exit_known - 1, "the test that ends it"))
    waits = [Limit(flow.least_interval, _waiting(flow)) for flow in traffic]
    violated = [r for r in denied if _store_latency(r) > r.distance * limit.interval]
    return Scheduled(
        placed.depth,
        placed.setup,
        limit,
        _tightest(limit, *waits),
        tuple(traffic),
        moved_by_iteration(target.module, circuit, traffic),
        tuple(violated),
        math.ceil(placed.waiting_bits / limit.interval),
    )


def _tightest(*limits: Limit) -> Limit:
    return max(limits, key=lambda limit: limit.interval)


def _recurrence_limit(recurrence: Recurrence, asked: Schedule, met: Limit, target: Target) -> Limit:
    interval = _recurrence_interval(recurrence, asked.timing_first)
    if interval > met.interval and not asked.timing_first:
        for node in _on_cycle(recurrence):
            node.operator = without_dsps(node.operator, target.part)
        interval = _recurrence_interval(recurrence, asked.timing_first)
    kind = "a recurrence" if recurrence.is_exact else "a possible dependence"
    return Limit(interval, f"{kind} through '{recurrence.symbol.name}'")


def _store_latency(recurrence: Recurrence) -> int:
    """The cycles from a load until the store that follows from it can be read, at the least."""
    if recurrence.sinks[0] not in _on_cycle(recurrence):
        return 0
    plain = replace(recurrence, distance=1, is_exact=False, is_only_pair=False)
    return _recurrence_interval(plain, timing_first=False)


def _waiting(flow: Traffic) -> str:
    name = flow.accesses[0].array.name
    reason = f" (no burst: {flow.obstacle})" if flow.obstacle else ""
    return f"the requests in flight for '{name}'{reason}"


def _time_accesses(
    target: Target, storage: Mapping[Array, Storage], circuit: Circuit, traffic: list[Traffic]
) -> None:
    in_bursts = {access for flow in traffic if flow.is_burst for access in flow.accesses}
    for array, accesses in circuit.by_array.items():
        kept = storage.get(array) or Storage()
        ram = logic("ram", array.type.bits, target.part)
        for access in accesses:
            if array.space is not Space.GLOBAL:
                access.node.operator = _on_chip(access, kept, ram, target)
            elif access in in_bursts or not access.index:
                access.node.operator = Operator("beat", 0, 1.0)
            else:
                latency = request_latency(target.module, array, access.is_store)
                access.node.operator = Operator("request", latency, 1.0)


def _on_chip(access: MemoryOp, storage: Storage, ram: Operator, target: Target) -> Operator:
    array = access.array
    choices = math.prod(len(candidates) for candidates in banks_of(access, storage))
    if is_registers(array, storage):
        if banks(array.shape, storage.partitions)[0] == 1 and any(i.terms for i in access.index):
            choices = array.size
        ram = WIRE
    elif not access.is_store and array.space is not Space.STREAM:
        ram = replace(ram, latency=ram.latency + 1)
    if choices < 2:
        return ram
    if access.is_store:  # each bank gains an input
        return replace(ram, lut=choices * (array.type.bits // 3 + 1))
    mux = logic("select", array.type.bits, target.part, choices)
    delay = min(ram.delay + mux.delay, 1.0)
    return replace(mux, latency=ram.latency + mux.latency, delay=delay, name="ram")


def _port_limits(
    storage: Mapping[Array, Storage], circuit: Circuit, traffic: list[Traffic]
) -> Iterator[Limit]:
    for array, accesses in circuit.by_array.items():
        repeated = [access for access in accesses if not circuit.is_hoisted(access.node)]
        if repeated and array.space is not Space.GLOBAL:
            busy = busy_cycles(repeated, storage.get(array) or Storage())
            yield Limit(busy, f"the memory ports of '{array.name}'")
    for flow in traffic:
        yield Limit(flow.beats, f"the m_axi port of '{flow.accesses[0].array.name}'")


def _claims(circuit: Circuit) -> dict[Symbol, int | None]:
    """The distances that `dependence` pragmas promise. None stands for never."""
    return {
        claim.array: claim.distance
        for level in circuit.levels
        for claim in level.loop.schedule.dependences
        if not claim.within_iteration and claim.direction in (None, "raw")
    }


def _on_cycle(recurrence: Recurrence) -> list[Node]:
    reached = dict.fromkeys(recurrence.sources)
    for node in ancestors(recurrence.sinks, min(node.serial for node in reached)):
        if any(source in reached for source in node.inputs):
            reached[node] = None
    return list(reached)


def _recurrence_interval(recurrence: Recurrence, timing_first: bool) -> int:
    """The least initiation interval that the recurrence allows."""
    ends = {*recurrence.sources, *recurrence.sinks} if isinstance(recurrence.symbol, Array) else ()
    longest: dict[Node, float] = {}
    for node in _on_cycle(recurrence):
        latency, delay = node.operator.latency, node.operator.delay
        if node in ends and recurrence.is_forwarded:
            picks = node in recurrence.sources and any(source.varies for source in node.inputs)
            latency, delay = 0, _BYPASS if picks else 0.0
        elif latency and node not in ends and not timing_first:
            delay = 0.0  # a core's last stage shares a cycle with the next one's first
        before = max([longest.get(source, 0.0) for source in node.inputs], default=0.0)
        longest[node] = before + latency + delay
    cycles = max(longest.get(sink, 0.0) for sink in recurrence.sinks)
    if recurrence.is_forwarded and recurrence.is_bound and not recurrence.is_exact:
        cycles += 1  # with no bypass, the word goes through the RAM
    if not timing_first and recurrence.is_forwarded:
        return math.floor(cycles + 0.5)  # it gives up the clock's margin before the interval
    return math.ceil(cycles / recurrence.distance - SLACK)
