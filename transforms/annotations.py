"""Check the `size=` clauses of a file that was annotated for the original FCUDA.

That tool copies as many elements as the clause says, whatever the statement does, and some files
rely on it. We translate what the CUDA says, so a clause that disagrees deserves a warning.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from fcuda_py.analyses.accesses import Access, find_accesses
from fcuda_py.analyses.definitions import walk_known
from fcuda_py.analyses.polyhedra import Polyhedra, Unknown, bounded_effort
from fcuda_py.analyses.tiles import find_tiles, width
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.kernel import Kernel, Pragma
from fcuda_py.ir.statements import Threads


def check_annotations(kernel: Kernel, log: Log) -> Kernel:
    for pragma, last_line in _transfers(kernel.pragmas):
        space = Polyhedra(kernel)
        pointers, sizes = (
            pragma.clauses.get(key, "").strip("[]").split("|") for key in ("pointer", "size")
        )
        for pointer, size in zip(map(str.strip, pointers), sizes, strict=False):
            widths = {
                found
                for accesses in _marked_accesses(kernel, pointer, pragma.loc.line, last_line)
                for found in _burst_widths(accesses, space)
            }
            stated = _number(size)
            if stated is None or stated not in widths:
                finding = (
                    f"moves {max(widths)} in a row" if widths else "has no burst of a known size"
                )
                verdict = "cannot be checked" if stated is None or not widths else "is ignored"
                message = f"size={size.strip()} for '{pointer}' {verdict}: the CUDA code {finding}"
                log.warn("annotation", message, pragma.loc)
    return kernel


def _transfers(pragmas: tuple[Pragma, ...]) -> Iterator[tuple[Pragma, int]]:
    """Each opening TRANSFER mark, with the line of the mark that follows it."""
    for position, pragma in enumerate(pragmas, 1):
        words = pragma.text.lower().split()
        if words[:1] == ["transfer"] and "begin" in words and "size" in pragma.clauses:
            following = pragmas[position].loc if position < len(pragmas) else None
            yield pragma, following.line if following else len(pragma.loc.source.lines)


def _marked_accesses(kernel: Kernel, pointer: str, first: int, last: int) -> Iterator[list[Access]]:
    for region, known in walk_known(kernel.body):
        if isinstance(region, Threads):
            yield [
                access
                for access in find_accesses(region.body, known)
                if access.array.space is Space.GLOBAL
                and access.array.name == pointer
                and first <= access.loc.line <= last
            ]


def _burst_widths(accesses: list[Access], space: Polyhedra) -> list[int]:
    tiling = find_tiles(accesses, space)
    try:
        with bounded_effort():
            tiles = tiling.reading + tiling.writing
            widths = [width(tile.points, len(tile.address.coordinates) - 1) for tile in tiles]
    except Unknown:
        return []
    return [found for found in widths if found]


def _number(size: str) -> int | None:
    plain = re.sub(r"[\s()]", "", size)
    return (
        math.prod(map(int, plain.split("*")))
        if re.fullmatch(r"\d{1,9}(\*\d{1,9})*", plain)
        else None
    )
