"""Brings into a design's text the pragmas that stand in its own headers, or come from macros."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from fcuda_py.backend.headers import INCLUDE_DIR
from fcuda_py.ir.source import Source
from fcuda_py.verify import tools

_MAY_HIDE_PRAGMAS = re.compile(r'^\s*#\s*include\s*"|\b_Pragma\b', re.MULTILINE)
_MARKER = re.compile(r'# \d+ "(.*)"((?: \d)*)$')
_ENTERS, _RETURNS, _SYSTEM = "1", "2", "3"  # the flags of a marker
_START = "fcuda_design_starts"  # before it stand the macros that g++ defines by itself


def with_own_headers(design: Source) -> str:
    """The text with markers of its lines, as `g++ -E` writes them. Libraries stay `#include`s."""
    text = f"# 1 {tools.string_literal(design.name)}\n{design.text}"
    if not _MAY_HIDE_PRAGMAS.search(design.text):
        return text
    beside = Path(design.name).absolute().parent
    command = [*tools.GXX, "-E", "-dD", "-dI", "-isystem", str(INCLUDE_DIR), "-iquote", str(beside)]
    with tools.scratch_folder() as folder:
        done = tools.run([*command, "-x", "c++", "-"], folder, stdin=f"{_START}\n{text}")
    if done.returncode:
        return text  # the build will say why
    return "\n".join(_outside_libraries(done.stdout.partition(_START)[2].split("\n")))


def _outside_libraries(lines: list[str]) -> Iterator[str]:
    include, depth = "", 0  # the last `#include`, and how many libraries' headers are open
    for line in lines:
        marker = _MARKER.match(line)
        flags = marker[2].split() if marker else []
        if _ENTERS in flags and (depth or _SYSTEM in flags):
            yield from () if depth else (include,)
            depth += 1
        elif _RETURNS in flags and depth:
            depth -= 1
        if not depth:
            is_include = line.startswith("#include")
            include = line if is_include else include
            yield "" if is_include else line
