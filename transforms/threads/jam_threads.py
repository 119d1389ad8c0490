"""Give a loop's regions lanes along a second axis, by unrolling that axis and jamming the copies.

    threads { s[y][x] += a[y] * b[x] }
      =>   threads (y < rows / 4) { for (r < 4) unrolled s[4*y + r][x] += a[4*y + r] * b[x] }

Each element of `b` then feeds four multipliers, so that few banks serve many lanes.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.trip_counts import can_pipeline
from fcuda_py.analyses.threads.axes import thread_stops
from fcuda_py.ir.build import binary, cast, ceiling, int_value, unrolled, when
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, has_collective
from fcuda_py.ir.expressions import THREAD_IDX, TRUE, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, replace_statements, substitute_in
from fcuda_py.ir.statements import Atomic, For, Threads
from fcuda_py.ir.types import I32, U32


def jam_threads(kernel: Kernel, log: Log, axis: int, count: int) -> Kernel:
    """Run `count` neighbours along `axis` in each lane of the regions that a loop repeats."""
    loops = [loop for loop in find(kernel.body, For) if loop.over is None]
    repeated = {id(region): region for region in find(loops, Threads)}
    jammed = {}
    for key, region in repeated.items():
        if _can_jam(region, axis, kernel):
            message = f"each lane runs {count} threads along {'xyz'[axis]} side by side"
            log.applied("jam", message, region.loc)
            jammed[key] = _jammed(region, axis, count, kernel)
    return replace(kernel, body=replace_statements(kernel.body, jammed)) if jammed else kernel


def _can_jam(region: Threads, axis: int, kernel: Kernel) -> bool:
    """Is it a pipeline over that axis, on chip, whose threads may run in any order?"""
    if region.ordered or has_collective(region) or find(region.body, Atomic):
        return False
    on_chip = all(a.space is not Space.GLOBAL for a in arrays_among(effects(region).symbols))
    is_whole = axis in thread_stops(region, kernel) and not region.starts[axis]
    return on_chip and is_whole and can_pipeline(region.body)


def _jammed(region: Threads, axis: int, count: int, kernel: Kernel) -> Threads:
    member, stop = Var(f"lane_{'xyz'[axis]}", I32), thread_stops(region, kernel)[axis]
    thread = cast(THREAD_IDX[axis], I32) * count + member
    is_even = (int_value(stop) or 1) % count == 0
    exists = TRUE if is_even else binary("<", thread, cast(stop, I32))
    body = when(exists, *substitute_in(region.body, {THREAD_IDX[axis]: cast(thread, U32)}))
    copies = unrolled(member, count, body, f"lanes_{'xyz'[axis]}")
    limits = (ceiling(stop, count) if a == axis else old for a, old in enumerate(region.limits))
    return replace(
        region, body=(replace(copies, over="threads", loc=region.loc),), limits=tuple(limits)
    )
