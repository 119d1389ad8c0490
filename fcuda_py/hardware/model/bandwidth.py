"""Which bank of off-chip memory each bundle reaches, and how long the busiest bank then takes.

Bundles take the banks in turn, but ports that an `alias` pragma puts on one buffer share its bank.
"""

from __future__ import annotations

from collections.abc import Mapping

from fcuda_py.hardware.model.unrolling import Target
from fcuda_py.ir.design import Design, Directive
from fcuda_py.ir.directives import Interface


def aliased_ports(design: Design, alias: Directive) -> dict[str, Interface | None]:
    by_name = {array.name: interface for array, interface in design.interfaces.items()}
    return {name: by_name.get(name) for name in alias.options.get("ports", "").split(",") if name}


class Bandwidth:
    def __init__(self, target: Target) -> None:
        design, self._part = target.design, target.part
        leaders = {interface.bundle: interface.bundle for interface in design.interfaces.values()}
        for alias in (directive for directive in design.directives if directive.name == "alias"):
            joined = [leaders[i.bundle] for i in aliased_ports(design, alias).values() if i]
            leaders = {b: joined[0] if first in joined else first for b, first in leaders.items()}
        order = list(dict.fromkeys(leaders.values()))
        self._banks = {b: order.index(first) % self._part.banks for b, first in leaders.items()}

    def cycles(self, moved: Mapping[str, float]) -> float:
        """`moved` gives the bytes through each bundle."""
        loads = dict.fromkeys(self._banks.values(), 0.0)
        for bundle, amount in moved.items():
            loads[self._banks[bundle]] += amount
        return max(loads.values(), default=0.0) / self._part.bank_bytes_per_cycle
