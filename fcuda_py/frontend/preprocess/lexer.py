"""Text to tokens, before any macro is known.

A number is anything that starts like one (`2.0f`, `1'000`, `0x1p-3`), so no macro can expand
inside it. A stray character is a token too: it may sit in a skipped group or in host code.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from fcuda_py.frontend.limits import TokenBudget
from fcuda_py.frontend.preprocess.tokens import Token, TokenKind
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc, Source

_TOKEN = re.compile(
    r"""
    (?: [^\S\n]++ | [\u200b\ufeff] | //[^\n]*+ | /\*(?s:.*?)\*/ )*+
    (?: (?P<newline> \n++ | \Z )
      | (?P<raw>     (?:u8|[uUL])? R" (?P<fence>[^\s()\\]{0,16}) \( (?s:.*?) \) (?P=fence) " )
      | (?P<open>    /\* | (?:u8|[uUL])? R" [^\s()\\]{0,16} \( )
      | (?P<string>  (?:u8|[uUL])? " (?:[^"\\\n]++|\\.)*+ " )
      | (?P<char>    (?:u8|[uUL])? ' (?:[^'\\\n]++|\\.)*+ ' )
      | (?P<number>  \.?[0-9] (?:[eEpP][+-]|'?\w|\.)*+ )
      | (?P<name>    [\w$]++ )
      | (?P<punct>   \.\.\. | <<= | >>= | ->\* | -> | \+\+ | -- | << | >> | && | \|\| | :: | \#\#
                   | \.\* | [-+*/%&|^<>=!]= | [-+*/%&|^<>=!~?:;,.()\[\]{}\#] )
      | (?P<other>   ["'][^\n]*+ | . )
    )""",
    re.VERBOSE,
)
_SPLICE = re.compile(r"\\[ \t]*\n")
_KINDS: dict[str | None, TokenKind] = {
    "name": "name",
    "number": "number",
    "char": "char",
    "string": "string",
    "raw": "string",
    "punct": "punct",
    "other": "other",
}
_OPERATOR_WORDS = {
    "and": "&&", "or": "||", "not": "!", "not_eq": "!=", "compl": "~", "bitand": "&",
    "bitor": "|", "xor": "^", "and_eq": "&=", "or_eq": "|=", "xor_eq": "^=",
}  # fmt: skip


@dataclass(slots=True)
class Lexeme:
    """A token with what only the preprocessor needs. It is never changed once made."""

    kind: TokenKind
    text: str
    loc: Loc
    spaced: bool = False  # white space comes before it
    hidden: frozenset[str] = frozenset()  # the macros that it came from, and may not call again

    def token(self) -> Token:
        if self.text in _OPERATOR_WORDS and self.kind == "name":
            return Token("punct", _OPERATOR_WORDS[self.text], self.loc)
        return Token(self.kind, self.text, self.loc)


def tokenize(source: Source) -> list[Token]:
    """The tokens of a text that needs no preprocessing."""
    return [lexeme.token() for line in scan_lines(source, TokenBudget()) for lexeme in line]


def scan_text(text: str, loc: Loc) -> list[Lexeme]:
    """The lexemes of a text that the preprocessor made, all placed at `loc`."""
    try:
        lines = list(scan_lines(Source(loc.source.name, text), TokenBudget()))
    except Refusal:
        return [Lexeme("other", text, loc)]
    return [Lexeme(item.kind, item.text, loc, item.spaced) for line in lines for item in line]


def spell(lexemes: Iterable[Lexeme]) -> str:
    """The text of these lexemes, with one space where there was any."""
    return "".join(f" {item.text}" if item.spaced else item.text for item in lexemes).lstrip()


def scan_lines(source: Source, budget: TokenBudget) -> Iterator[list[Lexeme]]:
    """Each line that holds a token, with continued lines joined and comments dropped."""
    places = _Places(source)
    line: list[Lexeme] = []
    for match in _TOKEN.finditer(places.joined):
        group = match.lastgroup or "newline"
        start = match.start(group)
        budget.left -= 1
        if budget.left < 0:
            budget.spend(0, places.loc(start))
        if group == "newline":
            if line:
                yield line
                line = []
        elif group == "open":
            what = "comment" if match[group] == "/*" else "raw string"
            raise Refusal("syntax", f"this {what} never ends", places.loc(start))
        else:
            text = places.verbatim(start, match.end()) if group == "raw" else match[group]
            spaced = not line or start > match.start()
            line.append(Lexeme(_KINDS[group], text, places.loc(start), spaced))


class _Places:
    """Leads from an offset in the text with its continued lines joined back to the file."""

    def __init__(self, source: Source) -> None:
        self.source = source
        parts = _SPLICE.split(source.text)
        self.joined = "".join(parts)
        self._splices = list(accumulate(map(len, parts[:-1])))
        self._removed = list(accumulate(map(len, _SPLICE.findall(source.text)), initial=0))
        self._line, self._line_start, self._counted = 1, 0, 0

    def loc(self, offset: int) -> Loc:
        """Offsets must come in rising order."""
        offset = self._original(offset) if self._splices else offset
        text = self.source.text
        if newlines := text.count("\n", self._counted, offset):
            self._line += newlines
            self._line_start = text.rindex("\n", self._counted, offset) + 1
        self._counted = offset
        return Loc(self.source, self._line, offset - self._line_start + 1)

    def verbatim(self, start: int, end: int) -> str:
        return self.source.text[self._original(start) : self._original(end - 1) + 1]

    def _original(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._splices, offset)]
