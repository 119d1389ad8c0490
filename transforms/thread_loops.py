"""Turn each region into real loops over its threads, and tell Vitis what it may assume of them.

In a race-free kernel no thread depends on another within a region, which Vitis cannot see from
the addresses. A `dependence` pragma says so, except for arrays that are updated atomically, or
that carry a dependence whose barrier we removed.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.ir.build import const, int_value
from fcuda_py.ir.directives import Dependence, Schedule
from fcuda_py.ir.effects import arrays_among, effects, uses
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Array, Expr, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, loads, map_bodies, walk
from fcuda_py.ir.statements import Atomic, Body, For, Stmt, Store, Threads, Transfer
from fcuda_py.ir.types import U32
from fcuda_py.transforms.launch import axes_that_matter
from fcuda_py.transforms.pipelining import can_pipeline


def make_thread_loops(kernel: Kernel, declare_independence: bool) -> Kernel:
    def lower(body: Body, parent: For | None) -> Body:
        """`parent` is the loop, if any, with which Vitis may flatten a loop of `body`."""
        result: list[Stmt] = []
        for stmt in body:
            if isinstance(stmt, Threads):
                result += _loops(stmt, kernel, parent, declare_independence)
            else:
                result.append(lower_inside(stmt, parent))
        return tuple(result)

    def lower_inside(stmt: Stmt, parent: For | None) -> Stmt:
        if isinstance(stmt, For):
            alone = sum(isinstance(s, Threads | Transfer) for s in walk(stmt.body)) == 1
            parent = stmt if alone else None
        return map_bodies(stmt, lambda inner: lower(inner, parent))

    return replace(kernel, body=lower(kernel.body, None))


def thread_extents(region: Threads, kernel: Kernel) -> dict[int, Expr]:
    """How many threads run along each axis that needs a loop, innermost first."""
    sizes = [const(size, U32) for size in kernel.block] if kernel.block else BLOCK_DIM
    extents = {a: region.limits[a] or sizes[a] for a in axes_that_matter(region.body, THREAD_IDX)}
    return {axis: extent for axis, extent in extents.items() if int_value(sizes[axis]) != 1}


def _loops(region: Threads, kernel: Kernel, parent: For | None, independent: bool) -> Body:
    body, extents = region.body, thread_extents(region, kernel)
    schedule = Schedule()
    if can_pipeline(body):
        dependences = _dependences(region, list(extents.values()), parent) if independent else ()
        schedule = Schedule(region.interval, region.lanes, dependences=dependences)
    for axis, extent in extents.items():
        start, step, name = const(0, U32), const(1, U32), f"threads_{'xyz'[axis]}"
        body = (For(THREAD_IDX[axis], start, extent, step, body, name, schedule, loc=region.loc),)
        schedule = Schedule()
    return body


def _dependences(
    region: Threads, extents: list[Expr], parent: For | None
) -> tuple[Dependence, ...]:
    if find(region.body, Atomic):  # it may order plain accesses too, as a lock or a ticket
        return ()
    updated = arrays_among(effects(region).reads & effects(region).writes)
    arrays = [
        a for a in updated if a.space is Space.SHARED and a.size > 1 and a not in region.ordered
    ]
    if parent is None:
        return tuple(Dependence(array) for array in arrays)
    # Flattened with its parent, the loop comes back to each thread's own element a round later.
    counts = [int_value(extent) or 0 for extent in extents]
    distance = math.prod(counts[1:]) * (counts[0] // region.lanes) if counts else 0
    own = [array for array in arrays if distance and _is_one_element_each(array, region)]
    return tuple(Dependence(array, distance) for array in own)


def _is_one_element_each(array: Array, region: Threads) -> bool:
    places = {
        load.index for stmt in walk(region.body) for load in loads(stmt) if load.array is array
    }
    places |= {store.index for store in find(region.body, Store) if store.array is array}
    fixed = frozenset(THREAD_IDX + BLOCK_DIM)
    return len(places) == 1 and all(uses(part) <= fixed for index in places for part in index)
