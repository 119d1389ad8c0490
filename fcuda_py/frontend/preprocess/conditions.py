"""The value of an `#if` line, whose arithmetic is that of 64-bit integers.

One operand that is unsigned makes the other so, which is why `-1 < 0u` is false. An operand that
`&&`, `||` or `?:` passes over is still parsed, but may divide by zero.

A number may be a guess at the value of some macros. Each value then carries the names of those on
which it rests: `1 || GUESS` rests on none.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from fcuda_py.frontend.limits import NESTING
from fcuda_py.frontend.preprocess.spellings import character_of, integer_of
from fcuda_py.frontend.preprocess.tokens import Token
from fcuda_py.ir import build
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import COMPARISONS, BinaryOp
from fcuda_py.ir.source import Loc
from fcuda_py.ir.types import I64, U64

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}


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


def _apply(op: str, left: _Value, right: _Value) -> _Value:
    if op in ("<<", ">>"):
        count = max(-64, min(64, right.number if op == "<<" else -right.number))
        return _wrapped(left.number << count if count > 0 else left.number >> -count, left.unsigned)
    if op in ("&&", "||"):
        return _Value(int((all if op == "&&" else any)((left.number, right.number))))
    unsigned = left.unsigned or right.unsigned
    a, b = (build.const(side.number, U64 if unsigned else I64) for side in (left, right))
    number = build.int_value(build.binary(cast(BinaryOp, op), a, b)) or 0  # None: divided by zero
    return _Value(number, unsigned and op not in COMPARISONS)


def _guesses(op: str, left: _Value, right: _Value) -> frozenset[str]:
    """The macros on which `left op right` rests."""
    decisive = {"&&": False, "||": True}.get(op)
    if any(bool(side.number) is decisive and not side.guesses for side in (left, right)):
        return frozenset()
    return left.guesses | right.guesses


def _literal(token: Token) -> _Value:
    if token.kind == "number" and (integer := integer_of(token.text)):
        number, suffix = integer
        return _wrapped(number, "u" in suffix or number > I64.max)
    if token.kind == "char" and (code := character_of(token.text)) is not None:
        return _wrapped(code, unsigned=False)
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
