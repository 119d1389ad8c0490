"""Draw up a finished design's contract."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from fcuda_py.ir.contract import Buffer, Contract, Overlap, Range
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import GRID_DIM, Array
from fcuda_py.ir.kernel import Kernel, Record


def draw_up(source: Kernel, design: Kernel) -> Contract:
    """`source` is the kernel as the front end read it, with the settings applied."""
    buffers = tuple(_buffer(name, source, design) for name in source.buffers)
    return Contract(
        block=design.block,
        max_block_threads=design.threads,
        shared_bytes=source.shared_bytes,
        ranges=tuple(_ranges(source)),
        buffers=buffers,
        overlaps=tuple(_overlaps(buffers, source)),
        unchecked=design.assumptions,
    )


def _buffer(name: str, source: Kernel, design: Kernel) -> Buffer:
    array, acts = source.buffers[name], effects_of(source.body)
    ports = [port.parameter for port in design.ports if port.source == name]
    words = [p.type.bytes * max(p.word, 1) for p in (array, *ports) if isinstance(p, Array)]
    variable = source.variables.get(name)
    return Buffer(
        name,
        element_bytes=array.type.bytes,
        alignment=max(words),
        padding=max(words),
        read=array in acts.reads,
        written=array in acts.writes,
        size=array.size * array.type.bytes,
        initial=variable.initial.hex() if variable and variable.initial else None,
        variable=variable.qualified if variable else None,
    )


def _ranges(kernel: Kernel) -> Iterator[Range]:
    places = {size: (size.name, 0) for size in GRID_DIM}
    for port in kernel.ports:
        parameter = port.parameter
        members = parameter.members if isinstance(parameter, Record) else ((0, parameter),)
        places |= {s: (port.source, at) for at, s in members if not isinstance(s, Array)}
    for promise in kernel.promises:
        variable, bounds = promise.variable, (promise.low, promise.high, promise.power_of_two)
        type = variable.type
        yield Range(variable.name, *places[variable], type.bytes, type.signed, *bounds)


def _overlaps(buffers: tuple[Buffer, ...], source: Kernel) -> Iterator[Overlap]:
    used = [buffer for buffer in buffers if buffer.read or buffer.written]
    for a, b in combinations(used, 2):
        in_order = source.buffers[a.name].may_alias and source.buffers[b.name].may_alias
        if (a.written or b.written) and not in_order and not (a.size and b.size):
            yield Overlap(a.name, b.name, "none")
