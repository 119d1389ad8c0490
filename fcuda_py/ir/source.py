"""Source files, and places in them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class Source:
    """A decoded file. Its lines end in a bare newline."""

    name: str
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True, slots=True)
class Loc:
    """A place in a file, counted from 1. Line 0 stands for the file as a whole."""

    source: Source
    line: int = 0
    column: int = 0

    @property
    def text(self) -> str:
        lines = self.source.lines
        return lines[self.line - 1] if 0 < self.line <= len(lines) else ""

    def __str__(self) -> str:
        name = self.source.name
        return f"{name}:{self.line}:{max(self.column, 1)}" if self.line else name


NOWHERE = Loc(Source("fcuda", ""))
