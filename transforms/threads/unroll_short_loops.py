"""Unroll the short constant loops within a region, so that its thread loop can be pipelined.

    threads { for (k < 3) A }   =>   threads { A; A; A }

The loop stays in the text, with an `unroll` directive.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import can_pipeline, constant_trips, unrolled_copies
from fcuda_py.hardware.parts import Part
from fcuda_py.hardware.quick_costs import dsps_of
from fcuda_py.ir.build import binary, const, int_value
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, rewrite_in_regions, walk
from fcuda_py.ir.statements import Body, For, If, Stmt

_MOST_STATEMENTS = 512  # in one lane


def unroll_short_loops(kernel: Kernel, part: Part, dsps: int, most_copies: int) -> Kernel:
    """Unroll loops, innermost first, up to `dsps` and `most_copies` of a statement in a lane."""
    ranges = Ranges(kernel)

    def unroll(loop: Stmt) -> Stmt:
        if not (isinstance(loop, For) and can_pipeline(loop.body)):
            return loop
        if not (unrolled := _with_constant_trips(loop, ranges)):
            return loop
        unrolled = replace(unrolled, schedule=Schedule(unroll="full"))
        copies = _replication((unrolled,))
        small = copies <= most_copies and copies * len(list(walk(loop.body))) <= _MOST_STATEMENTS
        return unrolled if small and dsps_of((unrolled,), part) <= dsps else loop

    return replace(kernel, body=rewrite_in_regions(kernel.body, unroll))


def _replication(body: Body) -> int:
    """The most copies that unrolling makes of any one statement."""
    return max(
        (unrolled_copies(s) * _replication(inner) for s in body for inner in bodies(s)), default=1
    )


def _with_constant_trips(loop: For, ranges: Ranges) -> For | None:
    """The loop with a constant trip count. One that may stop early runs on under a predicate."""
    if constant_trips(loop) is not None:
        return loop
    stop = ranges.of(loop.stop).high
    if int_value(loop.start) is None or int_value(loop.step) is None or stop > _MOST_STATEMENTS:
        return None
    guarded = If(binary("<", loop.counter, loop.stop), loop.body, loc=loop.loc)
    return replace(loop, stop=const(stop, loop.stop.type), body=(guarded,))
