"""Which memory bank each port reaches.

Ports that share a buffer in the test, a bundle or a may-alias promise form a group, which lies
together. Each group takes the least used run of banks that has room for its bytes and for its
ports. Where a buffer that is only read has too many ports for one bank, they are dealt out to
several, and the host library gives each bank a copy.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import Array
from fcuda_py.project.component import Component, padded

_PORTS_PER_BANK = 15  # the most that v++ connects: UG1700, "Mapping Kernel Ports to Memory"
_BANKS = re.compile(r"(\w+)\[(\d{1,4})(?::(\d{1,4}))?\]")


@dataclass(frozen=True)
class _Group:
    top: str
    ports: tuple[str, ...]
    buffers: tuple[str, ...]
    bytes: int
    adapters: int  # one for each bundle

    @property
    def names(self) -> list[str]:
        """What `--bank` may call it."""
        return [prefix + buffer for buffer in self.buffers for prefix in (f"{self.top}/", "")]


def link_configuration(
    components: Sequence[Component], part: Part, chosen: Mapping[str, str]
) -> dict[str, str]:
    if part.kind != "alveo":
        if chosen:
            raise Refusal("bank", f"{part.name} has one memory, so there is no bank to choose")
        return {}
    groups = [group for component in components for group in _groups(component)]
    for name in chosen:
        if not any(name in group.names for group in groups):
            known = ", ".join(dict.fromkeys(b for group in groups for b in group.buffers))
            raise Refusal("bank", f"there is no buffer '{name}' to place; there are: {known}")
    lines = ["[connectivity]", *(f"nk={component.top}:1" for component in components)]
    for group, banks in _place(groups, part, chosen).items():
        span = f"{banks[0]}:{banks[-1]}" if len(banks) > 1 else banks[0]
        lines += [f"sp={group.top}_1.{port}:{part.bank_kind}[{span}]" for port in group.ports]
    return {"link.cfg": "\n".join(lines) + "\n"}


def port_warnings(components: Sequence[Component], part: Part) -> Iterator[str]:
    """Each design keeps within the part's ports, but several together may not."""
    needed = sum(group.adapters for component in components for group in _groups(component))
    if needed > part.memory_ports:
        yield (
            f"these kernels have {needed} memory ports and {part.name} has {part.memory_ports}, "
            "so they may not fit in one bitstream: choose fewer with --kernel"
        )


def _groups(component: Component) -> Iterator[_Group]:
    ports = [name for name, port in component.ports.items() if port.interface]
    for names in _joined(component, ports, copying=False):
        pieces = _joined(component, names, copying=True)
        count = min(math.ceil(_group(component, names).adapters / _PORTS_PER_BANK), len(pieces))
        for first in range(count):
            dealt = {name for piece in pieces[first::count] for name in piece}
            yield _group(component, [name for name in names if name in dealt])


def _joined(component: Component, names: list[str], *, copying: bool) -> list[list[str]]:
    """The ports that must lie together. `copying` allows copies of a buffer that is only read."""
    written = {buffer.name for buffer in component.translation.contract.buffers if buffer.written}
    together: networkx.utils.UnionFind[object] = networkx.utils.UnionFind()
    for name in names:
        port = component.ports[name]
        together.union(name, ("bundle", port.interface and port.interface.bundle))
        if port.source in written or not copying:
            together.union(name, ("buffer", port.source))
        if not copying and (address := component.address(component.arguments[port.source])):
            together.union(name, ("allocation", address.allocation))
        if isinstance(port.parameter, Array) and port.parameter.may_alias:
            together.union(name, ("aliased",))
    leaders = dict.fromkeys(together[name] for name in names)
    return [[name for name in names if together[name] == leader] for leader in leaders]


def _group(component: Component, names: list[str]) -> _Group:
    ports = [component.ports[name] for name in names]
    buffers = tuple(dict.fromkeys(port.source for port in ports))
    addresses = (component.address(component.arguments[buffer]) for buffer in buffers)
    allocations = {address.allocation for address in addresses if address}
    size = padded(sum(padded(component.sample.inputs[name].size) for name in allocations))
    bundles = {port.interface.bundle for port in ports if port.interface}
    return _Group(component.top, tuple(names), buffers, size, len(bundles))


def _place(groups: list[_Group], part: Part, chosen: Mapping[str, str]) -> dict[_Group, range]:
    capacity = part.bank_mb << 20
    pinned = {group: banks for group in groups if (banks := _chosen_banks(group, part, chosen))}
    users, filled = [0] * part.banks, [0.0] * part.banks
    placed = {}
    widths = {group: math.ceil(group.bytes / capacity) for group in groups}
    for group in sorted(groups, key=lambda g: (g not in pinned, -widths[g], -g.adapters)):
        width = widths[group]
        runs = [range(first, first + width) for first in range(part.banks - width + 1)]
        roomy = [
            run
            for run in ([pinned[group]] if group in pinned else runs)
            if group.bytes <= sum(capacity - filled[bank] for bank in run)
        ]
        if not roomy:
            where = "the banks chosen" if group in pinned else f"the memory of {part.name}"
            raise Refusal(
                "bank", f"{where} cannot hold the {group.bytes} bytes of {', '.join(group.buffers)}"
            )
        free = [r for r in roomy if max(users[b] for b in r) + group.adapters <= _PORTS_PER_BANK]
        if not free:
            raise _too_many_ports(group, part, group in pinned)
        placed[group] = run = min(free, key=lambda run: sum(users[bank] for bank in run))
        for bank in run:
            users[bank] += group.adapters
            filled[bank] += group.bytes / len(run)
    return {group: placed[group] for group in groups}


def _too_many_ports(group: _Group, part: Part, pinned: bool) -> Refusal:
    ports = f"the {group.adapters} of {group.top}'s {' and '.join(group.buffers)}"
    if group.adapters > _PORTS_PER_BANK:
        problem = f"{ports} must all reach one: give fewer --cores or --decouple pipelines"
    elif pinned:
        problem = f"those chosen have no room for {ports}: choose others with --bank"
    else:
        problem = f"none of {part.name}'s has room for {ports}: give fewer --cores or kernels"
    return Refusal(
        "bank", f"at most {_PORTS_PER_BANK} ports may reach a memory bank, and {problem}"
    )


def _chosen_banks(group: _Group, part: Part, chosen: Mapping[str, str]) -> range | None:
    choices = {_parse(chosen[name], part) for name in group.names if name in chosen}
    if len(choices) > 1:
        raise Refusal("bank", f"{' and '.join(group.buffers)} must lie in the same banks")
    return choices.pop() if choices else None


def _parse(text: str, part: Part) -> range:
    if found := _BANKS.fullmatch(text):
        first, last = int(found[2]), int(found[3] or found[2])
        if found[1].upper() == part.bank_kind and first <= last < part.banks:
            return range(first, last + 1)
    kind, last = part.bank_kind, part.banks - 1
    raise Refusal("bank", f"'{text}' is not on {part.name}, which has {kind}[0] to {kind}[{last}]")
