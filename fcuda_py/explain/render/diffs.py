"""Which lines did a pass change? A line that was only indented further did not change."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import NamedTuple

from fcuda_py.explain.document import Diff

_CONTEXT = 3


class Change(NamedTuple):
    sign: str  # "-", "+" or " "
    text: str


def hunks(diff: Diff, context: int = _CONTEXT) -> list[list[Change]]:
    before, after = diff.before.splitlines(), diff.after.splitlines()
    matcher = SequenceMatcher(a=list(map(str.strip, before)), b=list(map(str.strip, after)))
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


def tally(diff: Diff) -> str:
    signs = [change.sign for hunk in hunks(diff) for change in hunk]
    return f"+{signs.count('+')} -{signs.count('-')}"
