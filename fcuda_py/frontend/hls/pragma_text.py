"""Split the text of a `#pragma HLS` line into its name and its options.

    HLS array_partition variable = a.b cyclic factor = N * 2

Nothing but its shape ends a value: the next option starts where one operand follows another.
Types are no operands, as in `factor=(int)N` and `factor=Size<unsigned int>::value`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fcuda_py.frontend.preprocess.lexer import tokenize
from fcuda_py.frontend.preprocess.tokens import Token
from fcuda_py.frontend.syntax.keywords import QUALIFIERS, TYPE_WORDS
from fcuda_py.ir.source import Loc, Source

Tokens = tuple[Token, ...]
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_OF_TYPES = TYPE_WORDS | QUALIFIERS
_tokenize = lru_cache(maxsize=1024)(tokenize)  # the trial designs of a kernel repeat their pragmas


@dataclass(frozen=True)
class PragmaText:
    name: str
    options: dict[str, Tokens]
    condition: Tokens = ()  # of `#pragma HLS if (condition) ...`


def split_pragma(text: str, loc: Loc) -> PragmaText | None:
    """None if the pragma is meant for another tool."""
    tokens = tuple([Token(t.kind, t.text, loc) for t in _tokenize(Source(loc.source.name, text))])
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
        token = tokens[at]
        after_operand = at > start and _ends_in_operand(tokens[start:at], token)
        before_option = [t.text for t in tokens[at + 2 : at + 3]] == ["="]
        separates = token.text == ";" or (token.text == "," and before_option)
        is_key = at > start and [t.text for t in tokens[at + 1 : at + 2]] == ["="]
        if not depth and (separates or is_key or (after_operand and token.kind != "punct")):
            return at
        depth += _NESTING.get(token.text, 0)
    return len(tokens)


def _ends_in_operand(value: Tokens, following: Token) -> bool:
    *before, last = (token.text for token in value)
    if last == ")" and before[-2:-1] == ["("] and following.kind == "number":
        return False  # a cast to a named type: no option starts with a digit
    if last == ")" and before and before[-1] in _OF_TYPES:
        opening = max((at for at, text in enumerate(before) if text == "("), default=0)
        return before[opening - 1 : opening] in (["sizeof"], ["alignof"])
    if last in _OF_TYPES and following.text in _OF_TYPES:
        return False
    return value[-1].kind != "punct" or last in (")", "]", "}")


def spell(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)
