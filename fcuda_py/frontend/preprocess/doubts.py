"""Follow, through one pass of the preprocessor, what a missing header may change.

After `#include <config.h>` has failed, that `USE_BIAS` is undefined is only a guess. A conditional
that rests on a guess is in doubt. So are its branches, taken or not, and the macros that they
define, which may put further conditionals in doubt. doubt_check.py asks if a kernel meets any.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fcuda_py.frontend.preprocess.libraries import may_define
from fcuda_py.frontend.preprocess.macro_table import MacroTable
from fcuda_py.frontend.preprocess.tokens import Doubt, Doubts, Token
from fcuda_py.ir.source import Loc

_MOST_NAMED = 5  # headers in a message


class DoubtTracker:
    """`output` is the pass's list of tokens, whose length is the present position."""

    def __init__(self, macros: MacroTable, undefines: Iterable[str], output: list[Token]) -> None:
        self.found = Doubts()
        self._macros, self._undefines, self._output = macros, frozenset(undefines), output
        self._headers: dict[str, int] = {}  # the missing ones, each with when it was last included
        self._changed_at: dict[str, int] = {}
        self._clock = 0
        self._of_macro: dict[str, tuple[Doubt, ...]] = {}
        self._pushed: dict[str, list[tuple[Doubt, ...]]] = {}
        self._unknown_calls: set[str] = set()
        self._branch_starts: dict[Doubt, int] = {}
        self._used: dict[Doubt, int] = {}  # by the macro being expanded, with where that began

    # Headers and macros.

    def note_missing(self, header: str, loc: Loc) -> None:
        self._clock += 1
        self._headers[header] = self._clock
        self.found.missing.append((len(self._output), Doubt(loc, (header,))))

    def note_change(self, macro: str, doubts: tuple[Doubt, ...]) -> None:
        """A `#define` or `#undef`, in a branch with these doubts. One with none settles all."""
        if doubts:
            self._of_macro[macro] = tuple(dict.fromkeys(self._of_macro.get(macro, ()) + doubts))
        else:
            self._of_macro.pop(macro, None)
            self._changed_at[macro] = self._clock

    def note_push(self, macro: str) -> None:
        self._pushed.setdefault(macro, []).append(self._of_macro.get(macro, ()))

    def note_pop(self, macro: str, doubts: tuple[Doubt, ...]) -> None:
        """`#pragma pop_macro` brings the old doubts back with the old definition."""
        if self._pushed.get(macro):
            self._of_macro[macro] = self._pushed[macro].pop() + doubts
            self._changed_at.pop(macro, None)

    def note_unknown_call(self, macro: str) -> None:
        """`#if F(1)` is an error unless some header defines F."""
        self._unknown_calls.add(macro)

    def is_guess(self, macro: str) -> bool:
        is_unknown = macro in self._unknown_calls and macro not in self._macros
        return is_unknown or any(self._inherited(macro)) or any(self._suspects(macro))

    def _inherited(self, macro: str) -> Iterator[Doubt]:
        """Within a branch that is taken, what its own conditional did to a macro is certain."""
        return (d for d in self._of_macro.get(macro, ()) if d not in self._branch_starts)

    def _suspects(self, macro: str) -> Iterator[str]:
        """The missing headers that may have defined it."""
        if macro in self._macros or macro in self._undefines or self._macros.is_standard(macro):
            return
        for header, included_at in self._headers.items():
            if included_at > self._changed_at.get(macro, 0) and may_define(header, macro):
                yield header

    def about(self, macros: Iterable[str], loc: Loc) -> tuple[Doubt, ...]:
        """The doubt of a condition that rests on these macros, if there is one."""
        guesses = sorted(filter(self.is_guess, macros))
        if direct := tuple(macro for macro in guesses if not any(self._inherited(macro))):
            headers = dict.fromkeys(header for macro in direct for header in self._suspects(macro))
            return (Doubt(loc, tuple(headers), direct),)
        return (replace(next(self._inherited(guesses[0]))),) if guesses else ()

    def causes(self, doubts: Sequence[Doubt]) -> list[str]:
        """Notes for an `#error` in a branch with these doubts."""
        if doubts:
            return [f"{doubts[-1].loc}: {cause_of(doubts[-1])}", remedy_for(doubts[-1])]
        if self._headers:
            return [f"{_listed(list(self._headers))} was not found: name its folder with -I"]
        return []

    # Text.

    def begin_branch(self, doubts: Iterable[Doubt]) -> None:
        self._branch_starts |= dict.fromkeys(doubts, len(self._output))

    def end_branch(self, doubts: Iterable[Doubt]) -> None:
        for doubt in doubts:
            if (start := self._branch_starts.pop(doubt, None)) is not None:
                self.found.taken.append((range(start, len(self._output)), doubt))

    def note_skipped(self, tokens: Sequence[Token], doubts: Iterable[Doubt]) -> None:
        for doubt in doubts:
            self.found.skipped.setdefault((len(self._output), doubt), []).extend(tokens)

    def note_use(self, name: str) -> None:
        """Record a use of any name: what is no macro here may be one in a skipped branch."""
        for doubt in self._of_macro.get(name, ()):
            self._used.setdefault(doubt, len(self._output))

    def end_use(self) -> None:
        """Before the expander takes more text. A macro that made no token taints the next one."""
        for doubt, start in list(self._used.items()) if self._used else ():
            if start < len(self._output):
                self.found.uses.append((range(start, len(self._output)), doubt))
                del self._used[doubt]

    @contextmanager
    def outside_the_text(self) -> Iterator[Iterable[Doubt]]:
        """While a directive's operand is expanded. Yields the doubts of the macros that it uses."""
        outer, self._used = self._used, {}
        try:
            yield self._used
        finally:
            self._used = outer


def cause_of(doubt: Doubt) -> str:
    macros = ", ".join(f"'{macro}'" for macro in doubt.macros)
    if not doubt.headers:
        return f"this conditional calls {macros}, which is not defined"
    return f"{_listed(doubt.headers)} was not found, and may define {macros}"


def remedy_for(doubt: Doubt) -> str:
    if not doubt.headers:
        return "include its header, or define it with -D"
    defined, undefined = (" ".join(f"{flag} {m}" for m in doubt.macros) for flag in ("-D", "-U"))
    return f"name the header's folder with -I, or settle the question with {defined} or {undefined}"


def _listed(headers: Sequence[str]) -> str:
    named = " or ".join(f"'{header}'" for header in headers[:_MOST_NAMED])
    return f"{named} or another header" if len(headers) > _MOST_NAMED else named
