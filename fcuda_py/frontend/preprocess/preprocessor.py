"""The C++ preprocessor: obeys directives, and hands every other line to the macro expander.

The expander pulls tokens only as it needs them, so a directive takes effect exactly between the
lines around it, even among a macro's arguments. Tokens stay tokens from the lexer to the parser:
no text is written and read again, so no two can run together.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fcuda_py.frontend.limits import INCLUDE_DEPTH, TokenBudget
from fcuda_py.frontend.preprocess.branches import CONDITIONALS, Branches, directive_of
from fcuda_py.frontend.preprocess.conditions import evaluate_guessing
from fcuda_py.frontend.preprocess.doubts import DoubtTracker
from fcuda_py.frontend.preprocess.headers import comes_with_nvcc, find_header, is_system_header
from fcuda_py.frontend.preprocess.lexer import Lexeme, scan_lines, scan_text, spell
from fcuda_py.frontend.preprocess.libraries import is_unknown_header
from fcuda_py.frontend.preprocess.macro_table import MacroTable
from fcuda_py.frontend.preprocess.macros import Expander, Macro, closing_parenthesis, quote
from fcuda_py.frontend.preprocess.predefined import ATTRIBUTES
from fcuda_py.frontend.preprocess.tokens import Doubt, Token, TokenStream
from fcuda_py.frontend.source import read_source
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.source import Loc, Source

_COMPUTED = ("__LINE__", "__FILE__", "__COUNTER__")
_QUESTIONS = ("__has_include", "__has_attribute", "__has_cpp_attribute")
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
    device = host = _Preprocessor(
        _initial_macros(defines, undefines, cuda), undefines, include_dirs, log
    )
    device.run(source)
    if cuda and device.asked_for_architecture:
        macros = _initial_macros(defines, undefines, cuda)
        macros.undefine("__CUDA_ARCH__")
        host = _Preprocessor(macros, undefines, include_dirs, Log(), for_host=True)
        host.run(source)
    return TokenStream(
        device.tokens,
        device.expand,
        tuple(device.missing),
        host.tokens,
        tuple(device.unread),
        device.switched_off,
        device.doubts.found,
        host.doubts.found,
    )


def _initial_macros(defines: Sequence[str], undefines: Sequence[str], cuda: bool) -> MacroTable:
    macros = MacroTable(cuda)
    for define in defines:
        name, equals, value = define.partition("=")
        loc = Loc(Source(f"-D{define}", ""))
        macros.define(scan_text(f"{name} {value if equals else 1}", loc), loc)
    macros.include("assert.h")  # as nvcc does, before the file's first line
    for name in undefines:
        if not re.fullmatch(r"(?!\d)[\w$]+", name):
            raise Refusal("option", f"-U needs the name of a macro, not '{name}'")
        if name in macros:
            message = f"-U {name} cannot hold: that macro is built in, or is given with -D"
            raise Refusal("option", message)
    return macros


@dataclass
class _File:
    path: Path
    lines: list[list[Lexeme]]
    name: str  # for `__FILE__`
    branches: Branches
    repeated: bool = False  # the lexer has charged for its tokens, but only once
    line_shift: int = 0  # for `__LINE__`. Diagnostics ignore `#line`: they quote the real file
    in_name: tuple[Doubt, ...] = ()  # the doubts of a macro that named it
    lines_read: int = 0


class _Preprocessor:
    def __init__(
        self,
        macros: MacroTable,
        undefines: Sequence[str],
        include_dirs: Sequence[Path],
        log: Log,
        for_host: bool = False,
    ) -> None:
        self._macros, self._include_dirs, self._log = macros, include_dirs, log
        self._for_host = for_host
        self.tokens: list[Token] = []
        self.doubts = DoubtTracker(macros, undefines, self.tokens)
        self._budget = TokenBudget()
        self._expander = Expander(self._find_macro, self._budget)
        self._files: list[_File] = []
        self._scanned: dict[Path, list[list[Lexeme]]] = {}
        self._once: set[Path] = set()
        self.missing: dict[str, None] = {}
        self.unread: dict[str, None] = {}
        self.switched_off: dict[str, Loc] = {}
        self._counter = 0
        self.asked_for_architecture = False  # if so, the host's pass may see other code

    def run(self, source: Source) -> None:
        lines = list(scan_lines(source, self._budget))
        branches = Branches(lines, self._holds, self.doubts, ())
        self._files.append(_File(Path(source.name), lines, source.name, branches))
        for lexeme in self._apply_pragma_operators(self._expander.expand(self._text())):
            self.tokens.append(lexeme.token())
        self.doubts.end_use()

    def expand(self, source: Source) -> list[Token]:
        budget = TokenBudget()
        lexemes = (lexeme for line in scan_lines(source, budget) for lexeme in line)
        return [lexeme.token() for lexeme in Expander(self._find_quietly, budget).expand(lexemes)]

    def _text(self) -> Iterator[Lexeme]:
        """The tokens of all active lines that are not directives."""
        while True:
            self.doubts.end_use()
            file = self._files[-1]
            if file.lines_read == len(file.lines):
                file.branches.end_file()
                if len(self._files) == 1:
                    return
                self.doubts.end_branch(self._files.pop().in_name)
                continue
            line = file.lines[file.lines_read]
            file.lines_read += 1
            if directive_of(line) in CONDITIONALS:
                self._budget.spend(len(file.branches.doubts), line[0].loc)
                file.branches.obey(file.lines_read - 1)
            elif not file.branches.active:
                if name := _defined_by(line):
                    self.switched_off.setdefault(name, file.branches.skipped_since)
                if file.branches.doubts:
                    self._pass_over(line, file.path, set())
            elif line[0].text != "#":
                self._budget.spend(len(line) if file.repeated else 0, line[0].loc)
                for lexeme in line:
                    self.doubts.end_use()
                    yield lexeme
            elif len(line) > 1:
                self._budget.spend(len(line), line[0].loc)
                yield from self._directive(line[1], line[2:], line[0].loc)

    def _find_macro(self, name: Lexeme) -> Macro | None:
        self.asked_for_architecture |= name.text == "__CUDA_ARCH__"
        self.doubts.note_use(name.text)
        if name.text not in _COMPUTED:
            return self._macros.find(name.text)
        if name.text == "__FILE__":
            return Macro([Lexeme("string", quote(self._files[-1].name), name.loc)])
        if name.text == "__LINE__":
            return Macro([_number(name.loc.line + self._files[-1].line_shift, name.loc)])
        self._counter += 1
        return Macro([_number(self._counter - 1, name.loc)])

    def _find_quietly(self, name: Lexeme) -> Macro | None:
        """For a text that is not the file's, and must leave no trace."""
        return self._macros.find(name.text)

    def _warn(self, id: str, message: str, loc: Loc) -> None:
        if len(self._log.warnings) < _MOST_WARNINGS:
            self._log.warn(id, message, loc)

    def _directive(self, name: Lexeme, rest: list[Lexeme], loc: Loc) -> list[Lexeme]:
        match name.text:
            case "define":
                self._macros.define(rest, name.loc)
                self.doubts.note_change(rest[0].text, self._files[-1].branches.doubts)
            case "undef":
                self._macros.undefine(_macro_name(rest, name))
                self.doubts.note_change(rest[0].text, self._files[-1].branches.doubts)
            case "include" | "include_next" | "import":
                self._include(rest, name)
            case "pragma":
                return self._pragma(rest, loc)
            case "error" if not self._for_host:
                notes = self.doubts.causes(self._files[-1].branches.doubts)
                raise Refusal("error-directive", f"#error {spell(rest)}".rstrip(), loc, *notes)
            case "error" | "warning":  # device code alone compiles, whatever the host's pass says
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

    def _holds(self, name: Lexeme, rest: list[Lexeme]) -> tuple[bool, tuple[Doubt, ...]]:
        if name.text.endswith("def"):
            macro = _macro_name(rest, name)
            holds, guesses = self._is_defined(macro) != name.text.endswith("ndef"), {macro}
        else:
            holds, guesses = self._evaluate(name, rest)
        return holds, self.doubts.about(guesses, name.loc)

    def _evaluate(self, name: Lexeme, rest: list[Lexeme]) -> tuple[bool, set[str]]:
        """Whether a condition holds, and the macros in doubt on which that rests."""
        self._budget.spend(4 * len(rest), name.loc)
        with self.doubts.outside_the_text():
            expanded = self._expander.expand(self._answer_questions(rest), in_condition=True)
            lexemes = self._answer_questions(list(expanded))  # again, for those that a macro asks
        lexemes = self._without_names(lexemes)
        guesses = {
            index: frozenset(filter(self.doubts.is_guess, lexeme.hidden))
            for index, lexeme in enumerate(lexemes)
        }
        value, decisive = evaluate_guessing([item.token() for item in lexemes], name.loc, guesses)
        return value != 0, set(decisive)

    def _pass_over(self, line: list[Lexeme], path: Path, seen: set[Path]) -> None:
        """Note what a skipped line would do, were a missing header to switch it on."""
        doubts, loc = self._files[-1].branches.doubts, line[0].loc
        self._budget.spend(len(line) * len(doubts) // 4, loc)
        match directive_of(line):
            case None:
                with suppress(Refusal):  # a macro's call may go on in the next line
                    line = list(Expander(self._find_quietly, self._budget).expand(line))
                self.doubts.note_skipped([lexeme.token() for lexeme in line], doubts)
            case "define" | "undef" if len(line) > 2:
                self.doubts.note_change(line[2].text, doubts)
            case "pragma":
                self.doubts.note_skipped([Token("pragma", spell(line[2:]), loc)], doubts)
            case "include" | "include_next" | "import":
                self._pass_over_header(line, path, seen)

    def _pass_over_header(self, line: list[Lexeme], user: Path, seen: set[Path]) -> None:
        path, doubts = None, self._files[-1].branches.doubts
        with suppress(Refusal), self.doubts.outside_the_text():
            path = self._locate(line[2:], line[1], user)[1]
        self.doubts.note_skipped([Token("punct", ";", line[0].loc)], doubts)  # for an unread text
        if path and (identity := path.resolve()) not in seen and identity not in self._scanned:
            seen.add(identity)
            for inner in scan_lines(read_source(path), self._budget):
                self._pass_over(inner, path, seen)

    def _is_defined(self, name: str) -> bool:
        self.asked_for_architecture |= name == "__CUDA_ARCH__"
        return name in self._macros or name in (*_COMPUTED, *_QUESTIONS)

    def _answer_questions(self, lexemes: list[Lexeme]) -> list[Lexeme]:
        """Replace each `defined`, `__has_include` or the like, with its operand, by 1 or 0."""
        result: list[Lexeme] = []
        index = 0
        while index < len(lexemes):
            lexeme = lexemes[index]
            index += 1
            if lexeme.text in ("defined", *_QUESTIONS):
                operand, index = _operand(lexemes, index)
                if lexeme.text == "defined":
                    macro = _macro_name(operand, lexeme)
                    lexeme = _value_of(macro, int(self._is_defined(macro)), lexeme)
                elif lexeme.text != "__has_include":
                    name = operand[-1].text.strip("_") if operand else ""
                    lexeme = _number(int(name in ATTRIBUTES), lexeme.loc)
                else:
                    header, path, _ = self._locate(operand, lexeme, self._files[-1].path)
                    lexeme = _number(int(path is not None or comes_with_nvcc(header)), lexeme.loc)
            result.append(lexeme)
        return result

    def _without_names(self, lexemes: list[Lexeme]) -> list[Lexeme]:
        """`true` is 1, and any other name that is left is 0."""
        result: list[Lexeme] = []
        index = 0
        while index < len(lexemes):
            lexeme = lexemes[index]
            index += 1
            if lexeme.text in ("true", "false"):
                lexeme = replace(lexeme, kind="number", text=str(int(lexeme.text == "true")))
            elif lexeme.token().kind == "name":
                if index < len(lexemes) and lexemes[index].text == "(":
                    index = closing_parenthesis(lexemes, index) + 1
                    self.doubts.note_unknown_call(lexeme.text)
                lexeme = _value_of(lexeme.text, 0, lexeme)
            result.append(lexeme)
        return result

    # Headers.

    def _locate(
        self, operand: list[Lexeme], directive: Lexeme, user: Path
    ) -> tuple[str, Path | None, bool]:
        """A header's name, its file if there is one, and whether it was in quotes."""
        if operand and operand[0].kind == "name":
            operand = list(self._expander.expand(operand))
        match = re.match(r'"([^"]+)"|<([^>]+)>', spell(operand))
        if not match:
            message = f"'{directive.text}' needs \"a file\" or <a file>"
            raise Refusal("directive", message, directive.loc)
        header, quoted = match[1] or match[2].strip(), bool(match[1])
        here = user.parent
        folders = [here, *self._include_dirs] if quoted else list(self._include_dirs)
        if directive.text == "include_next":
            folders = [folder for folder in folders if folder != here]
        self._budget.spend(_COST_OF_A_SEARCH * (len(folders) + 1), directive.loc)
        return header, find_header(header, folders), quoted

    def _include(self, operand: list[Lexeme], directive: Lexeme) -> None:
        file = self._files[-1]
        with self.doubts.outside_the_text() as used:  # a macro may name the header
            header, path, quoted = self._locate(operand, directive, file.path)
        if path is not None:
            self._enter(path, operand[0].loc, tuple(map(replace, used)))
            return
        self.unread[header] = None
        if is_system_header(header):
            self._macros.include(header)
            return
        self.missing[header] = None
        self.doubts.note_missing(header, operand[0].loc)
        if quoted or is_unknown_header(header):
            message = f"cannot find '{header}'; if the kernel needs it, name its folder with -I"
            self._warn("missing-header", message, operand[0].loc)

    def _enter(self, path: Path, loc: Loc, in_name: tuple[Doubt, ...]) -> None:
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
        branches = Branches(
            lines, self._holds, self.doubts, self._files[-1].branches.doubts + in_name
        )
        self.doubts.begin_branch(in_name)
        self._files.append(_File(path, lines, str(path), branches, repeated, in_name=in_name))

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
                self.doubts.note_push(_unquote(name))
            case ["pop_macro", "(", name, ")"]:
                self._macros.pop(_unquote(name))
                self.doubts.note_pop(_unquote(name), self._files[-1].branches.doubts)
            case _:
                return [Lexeme("pragma", spell(self._expand_values(words)), loc, spaced=True)]
        return []

    def _expand_values(self, words: list[Lexeme]) -> list[Lexeme]:
        """Expand macros in `unroll N` and `HLS unroll factor=N`, but not the pragma's own words."""
        fixed = {"unroll": 1, "hls": 2, "fcuda": 2}.get(words[0].text.lower())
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


def _value_of(macro: str, value: int, place: Lexeme) -> Lexeme:
    """A number that remembers the macro from which it came, as that macro's expansion would."""
    return Lexeme("number", str(value), place.loc, hidden=place.hidden | {macro})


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
