"""Places a circuit's operations in cycles.

Each starts as soon as its inputs and its memory port allow, and short ones chain within a cycle.
Time is counted in cycles, with the logic that a signal has passed in this one as the fraction.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fcuda_py.hardware.model.banking import banks_of, ports
from fcuda_py.hardware.model.circuit import Circuit
from fcuda_py.hardware.model.values import Node
from fcuda_py.hardware.operators import WIRE
from fcuda_py.ir.directives import Interface, Storage
from fcuda_py.ir.expressions import Array, Space

SLACK = 1e-6  # for rounding errors


class Placement(NamedTuple):
    depth: int
    setup: int  # for what is computed once, before the first iteration
    exit_known: int  # the cycles until the exit tests have their results
    waiting_bits: int  # in registers between stages


def place(
    storage: Mapping[Array, Storage], interfaces: Mapping[Array, Interface], circuit: Circuit
) -> Placement:
    """Schedule each operation as soon as possible, and measure the result."""
    queues = _Queues(storage, interfaces, circuit)
    ready: dict[Node, float] = {}  # of the nodes of an iteration
    hoisted: dict[Node, float] = {}
    last_use: dict[Node, int] = {}
    for node in circuit.nodes:
        times, operator = hoisted if circuit.is_hoisted(node) else ready, node.operator
        time = max([times.get(source, 0.0) for source in node.inputs], default=0.0)
        if time % 1 + operator.delay > 1 + SLACK:
            time = math.ceil(time)
        time = queues.start(node, time)
        for source in node.inputs:
            last_use[source] = max(last_use.get(source, 0), int(time))
        times[node] = (int(time) + operator.latency if operator.latency else time) + operator.delay
    most_copies = 2 if circuit.levels else 1  # a longer wait is in a shift register, made of LUTs
    waiting = sum(
        node.bits * min(cycle - math.ceil(ready[node]) + 1, most_copies)
        for node, cycle in last_use.items()
        if node in ready and node.operator is not WIRE and cycle >= ready[node]
    )
    tests = [ready.get(node, 0.0) for node in circuit.exit_tests]
    return Placement(_cycles(ready.values()), _cycles(hoisted.values()), _cycles(tests), waiting)


def _cycles(times: Iterable[float]) -> int:
    return math.ceil(max(times, default=0.0) - SLACK)


class _Queues:
    """Accesses take their memory's port in the order of the text."""

    def __init__(
        self,
        storage: Mapping[Array, Storage],
        interfaces: Mapping[Array, Interface],
        circuit: Circuit,
    ) -> None:
        self._ports: dict[Node, tuple[object, int]] = {}  # and how many each serves in a cycle
        self._taken: Counter[tuple[object, int]] = Counter()
        self._reached: dict[object, int] = {}
        for array, accesses in circuit.by_array.items():
            kept = storage.get(array) or Storage()
            if array.space is Space.GLOBAL:
                singles = [a for a in accesses if a.node.operator.latency]
                if interfaces[array].manual:  # the elements of a word share its request
                    singles = singles[:: max(interfaces[array].word_bits // array.type.bits, 1)]
                self._ports |= {a.node: ((array, a.is_store), 1) for a in singles}
            elif len(accesses) > 1 and not any(p.reshape for p in kept.partitions):
                capacity = ports(array, kept)
                for access in accesses:
                    port = array, access.is_store, banks_of(access, kept)
                    self._ports[access.node] = port, capacity[access.is_store]

    def start(self, node: Node, time: float) -> float:
        """When its port is free, from `time` on. The port is then taken."""
        if node not in self._ports:
            return time
        port, capacity = self._ports[node]
        cycle = max(int(time), self._reached.get(port, 0))
        cycle += self._taken[port, cycle] >= capacity
        self._taken[port, cycle] += 1
        self._reached[port] = cycle
        return max(time, cycle)
