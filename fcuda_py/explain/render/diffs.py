"""Which lines did a pass change? A line that was only indented further did not change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from fcuda_py.explain.document import Diff

_CONTEXT = 3


class Change(NamedTuple):
    sign: str  # "-", "+" or " "
    text: str


def hunks(diff: Diff, context: int = _CONTEXT) -> list[list[Change]]:
    before, after = diff.before.splitlines(), diff.after.splitlines()
    matcher = SequenceMatcher(a=list(_keys(before)), b=list(_keys(after)))
    found: list[list[Change]] = []
    for group in matcher.get_grouped_opcodes(context):
        found.append([])
        for kind, old, old_end, new, new_end in group:
            if kind != "equal":
                found[-1] += [Change("-", line) for line in before[old:old_end]]
            found[-1] += [
                Change(" " if kind == "equal" else "+", line) for line in after[new:new_end]
            ]
    return found


def _keys(lines: list[str]) -> Iterator[str]:
    """A closing brace matches only one that closes the same kind of thing."""
    openers: list[str] = []
    for line in map(str.strip, lines):
        closed = openers.pop() if line.startswith("}") and openers else ""
        if line.endswith("{"):
            openers.append(re.sub(r"^\w+: |[({].*", "", line))
        yield line + closed


def as_lines(diff: Diff) -> list[str]:
    """With one line of context."""
    parts = ([*(sign + text for sign, text in hunk), " ..."] for hunk in hunks(diff, 1))
    return [line for part in parts for line in part][:-1]


def tally(diff: Diff) -> str:
    signs = [change.sign for hunk in hunks(diff) for change in hunk]
    return f"+{signs.count('+')} -{signs.count('-')}"
