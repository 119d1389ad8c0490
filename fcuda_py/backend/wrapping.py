"""Breaks long lines of C where a reader would: at the loosest operator."""

from __future__ import annotations

import re

WIDTH = 100

_BREAKS = {"; ": 0, ", ": 1, " ? ": 2, " : ": 2, " || ": 3, " && ": 4, " + ": 6, " - ": 6, " * ": 7}
_PIECES = re.compile(r"[][()]|" + "|".join(map(re.escape, _BREAKS)))
_SHORTEST_ROW = 24


def wrap(line: str) -> list[str]:
    """Comments, directives and lines with strings stay whole."""
    indent = len(line) - len(line.lstrip())
    if len(line) <= WIDTH or line[indent] in "#/" or '"' in line:
        return [line]
    depth, places = 0, []
    for piece in _PIECES.finditer(line):
        if piece[0] in _BREAKS:
            places.append((piece.end(), (depth, _BREAKS[piece[0]])))
        else:
            depth += 1 if piece[0] in "([" else -1
    rows, start, margin = [], 0, ""
    while len(margin) + len(line) - start > WIDTH:
        shortest = _SHORTEST_ROW if margin else _SHORTEST_ROW + indent
        room = range(start + shortest, start + WIDTH - len(margin) + 1)
        options = [(rank, -end) for end, rank in places if end in room]
        if not options:
            break
        end = -min(options)[1]
        rows.append(margin + line[start:end].rstrip())
        start, margin = end, " " * (indent + 8)
    return [*rows, margin + line[start:]]
