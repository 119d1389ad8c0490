"""Refuse a `__syncthreads` that only some of the live threads reach: a GPU gives it no meaning.

    if (x[t]) barrier   =>   if (x[t]) { assert(met == block_met); barrier; block_met = ++met }

Where arguments or data decide that, the kernel is translated, and its simulation checks the launch.
Each thread counts the barriers that it has met, and may not meet another, or write what others can
read, once the block has met one without it.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier
from fcuda_py.analyses.threads.divergent_barriers import divergent_barriers, is_surely_divergent
from fcuda_py.ir.build import binary, const
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.effects import arrays_among, effects, effects_of
from fcuda_py.ir.expressions import Array, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assert, Assign, Atomic, Barrier, Body, Stmt, Store
from fcuda_py.ir.types import U32
from fcuda_py.transforms.canonical.remove_exits import remove_exits

_SCALAR = (const(0),)


def check_barriers(kernel: Kernel, log: Log) -> Kernel:
    """Refuse the barriers that are surely divergent, and add assertions for those that may be."""
    doubtful = [found for found in divergent_barriers(kernel.body) if not found.strided]
    if not doubtful:
        return kernel
    without_exits = remove_exits(kernel)
    for found in doubtful:
        if is_surely_divergent(found, without_exits):
            raise Refusal(
                "divergent-barrier",
                "only some threads reach this barrier",
                found.barrier,
                f"the condition at {found.cause} depends on the thread",
                "move the barrier out of it, or let the other threads return",
            )
        message = f"the condition at line {found.cause.line} may differ between threads, so they "
        log.missed("barrier-check", message + "vote on it in each block", found.barrier)
    counter = _BarrierCounter(kernel, {found.barrier for found in doubtful})
    return replace(kernel, body=counter.instrumented())


class _BarrierCounter:
    """Makes each thread count the doubtful barriers, and compare its count with the block's."""

    def __init__(self, kernel: Kernel, doubtful: Set[Loc]) -> None:
        self._kernel, self._doubtful = kernel, doubtful
        self._own = Var("barriers_met", U32)  # by the thread, and below by the block
        self._all = Array("barriers_met", U32, (1,), Space.SHARED, temporary=True, loc=kernel.loc)
        read = arrays_among(effects_of(kernel.body).reads)
        self._visible = {array for array in read if array.space is not Space.PRIVATE}

    def instrumented(self) -> Body:
        zero, loc = const(0, U32), self._kernel.loc
        start = Assign(self._own, zero, loc=loc), Store(self._all, _SCALAR, zero, loc=loc)
        return *start, Barrier("cut"), *self._body(self._kernel.body)

    def _body(self, body: Body) -> Body:
        return tuple(new for stmt in body for new in self._statement(stmt))

    def _statement(self, stmt: Stmt) -> Body:
        loc = stmt.loc
        message = f"a thread comes to line {loc.line} without a __syncthreads that others have met"
        check = Assert(binary("==", self._own, Load(self._all, _SCALAR)), message, loc=loc)
        if isinstance(stmt, Store | Atomic):
            return (stmt,) if self._visible.isdisjoint(effects(stmt).writes) else (check, stmt)
        if not is_block_barrier(stmt):
            return (map_bodies(stmt, self._body),)
        if loc not in self._doubtful:
            return check, stmt
        count = Assign(self._own, self._own + 1, loc=loc)
        return check, stmt, count, Store(self._all, _SCALAR, self._own, loc=loc), Barrier("cut")
