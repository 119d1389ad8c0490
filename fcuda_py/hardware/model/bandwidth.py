"""Which channel of off-chip memory each bundle reaches, and how long the busiest then takes.

Bundles take the channels in turn, but ports that are stated to be on one buffer share its channel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from fcuda_py.hardware.dram import Moved, mixed_ns, transfer_ns
from fcuda_py.hardware.model.bursts import Way
from fcuda_py.hardware.model.elaborate import Target
from fcuda_py.ir.directives import Interface
from fcuda_py.ir.hls_design import Directive, HlsModule


def aliased_ports(module: HlsModule, alias: Directive) -> dict[str, Interface | None]:
    """The ports that an `alias` pragma names, with None for one that is not m_axi."""
    by_name = {array.name: interface for array, interface in module.interfaces.items()}
    return {name: by_name.get(name) for name in alias.options.get("ports", "").split(",") if name}


def _channels(module: HlsModule, count: int) -> dict[str, int]:
    """The number of each bundle's channel."""
    bundles = {array.name: interface.bundle for array, interface in module.interfaces.items()}
    aliases = [tuple(aliased_ports(module, d)) for d in module.directives if d.name == "alias"]
    leaders = {bundle: bundle for bundle in bundles.values()}
    for ports in (*aliases, *module.same_buffer):
        joined = [leaders[bundles[port]] for port in ports if port in bundles]
        leaders = {b: joined[0] if first in joined else first for b, first in leaders.items()}
    order = list(dict.fromkeys(leaders.values()))
    return {bundle: order.index(first) % count for bundle, first in leaders.items()}


class Bandwidth:
    """Turns off-chip traffic into the cycles that the memory needs for it."""

    def __init__(self, target: Target) -> None:
        self._part = target.part
        self._channels = _channels(target.module, target.part.banks)
        self._buffer_bytes = {  # as far as `depth` tells
            port.bundle: port.depth * max(port.word_bits, array.type.bits) // 8
            for array, port in target.module.interfaces.items()
            if port.depth
        }

    def cycles(self, traffic: Mapping[Way, Moved]) -> float:
        times: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for (bundle, is_store), moved in traffic.items():
            size = self._buffer_bytes.get(bundle, 0)
            times[self._channels[bundle]][is_store] += transfer_ns(
                self._part, moved, is_store, size
            )
        busiest = max((mixed_ns(*both) for both in times.values()), default=0.0)
        if limit := self._part.memory_gb_per_s:
            busiest = max(busiest, sum(moved.bytes for moved in traffic.values()) / limit)
        return busiest / self._part.period_ns

    def least_cycles(self, traffic: Mapping[Way, Moved]) -> float:
        """The cycles for the same bytes in long bursts."""
        return self.cycles({way: Moved(m.bytes, m.full_bursts) for way, m in traffic.items()})
