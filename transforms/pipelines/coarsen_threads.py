"""Merge the threads that run side by side into one, with their statements interleaved.

    for (lane < 2) { v = x[t]; y[t] = v * c[k] }
      =>   v_0 = x[t_0]; v_1 = x[t_1];  common = c[k];  y[t_0] = v_0 * common; y[t_1] = v_1 * common

Which threads meet is decided with the lanes, as for unrolling. Any interleaving is one that a GPU
might take, so only two things need care. A thread that waits for a lock cannot go in step with
the one that holds it. And where a barrier was removed because lower threads run first, the
statements before it still precede those after it, in all lanes.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import Live, exposed, rewrite_live
from fcuda_py.analyses.threads.uniformity import may_spin
from fcuda_py.ir.build import int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, variables_among
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Body, For, Stmt
from fcuda_py.transforms.pipelines.dynamic_convergence import ConvergingInterleaver
from fcuda_py.transforms.pipelines.interleave import Interleaver


def coarsen_threads(kernel: Kernel, log: Log, dynamic: bool) -> Kernel:
    """Interleave each region's lanes. `dynamic` tests divergence at run time, without masks."""
    regions = [loop for loop in find(kernel.body, For) if loop.over == "threads"]
    of_threads = {loop.counter for loop in find(regions, For) if loop.over == "lanes"}

    def coarsen(loop: Stmt, after: Live) -> Stmt | Body:
        if not (isinstance(loop, For) and loop.counter in of_threads):
            return loop
        return merge_lanes(loop, dynamic, log, after)

    return replace(kernel, body=rewrite_live(kernel.body, coarsen))


def merge_lanes(loop: For, dynamic: bool, log: Log, after: Live = frozenset()) -> Body:
    """Interleave the iterations of a loop over threads, or say why they cannot be."""
    if reason := _obstacle(loop, after):
        log.missed("coarsen", f"these threads run one after another: {reason}", loop.loc)
        return (loop,)
    count = int_value(loop.stop) or 1
    log.applied("coarsen", f"{count} threads become one, statement by statement", loop.loc)
    return (ConvergingInterleaver if dynamic else Interleaver)(loop, count, log).body(loop.body)


def _obstacle(loop: For, after: Live) -> str | None:
    """Why the threads must run one after another, if they must."""
    if may_spin(loop.body):
        return "one may wait for another, in a loop around an atomic"
    carried = variables_among(effects(loop).writes & (after | exposed(loop)))
    return f"'{carried[0].name}' passes from each to the next" if carried else None
