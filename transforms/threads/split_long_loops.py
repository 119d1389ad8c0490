"""Cut a long loop within a region into groups of iterations, each of which can be unrolled.

    threads { for (k < n) A }   =>   threads { for (g < n / 4) for (u < 4) if (4*g + u < n) A }

A tile can then be as long as good bursts need, while the lanes and banks are sized for one group.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.ir.build import binary, cast, distance, int_value, when
from fcuda_py.ir.build import loop as counted
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import TRUE, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, rewrite_in_regions
from fcuda_py.ir.statements import Assign, Body, For, Stmt, While
from fcuda_py.ir.types import I32, U32


def split_long_loops(kernel: Kernel, log: Log, copies: int) -> Kernel:
    """Make groups that hold up to `copies` of a statement, where a whole loop would hold more."""
    ranges = Ranges(kernel)

    def most_copies(body: Body) -> float:
        """Of any statement, if all loops were unrolled."""
        return max((trips(s) * most_copies(inner) for s in body for inner in bodies(s)), default=1)

    def trips(stmt: Stmt) -> float:
        if isinstance(stmt, For):
            return max(ranges.most_trips(stmt.start, stmt.stop, stmt.step), 1)
        return math.inf if isinstance(stmt, While) else 1

    def split(loop: Stmt) -> Stmt:
        if not (isinstance(loop, For) and int_value(loop.step) and loop.counter.type.bits == 32):
            return loop
        size = int(copies // most_copies(loop.body))
        if not 1 < size < trips(loop) <= I32.max // (int_value(loop.step) or 1):
            return loop
        log.applied("groups", f"this loop is unrolled {size} iterations at a time", loop.loc)
        return _in_groups(loop, size)

    return replace(kernel, body=rewrite_in_regions(kernel.body, split))


def _in_groups(loop: For, size: int) -> For:
    """The loop as a nest, in which no value overflows."""
    counter, step = loop.counter, int_value(loop.step) or 1
    group, member = Var(f"{counter.name}_group", I32), Var(f"{counter.name}_in_group", I32)
    span = distance(loop.start, loop.stop)
    trips = cast(span / step + cast(binary("!=", span % step, 0), U32), I32)
    groups = cast((cast(trips, U32) + (size - 1)) / size, I32)
    is_even = (constant_trips(loop) or 1) % size == 0
    is_due = TRUE if is_even else binary("<", member, trips - group * size)
    number = cast(group * size + member, counter.type)
    place = Assign(counter, loop.start + number * step, loc=loop.loc)
    inner = counted(member, 0, size, when(is_due, place, *loop.body), loop.name)
    outer = counted(group, 0, groups, (replace(inner, loc=loop.loc),), f"{counter.name}_groups")
    return replace(outer, loc=loop.loc)
