"""The macros that are defined at one point of a file.

Hundreds are predefined and a kernel uses a handful, so those stay text until they are used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fcuda_py.frontend.preprocess import predefined
from fcuda_py.frontend.preprocess.lexer import Lexeme, scan_text
from fcuda_py.frontend.preprocess.macros import Macro, parse_definition
from fcuda_py.ir.source import NOWHERE, Loc


def _by_name(table: Mapping[str, str]) -> dict[str, str]:
    return {head.partition("(")[0]: f"{head} {body}" for head, body in table.items()}


class MacroTable:
    def __init__(self, cuda: bool) -> None:
        self._cuda = cuda
        self._defined: dict[str, Macro | str] = {}
        self._defined |= _by_name(predefined.STANDARD)
        self._defined |= _by_name(predefined.CUDA if cuda else predefined.HLS)
        self._not_included: dict[str, str] = {}
        for table in predefined.BY_HEADER.values():
            self._not_included |= _by_name(table)
        self._pushed: dict[str, list[Macro | str | None]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._defined

    def is_standard(self, name: str) -> bool:
        """Whether it has its usual meaning here, though its header has not been included."""
        return name in self._not_included

    def find(self, name: str) -> Macro | None:
        macro = self._defined.get(name) or self._not_included.get(name)
        if isinstance(macro, str):
            macro = parse_definition(scan_text(macro, NOWHERE), NOWHERE)[1]
            if name in self._defined:
                self._defined[name] = macro
        return macro

    def define(self, line: Sequence[Lexeme], loc: Loc) -> None:
        name, macro = parse_definition(line, loc)
        self._defined[name] = macro

    def undefine(self, name: str) -> None:
        self._defined.pop(name, None)
        self._not_included.pop(name, None)

    def push(self, name: str) -> None:
        self._pushed.setdefault(name, []).append(self._defined.get(name))

    def pop(self, name: str) -> None:
        if self._pushed.get(name):
            self._defined.pop(name, None)
            if macro := self._pushed[name].pop():
                self._defined[name] = macro

    def include(self, header: str) -> None:
        """Define what this system header defines."""
        if header in ("assert.h", "cassert") and self._cuda:
            self._defined |= _by_name(predefined.assertion(enabled="NDEBUG" not in self))
        self._defined |= {name: name for name in predefined.GUARDS.get(header, "").split()}
        for name, text in _by_name(predefined.BY_HEADER.get(header, {})).items():
            if self._not_included.pop(name, None):
                self._defined[name] = text
