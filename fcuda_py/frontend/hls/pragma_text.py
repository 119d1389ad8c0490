"""Split the text of a `#pragma HLS` line into its name and its options.

    HLS array_partition variable = a.b cyclic factor = N * 2

Nothing but its shape ends a value: the next option starts where one operand follows another.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.frontend.lexer import tokenize
from fcuda_py.frontend.tokens import Token
from fcuda_py.ir.source import Loc, Source

Tokens = tuple[Token, ...]
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass(frozen=True)
class PragmaText:
    name: str
    options: dict[str, Tokens]
    condition: Tokens = ()  # of `#pragma HLS if (condition) ...`


def split_pragma(text: str, loc: Loc) -> PragmaText | None:
    """None if the pragma is meant for another tool."""
    tokens = tuple(replace(token, loc=loc) for token in tokenize(Source(loc.source.name, text)))
    if not tokens or tokens[0].text.lower() != "hls":
        return None
    at, condition = 1, Tokens()
    if [token.text.lower() for token in tokens[1:3]] == ["if", "("]:
        at = _end_of_value(tokens, 2)
        condition = tokens[2:at]
    name, at = tokens[at].text.lower() if at < len(tokens) else "", at + 1
    options: dict[str, Tokens] = {}
    while at < len(tokens):
        key, start = tokens[at].text.lower(), at + 2
        has_value = start <= len(tokens) and tokens[at + 1].text == "="
        at = _end_of_value(tokens, start) if has_value else at + 1
        if key not in (",", ";"):
            options[key] = tokens[start:at]
    return PragmaText(name, options, condition)


def _end_of_value(tokens: Tokens, start: int) -> int:
    depth = 0
    for at in range(start, len(tokens)):
        previous, token = tokens[at - 1], tokens[at]
        after_operand = at > start and (previous.kind != "punct" or previous.text in (")", "]"))
        before_option = [t.text for t in tokens[at + 2 : at + 3]] == ["="]
        separates = token.text == ";" or (token.text == "," and before_option)
        if not depth and (separates or (after_operand and token.kind != "punct")):
            return at
        depth += _NESTING.get(token.text, 0)
    return len(tokens)


def spell(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)
