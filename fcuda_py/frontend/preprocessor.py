"""The C++ preprocessor: obeys directives, and hands every other line to the macro expander.

The expander pulls tokens only as it needs them, so a directive takes effect exactly between the
lines around it, even among a macro's arguments. Tokens stay tokens from the lexer to the parser:
no text is written and read again, so no two can run together.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fcuda_py.frontend.conditions import evaluate
from fcuda_py.frontend.decoding import read_source
from fcuda_py.frontend.headers import find_header, is_system_header
from fcuda_py.frontend.lexer import Lexeme, scan_lines, scan_text, spell
from fcuda_py.frontend.limits import INCLUDE_DEPTH, Budget
from fcuda_py.frontend.macro_table import MacroTable
from fcuda_py.frontend.macros import Expander, Macro, closing_parenthesis, quote
from fcuda_py.frontend.tokens import Token, TokenStream
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.source import Loc, Source

_COMPUTED = ("__LINE__", "__FILE__", "__COUNTER__")
_OPENERS = ("if", "ifdef", "ifndef")
_ALTERNATIVES = ("elif", "elifdef", "elifndef", "else")
_COST_OF_A_SEARCH = 50  # in tokens, for each folder
_MOST_WARNINGS = 100


def preprocess(
    source: Source,
    defines: Sequence[str],
    include_dirs: Sequence[Path],
    log: Log,
    *,
    undefines: Sequence[str] = (),
    cuda: bool = True,
) -> TokenStream:
    """The tokens that nvcc's device pass would parse or, without `cuda`, those of Vitis."""
    device = _Preprocessor(_initial_macros(defines, cuda), include_dirs, log)
    tokens = host_tokens = device.run(source)
    if cuda and device.asked_for_architecture:
        macros = _initial_macros(defines, cuda)
        macros.undefine("__CUDA_ARCH__")
        host_tokens = _Preprocessor(macros, include_dirs, Log()).run(source)
    missing, unread = tuple(device.missing), tuple(device.unread)
    return TokenStream(tokens, missing, host_tokens, unread, device.switched_off)


def _initial_macros(defines: Sequence[str], cuda: bool) -> MacroTable:
    macros = MacroTable(cuda)
    for define in defines:
        name, equals, value = define.partition("=")
        loc = Loc(Source(f"-D{define}", ""))
        macros.define(scan_text(f"{name} {value if equals else 1}", loc), loc)
    macros.include("assert.h")  # as nvcc does, before the file's first line
    return macros


@dataclass
class _Group:
    """An `#if` whose `#endif` is still to come."""

    loc: Loc
    active: bool
    decided: bool  # no later branch may be taken
    seen_else: bool = False


@dataclass
class _File:
    path: Path
    lines: Iterator[list[Lexeme]]
    name: str  # for `__FILE__`
    repeated: bool = False  # the lexer has charged for its tokens, but only once
    line_shift: int = 0  # for `__LINE__`. Diagnostics ignore `#line`: they quote the real file
    groups: list[_Group] = field(default_factory=list)


class _Preprocessor:
    def __init__(self, macros: MacroTable, include_dirs: Sequence[Path], log: Log) -> None:
        self._macros, self._include_dirs, self._log = macros, include_dirs, log
        self._budget = Budget()
        self._expander = Expander(self._find_macro, self._budget)
        self._files: list[_File] = []
        self._scanned: dict[Path, list[list[Lexeme]]] = {}
        self._once: set[Path] = set()
        self.missing: dict[str, None] = {}
        self.unread: dict[str, None] = {}
        self.switched_off: dict[str, Loc] = {}
        self._counter = 0
        self.asked_for_architecture = False  # if so, the host's pass may see other code

    def run(self, source: Source) -> list[Token]:
        self._files.append(_File(Path(source.name), scan_lines(source, self._budget), source.name))
        lexemes = list(self._apply_pragma_operators(self._expander.expand(self._text())))
        return [lexeme.token() for lexeme in lexemes]

    def _text(self) -> Iterator[Lexeme]:
        """The tokens of all active lines that are not directives."""
        while True:
            file = self._files[-1]
            line = next(file.lines, None)
            if line is None:
                if file.groups:
                    raise Refusal("directive", "this '#if' has no '#endif'", file.groups[-1].loc)
                if len(self._files) == 1:
                    return
                self._files.pop()
                continue
            active = not file.groups or file.groups[-1].active
            if not active and (name := _defined_by(line)):
                self.switched_off.setdefault(name, next(g for g in file.groups if not g.active).loc)
            if line[0].text != "#":
                if active:
                    self._budget.spend(len(line) if file.repeated else 0, line[0].loc)
                    yield from line
            elif len(line) > 1 and line[1].text in (*_OPENERS, *_ALTERNATIVES, "endif"):
                self._conditional(line[1], line[2:], active)
            elif len(line) > 1 and active:
                self._budget.spend(len(line), line[0].loc)
                yield from self._directive(line[1], line[2:], line[0].loc)

    def _find_macro(self, name: Lexeme) -> Macro | None:
        self.asked_for_architecture |= name.text == "__CUDA_ARCH__"
        if name.text not in _COMPUTED:
            return self._macros.find(name.text)
        if name.text == "__FILE__":
            return Macro([Lexeme("string", quote(self._files[-1].name), name.loc)])
        if name.text == "__LINE__":
            return Macro([_number(name.loc.line + self._files[-1].line_shift, name.loc)])
        self._counter += 1
        return Macro([_number(self._counter - 1, name.loc)])

    def _warn(self, id: str, message: str, loc: Loc) -> None:
        if len(self._log.warnings) < _MOST_WARNINGS:
            self._log.warn(id, message, loc)

    def _directive(self, name: Lexeme, rest: list[Lexeme], loc: Loc) -> list[Lexeme]:
        match name.text:
            case "define":
                self._macros.define(rest, name.loc)
            case "undef":
                self._macros.undefine(_macro_name(rest, name))
            case "include" | "include_next" | "import":
                self._include(rest, name)
            case "pragma":
                return self._pragma(rest, loc)
            case "error" | "warning":
                # Most test the host's platform, by macros of headers that we do not read.
                self._warn(f"{name.text}-directive", f"#{name.text} {spell(rest)}", loc)
            case "line":
                self._renumber(list(self._expander.expand(rest)), name.loc)
            case _ if name.kind == "number":
                self._renumber([name, *rest], name.loc)
            case "ident" | "sccs":
                pass
            case _:
                raise Refusal("directive", f"'#{name.text}' is not a directive", name.loc)
        return []

    def _renumber(self, rest: list[Lexeme], loc: Loc) -> None:
        if not rest or not re.fullmatch(r"[0-9]{1,10}", rest[0].text):
            raise Refusal("directive", "'#line' needs a line number", loc)
        file = self._files[-1]
        file.line_shift = int(rest[0].text) - loc.line - 1
        if len(rest) > 1 and rest[1].kind == "string":
            file.name = _unquote(rest[1].text)

    # Conditional groups.

    def _conditional(self, name: Lexeme, rest: list[Lexeme], active: bool) -> None:
        groups = self._files[-1].groups
        if name.text in _OPENERS:
            groups.append(_Group(name.loc, active=False, decided=not active))
        elif not groups:
            raise Refusal("directive", f"this '#{name.text}' has no '#if'", name.loc)
        group = groups[-1]
        if name.text == "endif":
            groups.pop()
            return
        if group.seen_else:
            raise Refusal("directive", f"'#{name.text}' cannot follow '#else'", name.loc)
        group.seen_else = name.text == "else"
        group.active = not group.decided and (group.seen_else or self._holds(name, rest))
        group.decided |= group.active

    def _holds(self, name: Lexeme, rest: list[Lexeme]) -> bool:
        if name.text.endswith("def"):
            return self._is_defined(_macro_name(rest, name)) != name.text.endswith("ndef")
        self._budget.spend(4 * len(rest), name.loc)
        expanded = self._expander.expand(self._answer_questions(rest), in_condition=True)
        lexemes = self._answer_questions(list(expanded))  # again, for those that a macro asks
        return evaluate(self._without_names(lexemes), name.loc) != 0

    def _is_defined(self, name: str) -> bool:
        self.asked_for_architecture |= name == "__CUDA_ARCH__"
        return name in self._macros or name in (*_COMPUTED, "__has_include")

    def _answer_questions(self, lexemes: list[Lexeme]) -> list[Lexeme]:
        """Replace each `defined` and `__has_include`, with its operand, by 1 or 0."""
        result: list[Lexeme] = []
        index = 0
        while index < len(lexemes):
            lexeme = lexemes[index]
            index += 1
            if lexeme.text in ("defined", "__has_include"):
                operand, index = _operand(lexemes, index)
                if lexeme.text == "defined":
                    answer = self._is_defined(_macro_name(operand, lexeme))
                else:
                    header, path, _ = self._locate(operand, lexeme)
                    answer = path is not None or is_system_header(header)
                lexeme = _number(int(answer), lexeme.loc)
            result.append(lexeme)
        return result

    def _without_names(self, lexemes: list[Lexeme]) -> list[Token]:
        """`true` is 1, and any other name that is left is 0."""
        result: list[Token] = []
        index = 0
        while index < len(lexemes):
            token = lexemes[index].token()
            index += 1
            if token.kind == "name":
                if index < len(lexemes) and lexemes[index].text == "(":
                    index = closing_parenthesis(lexemes, index) + 1
                    message = (
                        f"macro '{token.text}' is not defined, and is taken as 0; use -D or -I"
                    )
                    self._warn("unknown-macro", message, token.loc)
                token = Token("number", str(int(token.text == "true")), token.loc)
            result.append(token)
        return result

    # Headers.

    def _locate(self, operand: list[Lexeme], directive: Lexeme) -> tuple[str, Path | None, bool]:
        """A header's name, its file if there is one, and whether it was in quotes."""
        if operand and operand[0].kind == "name":
            operand = list(self._expander.expand(operand))
        match = re.match(r'"([^"]+)"|<([^>]+)>', spell(operand))
        if not match:
            message = f"'{directive.text}' needs \"a file\" or <a file>"
            raise Refusal("directive", message, directive.loc)
        header, quoted = match[1] or match[2].strip(), bool(match[1])
        here = self._files[-1].path.parent
        folders = [here, *self._include_dirs] if quoted else list(self._include_dirs)
        if directive.text == "include_next":
            folders = [folder for folder in folders if folder != here]
        self._budget.spend(_COST_OF_A_SEARCH * (len(folders) + 1), directive.loc)
        return header, find_header(header, folders), quoted

    def _include(self, operand: list[Lexeme], directive: Lexeme) -> None:
        header, path, quoted = self._locate(operand, directive)
        if path is not None:
            self._enter(path, operand[0].loc)
            return
        self.unread[header] = None
        if is_system_header(header):
            self._macros.include(header)
        elif "." in header:
            self.missing[header] = None
        if quoted and not is_system_header(header):
            message = f"cannot find '{header}'; if the kernel needs it, name its folder with -I"
            self._warn("missing-header", message, operand[0].loc)

    def _enter(self, path: Path, loc: Loc) -> None:
        identity = path.resolve()
        if identity in self._once:
            return
        if len(self._files) > INCLUDE_DEPTH:
            message = f"headers nest more than {INCLUDE_DEPTH} deep; does one lack its guard?"
            raise Refusal("include-limit", message, loc)
        repeated = identity in self._scanned
        if not repeated:
            source = read_source(path)
            self._budget.spend(len(source.text) // 64, loc)
            self._scanned[identity] = list(scan_lines(source, self._budget))
        lines = self._scanned[identity]
        self._budget.spend(len(lines) // 4, loc)
        self._files.append(_File(path, iter(lines), str(path), repeated))

    # Pragmas.

    def _apply_pragma_operators(self, lexemes: Iterator[Lexeme]) -> Iterator[Lexeme]:
        for lexeme in lexemes:
            if lexeme.text != "_Pragma":
                yield lexeme
                continue
            operand = [next(lexemes, lexeme) for _ in range(3)]
            if (operand[0].text, operand[1].kind, operand[2].text) != ("(", "string", ")"):
                raise Refusal("directive", "'_Pragma' needs a string in parentheses", lexeme.loc)
            words = scan_text(_unquote(operand[1].text), lexeme.loc)
            self._budget.spend(len(words), lexeme.loc)
            yield from self._pragma(words, lexeme.loc)

    def _pragma(self, words: list[Lexeme], loc: Loc) -> list[Lexeme]:
        """Obey a pragma that is the preprocessor's, or make it a token."""
        match [word.text for word in words]:
            case []:
                pass
            case ["once"]:
                self._once.add(self._files[-1].path.resolve())
            case ["push_macro", "(", name, ")"]:
                self._macros.push(_unquote(name))
            case ["pop_macro", "(", name, ")"]:
                self._macros.pop(_unquote(name))
            case _:
                return [Lexeme("pragma", spell(self._expand_values(words)), loc, spaced=True)]
        return []

    def _expand_values(self, words: list[Lexeme]) -> list[Lexeme]:
        """Expand macros in `unroll N` and `HLS unroll factor=N`, but not the pragma's own words."""
        fixed = {"unroll": 1, "pack": 1, "hls": 2, "fcuda": 2}.get(words[0].text.lower())
        if fixed is None:
            return words
        keys = {index - 1 for index, word in enumerate(words) if word.text == "="}
        shielded = [
            Lexeme("other", word.text, word.loc, word.spaced) if i < fixed or i in keys else word
            for i, word in enumerate(words)
        ]
        return list(self._expander.expand(shielded))


def _defined_by(line: list[Lexeme]) -> str | None:
    if len(line) > 2 and line[1].text == "define":
        return line[2].text
    return line[-2].text if len(line) > 2 and line[0].text == "typedef" else None


def _number(value: int, loc: Loc) -> Lexeme:
    return Lexeme("number", str(value), loc)


def _unquote(literal: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", literal.partition('"')[2][:-1])


def _macro_name(operand: list[Lexeme], directive: Lexeme) -> str:
    if not operand or operand[0].kind != "name":
        raise Refusal("directive", f"'{directive.text}' needs the name of a macro", directive.loc)
    return operand[0].text


def _operand(lexemes: list[Lexeme], start: int) -> tuple[list[Lexeme], int]:
    """The token or parenthesised tokens at `start`, and the index after them."""
    if start < len(lexemes) and lexemes[start].text == "(":
        close = closing_parenthesis(lexemes, start)
        return lexemes[start + 1 : close], close + 1
    return lexemes[start : start + 1], start + 1
