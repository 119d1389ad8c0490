"""Three views of one allocation. In each, an array has the colour of its memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby

from fcuda_py.explain.document import Graph, Picture, counted, shortened
from fcuda_py.explain.facts.memories import Allocation, Memory, Moment
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures import dot, svg
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.statements import Transfer

_MOST_ARRAYS, _MOST_MOMENTS, _MOST_SQUARES = 24, 40, 256
_ROW, _SQUARE, _SQUARES_IN_ROW = 22, 14, 16


def _shown(allocation: Allocation) -> dict[Array, int]:
    """The arrays that are drawn, the dearest memories first, with the number of each one's."""
    numbered = sorted(enumerate(allocation.memories), key=lambda pair: -pair[1].bram18)
    pairs = [(array, number) for number, memory in numbered for array in memory.tenants]
    return dict(sorted(pairs[:_MOST_ARRAYS], key=lambda pair: pair[1]))


def _event(moment: Moment) -> str:
    stmt = moment.stmt
    name = f"{stmt.direction} {stmt.array.name}" if isinstance(stmt, Transfer) else "threads"
    return f"{shortened(name, 14)}, line {stmt.loc.line}"


def draw_live_ranges(allocation: Allocation) -> Picture:
    arrays, moments = _shown(allocation), allocation.moments[:_MOST_MOMENTS]
    names = [shortened(allocation.names[array], 24) for array in arrays]
    events = list(map(_event, moments))
    left, pitch = max(map(len, names)) * svg.LETTER + 14, 32
    top = max(map(len, events), default=0) * svg.LETTER * 0.72 + 16
    bottom = top + len(arrays) * _ROW
    shapes, rows = [], [f"{n:>3}  {event}" for n, event in enumerate(events, 1)]
    rows.append(" " * max(map(len, names)) + "".join(f"{n:>3}" for n in range(1, len(events) + 1)))
    for column, (moment, event) in enumerate(zip(moments, events, strict=True)):
        x = left + (column + 0.5) * pitch
        ink = svg.TRANSFER if isinstance(moment.stmt, Transfer) else svg.COMPUTE
        shapes.append(svg.line(x, top - 2, x, bottom))
        turned = f"rotate(-45 {x:.0f} {top - 8:.0f})"
        shapes.append(svg.label(x, top - 8, event, fill=ink, font_size=11, transform=turned))
    for row, ((array, number), name) in enumerate(zip(arrays.items(), names, strict=True)):
        y = top + (row + 0.5) * _ROW
        shapes.append(svg.label(left - 8, y, name, "end"))
        for first, length in _stretches([array in moment.live for moment in moments]):
            x = left + first * pitch + 3
            shapes.append(svg.box(x, y - 8, length * pitch - 6, 16, svg.colour(number), rx=8))
        for column in (n for n, moment in enumerate(moments) if array in moment.used):
            shapes.append(tag("circle", cx=left + (column + 0.5) * pitch, cy=y, r=3, fill=svg.INK))
        signs = ("=#=" if array in m.used else "===" if array in m.live else "   " for m in moments)
        rows.append(f"{name:>{max(map(len, names))}} {''.join(signs)}".rstrip())
    cut = len(arrays) < len(allocation.names) or len(moments) < len(allocation.moments)
    caption = "Live ranges, across the regions and transfers. A mark is a use."
    picture = svg.drawing(left + len(moments) * pitch + top * 0.8, bottom + 6, shapes)
    return Picture(caption + (" Only a part is shown." if cut else ""), picture, "\n".join(rows))


def _stretches(flags: list[bool]) -> Iterator[tuple[int, int]]:
    position = 0
    for flag, run in groupby(flags):
        length = len(list(run))
        if flag:
            yield position, length
        position += length


def draw_interference(allocation: Allocation, name: str) -> Graph:
    arrays, names = _shown(allocation), allocation.names
    nodes = {array: f"n{position}" for position, array in enumerate(arrays)}
    graph = allocation.graph.subgraph(arrays)
    statements = [
        dot.statement(
            nodes[array],
            label=f"{shortened(names[array], 24)}\nmemory {number + 1}",
            style="filled",
            margin="0.03,0.03",
            fillcolor=svg.colour(number),
        )
        for array, number in arrays.items()
    ]
    edges = sorted(sorted((nodes[a], nodes[b])) for a, b in graph.edges)
    statements += [dot.statement(f"{a} -- {b}", len=1.4) for a, b in edges]
    neighbours = {a: ", ".join(names[b] for b in arrays if b in graph[a]) for a in arrays}
    rows = [f"{names[a]} (memory {n + 1}): {neighbours[a] or '-'}" for a, n in arrays.items()]
    source = dot.graph("graph", statements, layout="neato", overlap="scale", splines="true")
    caption = "Interference: an edge joins two arrays that are live together."
    return Graph(caption, name, source, "\n".join(rows))


def draw_map(allocation: Allocation) -> Picture:
    numbers = dict.fromkeys(_shown(allocation).values())
    memories = {number: allocation.memories[number] for number in numbers}
    widest = min(max(memory.bram18 for memory in memories.values()), _SQUARES_IN_ROW)
    left, y = 36 + max(widest * _SQUARE, 76), 22
    shapes, rows, longest = [], [], 0
    for number, memory in memories.items():
        tenants = shortened(", ".join(allocation.names[array] for array in memory.tenants), 64)
        shapes += [svg.label(18, y, str(number + 1), "end"), *_blocks(memory, number, y)]
        shapes.append(svg.label(left, y - 7, tenants))
        shapes.append(svg.label(left, y + 8, _geometry(memory), fill=svg.FAINT, font_size=11))
        rows.append(f"memory {number + 1}: {tenants}: {_geometry(memory)}")
        longest = max(longest, len(tenants), len(_geometry(memory)))
        y += max(36, 8 + _SQUARE * math.ceil(min(memory.bram18, _MOST_SQUARES) / _SQUARES_IN_ROW))
    picture = svg.drawing(left + 6 + longest * svg.LETTER, y - 8, shapes)
    return Picture("The memories. One square is one BRAM18.", picture, "\n".join(rows))


def _blocks(memory: Memory, number: int, y: float) -> Iterator[Markup]:
    fill = svg.colour(number)
    for block in range(min(memory.bram18, _MOST_SQUARES)):
        row, column = divmod(block, _SQUARES_IN_ROW)
        x, top = 26 + _SQUARE * column, y - 6 + _SQUARE * row
        yield svg.box(x, top, _SQUARE - 3, _SQUARE - 3, fill, stroke=svg.FAINT)
    if not memory.bram18:
        yield svg.box(26, y - 8, 74, 16, fill, rx=8)
        yield svg.label(63, y, memory.kind, "middle", font_size=10)


def _geometry(memory: Memory) -> str:
    (banks, words), storage = memory.geometry, memory.storage
    bits = memory.array.type.bits * max(memory.array.word, 1)
    shape = f"{counted(banks, 'bank')} of {words:,} x {bits} bits"
    if storage.depth:
        shape = (
            f"FIFO of {storage.depth:,} x {bits} bits" if storage.fifo else f"{shape}, ping-pong"
        )
    return f"{shape}, {f'{memory.bram18} BRAM18' if memory.bram18 else memory.kind}"
