"""What we tell the user: errors, warnings, and remarks on optimisations."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

from fcuda_py.ir.source import NOWHERE, Loc

_EXCERPT_WIDTH = 160


def printable(text: str) -> str:
    """`text` without the characters that would end a line or steer a terminal."""
    return "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)


@dataclass(frozen=True)
class Diagnostic:
    """A message with its place, which prints with an excerpt of the source."""

    severity: Literal["error", "warning", "remark"]
    id: str
    message: str
    loc: Loc = NOWHERE
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.loc}: {self.severity}: {self.message} [{self.id}]", *self._excerpt()]
        lines += [f"note: {note}" for note in self.notes]
        return "\n".join(map(printable, lines))

    def _excerpt(self) -> list[str]:
        if not self.loc.text:
            return []
        column = max(self.loc.column - 1, 0)
        start = column - _EXCERPT_WIDTH // 2 if column >= _EXCERPT_WIDTH else 0
        text = self.loc.text[start : start + _EXCERPT_WIDTH]
        return [f"{self.loc.line:5} | {text}", f"      | {' ' * (column - start)}^"]


class Refusal(Exception):
    """The user's input cannot be used. Any other exception is a bug of ours."""

    def __init__(self, id: str, message: str, loc: Loc = NOWHERE, *notes: str) -> None:
        super().__init__(id, message, loc, *notes)
        self.diagnostic = Diagnostic("error", id, message, loc, notes)

    def __str__(self) -> str:
        return str(self.diagnostic)


@dataclass(frozen=True)
class Remark:
    """An optimisation that was applied, or the reason why it was not."""

    id: str
    applied: bool
    message: str
    loc: Loc = NOWHERE

    def __str__(self) -> str:
        return printable(f"{self.loc}: remark: {self.message} [{self.id}]")


@dataclass
class Log:
    """Collects warnings and remarks, each once, in the order in which they arise."""

    warnings: list[Diagnostic] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def warn(self, id: str, message: str, loc: Loc = NOWHERE) -> None:
        if (warning := Diagnostic("warning", id, message, loc)) not in self.warnings:
            self.warnings.append(warning)

    def applied(self, id: str, message: str, loc: Loc = NOWHERE) -> None:
        self._remark(Remark(id, True, message, loc))

    def missed(self, id: str, message: str, loc: Loc = NOWHERE) -> None:
        self._remark(Remark(id, False, message, loc))

    def withdraw(self, id: str, places: Container[Loc]) -> None:
        """Take back the complaints at these places, which a later pass has met."""
        self.remarks = [r for r in self.remarks if r.applied or r.id != id or r.loc not in places]

    def copy(self) -> Log:
        return Log(list(self.warnings), list(self.remarks))

    def _remark(self, remark: Remark) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)
