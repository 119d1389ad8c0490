"""Keep a warp in lockstep where its lanes pass values with no barrier and no `volatile`.

    s[t] += s[t + 16]   =>   stored = s[t] + s[t + 16]; warp barrier; s[t] = stored; warp barrier

All lanes then read before any writes, and write before any reads again, which is what such code
means. A barrier more changes nothing in a kernel without races, but costs time, so only the arrays
on which a race has been seen get them.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from fcuda_py.analyses.cooperation.warp_races import warp_races
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, reads_memory
from fcuda_py.ir.expressions import Array, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, map_expressions
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, Stmt, Store


def keep_warp_order(kernel: Kernel, log: Log) -> Kernel:
    """Put warp barriers around the stores to each array on which lanes race."""
    races = warp_races(kernel)
    for race in races:
        message = (
            f"threads {min(race.lanes)} and {max(race.lanes)} share an element of "
            f"'{race.array.name}' with no barrier between them, so warps use it in lockstep"
        )
        log.applied("warp-order", message, race.loc)
    return replace(kernel, body=_in_lockstep(kernel.body, {race.array for race in races}))


def _in_lockstep(body: Body, arrays: Set[Array]) -> Body:
    def change(stmt: Stmt) -> Body:
        if arrays.isdisjoint(effects(stmt).writes):
            return (stmt,)
        if isinstance(stmt, Store | Atomic):
            return _between_barriers(stmt)
        return (map_bodies(stmt, lambda inner: _in_lockstep(inner, arrays)),)

    return tuple(new for stmt in body for new in change(stmt))


def _between_barriers(stmt: Store | Atomic) -> Body:
    reads: list[Stmt] = []

    def loaded_first(expr: Expr) -> Expr:
        if not reads_memory(expr):
            return expr
        reads.append(Assign(variable := Var("stored", expr.type), expr, loc=stmt.loc))
        return variable

    write, barrier = map_expressions(stmt, loaded_first), Barrier("warp", loc=stmt.loc)
    return *reads, barrier, write, replace(barrier)
