"""Check the `size=` clauses of a file that was annotated for the original FCUDA.

That tool copies as many elements as the clause says, whatever the statement does, and some files
rely on it. We translate what the CUDA says, so a clause that disagrees deserves a warning. A clause
agrees if it counts the threads of a row that make the access, or the elements of the bursts.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.tiles import find_tiles, width
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import THREAD_IDX, Space
from fcuda_py.ir.kernel import Kernel, Pragma
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Threads

_SIZE = re.compile(r"(?<=\bsize)\s*=\s*(\[[^]]*]|\S+)", re.IGNORECASE)


def evaluate_sizes(kernel: Kernel) -> Kernel:
    """Put numbers for the constant variables that clauses name, while those still exist."""
    if not kernel.pragmas:
        return kernel
    values: defaultdict[str, set[int | None]] = defaultdict(set)
    for stmt, known in walk_known(kernel.body):
        if isinstance(stmt, Assign):
            values[stmt.target.name].add(int_value(known.close(stmt.value)))
    for axis, size in zip("xyz", kernel.block or (), strict=False):
        values[f"blockDim.{axis}"].add(size)
    constants = {
        name: str(*found) for name, found in values.items() if len(found) == 1 and None not in found
    }

    def evaluated(clause: re.Match[str]) -> str:
        return re.sub(r"[\w.]+", lambda word: constants.get(word[0], word[0]), clause[0])

    pragmas = (replace(p, text=_SIZE.sub(evaluated, p.text)) for p in kernel.pragmas)
    return replace(kernel, pragmas=tuple(pragmas))


def check_annotations(kernel: Kernel, log: Log) -> Kernel:
    for pragma, last_line in _transfers(kernel.pragmas):
        pointers, sizes = (
            map(str.strip, pragma.clauses.get(key, "").strip("[]").split("|"))
            for key in ("pointer", "size")
        )
        for pointer, size in zip(pointers, sizes, strict=False):
            lines = range(pragma.loc.line, last_line + 1)
            lengths, settled = _lengths(kernel, pointer, lines)
            clause, stated = f"size={size} for '{pointer}'", _number(size)
            changes = size in {stmt.target.name for stmt in find(kernel.body, Assign)}
            if not lengths or (stated is None and not (settled and changes)):
                log.missed("annotation", f"{clause} cannot be checked, and is ignored", pragma.loc)
            elif stated not in lengths:
                message = f"{clause} is ignored: the CUDA code moves {max(lengths)} in a row"
                log.warn("annotation", message, pragma.loc)
    return kernel


def _transfers(pragmas: tuple[Pragma, ...]) -> Iterator[tuple[Pragma, int]]:
    """Each opening TRANSFER mark, with the line of the mark that follows it."""
    for position, pragma in enumerate(pragmas, 1):
        words = pragma.text.lower().split()
        if words[:1] == ["transfer"] and "begin" in words and "size" in pragma.clauses:
            following = pragmas[position].loc if position < len(pragmas) else None
            yield pragma, following.line if following else len(pragma.loc.source.lines)


def _lengths(kernel: Kernel, pointer: str, lines: range) -> tuple[set[int], bool]:
    """What a right clause may say, and whether that is the same in every launch and round."""
    space, lengths, settled = Polyhedra(kernel), set[int](), True
    try:
        for accesses in _marked_accesses(kernel, pointer, lines):
            tiling = find_tiles(accesses, space)
            with bounded_effort():
                tiles = tiling.reading + tiling.writing
                widths = [width(tile.points, len(tile.address.coordinates) - 1) for tile in tiles]
                lengths |= {*widths, sum(widths)}
                for access in accesses:
                    row, _ = space.image(access.context, space.thread()[-1:])
                    varies = uses(access.index[0]) & (space.algebra.varying | {THREAD_IDX[0]})
                    lengths.add(width(row, 0) if varies else 1)
                    settled &= not (access.context.guards or access.context.spans)
    except Unknown:
        return set(), False
    return lengths - {0} if kernel.block else set(), settled


def _marked_accesses(kernel: Kernel, pointer: str, lines: range) -> Iterator[list[Access]]:
    regions = ((s.body, known) for s, known in walk_known(kernel.body) if isinstance(s, Threads))
    for body, known in chain([(kernel.body, Definitions())], regions):
        yield [
            access
            for access in find_accesses(body, known)
            if access.array.space is Space.GLOBAL
            and access.array.name == pointer
            and access.loc.line in lines
        ]


def _number(size: str) -> int | None:
    """A sum of products."""
    plain = re.sub(r"\(\s*(\d+)\s*\)|\s", r"\1", size)
    if not re.fullmatch(r"\d{1,9}([*+]\d{1,9})*", plain):
        return None
    return sum(math.prod(map(int, term.split("*"))) for term in plain.split("+"))
