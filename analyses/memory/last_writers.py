"""Which execution of which statement wrote the value that a thread reads?

This is Feautrier's array dataflow analysis, on demand. An *instance* of a statement is a block, a
thread, and an iteration of each loop around it. Its *time* orders it within the block, as if the
threads of a region ran in turn; without races every order gives the same. Of the instances that
write an element before the reader's time, isl finds the latest.

A scalar is an array with an element for each thread. An assignment to one counts as executed
whatever its guards say, and leaves the old value where they fail.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import ControlContext, Span, conjuncts
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import ZERO, Algebra, Polynomial
from fcuda_py.analyses.symbolic.relations import (
    Relation,
    as_relation,
    earlier,
    latest,
    rearrangement,
    sources,
    targets,
)
from fcuda_py.analyses.symbolic.sets import Points, Polyhedra, intersection, is_empty, union
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import const, int_value, negate
from fcuda_py.ir.effects import effects_of, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import BLOCK_IDX, GRID_DIM, THREAD_IDX, Expr, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, find, map_expressions
from fcuda_py.ir.statements import Assign, Barrier, Body, Declare, For, If, Store, Threads
from fcuda_py.ir.types import U32

_THREADS = tuple((d,) for d in range(3, 6))  # their coordinates in an instance, after the block's
_FIRST_COUNTER = 6


@dataclass(frozen=True, eq=False)
class Site:
    """A statement in closed form, with what decides whether and when it runs."""

    stmt: Assign | Store | If
    number: int  # in the order of the text
    time: tuple[int | tuple[int], ...]  # positions in the text, and coordinates of the instance
    spans: tuple[Span, ...]
    guards: tuple[Expr, ...]  # on indices
    tests: tuple[tuple[Site, bool], ...]  # the branches on data around it, and which way they went

    def common_loops(self, other: Site) -> int:
        """How many loops hold both."""
        return sum(a is b for a, b in zip(self.spans, other.spans, strict=False))


class LastWriters:
    """Follows values through the scalars and arrays of a block's program."""

    def __init__(self, kernel: Kernel) -> None:
        acts, counters = effects_of(kernel.body), [loop.counter for loop in find(kernel.body, For)]
        self.assigned = frozenset(variables_among(acts.writes))
        self.indices = frozenset([*BLOCK_IDX, *THREAD_IDX, *counters])
        self.sets = Polyhedra(kernel)
        self.sets.algebra = self.algebra = Algebra(Ranges(kernel), self.indices | self.assigned)
        self._blocks = tuple(
            Span(
                index, const(0, U32), size if index in acts.reads else const(1, U32), const(1, U32)
            )
            for index, size in zip(BLOCK_IDX, GRID_DIM, strict=True)
        )
        self.sites: list[Site] = []
        self._collect(kernel.body, Definitions(), Site(If(const(0), ()), 0, (), (), (), ()))
        self._depth = max(len(site.spans) for site in self.sites)
        self._length = max(len(site.time) for site in self.sites)
        self.writers: defaultdict[Symbol, list[Site]] = defaultdict(list)
        for site in self.sites:
            if isinstance(stmt := site.stmt, Assign | Store):
                self.writers[stmt.target if isinstance(stmt, Assign) else stmt.array].append(site)

    def is_static(self, expr: Expr) -> bool:
        """Do the launch and the instance decide it, and no data?"""
        return self.assigned.isdisjoint(uses(expr)) and not reads_memory(expr)

    def _collect(self, body: Body, known: Definitions, outer: Site) -> None:
        """Add a site for each statement, with the time at which it runs."""
        known = known.copy()
        for stmt in body:
            time = (*outer.time, number := len(self.sites))
            match stmt:
                case Assign() | Store():
                    closed = map_expressions(stmt, known.close)
                    assert isinstance(closed, Assign | Store)
                    self.sites.append(replace(outer, stmt=closed, number=number, time=time))
                case If():
                    self._collect_branch(stmt, known, outer)
                case For(counter=counter):
                    span = Span(counter, *map(known.close, expressions(stmt)))
                    time += ((_FIRST_COUNTER + len(outer.spans),),)
                    inner = replace(outer, time=time, spans=(*outer.spans, span))
                    self._collect(stmt.body, known.inside(stmt), inner)
                case Threads():
                    self._collect(stmt.body, known, replace(outer, time=(*time, *_THREADS)))
                case Barrier() | Declare():
                    pass
                case _:
                    raise Unknown("it does more than compute and store")
            known.step(stmt)

    def _collect_branch(self, branch: If, known: Definitions, outer: Site) -> None:
        test, number = known.close(branch.condition), len(self.sites)
        site = replace(outer, stmt=If(test, ()), number=number, time=(*outer.time, number))
        self.sites.append(site)
        for arm, holds in ((branch.then, True), (branch.otherwise, False)):
            parts = [*conjuncts(test if holds else negate(test))]
            guards = (*outer.guards, *filter(self.is_static, parts))
            tests = outer.tests if self.is_static(test) else (*outer.tests, (site, holds))
            self._collect(arm, known, replace(outer, guards=guards, tests=tests))

    def context(self, site: Site, guards: Sequence[Expr] = ()) -> ControlContext:
        """The blocks and loops around the site, under these guards only."""
        return ControlContext(tuple(guards), self._blocks + site.spans)

    def relation(
        self, site: Site, values: Sequence[Polynomial], guards: Sequence[Expr] = ()
    ) -> Relation:
        """From each instance at which the guards hold, to the values there."""
        indices = (*reversed(BLOCK_IDX), *reversed(THREAD_IDX), *(s.counter for s in site.spans))
        instance = [*map(self.algebra.atom, indices), *[None] * (self._depth - len(site.spans))]
        pairs, exact = self.sets.image(self.context(site, guards), [*instance, *values])
        if not exact:
            raise Unknown("its conditions are not affine")
        return as_relation(pairs, len(instance))

    def where(self, site: Site, instances: Points, guards: Sequence[Expr]) -> Points:
        """Those of the instances at which the guards hold."""
        if not guards:
            return instances
        return intersection([instances, self.relation(site, [ZERO], guards).domain()])

    def _element(self, symbol: Symbol, index: Sequence[Expr]) -> list[Polynomial]:
        own = self.sets.thread() if isinstance(symbol, Var) or symbol.space is Space.PRIVATE else []
        return [*own, *map(self.algebra.index, index)]

    def of(
        self, symbol: Symbol, index: Sequence[Expr], reader: Site, instances: Points
    ) -> list[tuple[Site, Points]]:
        """The last writers of an on-chip element, for a reader's instances."""
        sites = [*self._candidates(symbol, index, reader)]
        if isinstance(symbol, Var) and len(sites) == 1 and self._dominates(sites[0], reader):
            return [(sites[0], instances)]
        element = targets(self.relation(reader, self._element(symbol, index)), instances)
        writes = []
        for site in sites:
            own, guards = (site.stmt.index, site.guards) if type(site.stmt) is Store else ((), ())
            relation = self.relation(site, self._element(symbol, own), guards)
            writes.append((site, sources(relation, element)))
        return self.last(writes, (reader, instances))

    def _dominates(self, site: Site, reader: Site) -> bool:
        return site.number < reader.number and site.common_loops(reader) == len(site.spans)

    def _candidates(self, symbol: Symbol, index: Sequence[Expr], reader: Site) -> Iterator[Site]:
        """The sites that write it, less those that plainly are not the last."""
        sites, kill = self.writers[symbol], None
        if isinstance(symbol, Var):
            kill = next((site for site in reversed(sites) if self._dominates(site, reader)), None)
        for site in sites:
            is_between = (kill.number if kill else 0) <= site.number < reader.number
            is_carried = site.common_loops(reader) > (len(kill.spans) if kill else 0)
            own = site.stmt.index if isinstance(site.stmt, Store) else ()
            pairs = zip(map(int_value, own), map(int_value, index), strict=True)
            if (is_between or is_carried) and all(a == b or None in (a, b) for a, b in pairs):
                yield site

    def _clock(self, site: Site) -> Relation:
        """From an instance to its block and its time."""
        padding = (0,) * (self._length - len(site.time))
        return rearrangement(_FIRST_COUNTER + self._depth, ((0,), (1,), (2,), *site.time, *padding))

    def last(
        self, writes: Sequence[tuple[Site, Points]], before: tuple[Site, Points] | None = None
    ) -> list[tuple[Site, Points]]:
        """Of these instances the latest, or the latest `before` another in the same block."""
        writes = [(site, instances) for site, instances in writes if not is_empty(instances)]
        if not writes:
            return []
        times = union([targets(self._clock(site), instances) for site, instances in writes])
        if before:
            now = targets(self._clock(before[0]), before[1])
            times = intersection([times, earlier(now, len(BLOCK_IDX))])
        time = latest(times)
        found = ((site, sources(self._clock(site), time)) for site, _ in writes)
        return [(site, instances) for site, instances in found if not is_empty(instances)]
