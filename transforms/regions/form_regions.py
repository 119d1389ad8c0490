"""Wrap the threads' work in regions that end at each barrier.

    A; barrier; for (uniform) { B; barrier }   =>   threads { A }  for (uniform) { threads { B } }

Control that holds a barrier is uniform by now, and stays outside. So does a statement that is the
same for all threads: it moves ahead of the region that is being collected if it can, and ends
that region if it cannot. Since a race-free kernel allows any order of threads between barriers,
ending a region early is always right.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from fcuda_py.analyses.scalars.liveness import Live, live_inside, walk_live, with_liveness
from fcuda_py.analyses.threads.uniformity import Uniformity, find_uniformity, may_lock
from fcuda_py.ir.effects import effects, variables_among
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies
from fcuda_py.ir.statements import (
    Assign,
    Barrier,
    Body,
    Declare,
    For,
    If,
    Stmt,
    Store,
    Threads,
    Transfer,
    While,
)


def form_regions(kernel: Kernel) -> Kernel:
    """Turn one thread's code into the program of a block."""
    return replace(kernel, body=regions_of(kernel.body, find_uniformity(kernel.body), frozenset()))


def dissolve_regions(body: Body) -> Body:
    """Turn a block's program back into one thread's code. No region may rely on thread order."""
    cut, result = Barrier("cut"), list[Stmt]()
    for stmt in body:
        if isinstance(stmt, Threads | Store):
            result += cut, *(stmt.body if isinstance(stmt, Threads) else [stmt]), cut
        else:
            result.append(map_bodies(stmt, dissolve_regions))
    return tuple(result)


def regions_of(body: Body, uniformity: Uniformity, after: Live) -> Body:
    """Group the statements of `body` into regions, and hoist the uniform ones out of them."""
    result: list[Stmt] = []
    region: list[Stmt] = []
    locked = False  # the region may hold a lock, so that it must not end by our choice

    def end_region() -> None:
        nonlocal locked
        if region:
            result.append(Threads(tuple(region), loc=region[0].loc))
        region.clear()
        locked = False

    for stmt, live in with_liveness(body, after):
        if isinstance(stmt, Barrier):
            end_region()
            if stmt.kind != "cut":
                result.append(stmt)
        elif effects(stmt).synchronises or _sets_uniform_values(stmt, live, uniformity):
            end_region()
            inner = partial(regions_of, uniformity=uniformity, after=live_inside(stmt, live))
            result.append(map_bodies(stmt, inner))
        elif _runs_once_per_block(stmt, uniformity):
            hoists = not any(effects(stmt).conflicts(effects(earlier)) for earlier in region)
            if isinstance(stmt, Store) and (locked or not hoists):
                region.append(stmt)
                continue
            if not hoists:
                end_region()
            result.append(stmt)
        else:
            region.append(stmt)
            locked |= any(may_lock(*pair) for pair in walk_live((stmt,), live))
    end_region()
    return tuple(result)


def _sets_uniform_values(stmt: Stmt, after: Live, uniformity: Uniformity) -> bool:
    results = variables_among(effects(stmt).writes & after)
    return isinstance(stmt, If | For | While) and not uniformity.varying.issuperset(results)


def _runs_once_per_block(stmt: Stmt, uniformity: Uniformity) -> bool:
    match stmt:
        case Assign(target=symbol) | Declare(symbol=symbol):
            return symbol not in uniformity.varying
        case Store(array=Array(space=Space.SHARED)):
            return uniformity.has_uniform_head(stmt)
    return isinstance(stmt, Transfer)
