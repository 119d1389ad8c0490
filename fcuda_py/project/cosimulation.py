"""What co-simulation's memory means for a test bench.

Vitis gives each port a memory of its own, which holds `depth` words from the port's pointer on.
Afterwards it copies each written port's memory back whole, one port after another. Hardware does
not keep different adapters in order either, so no value passes between them, and a test bench may
give them copies of a buffer. Only ports that may alias, and so share an adapter, need one memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array
from fcuda_py.project.component import Component


class _PortUse(NamedTuple):
    """A port on one of the test's allocations."""

    port: str
    source: str
    written: bool
    aligned: bool


def copied_ports(component: Component) -> dict[str, str]:
    """The ports that get a copy of their buffer, each with the port that the copy is named after.

    One writer of each allocation, and its readers, work on the original.
    """
    copied: dict[str, str] = {}
    for groups in _groups(component).values():
        aligned = [group for group in groups if all(access.aligned for access in group)]
        writers = [group for group in aligned if any(access.written for access in group)]
        for group in groups:
            if group not in aligned or group in writers[1:]:
                copied |= {access.port: group[0].port for access in group}
    return copied


def cosimulation_warnings(component: Component) -> Iterator[str]:
    """Warn of launches that `make sim` runs as a card would, and co-simulation cannot."""
    for allocation, groups in _groups(component).items():
        pairs = (pair for group in groups for pair in combinations(group, 2))
        if pair := next((p for p in pairs if p[0].written or p[1].written), None):
            yield (
                f"{component.top}: co-simulation keeps '{pair[0].source}' and '{pair[1].source}' "
                "apart, so `make cosim` may fail on this launch, in which they overlap"
            )
        owner = component.sample.launch.address(allocation)
        if owner and owner.offset:
            yield (
                f"{component.top}: co-simulation has no memory below a pointer, so `make cosim` "
                f"may fail on this launch, which has elements below '{allocation}'"
            )


def _groups(component: Component) -> dict[str, list[list[_PortUse]]]:
    """For each allocation, its ports in groups that must see each other's writes."""
    writes = effects_of(component.translation.kernel.body).writes
    found: dict[str, dict[object, list[_PortUse]]] = defaultdict(lambda: defaultdict(list))
    for name, port in component.ports.items():
        if not (isinstance(array := port.parameter, Array) and port.interface):
            continue
        argument = component.arguments[port.source]
        if argument.terms and (address := component.address(argument)):
            aligned = not address.offset % argument.terms.alignment
            group = (port.interface.bundle, None if array.may_alias else name)
            access = _PortUse(name, port.source, array in writes, aligned)
            found[address.allocation][group].append(access)
    return {allocation: list(groups.values()) for allocation, groups in found.items()}
