"""Make the thread loop the innermost loop, which is the one that Vitis pipelines.

A short constant loop unrolls into the pipeline. Any other uniform loop moves outside the threads.
A sum then comes back to the same thread only after all the others have had their turn, so the
adder's latency is hidden, and no floating-point operation changes its order.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Context, contexts
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, bounds
from fcuda_py.analyses.threads.uniformity import find_uniformity
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, rewrite, walk
from fcuda_py.ir.statements import Body, For, Stmt, Threads, While
from fcuda_py.transforms.common.cut_regions import cut_regions, with_cut
from fcuda_py.transforms.pipelines.pipeline_loops import can_pipeline

_FEW_THREADS = 4  # too few to fill a pipeline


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
