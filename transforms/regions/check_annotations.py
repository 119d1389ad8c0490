"""Check the `size=` clauses of a file that was annotated for the original FCUDA.

That tool copies as many elements as the clause says, whatever the statement does, and some files
rely on it. We translate what the CUDA says, so a clause that disagrees deserves a warning. A clause
agrees if it counts the threads of a row that make the access, or the elements of the bursts.
"""

from __future__ import annotations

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
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.original_pragmas import stated_transfers, with_constant_sizes
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Threads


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
    return replace(kernel, pragmas=tuple(with_constant_sizes(p, constants) for p in kernel.pragmas))


def check_annotations(kernel: Kernel, log: Log) -> Kernel:
    """Warn of each `size=` clause that disagrees with the code, which stays as it is."""
    for stated in stated_transfers(kernel.pragmas):
        lengths, settled = _lengths(kernel, stated.pointer, stated.lines)
        clause = f"size={stated.size} for '{stated.pointer}'"
        changes = stated.size in {stmt.target.name for stmt in find(kernel.body, Assign)}
        if not lengths or (stated.count is None and not (settled and changes)):
            log.missed("annotation", f"{clause} cannot be checked, and is ignored", stated.loc)
        elif stated.count not in lengths:
            message = f"{clause} is ignored: the CUDA code moves {max(lengths)} in a row"
            log.warn("annotation", message, stated.loc)
    return kernel


def _lengths(kernel: Kernel, pointer: str, lines: range) -> tuple[set[int], bool]:
    """What a right clause may say, and whether that is the same in every launch and iteration."""
    sets, lengths, settled = Polyhedra(kernel), set[int](), True
    try:
        for accesses in _marked_accesses(kernel, pointer, lines):
            tiling = find_tiles(accesses, sets)
            with bounded_effort():
                tiles = tiling.reading + tiling.writing
                widths = [width(tile.points, len(tile.address.coordinates) - 1) for tile in tiles]
                lengths |= {*widths, sum(widths)}
                for access in accesses:
                    row, _ = sets.image(access.context, sets.thread()[-1:])
                    varies = uses(access.index[0]) & (sets.algebra.varying | {THREAD_IDX[0]})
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
