"""Each global access: its address, its set of elements, and its bursts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from fcuda_py.analyses.memory.accesses import ControlContext
from fcuda_py.analyses.memory.addresses import TileAddress
from fcuda_py.analyses.memory.tiles import TileAccess
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Polynomial
from fcuda_py.analyses.symbolic.sets import Points, Polyhedra, bounded_effort
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.backend.names import Names
from fcuda_py.explain.document import (
    Block,
    Card,
    Picture,
    Prose,
    Quote,
    Remarks,
    Row,
    Section,
    Table,
    shortened,
    whole_line,
)
from fcuda_py.explain.facts.footprints import Footprint, Group, find_groups, footprint
from fcuda_py.explain.facts.trace import grid_of, trace
from fcuda_py.explain.pictures.footprint import draw_footprints
from fcuda_py.explain.record import Record
from fcuda_py.explain.spelling import formula
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.types import I64

_MOST_PICTURED = 24  # groups
_MOST_MEMBERS = 5
_TOPICS = ("burst", "reuse", "table", "wide")
_LONGEST_FORMULA = 600

_INTRODUCTION = (
    "An address is taken apart into a base, which all threads share, and coordinates times "
    "strides. The coordinates are affine, so isl can describe the set that a block touches under "
    "its guards, and each row of that set is one burst. The pictures show the touched elements, "
    "and each burst from the mark where it starts."
)
_DECOUPLED = (
    "The threads are decoupled work-items, so there are no tiles. Each load is a request of its "
    "own, and other threads take their steps while it is in flight. Stores to a buffer that the "
    "kernel never reads leave through a FIFO, to a task of their own."
)
_STENCIL = (
    "The threads read windows that slide with them, so grid and threads become one scan. Each "
    "element comes in once, and line buffers keep it until the last window has passed over it."
)
_STREAM = (
    "Each thread touches only its own elements, which follow those of the thread before it. So "
    "grid and threads become one scan, and the buffers stream through it with no tiles."
)
_TILED = "For comparison, here is what one block touches, and how `-O1` would move it."


def accesses(record: Record) -> Section:
    blocks: list[Block]
    if record.ran("stencil"):
        blocks = [
            Prose(_STREAM if record.remarks("stream") else _STENCIL),
            Remarks(record.remarks("stencil", "stream", *_TOPICS)),
        ]
    elif record.ran("decoupling"):
        blocks = [Prose(_DECOUPLED), Remarks(record.remarks("decouple"))]
    elif not record.ran("bursts"):
        blocks = [Prose("This design makes no bursts: it accesses memory in place.")]
    else:
        blocks = [Prose(_INTRODUCTION), *_Cards(record).all()]
    if record.streams:
        with suppress(Refusal):  # `-O1` may need more BRAM
            if (tiled := record.at_level_1).ran("bursts"):
                blocks += [Prose(f"{_TILED} {_INTRODUCTION}"), *_Cards(tiled).all()]
    return Section("accesses", "Global accesses", blocks)


class _Cards:
    def __init__(self, record: Record) -> None:
        self._record, self._kernel = record, record.before("bursts")
        self._space = Polyhedra(self._kernel)
        self._trace = cache(lambda block: trace(self._kernel, record.example, block))
        uniform = effects_of(self._kernel.body).symbols - self._space.algebra.varying
        self._uniform_names = [symbol.name for symbol in uniform]
        self._untold = record.remarks(*_TOPICS)

    def all(self) -> Iterator[Block]:
        groups = find_groups(self._kernel, self._record.after("bursts"), self._space)
        cards = [self._card(group, number < _MOST_PICTURED) for number, group in enumerate(groups)]
        yield from cards
        if self._untold:
            yield Card(
                "Outside the thread loops" if cards else "All accesses", [Remarks(self._untold)]
            )
        elif not cards:
            yield Prose("The threads touch no global memory.")

    def _card(self, group: Group, pictured: bool) -> Card:
        name, places = group.array.name, [access.loc for access in group.accesses]
        about = [
            remark
            for remark in self._record.remarks(*_TOPICS)
            if remark.loc in places and f"'{name}'" in remark.message
        ]
        self._untold = [remark for remark in self._untold if remark not in about]
        reused = not (group.staged or group.obstacle) and any(r.id == "reuse" for r in about)
        served = group.staged or reused
        remarks = [remark for remark in about if remark.applied == served]
        lines = list(dict.fromkeys(map(whole_line, places)))[:_MOST_MEMBERS]
        blocks: list[Block] = [Quote(lines, remarks)]
        if group.obstacle and not remarks:
            blocks.append(Prose(f"No burst: {group.obstacle}."))
        blocks.append(Table((), list(self._forms(group))))
        if pictured and group.tile:
            blocks.append(Row(self._pictures(group) or [Prose(_NO_PICTURE)]))
        deeds = dict.fromkeys("written" if access.writes else "read" for access in group.accesses)
        verdict = "bursts" if group.staged else "on chip already" if reused else "direct"
        return Card(f"`{name}`, {' and '.join(deeds)}", blocks, verdict, served)

    def _forms(self, group: Group) -> Iterator[tuple[str, str]]:
        if not (tile := group.tile):
            yield "index", shortened(formula(group.accesses[0].index[0]), _LONGEST_FORMULA)
            return
        axes = list(map(Names(self._uniform_names).fresh, _axes(tile.address)))
        terms = [
            axis if stride == ONE else f"{_bracketed(self._text(stride))} * {axis}"
            for axis, stride in zip(axes, tile.address.strides, strict=True)
        ]
        base = [_bracketed(self._text(tile.address.base))] if tile.address.base != ZERO else []
        yield "address", " + ".join(base + terms)
        alike: dict[ControlContext, list[TileAccess]] = {}  # under the same guards and loops
        for member in tile.members:
            alike.setdefault(member.access.context, []).append(member)
        for first, *others in list(alike.values())[:_MOST_MEMBERS]:
            mine, *theirs = dict.fromkeys(map(self._coordinates, (first, *others)))
            yield ", ".join(axes), mine
            with suppress(Unknown), bounded_effort():
                yield "isl set", self._set(first.points, axes)
            if theirs:
                yield "likewise", "\n".join(_first_few(theirs))
        if len(alike) > _MOST_MEMBERS:
            yield "...", f"and under {len(alike) - _MOST_MEMBERS} more conditions"

    def _coordinates(self, member: TileAccess) -> str:
        return ", ".join(map(self._text, member.address.coordinates))

    def _text(self, polynomial: Polynomial) -> str:
        return shortened(formula(self._space.algebra.expression(polynomial, I64)), _LONGEST_FORMULA)

    def _set(self, points: Points, axes: list[str]) -> str:
        """As isl prints it, but with the source's names."""

        def spelled(found: re.Match[str]) -> str:
            factor, name = found.groups()
            is_axis = name not in self._space.parameters
            text = axes[int(name[1:])] if is_axis else self._text(self._space.parameters[name])
            return f"{factor}{'*' if factor else ''}{_bracketed(text)}"

        text = str(self._space.without_facts(points)).rpartition("-> ")[2]
        text = re.sub(r"\b(\d*)([cip]\d+)\b", spelled, text)
        return shortened(text.replace("; ", ";\n  "), 2 * _LONGEST_FORMULA)

    def _pictures(self, group: Group) -> list[Picture]:
        """For the middle, first and last block of the grid, as far as their outlines differ."""
        x, y, z = grid_of(self._kernel, self._record.example)
        blocks: list[Dim3] = [(x // 2, y // 2, z // 2), (0, 0, 0), (x - 1, y - 1, z - 1)]
        shown: dict[tuple[int, ...], tuple[str, Footprint]] = {}
        for block in dict.fromkeys(blocks):
            visit = next((v for v in self._trace(block) if v and v.stmt is group.region), None)
            with suppress(Unknown):
                if visit and (found := footprint(group, self._space, visit.known)).touched:
                    axes = block[: 3 if z > 1 else 2 if y > 1 else 1]
                    where = "Merged block" if self._kernel.merging else "Block"
                    where += f" {axes[0] if len(axes) == 1 else axes}"
                    if visit.counters:
                        where += ", in its first round,"
                    shown.setdefault(tuple(run.length for run in found.runs), (where, found))
        return draw_footprints(dict(shown.values()), group.array.name) if shown else []


_NO_PICTURE = "There is no picture: in this launch, the blocks touch nothing here or too much."


def _axes(address: TileAddress) -> list[str]:
    rank = len(address.strides)
    return [*(f"axis{n}" for n in range(rank - 3)), "plane", "row", "col"][-rank:]


def _first_few(texts: list[str]) -> list[str]:
    rest = len(texts) - _MOST_MEMBERS
    return texts[:_MOST_MEMBERS] + ([f"and {rest} more"] if rest > 0 else [])


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text else text
