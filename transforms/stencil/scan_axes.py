"""Choose the axes that a stencil scans, and check that it may read ahead of its stores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, Span, find_accesses
from fcuda_py.analyses.memory.lattices import slopes
from fcuda_py.analyses.memory.windows import Stencil, Tap, Window, find_stencil
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Polynomial, as_number, degree
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.effects import arrays_among, effects_of, may_fault, uses
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Threads
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.common.iteration_space import loops_over
from fcuda_py.transforms.stencil.grid_to_nest import Nest
from fcuda_py.transforms.stencil.split_flat_axis import split_flat_axis

_MOST_AXES = 3
_LARGEST_WIRED = 128  # elements in an array of the thread's own, or a constant one
_LARGEST_MUXED = 32  # the same, if it takes a multiplexer


@dataclass(frozen=True)
class Scan:
    """A nest whose inner axes stream past windows, and the arrays that it streams."""

    nest: Nest
    outer: tuple[Span, ...]  # loops around the pipeline
    axes: tuple[Span, ...]
    stencil: Stencil
    lookups: tuple[Array, ...]  # device variables that are kept whole in registers

    @property
    def needs_order(self) -> bool:
        """May two iterations of a thread's loops store to one element? Rows could overlap."""
        is_outside = any(axis.counter in self.nest.own_loops for axis in self.outer)
        return is_outside or not all(window.has_rows_apart for window in self.stencil.outputs)


def find_scan(kernel: Kernel, nest: Nest) -> Scan:
    """The scan over the most axes, or else `Unknown` with the reason why there is none."""
    try:
        return _deepest_scan(kernel, nest)
    except Unknown:
        if not (rows := split_flat_axis(kernel, nest)):
            raise
    return _deepest_scan(kernel, rows)


def _deepest_scan(kernel: Kernel, nest: Nest) -> Scan:
    axes, reasons = _ordered_by_stride(kernel, nest), []
    for first in range(max(len(axes) - _MOST_AXES, 0), len(axes)):
        outer, inner = axes[:first], axes[first:]
        counters = [axis.counter for axis in inner]
        if any(not uses(axis.stop).isdisjoint(counters) for axis in inner):
            continue
        accesses, sets = _accesses(kernel, nest, outer, inner)
        try:
            lookups = _lookups(accesses, inner)
            accesses = [access for access in accesses if access.array not in lookups]
            _check_arrays(accesses, inner)
            off_chip = [a for a in accesses if a.array.space in (Space.GLOBAL, Space.ARGUMENT)]
            ends = {a: end for a, axis in enumerate(inner) if (end := nest.own_end(axis))}
            scan = Scan(nest, outer, inner, find_stencil(off_chip, counters, ends, sets), lookups)
            _check_divisions(nest, sets)
            _check_read_ahead(nest, scan.stencil, off_chip)
            _check_store_order(scan)
        except Unknown as reason:
            reasons.append(reason)
        else:
            return scan
    raise reasons[0]


def divisible_axis(scan: Scan) -> int:
    """The outermost axis along which parts of the scan may run in any order."""
    own = scan.nest.own_loops
    if not any(axis.counter in own for axis in scan.outer):
        for position, axis in enumerate(scan.axes):
            is_injective = axis is scan.axes[-1] and len(own) == 1
            if is_injective or axis.counter not in own or not scan.needs_order:
                return position
    raise Unknown("the rounds of a thread's loops must stay on one core")


def _accesses(
    kernel: Kernel, nest: Nest, outer: Sequence[Span], inner: Sequence[Span]
) -> tuple[list[Access], Polyhedra]:
    """The accesses of the inner axes taken as one region, and the sets to reason about them."""
    region = Threads(loops_over(inner, nest.body))
    ranges, known = Ranges(kernel), nest.known()
    ends = {e.target: ranges.of(known.close(e.value)).high for e in nest.extents}
    promises = (*kernel.promises, *(Promise(end, 0, high) for end, high in ends.items()))
    model = replace(kernel, body=nest.prologue + loops_over(outer, (region,)), promises=promises)
    return find_accesses(region.body, nest.known()), Polyhedra(model)


def _ordered_by_stride(kernel: Kernel, nest: Nest) -> tuple[Span, ...]:
    """The axes by falling stride in the first store, or as they are where that is not known."""
    accesses, sets = _accesses(kernel, nest, (), nest.axes)
    stores = [a for a in accesses if a.writes and a.array.space is Space.GLOBAL]
    try:
        found = slopes(stores[0].index[0], [axis.counter for axis in nest.axes], sets.algebra)
    except Unknown:
        return nest.axes

    def size(slope: Polynomial) -> tuple[float, int]:
        return (degree(slope), abs(as_number(slope) or 0)) if slope else (math.inf, 0)

    sizes = {axis: size(slope) for axis, slope in zip(nest.axes, found, strict=True)}
    return tuple(sorted(nest.axes, key=sizes.__getitem__, reverse=True))


def _check_arrays(accesses: Sequence[Access], axes: Sequence[Span]) -> None:
    """Raise `Unknown` for an array that can neither stream nor live in a lane's registers."""
    for access in accesses:
        array = access.array
        if array.space in (Space.GLOBAL, Space.ARGUMENT):
            if array.type == BOOL or len(access.index) > 1:
                raise Unknown(f"'{array.name}' is not a flat array of numbers")
            continue
        is_wired = _has_constant_index(access, axes)
        if array.size > (_LARGEST_WIRED if is_wired else _LARGEST_MUXED):
            raise Unknown(f"'{array.name}' would not fit in the registers of each lane")


def _lookups(accesses: Sequence[Access], axes: Sequence[Span]) -> tuple[Array, ...]:
    """The small, read-only device variables from which each lane picks by a multiplexer."""
    picked = {access.array for access in accesses if not _has_constant_index(access, axes)}
    written = {access.array for access in accesses if access.writes}
    return tuple(
        array
        for array in arrays_among(picked - written)
        if array.space is Space.GLOBAL and 0 < array.size <= _LARGEST_MUXED and not array.volatile
    )


def _has_constant_index(access: Access, axes: Sequence[Span]) -> bool:
    """Is its index a constant, once the thread's loops are unrolled?"""
    counters = {span.counter for span in access.context.spans[len(axes) :]}
    return all(uses(i) <= counters for i in access.index)


def _check_divisions(nest: Nest, sets: Polyhedra) -> None:
    """Raise `Unknown` if a bound may divide by 0, as it is worked out ahead of its guards."""
    known = nest.known()
    safe = {known.close(stmt.value) for stmt in find(nest.prologue, Assign)}
    if any(may_fault(value) and value not in safe for value in sets.algebra.uniform_atoms()):
        raise Unknown("its bounds divide by a value that may be 0")


def _check_store_order(scan: Scan) -> None:
    """Raise `Unknown` unless the last of a thread's stores to an element stays the last."""
    own = scan.nest.own_loops
    order = tuple(axis.counter for axis in scan.outer + scan.axes if axis.counter in own)
    is_tiled = any(low < high for w in scan.stencil.inputs for low, high in w.reach[:-1])
    if len(order) > 1 and (is_tiled or order != own) and scan.needs_order:
        raise Unknown("the rounds of a thread's nested loops must keep their order")


def _check_read_ahead(nest: Nest, stencil: Stencil, accesses: Sequence[Access]) -> None:
    """Raise `Unknown` if a thread may read its own stores. To read another's would be a race."""
    early, inputs = effects_of(nest.prologue).reads, {w.array: w for w in stencil.inputs}
    for window in (*stencil.inputs, *stencil.outputs):
        if window.array in early or window.array.space is not Space.GLOBAL:
            raise Unknown(f"'{window.array.name}' is both a window and a table")
    for output in stencil.outputs:
        own = [access for access in accesses if access.array is output.array]
        if all(access.writes for access in own):
            continue
        source = inputs.get(output.array)
        if source is None or _may_read_back(source, output, own, nest):
            raise Unknown(f"a thread may read what it has stored in '{output.array.name}'")


def _may_read_back(source: Window, output: Window, accesses: Sequence[Access], nest: Nest) -> bool:
    """May a load of `source` follow the same thread's store of that element to `output`?"""
    alike = len({(w.base, w.strides, w.divisor, w.spread) for w in (source, output)}) == 1
    low = min(source.reach[-1].low, output.reach[-1].low)
    high = max(source.reach[-1].high, output.reach[-1].high)
    is_own = alike and source.reach[:-1] == output.reach[:-1] and high - low < output.spread
    if nest.own_loops and not (is_own and len(nest.axes) == 1):
        return True
    rank = len(output.reach)
    for position, store in enumerate(accesses):
        for other, load in enumerate(accesses):
            in_one_loop = set(load.context.spans[rank:]) & set(store.context.spans[rank:])
            if not store.writes or load.writes or not (other > position or in_one_loop):
                continue
            mine, theirs = output.taps[store.index[0]], source.taps[load.index[0]]
            if mine and theirs and not (is_own and _touch_other_members(mine, theirs)):
                return True
    return False


def _touch_other_members(store: Tap, load: Tap) -> bool:
    """Do the two touch different members of the thread's own element?"""
    (a, b), (c, d) = store.reach[-1], load.reach[-1]
    return b < c or d < a
