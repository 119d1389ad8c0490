"""Give a shared array a new name, and its true length, where its contents start afresh.

    a[t] = x[i];  barrier;  v = a[2*t];  barrier;  a[t] = f(v);  ... a[t] ...
      =>   a[t] = x[i];  barrier;  v = a[2*t];  barrier;  b[t] = f(v);  ... b[t] ...

GPU kernels reuse shared memory because it is scarce. Apart, each live range gets the banks that it
needs, and one that only stages global data can go altogether. A live range starts at a region that
surely writes all that is read later on. Only regions at the top level of the kernel are tried: one
inside an `if` or a loop starts none, since the code after that may read either name.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.dependences import elements
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.symbolic.sets import (
    Polyhedra,
    bounded_effort,
    bounds,
    covers,
    parameters_of,
    union,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import outside_regions, rename_arrays
from fcuda_py.ir.statements import Body, Threads

_MOST_TRIES = 32  # each looks at all the code after it


def split_live_ranges(kernel: Kernel, log: Log) -> Kernel:
    """Rename each shared array from every top-level region that overwrites it."""
    sets, body, known = Polyhedra(kernel), kernel.body, Definitions()
    tries = 0
    for position in range(len(body)):
        if tries >= _MOST_TRIES:
            break
        stmt = body[position]
        filled = effects(stmt).writes - effects(stmt).reads if isinstance(stmt, Threads) else set()
        for array in arrays_among(filled & effects_of(body[:position]).writes):
            if array.space is not Space.SHARED:
                continue
            tries += 1
            if new := _array_for_live_range(array, body[position:], known, sets):
                log.applied("lives", f"'{array.name}' starts a new life here", stmt.loc)
                body = body[:position] + rename_arrays(body[position:], {array: new})
        known.step(stmt)
    return replace(kernel, body=body)


def _array_for_live_range(
    array: Array, rest: Body, known: Definitions, sets: Polyhedra
) -> Array | None:
    """A new array for `rest`, if its first region surely writes all that `rest` reads."""
    if array in effects_of(outside_regions(rest)).symbols:
        return None
    try:
        with bounded_effort():
            first = [
                elements(store, sets) for store in _accesses_in_regions(array, rest[:1], known)
            ]
            sure = [points for points, exact in first if exact and not parameters_of(points)]
            touched = [
                (a.writes, elements(a, sets)[0]) for a in _accesses_in_regions(array, rest, known)
            ]
            if not sure or not all(w or covers(sure, points) for w, points in touched):
                return None
            rows = bounds(union([points for _, points in touched]), 0)
    except Unknown:  # no remark is owed: the array stays as the source has it
        return None
    length = min(rows.high + 1, array.shape[0]) if rows else array.shape[0]
    return replace(array, name=f"{array.name}_new", shape=(length, *array.shape[1:]))


def _accesses_in_regions(array: Array, body: Body, known: Definitions) -> list[Access]:
    return [
        access
        for region, here in walk_known(body, known)
        if isinstance(region, Threads) and array in effects(region).symbols
        for access in find_accesses(region.body, here)
        if access.array is array
    ]
