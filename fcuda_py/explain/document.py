"""What an explanation is made of, whether it ends up as a page or as text.

Every string is plain text, except `Picture.svg`. In prose, backticks mark code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeAlias

from fcuda_py.backend.statements import Line
from fcuda_py.explain.markup import Markup
from fcuda_py.ir.diagnostics import Diagnostic, Remark
from fcuda_py.ir.source import Loc


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Diff:
    before: str
    after: str


@dataclass(frozen=True)
class Quote:
    """Lines of the user's source, and what the compiler said of them."""

    places: Sequence[Loc]
    remarks: Sequence[Remark]


@dataclass(frozen=True)
class Remarks:
    remarks: Sequence[Remark]


@dataclass(frozen=True)
class Table:
    """With no heading, the first cell of a row names it."""

    heading: Sequence[str]
    rows: Sequence[Sequence[str | int]]

    @property
    def cells(self) -> list[list[str]]:
        return [[c if isinstance(c, str) else f"{c:,}" for c in row] for row in self.rows]

    @property
    def alignments(self) -> list[str]:
        """Numbers go to the right."""
        columns = zip(*self.rows, strict=True)
        return [">" if any(isinstance(c, int) for c in column) else "<" for column in columns]


@dataclass(frozen=True)
class Picture:
    caption: str
    svg: Markup
    text: str


@dataclass(frozen=True)
class Graph:
    """A picture that Graphviz lays out."""

    caption: str
    name: str  # of its file
    dot: str
    text: str


@dataclass(frozen=True)
class Panes:
    """The source beside the design."""

    source: Sequence[Loc]  # the lines to show
    notes: Sequence[Remark | Diagnostic]
    top: str
    design: Sequence[Line]


@dataclass(frozen=True)
class Card:
    title: str
    blocks: Sequence[Block]
    verdict: str = ""
    good: bool = False  # whether the verdict is one to be glad of


@dataclass(frozen=True)
class Row:
    """Side by side, where there is room."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Stepper:
    """One card at a time."""

    cards: Sequence[Card]


Block: TypeAlias = (
    Prose | Code | Diff | Quote | Remarks | Table | Picture | Graph | Panes | Card | Row | Stepper
)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]

    def blocks(self) -> Iterator[Block]:
        """All of them, at any depth."""
        return _within(block for section in self.sections for block in section.blocks)


def _within(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Card | Row):
            yield from _within(block.blocks)
        elif isinstance(block, Stepper):
            yield from _within(block.cards)


def whole_line(loc: Loc) -> Loc:
    return Loc(loc.source, loc.line)


def file_name(loc: Loc) -> str:
    return PurePath(loc.source.name).name


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
