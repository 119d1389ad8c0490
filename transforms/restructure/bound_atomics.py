"""Find the short stretch of a global array that its atomics stay in, so that it can go on chip.

    for (c < k) if (...) best = c;  atomicAdd(&sum[best], x)

Here `best` lies below `k`. With `--arg k=50`, the design requires `k <= 64` and has a table of 64
sums. A launch with a larger `k` goes to the fallback. The code stays as it is.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.index_bounds import LONGEST_INDEX_RANGE, IndexRanges, changed_by_grid
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.flow_ranges import index_intervals
from fcuda_py.analyses.scalars.preconditions import may_require, requiring
from fcuda_py.analyses.scalars.ranges import Interval
from fcuda_py.analyses.threads.axes import axes_read
from fcuda_py.ir.build import const, power_of_two, within
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import BLOCK_IDX, Array, Expr, Space, Var
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Atomic
from fcuda_py.transforms.regions.form_regions import dissolve_regions


def bound_atomics(
    kernel: Kernel, log: Log, typical: Mapping[str, str], memory_ports: int
) -> Kernel:
    """Note the reach of each array of atomics. The `typical` arguments suggest preconditions."""
    updated = arrays_among(effects_of(find(kernel.body, Atomic)).writes)
    updated = [a for a in updated if a.space is Space.GLOBAL and not (a.may_alias or a.volatile)]
    if not updated:
        return kernel
    indices, changing = IndexRanges(kernel), changed_by_grid(kernel)
    everything = find_accesses(dissolve_regions(kernel.body), Definitions())
    ceilings = [
        c for c in _ceilings(kernel, typical) if may_require(kernel, _test(c), memory_ports)
    ]
    for array in updated:
        accesses = [access for access in everything if access.array is array]
        needed = [] if all(_is_own(kernel, a, indices) for a in accesses) else ceilings
        if not (reach := _reach(kernel, array, needed)):
            continue
        for ceiling in needed[::-1]:
            if _reach(kernel, array, fewer := [c for c in needed if c != ceiling]) == reach:
                needed = fewer
        known = indices.of(accesses, changing)
        if known and (needed or known.size <= reach.high - reach.low + 1):
            continue
        limits = "".join(f", if '{c.variable.name}' is at most {c.high}" for c in needed)
        message = f"the indices of '{array.name}' lie from {reach.low} to {reach.high}{limits}"
        log.applied("reach", message, accesses[0].loc)
        kernel = replace(kernel, reaches={**kernel.reaches, array: reach})
        kernel = requiring(kernel, *map(_test, needed))
    return kernel


def _ceilings(kernel: Kernel, typical: Mapping[str, str]) -> list[Promise]:
    """For each small count among the typical arguments, the power of two that it stays within."""
    promised = {promise.variable for promise in kernel.promises}
    given = ((port.parameter, typical.get(port.source, "")) for port in kernel.ports)
    return [
        Promise(variable, 1, min(power_of_two(int(text)), variable.type.max))
        for variable, text in given
        if isinstance(variable, Var) and variable.type.is_integer and variable not in promised
        if text.isdecimal() and 0 < float(text) <= LONGEST_INDEX_RANGE
    ]


def _test(ceiling: Promise) -> Expr:
    return within(ceiling.variable, const(ceiling.low), const(ceiling.high))


def _is_own(kernel: Kernel, access: Access, indices: IndexRanges) -> bool:
    """Has each block elements of its own? Then a table for the grid would gather nothing."""
    return all(indices.moves_with(access, BLOCK_IDX[axis]) for axis in axes_read(kernel.body))


def _reach(kernel: Kernel, array: Array, ceilings: list[Promise]) -> Interval | None:
    """The array's indices under these ceilings, if they are few."""
    bounded = replace(kernel, promises=(*kernel.promises, *ceilings))
    reach = index_intervals(bounded, [array])[array]
    return reach if reach.magnitude < LONGEST_INDEX_RANGE > reach.high - reach.low else None
