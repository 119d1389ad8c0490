"""Make the thread loop the innermost loop, which is the one that Vitis pipelines.

A short constant loop unrolls into the pipeline. Any other uniform loop moves outside the threads.
A sum then comes back to the same thread only after all the others have had their turn, so the
adder's latency is hidden, and no floating-point operation changes its order.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.analyses.accesses import Context, contexts
from fcuda_py.analyses.definitions import Definitions
from fcuda_py.analyses.liveness import exposed
from fcuda_py.analyses.polyhedra import Polyhedra, Unknown, bounded_effort, bounds
from fcuda_py.analyses.ranges import Ranges
from fcuda_py.analyses.uniformity import find_uniformity
from fcuda_py.hardware.operators import dsp_count, operator
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import binary, const, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, expressions, map_bodies, rewrite, walk
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Threads, While
from fcuda_py.transforms.cutting import cut_regions, with_cut
from fcuda_py.transforms.pipelining import can_pipeline

_MOST_STATEMENTS = 512  # in one lane
_FEW_THREADS = 4  # too few to fill a pipeline


def constant_trips(loop: For) -> int | None:
    start, stop, step = map(int_value, expressions(loop))
    return None if start is None or stop is None or step is None else len(range(start, stop, step))


def dsps_of(body: Body, part: Part, fabric: bool = False) -> int:
    """For one lane. With `fabric`, the adders that can do without DSPs do."""
    return sum(
        sum(dsp_count(expr, part) for expr in expressions(stmt))
        - (
            operator(stmt.value, part).dsp
            if fabric and isinstance(stmt, Assign) and stmt.adder
            else 0
        )
        + _copies(stmt) * sum(dsps_of(inner, part, fabric) for inner in bodies(stmt))
        for stmt in body
    )


def _copies(stmt: Stmt) -> int:
    return (
        (constant_trips(stmt) or 0)
        if isinstance(stmt, For) and stmt.schedule.unroll == "full"
        else 1
    )


def _most_copies(body: Body) -> int:
    return max((_copies(s) * _most_copies(inner) for s in body for inner in bodies(s)), default=1)


def unroll_short_loops(kernel: Kernel, part: Part, dsps: int, most: int) -> Kernel:
    """`most` is how many copies of a statement one lane may have."""
    ranges = Ranges(kernel)

    def unroll(loop: Stmt) -> Stmt:
        if not (isinstance(loop, For) and can_pipeline(loop.body)):
            return loop
        if not (unrolled := _with_constant_trips(loop, ranges)):
            return loop
        unrolled = replace(unrolled, schedule=Schedule(unroll="full"))
        copies = _most_copies((unrolled,))
        small = copies <= most and copies * len(list(walk(loop.body))) <= _MOST_STATEMENTS
        return unrolled if small and dsps_of((unrolled,), part) <= dsps else loop

    def in_region(stmt: Stmt) -> Stmt:
        return replace(stmt, body=rewrite(stmt.body, unroll)) if isinstance(stmt, Threads) else stmt

    return replace(kernel, body=rewrite(kernel.body, in_region))


def _with_constant_trips(loop: For, ranges: Ranges) -> For | None:
    """A loop that may stop early, as a last strip does, runs on with its body turned off."""
    if constant_trips(loop) is not None:
        return loop
    stop = ranges.of(loop.stop).high
    if int_value(loop.start) is None or int_value(loop.step) is None or stop > _MOST_STATEMENTS:
        return None
    guarded = If(binary("<", loop.counter, loop.stop), loop.body, loc=loop.loc)
    return replace(loop, stop=const(stop, loop.stop.type), body=(guarded,))


def interchange_loops(kernel: Kernel, log: Log) -> Kernel:
    space = Polyhedra(kernel)

    def place_cuts(region: Threads, known: Definitions) -> Body:
        if can_pipeline(region.body):
            return region.body
        trial = rewrite(
            region.body, lambda s: with_cut(s) if isinstance(s, For | While) and _stays(s) else s
        )
        varying = space.algebra.varying & exposed(region)
        uniformity = find_uniformity(trial, varying=varying)
        crowded = {
            id(s)
            for s, context, _ in contexts(region.body, known)
            if _stays(s) and _has_many_threads(space, context)
        }

        def cut(stmt: Stmt) -> Stmt:
            if not (isinstance(stmt, For | While) and _stays(stmt)):
                return map_bodies(stmt, lambda inner: tuple(map(cut, inner)))
            if not all(uniformity.has_uniform_head(s) for s in walk([stmt]) if _stays(s)):
                log.missed(
                    "interchange", "threads differ in how often they go round here", stmt.loc
                )
                return stmt
            if id(stmt) not in crowded:
                return stmt
            log.applied("interchange", "this loop moves outside the thread loop", stmt.loc)
            return with_cut(replace(stmt, body=tuple(map(cut, stmt.body))))

        return tuple(map(cut, region.body))

    return cut_regions(kernel, place_cuts)


def _stays(stmt: Stmt) -> bool:
    """Is it a loop in the hardware too?"""
    return isinstance(stmt, For | While) and stmt.schedule.unroll != "full"


def _has_many_threads(space: Polyhedra, context: Context) -> bool:
    try:
        with bounded_effort():
            threads = space.image(context, space.thread())[0]
            extents = [bounds(threads, axis) for axis in range(3)]
    except Unknown:
        return True
    return math.prod(e.high - e.low + 1 if e else 0 for e in extents) > _FEW_THREADS
