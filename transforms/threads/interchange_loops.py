"""Make the thread loop the innermost loop, which is the one that Vitis pipelines.

    threads { for (k < n) A }   =>   for (k < n) threads { A }

This applies to uniform loops that are not unrolled. A sum then comes back to the same thread only
after all the others, so the adder's latency is hidden, and no operation changes its order.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import ControlContext, contexts
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.trip_counts import can_pipeline, is_rolled
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, bounds
from fcuda_py.analyses.threads.uniformity import find_uniformity
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, rewrite, walk
from fcuda_py.ir.statements import Body, For, Stmt, Threads, While
from fcuda_py.transforms.common.cut_regions import cut_regions, with_cut

_FEW_THREADS = 4  # too few to fill a pipeline


def interchange_loops(kernel: Kernel, log: Log) -> Kernel:
    """Move each uniform loop that enough threads run out of its region."""
    sets = Polyhedra(kernel)

    def place_cuts(region: Threads, known: Definitions) -> Body:
        if can_pipeline(region.body):
            return region.body
        trial = rewrite(
            region.body, lambda s: with_cut(s) if isinstance(s, For | While) and is_rolled(s) else s
        )
        varying = sets.algebra.varying & exposed(region)
        uniformity = find_uniformity(trial, varying=varying)
        worth_moving = {
            id(s)
            for s, context, _ in contexts(region.body, known)
            if is_rolled(s) and _has_many_threads(sets, context)
        }

        def cut(stmt: Stmt) -> Stmt:
            if not (isinstance(stmt, For | While) and is_rolled(stmt)):
                return map_bodies(stmt, lambda inner: tuple(map(cut, inner)))
            if not all(uniformity.has_uniform_head(s) for s in walk([stmt]) if is_rolled(s)):
                message = "threads differ in how often they go round here"
                log.missed("interchange", message, stmt.loc)
                return stmt
            if id(stmt) not in worth_moving:
                return stmt
            log.applied("interchange", "this loop moves outside the thread loop", stmt.loc)
            return with_cut(replace(stmt, body=tuple(map(cut, stmt.body))))

        return tuple(map(cut, region.body))

    return cut_regions(kernel, place_cuts)


def _has_many_threads(sets: Polyhedra, context: ControlContext) -> bool:
    """Do enough threads come here to fill a pipeline? If that is unknown, assume so."""
    try:
        with bounded_effort():
            threads = sets.image(context, sets.thread())[0]
            extents = [bounds(threads, axis) for axis in range(3)]
    except Unknown:
        return True
    return math.prod(e.high - e.low + 1 if e else 0 for e in extents) > _FEW_THREADS
