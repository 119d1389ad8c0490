"""Which kernel each `#pragma fcuda` line speaks of."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from fcuda_py.frontend.syntax.name_table import Slice, Unit
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Pragma
from fcuda_py.ir.original_pragmas import stated_block

_OURS = re.compile(r"\s*fcuda\b\s*(.*)", re.IGNORECASE | re.DOTALL)


def pragmas_of(kernel: Slice) -> tuple[Pragma, ...]:
    """The pragmas just before the kernel, and those inside it."""
    start = kernel.start
    while start and kernel.unit.texts[start - 1] == "#pragma":
        start -= 1
    return tuple(_between(kernel.unit, start, kernel.end))


def warn_of_strays(unit: Unit, kernels: Iterable[Slice], log: Log) -> None:
    """Warn of each pragma that belongs to no kernel."""
    placed = {pragma for kernel in kernels for pragma in pragmas_of(kernel)}
    for pragma in _in_file(unit):
        if pragma not in placed:
            message = "this pragma is ignored: put it just before a kernel's definition, or inside"
            log.warn("pragma", message, pragma.loc)


def is_for_original_fcuda(unit: Unit) -> bool:
    """Was the file written for that tool, in plain C with nothing marked `__device__`?"""
    return any(map(stated_block, _in_file(unit)))


def states_block(pragmas: Iterable[Pragma]) -> bool:
    """Does one of them give the block's size?"""
    return any(pragma.name == "block" or stated_block(pragma) for pragma in pragmas)


def _in_file(unit: Unit) -> Iterator[Pragma]:
    return _between(unit, unit.library_length, len(unit.tokens))


def _between(unit: Unit, start: int, end: int) -> Iterator[Pragma]:
    for token in unit.tokens[start:end]:
        if token.kind == "pragma" and (match := _OURS.match(token.text)):
            yield Pragma(match[1], token.loc)
