"""Choose the axes that a stencil scans, and check that it may read ahead of its stores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.accesses import Access, Span, find_accesses
from fcuda_py.analyses.definitions import Definitions
from fcuda_py.analyses.lattices import slopes
from fcuda_py.analyses.polyhedra import Polyhedra, Unknown
from fcuda_py.analyses.polynomials import Polynomial, as_number, degree
from fcuda_py.analyses.windows import Stencil, Tap, Window, find_stencil
from fcuda_py.ir.effects import effects_of, uses
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.statements import Body, For, Threads
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.stencil.folding import Nest

_MOST_AXES = 3
_MOST_WIRED = 128  # elements in an array of the thread's own, or a constant one
_MOST_CHOICES = 32  # the same, if it takes a multiplexer


@dataclass(frozen=True)
class Scan:
    outer: tuple[Span, ...]  # loops around the pipeline
    axes: tuple[Span, ...]
    stencil: Stencil
    known: Definitions  # at the start of the thread's code


def find_scan(kernel: Kernel, nest: Nest) -> Scan:
    """Scans as many axes as it can. Raises `Unknown` with the reason if not even one."""
    known = Definitions()
    for stmt in nest.prologue:
        known.step(stmt)
    axes = _from_outermost(kernel, nest, known)
    reasons = []
    for first in range(max(len(axes) - _MOST_AXES, 0), len(axes)):
        outer, inner = axes[:first], axes[first:]
        accesses, space = _accesses(kernel, nest, outer, inner, known)
        try:
            _check_arrays(nest, accesses, inner)
            off_chip = [a for a in accesses if a.array.space in (Space.GLOBAL, Space.ARGUMENT)]
            ends = {a: end for a, axis in enumerate(inner) if (end := nest.own_end(axis))}
            stencil = find_stencil(off_chip, [axis.counter for axis in inner], ends, space)
            _check_order(nest, stencil, off_chip)
            _check_rounds(nest, stencil, axes)
        except Unknown as reason:
            reasons.append(reason)
        else:
            return Scan(outer, inner, stencil, known)
    raise reasons[0]


def divisible_axis(nest: Nest, scan: Scan) -> int:
    """The outermost one along which parts of the scan may run in any order."""
    if any(axis.counter in nest.own_loops for axis in scan.outer):
        raise Unknown("the rounds of a thread's loop must stay on one core")
    for position, axis in enumerate(scan.axes):
        is_injective = axis is scan.axes[-1] and len(nest.own_loops) == 1
        if is_injective or axis.counter not in nest.own_loops:
            return position
    raise Unknown("the rounds of a thread's nested loops must stay on one core")


def loops_over(axes: Sequence[Span], body: Body) -> Body:
    for axis in reversed(axes):
        name = f"{axis.counter.name}_loop"
        body = (For(axis.counter, axis.start, axis.stop, axis.step, body, name),)
    return body


def _accesses(
    kernel: Kernel, nest: Nest, outer: Sequence[Span], inner: Sequence[Span], known: Definitions
) -> tuple[list[Access], Polyhedra]:
    region = Threads(loops_over(inner, nest.body))
    sizes = [extent.target for extent in nest.extents]
    promises = (*kernel.promises, *(Promise(size, 0, size.type.max) for size in sizes))
    model = replace(kernel, body=nest.prologue + loops_over(outer, (region,)), promises=promises)
    return find_accesses(region.body, known), Polyhedra(model)


def _from_outermost(kernel: Kernel, nest: Nest, known: Definitions) -> tuple[Span, ...]:
    """In the order of the strides of the first store, whichever the source calls x."""
    accesses, space = _accesses(kernel, nest, (), nest.axes, known)
    stores = [a for a in accesses if a.writes and a.array.space is Space.GLOBAL]
    try:
        found = slopes(stores[0].index[0], [axis.counter for axis in nest.axes], space.algebra)
    except Unknown:
        return nest.axes

    def size(slope: Polynomial) -> tuple[float, int]:
        return (degree(slope), abs(as_number(slope) or 0)) if slope else (math.inf, 0)

    sizes = {axis: size(slope) for axis, slope in zip(nest.axes, found, strict=True)}
    return tuple(sorted(nest.axes, key=sizes.__getitem__, reverse=True))


def _check_arrays(nest: Nest, accesses: Sequence[Access], axes: Sequence[Span]) -> None:
    for access in accesses:
        array = access.array
        if array.space in (Space.GLOBAL, Space.ARGUMENT):
            if array.type == BOOL or len(access.index) > 1:
                raise Unknown(f"'{array.name}' is not a flat array of numbers")
            continue
        counters = {span.counter for span in access.context.spans[len(axes) :]}
        is_wired = all(uses(i) <= counters for i in access.index)
        if array.size > (_MOST_WIRED if is_wired else _MOST_CHOICES):
            raise Unknown(f"'{array.name}' would not fit in the registers of each lane")


def _check_rounds(nest: Nest, stencil: Stencil, axes: Sequence[Span]) -> None:
    """Rows may overlap, and then the last of a thread's stores to an element must stay the last."""
    order = tuple(axis.counter for axis in axes if axis.counter in nest.own_loops)
    is_tiled = any(low < high for window in stencil.inputs for low, high in window.reach[:-1])
    if len(order) > 1 and (is_tiled or order != nest.own_loops):
        raise Unknown("the rounds of a thread's nested loops must keep their order")


def _check_order(nest: Nest, stencil: Stencil, accesses: Sequence[Access]) -> None:
    """No thread reads what another writes, for that would be a race. That leaves its own stores."""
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
    alike = (source.base, source.strides, source.spread) == (
        output.base, output.strides, output.spread,
    )  # fmt: skip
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
            if mine and theirs and not (is_own and _differ(mine, theirs)):
                return True
    return False


def _differ(store: Tap, load: Tap) -> bool:
    """Do the two touch different members of the thread's own element?"""
    (a, b), (c, d) = store.reach[-1], load.reach[-1]
    return b < c or d < a
