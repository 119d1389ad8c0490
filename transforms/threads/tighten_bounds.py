"""Shrink each thread loop to the threads that do something.

    threads { if (t < s) A }   =>   threads (x < s) { if (t < s) A }
    threads { if (t % 4 == 0) A }   =>   threads (x < blockDim.x / 4) { t = 4 * x; A }

By now all that a region leaves behind is in memory, so its work is its stores. isl finds the
threads that can reach one. A test against the edge of the data is left alone: it would save time
only in the last block, and a loop of constant length pipelines better.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import ControlContext, contexts
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.symbolic.codegen import end
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    bounded_effort,
    bounds,
    ends_within,
    stride,
    union,
)
from fcuda_py.analyses.threads.axes import presence, thread_stops
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast, ceiling
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import has_collective, uses
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, WARP_SIZE, Expr
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, substitute_in
from fcuda_py.ir.statements import Assert, For, If, Print, Stmt, Store, Threads
from fcuda_py.ir.types import U32

_MOST_CASES = 16  # different sets of conditions around a region's stores
_FEW_IDLE = 2  # threads at the end that are not worth leaving out


def tighten_bounds(kernel: Kernel, log: Log) -> Kernel:
    """Bound each region by the threads that may store, print or assert in it."""
    sets = Polyhedra(kernel)
    sweeps = (loop for loop in find(kernel.body, For) if loop.over == "sweep")
    in_sweeps = set(map(id, find(sweeps, Threads)))  # their edge is the end of the row

    def tighten(region: Stmt, known: Definitions) -> Stmt:
        if not isinstance(region, Threads) or id(region) in in_sweeps:
            return region
        try:
            with bounded_effort():
                tightened = _tightened(region, _busy_threads(region, known, sets), sets)
        except Unknown:  # no remark is owed: usually every thread has work
            return region
        if tightened != region:
            log.applied("narrow", "the thread loop leaves out the threads with no work", region.loc)
        return tightened

    return replace(kernel, body=rewrite_known(kernel.body, tighten))


def _busy_threads(region: Threads, known: Definitions, sets: Polyhedra) -> Points:
    """The threads that may have an effect. Raises `Unknown` if none can be ruled out."""
    cases = {}
    for stmt, context, _ in contexts(region.body, known):
        if isinstance(stmt, Store | Print | Assert):
            guards = [g for g in context.guards if uses(g).isdisjoint(BLOCK_IDX)]
            guards = [g for g in guards if not uses(g).isdisjoint(THREAD_IDX)]
            cases[tuple(guards)] = replace(context, guards=tuple(guards), spans=())
    if () in cases or not 0 < len(cases) <= _MOST_CASES:
        raise Unknown("every thread has work")
    return union([sets.image(context, sets.thread()[::-1])[0] for context in cases.values()])


def _tightened(region: Threads, busy: Points, sets: Polyhedra) -> Threads:
    """The region with the start, limit and stride of the `busy` threads along each axis."""
    starts = [0, 0, 0]
    limits: list[Expr | None] = [None, None, None]
    everyone = sets.image(ControlContext(), sets.thread()[::-1])[0]
    for axis in thread_stops(region, sets.kernel):
        if extent := bounds(busy, axis):
            starts[axis] = extent.low
        if not ends_within(busy, everyone, axis, _FEW_IDLE):
            limits[axis] = cast(end(sets, busy, axis), U32)
    if in_warps := has_collective(region):  # idle lanes still pass values on
        starts[0] -= starts[0] % WARP_SIZE
        limits[0] = limits[0] and ceiling(limits[0], WARP_SIZE) * WARP_SIZE
    x, y, z = starts
    region = replace(region, starts=(x, y, z), limits=tuple(limits))
    for axis in thread_stops(region, sets.kernel):
        if axis or not in_warps:
            region = _strided(region, axis, *stride(busy, axis), sets.kernel)
    return region


def _strided(region: Threads, axis: int, step: int, first: int, kernel: Kernel) -> Threads:
    """Run only the threads `first`, `first + step` and so on along the axis."""
    if step == 1:
        return region
    thread, body = THREAD_IDX[axis], region.body
    if exists := presence(kernel).get(axis):  # later on, the index no longer tells
        body = (If(exists, body, loc=region.loc),)
    count = (thread_stops(region, kernel)[axis] + (step - 1 - first)) / step
    x, y, z = (0 if a == axis else start for a, start in enumerate(region.starts))
    return replace(
        region,
        body=substitute_in(body, {thread: thread * step + first}),
        starts=(x, y, z),
        limits=tuple(count if a == axis else limit for a, limit in enumerate(region.limits)),
    )
