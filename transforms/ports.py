"""Complete the top function's ports: the launch's sizes, and an AXI adapter for each buffer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Interface
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM, Array
from fcuda_py.ir.kernel import Kernel, Port


def assign_ports(kernel: Kernel, part: Part, depths: Mapping[str, int], log: Log) -> Kernel:
    """`depths` are the bytes that co-simulation will provide, by the port's source."""
    bundles = _bundles([p.parameter for p in kernel.ports if isinstance(p.parameter, Array)], part)
    if len(set(bundles.values())) < len(bundles):
        log.missed("bundle", "some buffers share an AXI adapter, and take turns on it", kernel.loc)
    ports = []
    for port in kernel.ports:
        if isinstance(array := port.parameter, Array):
            depth = -(-depths.get(port.source, 0) // array.type.bytes) or array.size or None
            port = replace(port, interface=Interface(f"gmem{bundles[array]}", depth))
        ports.append(port)
    read = effects_of(kernel.body).reads
    ports += [Port(size.name, size) for size in GRID_DIM + BLOCK_DIM if size in read]
    return replace(kernel, ports=tuple(ports))


def _bundles(arrays: list[Array], part: Part) -> dict[Array, int]:
    """An adapter each while there are enough. Only one adapter keeps aliased accesses in order."""
    bundles: dict[Array, int] = {}
    members: list[list[Array]] = []
    for array in arrays:
        aliased = [i for i, group in enumerate(members) if any(a.may_alias for a in group)]
        if array.may_alias and aliased:
            chosen = aliased[0]
        elif len(members) < part.memory_ports:
            chosen = len(members)
            members.append([])
        else:  # elements of different widths on one adapter would lose their bursts
            fit = [(group[0].type.bits != array.type.bits, len(group)) for group in members]
            chosen = fit.index(min(fit))
        members[chosen].append(array)
        bundles[array] = chosen
    return bundles
