"""Give every loop an explicit directive.

    for (i) for (j) A   =>   for (i) pipeline off { for (j) pipeline II=1 { A } }

Left alone, Vitis picks in ways that are hard to foresee.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import can_pipeline, is_rolled
from fcuda_py.ir.expressions import Const
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions
from fcuda_py.ir.statements import For, Stmt, While

_MOST_STATED_TRIPS = 1 << 14  # a larger bound is only the limit of a type or of the grid


def pipeline_loops(kernel: Kernel) -> Kernel:
    """Pipeline the innermost rolled loops, and state the trip counts that have a bound."""
    ranges = Ranges(kernel)

    def direct(loop: Stmt, known: Definitions) -> Stmt:
        if not isinstance(loop, For | While) or not is_rolled(loop):
            return loop
        schedule = loop.schedule
        if schedule.pipeline is None and not schedule.dataflow:
            schedule = replace(schedule, pipeline=1 if can_pipeline(loop.body) else "off")
        is_counted = isinstance(loop, For) and not schedule.trips
        if is_counted and not all(isinstance(e, Const) for e in expressions(loop)):
            most = ranges.most_trips(*map(known.close, expressions(loop)))
            schedule = replace(schedule, trips=(0, most) if most <= _MOST_STATED_TRIPS else None)
        return replace(loop, schedule=schedule)

    return replace(kernel, body=rewrite_known(kernel.body, direct))
