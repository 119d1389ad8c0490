"""Privatise atomic reductions in tables on chip, a row for each lane, merged at the end.

    for (block) threads { atomicAdd(&bins[v], 1) }
      =>   for (block) threads { bins_partial[lane][v] += 1 }
           for (k) bins[k] += the tree of all bins_partial[lane][k]

Lanes then never meet, and memory sees each element once. A table serves the largest piece of code
in which its array is only updated: for a global array, that is usually the whole grid. Where data
may point anywhere, the table takes the first elements, and the other updates wait in a queue until
the pipeline has ended.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.index_bounds import (
    LONGEST_INDEX_RANGE,
    IndexRange,
    IndexRanges,
    changed_by,
    changed_by_grid,
)
from fcuda_py.analyses.memory.reductions import Update, update_in
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.liveness import walk_live
from fcuda_py.analyses.scalars.trip_counts import can_pipeline
from fcuda_py.analyses.threads.axes import thread_stops
from fcuda_py.ir.build import const, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, has_collective
from fcuda_py.ir.expressions import THREAD_IDX, WARP_SIZE, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, find, map_bodies, replace_statements, walk
from fcuda_py.ir.statements import Atomic, Body, For, Stmt, Threads, While
from fcuda_py.transforms.atomics.partial_tables import (
    Overflow,
    PartialTable,
    TableLimits,
    asking_ahead,
)

_MOST_ELEMENTS = 1 << 16  # in all rows together, or in a queue
_ADDER_CYCLES = 8  # from reading a floating-point sum until it can be read again, roughly


@dataclass(frozen=True, eq=False)
class _UpdateSite:
    update: Update
    access: Access
    region: Threads


@dataclass(frozen=True)
class _Reduction:
    """Updates with one operator that will share a table."""

    sites: list[_UpdateSite]
    reach: IndexRange
    scope: Stmt | None  # after which the table is merged; None is the grid
    overflows: bool = False

    @property
    def array(self) -> Array:
        return self.sites[0].access.array


def privatise_atomics(kernel: Kernel, log: Log, limits: TableLimits) -> Kernel:
    """Give each atomic reduction a table of partial results, within the `limits`."""
    if not find(kernel.body, Atomic):
        return kernel
    finder = _ReductionFinder(kernel)
    reductions = list(finder.reductions())
    edits, tables, partitions = _Edits(), [], dict(kernel.partitions)
    in_rows = (r for r in reductions if finder.rows(r, reductions, 2) > 1)
    lanes = limits.rows([(r.reach.size * finder.copies(r), r.array.type.bits) for r in in_rows])
    for reduction in reductions:
        rows, copies = finder.rows(reduction, reductions, lanes), finder.copies(reduction)
        if reduction.array.space is Space.GLOBAL or rows * copies > 1:
            table = PartialTable.make(reduction.sites[0].update, reduction.reach, rows, copies)
            edits.add(reduction, table, finder, kernel.threads)
            tables.append((table, reduction.scope))
            partitions |= table.partitions()
            if not reduction.array.temporary:
                log.applied("atomics", _describe(reduction, rows), reduction.sites[0].access.loc)
            log.withdraw("burst", [site.access.loc for site in reduction.sites])
    return replace(
        kernel,
        body=edits.applied(kernel.body),
        before_grid=(*kernel.before_grid, *(s for table, _ in tables for s in table.cleared())),
        after_grid=(*kernel.after_grid, *(t.written_out() for t, scope in tables if not scope)),
        partitions=partitions,
        ports=asking_ahead(kernel.ports, [t.array for t, _ in tables if t.reach.size > 1]),
    )


def _describe(reduction: _Reduction, rows: int) -> str:
    which = f"the first {reduction.reach.size} elements of " if reduction.overflows else ""
    each = f", by each of {rows} lanes," if rows > 1 else ""
    when = "after the code that makes them" if reduction.scope else "once, after the last block"
    name = reduction.array.name
    return f"updates of {which}'{name}' are gathered on chip{each} and merged {when}"


class _ReductionFinder:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._reaches = kernel, IndexRanges(kernel)
        atomics = ((s, live) for s, live in walk_live(kernel.body) if isinstance(s, Atomic))
        found = (update_in(atomic, live, reorders_floats=True) for atomic, live in atomics)
        updates = {id(update.store): update for update in found if update}
        self._sites = [
            _UpdateSite(updates[id(access.stmt)], access, region)
            for region, known in walk_known(kernel.body)
            if isinstance(region, Threads) and find(region.body, Atomic)
            for access in find_accesses(region.body, known)
            if access.writes and id(access.stmt) in updates
        ]

    def reductions(self) -> Iterator[_Reduction]:
        """The reductions that are worth a table, each with the largest scope that it can have."""
        body = self._kernel.body
        for array in arrays_among({site.access.array for site in self._sites}):
            if array.may_alias or array.space is Space.PRIVATE:
                continue
            whole = array.space is Space.GLOBAL and self._covering(array, body, None)
            yield from whole or self._largest_scopes(array, body)

    def _largest_scopes(self, array: Array, body: Body) -> Iterator[_Reduction]:
        """The array's reductions in the outermost statements that do nothing else with it."""
        for stmt in (stmt for stmt in body if array in effects(stmt).writes):
            if found := self._covering(array, (stmt,), stmt):
                yield from filter(self._is_profitable, found)
            elif not isinstance(stmt, Threads):
                for inner in bodies(stmt):
                    yield from self._largest_scopes(array, inner)

    def _covering(self, array: Array, body: Body, scope: Stmt | None) -> list[_Reduction]:
        """The reductions that cover all uses of the array in `body`, at invariant footprints."""
        present = set(map(id, walk(body)))
        sites = [s for s in self._sites if s.access.array is array and id(s.region) in present]
        others = replace_statements(body, {id(site.update.atomic): () for site in sites})
        if array in effects_of(others).symbols:
            return []
        ops = dict.fromkeys(site.update.op for site in sites)
        groups = [[site for site in sites if site.update.op == op] for op in ops]
        changing = changed_by(body) if scope else changed_by_grid(self._kernel)
        reaches = (self._reaches.of([site.access for site in group], changing) for group in groups)
        invariant = [reach for reach in reaches if reach]
        if not (invariant or scope) and len(groups) == 1 and self._may_overflow(sites):
            size = LONGEST_INDEX_RANGE // (_ADDER_CYCLES if array.type.is_float else 1)
            return [_Reduction(sites, IndexRange(const(0), 0, size - 1), scope, overflows=True)]
        apart = all(a.is_apart_from(b) for a, b in combinations(invariant, 2))
        if len(invariant) < len(groups) or not apart:
            return []
        return [_Reduction(*pair, scope) for pair in zip(groups, invariant, strict=True)]

    def _may_overflow(self, sites: list[_UpdateSite]) -> bool:
        """Do the indices come from data, and would a queue for all these updates be small?"""
        bounded = all(can_pipeline(site.region.body) for site in sites)
        small = (
            bounded
            and self._kernel.threads * sum(map(_updates_per_thread, sites)) <= _MOST_ELEMENTS
        )
        reaches, accesses = self._reaches, [site.access for site in sites]
        # Whole rows that data chooses soon lie beyond any table, and their threads never meet.
        in_rows = any(reaches.runs_along(access, THREAD_IDX[0]) for access in accesses)
        return small and not in_rows and all(map(reaches.follows_data, accesses))

    def _is_profitable(self, reduction: _Reduction) -> bool:
        """Does it save more than the merge costs, at a cycle an element in every block?"""
        repeats = isinstance(reduction.scope, For | While)
        threads = max(math.prod(self._extents(site.region).values()) for site in reduction.sites)
        if reduction.array.space is Space.GLOBAL:  # in place, only updates that meet must wait
            return (repeats or threads > 1) and not all(map(self.is_regular, reduction.sites))
        return repeats or 2 * reduction.reach.size <= threads

    def _extents(self, region: Threads) -> dict[int, int]:
        """The most threads along each axis, innermost first."""
        most = self._kernel.block or (self._kernel.threads,) * 3
        stops = thread_stops(region, self._kernel).items()
        return {axis: (int_value(stop) or most[axis]) - region.starts[axis] for axis, stop in stops}

    def is_regular(self, site: _UpdateSite) -> bool:
        """Do its lanes go to neighbouring elements? Then banks keep them apart."""
        axes = self._extents(site.region)
        return bool(axes) and self._reaches.steps_with(site.access, THREAD_IDX[min(axes)])

    def copies(self, reduction: _Reduction) -> int:
        """How many copies each row of its table gets, for floating-point updates to rotate."""
        meets = reduction.array.type.is_float and not all(map(self.is_regular, reduction.sites))
        fits = reduction.reach.size * _ADDER_CYCLES <= LONGEST_INDEX_RANGE
        return _ADDER_CYCLES if meets and fits else 1

    def rows(self, reduction: _Reduction, everything: list[_Reduction], lanes: int) -> int:
        """How many rows its table gets: one for each lane that could be used."""
        privatised = {id(site.update.atomic): () for r in everything for site in r.sites}

        def takes_lanes(region: Threads) -> bool:
            rest = replace_statements(region.body, privatised)
            in_place = any(a.space is Space.GLOBAL for a in arrays_among(effects_of(rest).symbols))
            return can_pipeline(rest) and not (in_place or find(rest, Atomic))

        if reduction.overflows or not any(
            takes_lanes(site.region) and not self.is_regular(site) for site in reduction.sites
        ):
            return 1
        widths = (next(iter(self._extents(site.region).values()), 1) for site in reduction.sites)
        rows = min(lanes, max(widths))
        if any(has_collective(site.region) for site in reduction.sites):
            rows = WARP_SIZE  # its lanes are fixed
        fits = rows * self.copies(reduction) * reduction.reach.size <= _MOST_ELEMENTS
        return rows if fits else 1


def _updates_per_thread(site: _UpdateSite) -> int:
    """How often a thread comes by, in a region whose loops are all unrolled."""
    return math.prod(len(span.values or ()) for span in site.access.context.spans)


class _Edits:
    """What replaces a statement, and what goes around one, by its `id`."""

    def __init__(self) -> None:
        self._instead: dict[int, Body] = {}
        self._around: dict[int, tuple[Body, Body]] = {}

    def add(
        self, reduction: _Reduction, table: PartialTable, finder: _ReductionFinder, threads: int
    ) -> None:
        """Send the reduction's updates to the table, and place its merge and its queue."""
        for site in reduction.sites:
            apart = table.rows > 1 or (table.copies == 1 and finder.is_regular(site))
            self._instead[id(site.update.atomic)] = table.updated(site.update, apart)
        if reduction.scope:
            self._surround(reduction.scope, (), table.merged())
        if reduction.overflows:
            wide = any(site.update.index.type.bits == 64 for site in reduction.sites)
            queue = Overflow.make(
                table, threads * sum(map(_updates_per_thread, reduction.sites)), wide
            )
            self._instead |= {
                id(s.update.atomic): (queue.updated(s.update),) for s in reduction.sites
            }
            for region in {id(site.region): site.region for site in reduction.sites}.values():
                self._surround(region, queue.emptied(), queue.drained())

    def _surround(self, stmt: Stmt, before: Body, after: Body) -> None:
        ahead, behind = self._around.get(id(stmt), ((), ()))
        self._around[id(stmt)] = ahead + before, behind + after

    def applied(self, body: Body) -> Body:
        result: list[Stmt] = []
        for stmt in body:
            before, after = self._around.get(id(stmt), ((), ()))
            instead = self._instead.get(id(stmt)) or (map_bodies(stmt, self.applied),)
            result += *before, *instead, *after
        return tuple(result)
