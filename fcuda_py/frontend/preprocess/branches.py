"""The conditional groups of one file: which branch is taken, and which others might have been."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fcuda_py.frontend.preprocess.doubts import DoubtTracker
from fcuda_py.frontend.preprocess.lexer import Lexeme
from fcuda_py.frontend.preprocess.tokens import Doubt
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc

_OPENERS = ("if", "ifdef", "ifndef")
CONDITIONALS = (*_OPENERS, "elif", "elifdef", "elifndef", "else", "endif")
_PREAMBLE = ("include", "pragma")
_NAME_OF_A_GUARD = re.compile(r".*_(h|hh|hpp|hxx|cuh|cu|inl|included|guard)_*", re.IGNORECASE)

Line = list[Lexeme]
Test = Callable[[Lexeme, Line], tuple[bool, tuple[Doubt, ...]]]


def directive_of(line: Line) -> str | None:
    if line[0].text != "#":
        return None
    return line[1].text if len(line) > 1 else ""


@dataclass
class _Group:
    """An `#if` whose `#endif` is still to come."""

    loc: Loc
    decided: bool  # no later branch is taken
    around: tuple[Doubt, ...]  # the doubts of the branch that holds it
    active: bool = False
    seen_else: bool = False
    own: tuple[Doubt, ...] = ()  # the doubts of its conditions so far
    closed: bool = False  # no later branch could be taken, whatever a missing header says
    doubts: tuple[Doubt, ...] = ()  # why this branch may really be skipped, or taken


class Branches:
    """`test` evaluates a directive's condition. `doubts` are those of the file's `#include`."""

    def __init__(
        self, lines: Sequence[Line], test: Test, tracker: DoubtTracker, doubts: tuple[Doubt, ...]
    ) -> None:
        self._lines, self._test, self._tracker, self._outermost = lines, test, tracker, doubts
        self._groups: list[_Group] = []

    @property
    def active(self) -> bool:
        return not self._groups or self._groups[-1].active

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self._groups[-1].doubts if self._groups else self._outermost

    @property
    def skipped_since(self) -> Loc:
        return next(group for group in self._groups if not group.active).loc

    def end_file(self) -> None:
        if self._groups:
            raise Refusal("directive", "this '#if' has no '#endif'", self._groups[-1].loc)

    def obey(self, index: int) -> None:
        """The conditional directive in this line."""
        name = self._lines[index][1]
        if name.text in _OPENERS:
            self._groups.append(_Group(name.loc, not self.active, self.doubts))
        elif not self._groups:
            raise Refusal("directive", f"this '#{name.text}' has no '#if'", name.loc)
        group = self._groups[-1]
        self._tracker.end_branch(group.own)
        if name.text == "endif":
            self._groups.pop()
            return
        if group.seen_else:
            raise Refusal("directive", f"'#{name.text}' cannot follow '#else'", name.loc)
        group.seen_else = name.text == "else"
        if group.closed or (group.decided and not (group.own or group.around)):
            group.active, group.doubts = False, ()
        else:
            self._enter(group, *self._condition(group, index))

    def _condition(self, group: _Group, index: int) -> tuple[bool, tuple[Doubt, ...]]:
        _, name, *rest = self._lines[index]
        if group.seen_else:
            return True, ()
        if group.decided:  # it is asked only in case a guess was wrong, so it may be faulty
            with suppress(Refusal):
                return self._test(name, rest)
            return True, group.own or group.around
        holds, doubts = self._test(name, rest)
        return holds, () if holds and doubts and self._is_guard(index, doubts[0]) else doubts

    def _enter(self, group: _Group, holds: bool, doubts: tuple[Doubt, ...]) -> None:
        group.active = holds and not group.decided
        group.decided |= holds
        group.closed = holds and not doubts
        group.own = tuple(dict.fromkeys(group.own + doubts))
        group.doubts = group.around + group.own if holds or doubts else ()
        if group.active:
            self._tracker.begin_branch(group.own)

    def _is_guard(self, index: int, doubt: Doubt) -> bool:
        """Whether the group only keeps its own text from being read twice."""
        if (end := self._plain_groups.get(index)) is None:
            return False
        following = [lexeme.text for lexeme in self._lines[index + 1]]
        if following[:3] != ["#", "define", *doubt.macros]:
            return False
        is_named_so = _NAME_OF_A_GUARD.fullmatch(following[2]) is not None
        is_whole_file = end == len(self._lines) - 1 and index <= self._first_text
        if following[3:] == ["1"]:  # `#define TILE_H 1` may well be the default for a height
            return is_named_so and is_whole_file and end - index > 2
        return not following[3:] and (is_named_so or is_whole_file)

    @cached_property
    def _plain_groups(self) -> dict[int, int]:
        """Where each group that has only one branch ends."""
        ends, opened = {}, list[int | None]()
        for index, directive in enumerate(map(directive_of, self._lines)):
            if directive in _OPENERS:
                opened.append(index)
            elif opened and directive in CONDITIONALS:
                start = opened.pop()
                if directive != "endif":
                    opened.append(None)
                elif start is not None:
                    ends[start] = index
        return ends

    @cached_property
    def _first_text(self) -> int:
        """The first line that is neither an `#include` nor a pragma."""
        others = (i for i, line in enumerate(self._lines) if directive_of(line) not in _PREAMBLE)
        return next(others, 0)
