"""What the pragmas of the original FCUDA mean. Nothing else knows how they are spelled.

#pragma FCUDA GRID x_dim=16 y_dim=16             the block's size
#pragma FCUDA COREINFO num_cores=2               --cores
#pragma FCUDA COMPUTE begin unroll=4             --unroll, as on each mark of a task
#pragma FCUDA TRANSFER begin pointer=[a] size=[16]
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fcuda_py.ir.kernel import Pragma
from fcuda_py.ir.source import Loc

TASK_MARKS = ("compute", "transfer", "sync", "blocks", "portmerge")
_SIZE = re.compile(r"(?<=\bsize)\s*=\s*(\[[^]]*]|\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class StatedTransfer:
    """A `size=` clause: so many elements of `pointer` move in these lines."""

    pointer: str
    size: str
    lines: range
    loc: Loc

    @property
    def count(self) -> int | None:
        """The size, if it is a sum of products of numbers."""
        plain = re.sub(r"\(\s*(\d+)\s*\)|\s", r"\1", self.size)
        if not re.fullmatch(r"\d{1,9}([*+]\d{1,9})*", plain):
            return None
        return sum(math.prod(map(int, term.split("*"))) for term in plain.split("+"))


def stated_block(pragma: Pragma) -> list[str]:
    """The block's three sizes if this is a GRID line, which that tool needs. Otherwise none."""
    return [_clauses(pragma).get(f"{a}_dim", "1") for a in "xyz"] if pragma.name == "grid" else []


def stated_cores(pragma: Pragma) -> str | None:
    """The number of cores, if this is a COREINFO line."""
    return _clauses(pragma).get("num_cores", "1") if pragma.name == "coreinfo" else None


def stated_lanes(mark: Pragma) -> str:
    """The unroll factor on the mark of a task, which may be empty."""
    return _clauses(mark).get("unroll", "")


def stated_transfers(pragmas: Sequence[Pragma]) -> Iterator[StatedTransfer]:
    """The sizes on each opening TRANSFER mark, which holds up to the next mark."""
    for position, pragma in enumerate(pragmas, 1):
        clauses, loc = _clauses(pragma), pragma.loc
        if (
            pragma.name == "transfer"
            and "begin" in pragma.text.lower().split()
            and "size" in clauses
        ):
            last = pragmas[position].loc.line if position < len(pragmas) else len(loc.source.lines)
            pointers, sizes = (
                clauses.get(k, "").strip("[]").split("|") for k in ("pointer", "size")
            )
            for pointer, size in zip(pointers, sizes, strict=False):
                yield StatedTransfer(pointer.strip(), size.strip(), range(loc.line, last + 1), loc)


def with_constant_sizes(pragma: Pragma, constants: Mapping[str, str]) -> Pragma:
    """The pragma with numbers for these names in its `size=` clause."""

    def evaluated(clause: re.Match[str]) -> str:
        return re.sub(r"[\w.]+", lambda word: constants.get(word[0], word[0]), clause[0])

    return replace(pragma, text=_SIZE.sub(evaluated, pragma.text))


def _clauses(pragma: Pragma) -> dict[str, str]:
    pairs = re.findall(r"(\w+)\s*=\s*(\[[^]]*]|\S+)", pragma.text)
    return {key.lower(): value for key, value in pairs}
