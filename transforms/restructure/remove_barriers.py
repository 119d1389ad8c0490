"""Remove the barriers that order nothing, and fuse the regions on either side.

    threads { A }  barrier  threads { B }   =>   threads { A; B }

This is right if no thread's B depends on another thread's A, or only on that of lower threads,
which the thread loop runs first. If B merely overwrites what other threads' A still reads, B can
write a new array instead. Values that passed from A to B then need no slots.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.dependences import Crossing, elements, find_crossings
from fcuda_py.analyses.memory.tiles import union
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, whole
from fcuda_py.analyses.threads.region_graph import Node, region_graph, sides_of
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import Effects, arrays_among, effects, effects_of, own_reads
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rename_arrays, replace_statements, walk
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
    """`rename` allows new arrays, which cost memory. `in_order`: will lower threads run first?"""
    body = _Fuser(kernel, in_order, log).body(kernel.body, Definitions(), rename)
    return replace(kernel, body=_without_idle_barriers(body, log))


class _Fuser:
    def __init__(self, kernel: Kernel, in_order: bool, log: Log) -> None:
        self._space, self._in_order, self._log = Polyhedra(kernel), in_order, log
        # The last fused region, its accesses and what is known after it, as it may go on growing.
        self._latest: tuple[Threads, list[Access], Definitions] | None = None

    def body(self, body: Body, known: Definitions, rename: bool = False) -> Body:
        done: list[Stmt] = []
        pending, known = list(reversed(body)), known.copy()
        while pending:
            stmt = pending.pop()
            if not isinstance(stmt, Threads):
                done.append(self._inside(stmt, known))
            elif (fused := self._fuse(stmt, pending, known, rename)) is not None:
                pending = fused
                continue
            else:
                done.append(stmt)
            known.step(stmt)
        return tuple(done)

    def _inside(self, stmt: Stmt, known: Definitions) -> Stmt:
        return map_bodies(stmt, lambda inner: self.body(inner, known.inside(stmt)))

    def _fuse(
        self, first: Threads, pending: list[Stmt], known: Definitions, rename: bool
    ) -> list[Stmt] | None:
        """What is pending once `first` is fused with the next region. It is listed last first."""
        later = list(pending)
        between: list[Stmt] = []
        while later and isinstance(later[-1], Barrier | Assign | Declare):
            between.append(later.pop())
        if not (later and isinstance(second := later.pop(), Threads)):
            return None
        barriers, hoisted = (
            find(between, Barrier),
            [s for s in between if not isinstance(s, Barrier)],
        )
        if effects_of(hoisted).conflicts(effects(first)) or not _suit(first, second):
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
        crossings = find_crossings(before, after, self._space)
        if not self._in_order:
            crossings = [replace(crossing, in_thread_order=False) for crossing in crossings]
        renamed = self._renamable(crossings, after, tuple(later)) if rename else {}
        crossings = [crossing for crossing in crossings if crossing.array not in renamed]
        if blocking := next((c for c in crossings if not _order_suffices(c)), None):
            self._report_kept(barriers, blocking)
            return None
        self._report_removed(barriers, crossings, renamed)
        ordered = dict.fromkeys([*first.ordered, *((c.array, c.hazard) for c in crossings)])
        body = first.body + rename_arrays(second.body, renamed)
        fused = replace(first, body=body, ordered=tuple(ordered))
        if not renamed:
            known.step(second)
            self._latest = fused, before + after, known
        rest = rename_arrays(tuple(later), renamed) if renamed else later
        return [*rest, fused, *reversed(hoisted)]

    def _renamable(
        self, crossings: list[Crossing], after: list[Access], later: Body
    ) -> dict[Array, Array]:
        """Arrays whose old contents nobody needs once the second region has written them."""
        blocked = arrays_among({c.array for c in crossings if not _order_suffices(c)})
        renamed = {}
        for array in blocked:
            own = [access for access in after if access.array is array]
            if array.space is Space.SHARED and self._overwrites(array, own, later):
                renamed[array] = replace(array, name=f"{array.name}_new")
        return renamed

    def _overwrites(self, array: Array, own: list[Access], later: Body) -> bool:
        for position, read in enumerate(own):
            sources = (w for w in own[:position] if w.writes and w.index == read.index)
            steady = all(
                self._space.is_affine(read.context, self._space.algebra.polynomial(i))
                for i in read.index
            )
            if not read.writes and not (
                steady and any(w.context.encloses(read.context) for w in sources)
            ):
                return False
        try:
            with bounded_effort():
                written = [
                    points
                    for w in own
                    if w.writes
                    for points, exact in [elements(w, self._space)]
                    if exact
                ]
                needed = array in effects_of(later).reads
                return not needed or (
                    bool(written) and whole(array.shape).is_subset(union(written))
                )
        except Unknown:
            return False

    def _report_kept(self, barriers: list[Barrier], crossing: Crossing) -> None:
        first, second = crossing.first, crossing.second
        message = (
            f"kept: {crossing.witness or 'two threads'} may share an element of "
            f"'{crossing.array.name}', "
            f"{'written' if first.writes else 'read'} at line {first.loc.line} and "
            f"{'written' if second.writes else 'read'} at line {second.loc.line}"
        )
        for barrier in barriers:
            self._log.missed("barrier", message, barrier.loc)

    def _report_removed(
        self, barriers: list[Barrier], crossings: list[Crossing], renamed: dict[Array, Array]
    ) -> None:
        reasons = [f"'{array.name}' is renamed" for array in renamed]
        reasons += {
            f"thread order honours the dependence on '{c.array.name}'": 0 for c in crossings
        }
        for barrier in barriers:
            reason = ", and ".join(reasons) or "no thread depends on another across it"
            self._log.applied("barrier", f"removed: {reason}", barrier.loc)


def _order_suffices(crossing: Crossing) -> bool:
    """Bursts and atomics rely on a region's threads being independent, so not for those."""
    atomic = crossing.first.context.atomic or crossing.second.context.atomic
    return crossing.in_thread_order and crossing.array.space is Space.SHARED and not atomic


def _suit(first: Threads, second: Threads) -> bool:
    """A loop that cannot be unrolled would cost the other region its pipeline."""
    kinds = {type(stmt) for stmt in walk(first.body + second.body)}
    if While in kinds or {For, Collective} <= kinds:
        return False
    return bool(find(first.body, Atomic)) == bool(find(second.body, Atomic))


def _without_idle_barriers(body: Body, log: Log) -> Body:
    """Where regions cannot fuse, a barrier is still idle if no array passes across it."""
    graph = region_graph(body)
    idle = set()
    for node in [node for node in graph if node.kind == "barrier"]:
        before, after = (_own_effects(side) for side in sides_of(graph, node))
        shared = [a for a in arrays_among(before.conflicts(after)) if a.space is not Space.PRIVATE]
        if shared or any(array.may_alias for array in arrays_among(before.symbols)):
            if not any(r.id == "barrier" and r.loc == node.stmt.loc for r in log.remarks):
                names = ", ".join(f"'{array.name}'" for array in shared) or "aliased memory"
                log.missed("barrier", f"kept: threads may pass {names} across it", node.stmt.loc)
        else:
            log.applied("barrier", "removed: no array passes across it", node.stmt.loc)
            idle.add(id(node.stmt))
            graph.add_edges_from(list(itertools.product(graph.pred[node], graph.succ[node])))
            graph.remove_node(node)
    return replace_statements(body, dict.fromkeys(idle, ()))


def _own_effects(nodes: list[Node]) -> Effects:
    found = effects_of(node.stmt for node in nodes if node.kind != "control")
    return replace(found, reads=found.reads.union(*(own_reads(node.stmt) for node in nodes)))
