"""Let the lanes of a warp exchange values from different places in the code.

    if (c) a = shuffle(x); else b = shuffle(y);   =>   both arms yield, exchange, and resume

Predication would run one arm after the other, so there the threads become coroutines.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.cooperation.convergence_points import reconvergence_span
from fcuda_py.analyses.threads.warp_uniformity import WarpUniformity
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import has_collective
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies
from fcuda_py.ir.statements import Body, If, While
from fcuda_py.transforms.canonical.coroutines import as_coroutines, rewrite_spans


def reconverge_warps(kernel: Kernel, log: Log) -> Kernel:
    """Make coroutines of the code in which divergent lanes may reconverge."""
    if not any(has_collective(stmt) for stmt in kernel.body if isinstance(stmt, If | While)):
        return kernel
    warp = WarpUniformity(kernel)

    def concurrent(span: Body) -> Body:
        message = "lanes may meet from the two sides of a branch, so threads take turns"
        log.applied("turns", message, span[0].loc)
        return as_coroutines(span, [], kernel)

    def sequential(body: Body) -> Body:
        return tuple(map_bodies(stmt, lower) for stmt in body)

    def lower(body: Body) -> Body:
        return rewrite_spans(body, lambda s: reconvergence_span(s, warp), concurrent, sequential)

    return replace(kernel, body=lower(kernel.body))
