"""The small functions that a design carries with it, so that it needs no header of ours."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fcuda_py.backend.expressions import C_TYPES


@cache
def _library() -> dict[str, str]:
    """Each helper's text by its name, callees before their callers."""
    library = {}
    for type, c_type in C_TYPES.items():
        for op, test in (("min", "<"), ("max", ">")):
            head = f"static inline {c_type} {op}_{type}({c_type} a, {c_type} b)"
            library[f"{op}_{type}"] = f"{head} {{ return a {test} b ? a : b; }}"
    for block in Path(__file__).with_name("helpers.h").read_text().split("\n\n"):
        if found := re.search(r"^static inline [\w ]+ (\w+)\(", block, re.MULTILINE):
            library[found[1]] = block.strip()
    return library


def helpers_for(called: Iterable[str]) -> list[str]:
    """The definitions of these helper functions, and of those that they call."""
    library = _library()
    needed, pending = set(), list(called)
    while pending:
        if (name := pending.pop()) in library and name not in needed:
            needed.add(name)
            pending += re.findall(r"\bfcuda_\w+", library[name])
    return [text for name, text in library.items() if name in needed]
