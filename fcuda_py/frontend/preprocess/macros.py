"""Macro expansion, by Dave Prosser's algorithm for the C standard.

Every token carries the set of macros that it came from, and never calls one of those. The set
grows with each expansion and there are only so many macros, which is why expansion ends.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from fcuda_py.frontend.limits import MACRO_DEPTH, NESTING, TokenBudget
from fcuda_py.frontend.preprocess.lexer import Lexeme, scan_text, spell
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc

_CHARACTERS_PER_TOKEN = 8  # `#` and `##` can double a text at each step, so length is charged


@dataclass(frozen=True)
class Macro:
    body: Sequence[Lexeme]
    parameters: tuple[str, ...] | None = None  # None: used without parentheses
    variadic: bool = False  # the last parameter takes all further arguments


def parse_definition(line: Sequence[Lexeme], loc: Loc) -> tuple[str, Macro]:
    """The name and meaning in what follows `#define`."""
    if not line or line[0].kind != "name" or line[0].text == "defined":
        raise Refusal("macro", "'#define' needs the name of a macro", loc)
    name = line[0]
    if len(line) > 1 and line[1].text == "(" and not line[1].spaced:
        close = closing_parenthesis(line, 1)
        macro = Macro(line[close + 1 :], *_parameters(line[2:close], name))
    else:
        macro = Macro(line[1:])
    if macro.body and "##" in (macro.body[0].text, macro.body[-1].text):
        raise Refusal("macro", "'##' needs a token on each side", name.loc)
    return name.text, macro


def _parameters(lexemes: Sequence[Lexeme], name: Lexeme) -> tuple[tuple[str, ...], bool]:
    items = list(lexemes)
    variadic = bool(items) and items[-1].text == "..."
    if variadic:
        items.pop()
        if not items or items[-1].text == ",":
            items.append(Lexeme("name", "__VA_ARGS__", name.loc))
    names = tuple(item.text for item in items[::2] if item.kind == "name")
    if ",".join(names) != "".join(item.text for item in items) or len(set(names)) < len(names):
        message = f"the parameters of '{name.text}' must be different names, between commas"
        raise Refusal("macro", message, name.loc)
    return names, variadic


def closing_parenthesis(lexemes: Sequence[Lexeme], start: int) -> int:
    depth = 0
    for index in range(start, len(lexemes)):
        depth += (lexemes[index].text == "(") - (lexemes[index].text == ")")
        if depth == 0:
            return index
    raise Refusal("macro", "this '(' is never closed", lexemes[start].loc)


def quote(text: str) -> str:
    return '"' + _escape(text) + '"'


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


class _Input:
    """Tokens to be read, in front of which expansions are put back to be read again."""

    def __init__(self, lexemes: Iterable[Lexeme]) -> None:
        self._rest = iter(lexemes)
        self.pending: list[Lexeme] = []  # the next one last

    def take(self) -> Lexeme | None:
        return self.pending.pop() if self.pending else next(self._rest, None)

    def take_parenthesis(self) -> bool:
        following = self.take()
        if following is None or following.text == "(":
            return following is not None
        self.pending.append(following)
        return False

    def take_operand(self) -> Iterator[Lexeme]:
        """The name after `defined`, and the parenthesis before it if there is one."""
        while (lexeme := self.take()) is not None:
            yield lexeme
            if lexeme.text != "(":
                return


class Expander:
    def __init__(self, find: Callable[[Lexeme], Macro | None], budget: TokenBudget) -> None:
        self._find = find
        self.budget = budget

    def expand(
        self, lexemes: Iterable[Lexeme], nesting: int = 0, *, in_condition: bool = False
    ) -> Iterator[Lexeme]:
        rest = _Input(lexemes)
        while (lexeme := rest.take()) is not None:
            callable_name = lexeme.kind == "name" and lexeme.text not in lexeme.hidden
            macro = self._find(lexeme) if callable_name else None
            if macro is None or (macro.parameters is not None and not rest.take_parenthesis()):
                yield lexeme
                if in_condition and lexeme.text == "defined":
                    yield from rest.take_operand()
            else:
                rest.pending += reversed(self._call(lexeme, macro, rest, nesting))

    def _call(self, name: Lexeme, macro: Macro, rest: _Input, nesting: int) -> list[Lexeme]:
        arguments: dict[str, list[Lexeme]] = {}
        hidden = name.hidden
        if macro.parameters is not None:
            arguments, close = _read_arguments(name, macro, rest)
            hidden &= close.hidden
        if len(hidden) >= MACRO_DEPTH or nesting > NESTING:
            limit = NESTING if nesting > NESTING else MACRO_DEPTH
            message = f"macros nest more than {limit:,} deep here; write this more directly"
            raise Refusal("macro-limit", message, name.loc)
        self.budget.spend(2 + len(hidden) // 8 + sum(map(len, arguments.values())), name.loc)
        body = _Call(self, name.loc, macro, arguments, nesting).substitute(macro.body)
        return self._hide(body, hidden | {name.text}, name)

    def _hide(self, body: list[Lexeme], hidden: frozenset[str], name: Lexeme) -> list[Lexeme]:
        unions = {old: old | hidden for old in {item.hidden for item in body}}
        self.budget.spend(sum(map(len, unions.values())) // 8, name.loc)
        result = [
            Lexeme(item.kind, item.text, item.loc, item.spaced, unions[item.hidden])
            for item in body
        ]
        return _respaced(result, name.spaced)


def _read_arguments(
    name: Lexeme, macro: Macro, rest: _Input
) -> tuple[dict[str, list[Lexeme]], Lexeme]:
    """The arguments by parameter, and the parenthesis that closes them."""
    parameters = macro.parameters or ()
    arguments: list[list[Lexeme]] = [[]]
    depth = 0
    while (lexeme := rest.take()) is not None and (depth or lexeme.text != ")"):
        depth += (lexeme.text == "(") - (lexeme.text == ")")
        takes_the_rest = macro.variadic and len(arguments) == len(parameters)
        if lexeme.text == "," and not depth and not takes_the_rest:
            arguments.append([])
        else:
            arguments[-1].append(lexeme)
    if lexeme is None:
        raise Refusal("macro", f"the call of macro '{name.text}' is never closed", name.loc)
    if macro.variadic and len(arguments) == len(parameters) - 1:
        arguments.append([])
    if not parameters and arguments == [[]]:
        arguments = []
    if len(arguments) != len(parameters):
        message = f"macro '{name.text}' takes {len(parameters)} argument(s), not {len(arguments)}"
        raise Refusal("macro", message, name.loc)
    return dict(zip(parameters, arguments, strict=True)), lexeme


class _Call:
    """One use of a macro: puts the arguments into its body, and applies `#` and `##`."""

    def __init__(
        self,
        expander: Expander,
        loc: Loc,
        macro: Macro,
        arguments: dict[str, list[Lexeme]],
        nesting: int,
    ) -> None:
        self._expander, self._loc, self._arguments = expander, loc, arguments
        self._nesting = nesting
        self._variadic = macro.parameters[-1] if macro.parameters and macro.variadic else None
        self._expansions: dict[str, list[Lexeme]] = {}

    def substitute(self, body: Sequence[Lexeme]) -> list[Lexeme]:
        result: list[Lexeme] = []
        index = 0
        while index < len(body):
            operand, index = self._operand(body, index)
            while index + 1 < len(body) and body[index].text == "##":
                before_rest = body[index - 1].text == "," and body[index + 1].text == self._variadic
                right, index = self._operand(body, index + 1)
                if before_rest:  # GNU's `, ##__VA_ARGS__` drops the comma if nothing follows
                    operand = operand + right if right else operand[:-1]
                else:
                    operand = self._paste(operand, right)
            result += operand
        return result

    def _operand(self, body: Sequence[Lexeme], index: int) -> tuple[list[Lexeme], int]:
        """What stands for the body's token at `index`, and the index after it."""
        item = body[index]
        before = body[index - 1].text if index else ""
        after = body[index + 1].text if index + 1 < len(body) else ""
        end = index + 1
        if item.text == "#" and (after in self._arguments or after == "__VA_OPT__"):
            operand, end = self._operand(body, end)
            result = [self._stringify(operand)]
        elif item.text == "__VA_OPT__" and after == "(" and self._variadic:
            result, end = self._optional(body, end, self._variadic)
        elif item.text not in self._arguments:
            result = [Lexeme(item.kind, item.text, self._loc, item.spaced)]
        elif before in ("#", "##") or after == "##":
            result = self._arguments[item.text]
        else:
            result = self._expanded(item.text)
        self._expander.budget.spend(len(result) or 1, self._loc)
        return _respaced(result, item.spaced), end

    def _optional(self, body: Sequence[Lexeme], start: int, rest: str) -> tuple[list[Lexeme], int]:
        close = closing_parenthesis(body, start)
        inner = body[start + 1 : close]
        if any(item.text == "__VA_OPT__" for item in inner):
            raise Refusal("macro", "'__VA_OPT__' cannot hold another", self._loc)
        self._expander.budget.spend(len(inner), self._loc)
        return self.substitute(inner) if self._expanded(rest) else [], close + 1

    def _expanded(self, parameter: str) -> list[Lexeme]:
        if parameter not in self._expansions:
            lexemes = self._expander.expand(self._arguments[parameter], self._nesting + 1)
            self._expansions[parameter] = list(lexemes)
        return self._expansions[parameter]

    def _stringify(self, lexemes: list[Lexeme]) -> Lexeme:
        self._charge(lexemes)
        escaped = (
            Lexeme(item.kind, _escape(item.text), item.loc, item.spaced)
            if item.kind in ("string", "char")
            else item
            for item in lexemes
        )
        return Lexeme("string", f'"{spell(escaped)}"', self._loc)

    def _paste(self, left: list[Lexeme], right: list[Lexeme]) -> list[Lexeme]:
        if not left or not right:
            return left + right
        self._charge([*left, right[0]])
        # Where the two make no single token they stay apart, as they do for Visual Studio.
        joined = scan_text(left[-1].text + right[0].text, self._loc)
        if len(joined) != 1 or joined[0].text != left[-1].text + right[0].text:
            return left + right
        return left[:-1] + _respaced(joined, left[-1].spaced) + right[1:]

    def _charge(self, lexemes: list[Lexeme]) -> None:
        length = sum(len(item.text) for item in lexemes)
        self._expander.budget.spend(4 + length // _CHARACTERS_PER_TOKEN, self._loc)


def _respaced(lexemes: list[Lexeme], spaced: bool) -> list[Lexeme]:
    if not lexemes or lexemes[0].spaced == spaced:
        return lexemes
    first = lexemes[0]
    return [Lexeme(first.kind, first.text, first.loc, spaced, first.hidden), *lexemes[1:]]
