"""The limit that `#pragma pack` sets on the alignment of fields, as nvcc reads it on Linux.

Macros are not expanded there: in `pack(push, N)`, N is a label for a later `pack(pop, N)`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from fcuda_py.frontend.preprocess.tokens import Token
from fcuda_py.ir.diagnostics import Refusal

_PACK = re.compile(r"pack\s*\((.*)\)\s*;?")
_LIMITS = {str(n): n for n in (1, 2, 4, 8, 16)} | {"0": None}

Limit = int | Refusal | None  # a pragma that cannot be read matters only to the classes after it


def packing_changes(pragmas: Iterable[tuple[int, Token]]) -> Iterator[tuple[int, Limit]]:
    """The position of each `#pragma pack`, with the limit from there on."""
    limit: Limit = None
    saved: list[tuple[str | None, Limit]] = []
    for position, token in pragmas:
        if not (match := _PACK.fullmatch(token.text)):
            continue
        words = [word.strip() for word in match[1].split(",")]
        action = words.pop(0) if words[0] in ("push", "pop", "show") else None
        label = words.pop(0) if action and words and words[0].isidentifier() else None
        if action == "push":
            saved.append((label, limit))
        elif action == "pop":
            places = [i for i, (pushed, _) in enumerate(saved) if label in (None, pushed)]
            if places:
                limit = saved[places[-1]][1]
                del saved[places[-1] :]
        if words == [""] and not action:
            limit = None
        elif len(words) == 1 and words[0] in _LIMITS:
            limit = _LIMITS[words[0]]
        elif words:
            message = "'#pragma pack' needs 1, 2, 4, 8 or 16, written as a number"
            limit = Refusal("pragma", message, token.loc)
        yield position, limit
