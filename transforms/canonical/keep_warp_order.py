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
from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.ir.build import cast
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, reads_memory
from fcuda_py.ir.expressions import THREAD_IDX, Array, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, map_expressions
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, Stmt, Store, While
from fcuda_py.ir.types import I32


def keep_warp_order(kernel: Kernel, log: Log) -> Kernel:
    """Put warp barriers around the stores to each array on which lanes race."""
    races = warp_races(kernel)
    for race in races:
        message = (
            f"threads {min(race.lanes)} and {max(race.lanes)} share an element of "
            f"'{race.array.name}' with no barrier between them, so warps use it in lockstep"
        )
        log.applied("warp-order", message, race.loc)
    arrays = {race.array for race in races}
    return replace(kernel, body=_in_lockstep(kernel.body, arrays, _private_loops(kernel, arrays)))


def _private_loops(kernel: Kernel, arrays: Set[Array]) -> set[int]:
    """The ids of the loops in which each thread keeps to its own element of these arrays.

    Barriers around such a loop are enough. Within it, they would make the lanes vote to go on.
    """
    if not arrays or not kernel.block or kernel.block[0] != kernel.threads:
        return set()
    own = ((THREAD_IDX[0],), (cast(THREAD_IDX[0], I32),))

    def is_private(loop: While, known: Definitions) -> bool:
        accesses = (a for a in find_accesses((loop,), known) if a.array in arrays)
        is_plain = not (effects(loop).synchronises or any(array.may_alias for array in arrays))
        return is_plain and all(a.index in own and not a.context.atomic for a in accesses)

    loops = ((s, known) for s, known in walk_known(kernel.body) if isinstance(s, While))
    return {id(loop) for loop, known in loops if is_private(loop, known)}


def _in_lockstep(body: Body, arrays: Set[Array], private: Set[int]) -> Body:
    def change(stmt: Stmt) -> Body:
        if arrays.isdisjoint(effects(stmt).writes):
            return (stmt,)
        if id(stmt) in private:
            return Barrier("warp", loc=stmt.loc), stmt, Barrier("warp", loc=stmt.loc)
        if isinstance(stmt, Store | Atomic):
            return _between_barriers(stmt)
        return (map_bodies(stmt, lambda inner: _in_lockstep(inner, arrays, private)),)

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
