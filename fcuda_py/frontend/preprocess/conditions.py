"""The value of an `#if` line, whose arithmetic is that of 64-bit integers.

One operand that is unsigned makes the other so, which is why `-1 < 0u` is false. An operand that
`&&`, `||` or `?:` passes over is still parsed, but may divide by zero.

A number may be a guess at the value of some macros. Each value then carries the names of those on
which it rests: `1 || GUESS` rests on none.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fcuda_py.frontend.limits import NESTING
from fcuda_py.frontend.preprocess.tokens import Token
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc
from fcuda_py.ir.types import I8, I64, U64

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
_COMPARE: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
    "&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b),
}  # fmt: skip
_COMPUTE: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_,
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "/": lambda a, b: _quotient(a, b), "%": lambda a, b: a - b * _quotient(a, b),
}  # fmt: skip
_INTEGER = re.compile(r"(?:(0x[0-9a-f]{1,64}|0b[01]{1,64}|[1-9][0-9]{0,63})|(0[0-7]*))([ul]{0,3})")
_CHARACTER = re.compile(r"(\w*)'(?:([^\\])|\\x([0-9a-fA-F]+)|\\([0-7]{1,3})|\\(.))'")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class _Value(NamedTuple):
    number: int
    unsigned: bool = False
    guesses: frozenset[str] = frozenset()


def evaluate(tokens: Sequence[Token], loc: Loc) -> int:
    """The value of an expression of literals and operators."""
    return evaluate_guessing(tokens, loc, {})[0]


def evaluate_guessing(
    tokens: Sequence[Token], loc: Loc, guesses: Mapping[int, frozenset[str]]
) -> tuple[int, frozenset[str]]:
    """The value, and the macros on which it rests. `guesses` has those of tokens, by position."""
    parser = _Parser(tokens, loc, guesses)
    value = parser.conditional(live=True)
    parser.expect("")
    return value.number, value.guesses


def _wrapped(number: int, unsigned: bool) -> _Value:
    return _Value(int((U64 if unsigned else I64).wrap(number)), unsigned)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


def _apply(op: str, left: _Value, right: _Value) -> _Value:
    if op in ("<<", ">>"):
        count = max(-64, min(64, right.number if op == "<<" else -right.number))
        return _wrapped(left.number << count if count > 0 else left.number >> -count, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = _wrapped(left.number, unsigned).number, _wrapped(right.number, unsigned).number
    if op in _COMPARE:
        return _Value(int(_COMPARE[op](a, b)))
    return _wrapped(_COMPUTE[op](a, b), unsigned)


def _guesses(op: str, left: _Value, right: _Value) -> frozenset[str]:
    decisive = {"&&": False, "||": True}.get(op)
    if any(bool(side.number) is decisive and not side.guesses for side in (left, right)):
        return frozenset()
    return left.guesses | right.guesses


def _literal(token: Token) -> _Value:
    if token.kind == "number" and (
        match := _INTEGER.fullmatch(token.text.lower().replace("'", ""))
    ):
        number = int(match[1], 0) if match[1] else int(match[2], 8)
        return _wrapped(number, "u" in match[3] or number > I64.max)
    if match := _CHARACTER.fullmatch(token.text):
        prefix, plain, hexadecimal, octal, escape = match.groups()
        if hexadecimal or octal:
            code = int(hexadecimal, 16) if hexadecimal else int(octal, 8)
        else:
            code = ord(plain or _ESCAPES.get(escape, escape))
        return _wrapped(code if prefix else int(I8.wrap(code)), unsigned=False)
    found = f"'{token.text}'" if token.text else "the end of the line"
    raise Refusal("directive", f"the condition needs an integer here, not {found}", token.loc)


class _Parser:
    def __init__(
        self, tokens: Sequence[Token], loc: Loc, guesses: Mapping[int, frozenset[str]]
    ) -> None:
        self._guesses, self._count = guesses, len(tokens)
        self._rest = [Token("other", "", loc), *reversed(tokens)]
        self._depth = 0

    def expect(self, text: str) -> None:
        token = self._rest[-1]
        if token.text != text:
            wanted = f"'{text}'" if text else "an operator"
            raise Refusal("directive", f"the condition needs {wanted} here", token.loc)
        self._rest.pop()

    def conditional(self, live: bool) -> _Value:
        condition = self._binary(0, live)
        if self._rest[-1].text != "?":
            return condition
        self._descend()
        then = self.conditional(live and condition.number != 0)
        self.expect(":")
        otherwise = self.conditional(live and condition.number == 0)
        self._depth -= 1
        chosen = then if condition.number else otherwise
        value = _wrapped(chosen.number, then.unsigned or otherwise.unsigned)
        return value._replace(guesses=condition.guesses | chosen.guesses)

    def _binary(self, lowest: int, live: bool) -> _Value:
        left = self._unary(live)
        while (level := _PRECEDENCE.get(self._rest[-1].text, -1)) >= lowest:
            op = self._descend()
            passed_over = op.text == ("||" if left.number else "&&")
            right = self._binary(level + 1, live and not passed_over)
            self._depth -= 1
            if live and op.text in ("/", "%") and right.number == 0:
                raise Refusal("directive", "the condition divides by zero", op.loc)
            left = _apply(op.text, left, right)._replace(guesses=_guesses(op.text, left, right))
        return left

    def _unary(self, live: bool) -> _Value:
        if self._rest[-1].text not in ("(", "+", "-", "~", "!"):
            guesses = self._guesses.get(self._count + 1 - len(self._rest), frozenset())
            return _literal(self._rest.pop())._replace(guesses=guesses)
        op = self._descend().text
        number, unsigned, guesses = self.conditional(live) if op == "(" else self._unary(live)
        self._depth -= 1
        if op == "(":
            self.expect(")")
        if op == "!":
            return _Value(int(number == 0), guesses=guesses)
        value = _wrapped({"-": -number, "~": ~number}.get(op, number), unsigned)
        return value._replace(guesses=guesses)

    def _descend(self) -> Token:
        token = self._rest.pop()
        self._depth += 1
        if self._depth > NESTING:
            message = f"the condition nests more than {NESTING} deep; simplify it"
            raise Refusal("macro-limit", message, token.loc)
        return token
