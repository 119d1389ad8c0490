"""Remove the barriers that order nothing, and fuse the regions on either side.

    threads { A }  barrier  threads { B }   =>   threads { A; B }

This is right if no thread's B depends on another thread's A, or only on that of lower threads,
which the thread loop runs first. If B merely overwrites what other threads' A still reads, B can
write a new array instead. Values that passed from A to B then need no slots.
"""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import replace
from functools import partial

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.dependences import Crossing, elements, find_crossings
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, covers, whole
from fcuda_py.analyses.threads.region_graph import Node, around_barrier, region_graph
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    Effects,
    arrays_among,
    effects,
    effects_of,
    own_reads,
    own_writes,
    uses,
)
from fcuda_py.ir.expressions import Array, Space, Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rename_arrays, replace_statements, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    Declare,
    For,
    Stmt,
    Threads,
    While,
)

_MOST_PAIRS = 4000  # of accesses; past this, comparing them would take seconds


def remove_barriers(kernel: Kernel, log: Log, rename: bool, in_order: bool) -> Kernel:
    """Fuse neighbouring regions where that is legal, and drop the barriers that are then idle.

    `rename` allows new arrays, which cost memory. `in_order` says that lower threads run first.
    """
    fuser = _Fuser(kernel, in_order, log)
    body = fuser.body(kernel.body, Definitions(), rename)
    return replace(kernel, body=_without_idle_barriers(body, fuser.explained, log))


class _Fuser:
    def __init__(self, kernel: Kernel, in_order: bool, log: Log) -> None:
        self._sets, self._in_order, self._log = Polyhedra(kernel), in_order, log
        self.explained: set[Loc] = set()  # the barriers that have a remark
        # The last fused region, its accesses and what is known after it, as it may go on growing.
        self._latest: tuple[Threads, list[Access], Definitions] | None = None

    def body(self, body: Body, known: Definitions, rename: bool = False) -> Body:
        """Fuse each run of regions in `body`, from the first on."""
        done: list[Stmt] = []
        pending, known = list(reversed(body)), known.copy()
        while pending:
            stmt = pending.pop()
            if not isinstance(stmt, Threads):
                done.append(map_bodies(stmt, partial(self.body, known=known.inside(stmt))))
            elif (fused := self._fuse(stmt, pending, known, rename)) is not None:
                pending = fused
                continue
            else:
                done.append(stmt)
            known.step(stmt)
        return tuple(done)

    def _fuse(
        self, first: Threads, pending: list[Stmt], known: Definitions, rename: bool
    ) -> list[Stmt] | None:
        """Fuse `first` with the next region, if legal. Returns the new `pending`, a stack."""
        later = list(pending)
        between: list[Stmt] = []
        while later and isinstance(later[-1], Barrier | Assign | Declare):
            between.append(later.pop())
        if not (later and isinstance(second := later.pop(), Threads)):
            return None
        barriers = [stmt.loc for stmt in find(between, Barrier)]
        hoisted = [stmt for stmt in between if not isinstance(stmt, Barrier)]
        if effects_of(hoisted).conflicts(effects(first)) or not _is_profitable_to_fuse(
            first, second
        ):
            return None
        known = known.copy()
        for stmt in hoisted:
            known.step(stmt)
        if self._latest and self._latest[0] is first and not hoisted:
            _, before, known = self._latest
        else:
            before = find_accesses(first.body, known)
            known.step(first)
        after = find_accesses(second.body, known)
        if len(before) * len(after) > _MOST_PAIRS:
            return None
        crossings = find_crossings(before, after, self._sets)
        self.explained.update(barriers)
        if not self._in_order:
            crossings = [replace(crossing, in_thread_order=False) for crossing in crossings]
        blocked = {crossing.array for crossing in crossings if not _order_suffices(crossing)}
        renamed = {
            array: replace(array, name=f"{array.name}_new")
            for array in arrays_among(blocked)
            if rename and self._is_overwritten(array, second, after, later)
        }
        crossings = [crossing for crossing in crossings if crossing.array not in renamed]
        if blocking := next((c for c in crossings if not _order_suffices(c)), None):
            for loc in barriers:
                self._log.missed("barrier", _why_kept(blocking), loc)
            return None
        for loc in barriers:
            self._log.applied("barrier", _why_removed(crossings, renamed), loc)
        ordered = dict.fromkeys([*first.ordered, *((c.array, c.hazard) for c in crossings)])
        body = first.body + rename_arrays(second.body, renamed)
        fused = replace(first, body=body, ordered=tuple(ordered))
        if not renamed:
            known.step(second)
            self._latest = fused, before + after, known
        rest = rename_arrays(tuple(later), renamed) if renamed else later
        return [*rest, fused, *reversed(hoisted)]

    def _is_overwritten(
        self, array: Array, region: Threads, accesses: list[Access], later: list[Stmt]
    ) -> bool:
        """Is it proven that nothing from `region` on reads the shared array's old contents?"""
        if array.space is not Space.SHARED:
            return False
        own, sets = [access for access in accesses if access.array is array], self._sets
        changing = _changing(region)
        stores: list[Access] = []  # so far, under conditions that keep their values
        for access in own:
            context, index = access.context, access.index
            if access.writes:
                if all(changing.isdisjoint(uses(guard)) for guard in context.guards):
                    stores.append(access)
            elif not (
                all(sets.is_affine(context, sets.algebra.polynomial(part)) for part in index)
                and any(s.index == index and s.context.encloses(context) for s in stores)
            ):
                return False
        if array not in effects_of(later).reads:
            return True
        try:
            with bounded_effort():
                footprints = (elements(access, sets) for access in own if access.writes)
                return covers([points for points, exact in footprints if exact], whole(array.shape))
        except Unknown:  # the barrier stays, and its remark says why
            return False


def _why_kept(crossing: Crossing) -> str:
    first, second = (
        f"{'written' if access.writes else 'read'} at line {access.loc.line}"
        for access in (crossing.first, crossing.second)
    )
    who = crossing.witness or "two threads"
    return f"kept: {who} may share an element of '{crossing.array.name}', {first} and {second}"


def _why_removed(crossings: list[Crossing], renamed: dict[Array, Array]) -> str:
    reasons = [f"'{array.name}' is renamed" for array in renamed]
    reasons += [f"thread order honours the dependence on '{c.array.name}'" for c in crossings]
    reason = ", and ".join(dict.fromkeys(reasons)) or "no thread depends on another across it"
    return f"removed: {reason}"


def _changing(region: Threads) -> set[Symbol]:
    """The symbols that may have different values at two reads within the region."""
    writes = Counter(symbol for stmt in walk(region.body) for symbol in own_writes(stmt))
    return {s for s, n in writes.items() if n > 1 or isinstance(s, Array) or s in exposed(region)}


def _order_suffices(crossing: Crossing) -> bool:
    """Does thread order honour it? Bursts and atomics need independent threads."""
    atomic = crossing.first.context.atomic or crossing.second.context.atomic
    return crossing.in_thread_order and crossing.array.space is Space.SHARED and not atomic


def _is_profitable_to_fuse(first: Threads, second: Threads) -> bool:
    """Would neither region lose its pipeline or its lanes to the other's loops or atomics?"""
    kinds = {type(stmt) for stmt in walk(first.body + second.body)}
    if While in kinds or {For, Collective} <= kinds:
        return False
    return bool(find(first.body, Atomic)) == bool(find(second.body, Atomic))


def _without_idle_barriers(body: Body, explained: set[Loc], log: Log) -> Body:
    """Drop the barriers that no array passes across, between regions that could not fuse."""
    if not find(body, Barrier):
        return body
    graph = region_graph(body)
    idle = set()
    for node in [node for node in graph if node.kind == "barrier"]:
        before, after = (_own_effects(side) for side in around_barrier(graph, node))
        shared = [a for a in arrays_among(before.conflicts(after)) if a.space is not Space.PRIVATE]
        if shared or any(array.may_alias for array in arrays_among(before.symbols)):
            if node.stmt.loc not in explained:
                names = ", ".join(f"'{array.name}'" for array in shared) or "aliased memory"
                log.missed("barrier", f"kept: threads may pass {names} across it", node.stmt.loc)
        else:
            log.applied("barrier", "removed: no array passes across it", node.stmt.loc)
            idle.add(id(node.stmt))
            graph.add_edges_from(list(itertools.product(graph.pred[node], graph.succ[node])))
            graph.remove_node(node)
        explained = explained | {node.stmt.loc}
    return replace_statements(body, dict.fromkeys(idle, ()))


def _own_effects(nodes: list[Node]) -> Effects:
    """What the nodes read and write, counting only the head of a loop or a branch."""
    found = effects_of(node.stmt for node in nodes if node.kind != "control")
    return replace(found, reads=found.reads.union(*(own_reads(node.stmt) for node in nodes)))
