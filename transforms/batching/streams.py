"""The global accesses of a batched design, each of which becomes a stream with a port of its own.

A load may run far ahead of the computation, so no data may decide its address or its guard. A store
may lag far behind, and data may decide its guard. Blocks do not depend on one another, so only the
order within a block counts: a buffer's loads must come before its stores.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from enum import Enum, auto

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Algebra, as_number
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, any_of
from fcuda_py.ir.effects import effects, reads_memory, uses
from fcuda_py.ir.expressions import Array, Expr, Space
from fcuda_py.ir.statements import Stmt, Threads
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.batching.sweeps import Sweep, stride_along


class Pattern(Enum):
    """Where the elements of a vector lie."""

    RUN = auto()  # next to one another: bursts on a wide port
    ONE = auto()  # a load of the same element for all lanes
    ANY = auto()  # a request for each lane


@dataclass(frozen=True, eq=False)
class Site:
    """The loads, or the stores, that a region makes at one index."""

    array: Array
    writes: bool
    index: Expr  # in closed form
    guard: Expr  # of a load
    statements: tuple[Stmt, ...]
    position: int  # among the accesses of the region, of its first store or its last load

    def pattern(self, sweep: Sweep, algebra: Algebra) -> Pattern:
        stride = stride_along(self.index, sweep.across, algebra) if sweep.lanes > 1 else None
        if stride == ONE and self.array.type != BOOL and not self.array.size:
            return Pattern.RUN
        return Pattern.ONE if stride == ZERO and not self.writes else Pattern.ANY


def find_sites(region: Threads, known: Definitions) -> list[Site]:
    """The sites of a region whose accesses are isolated. Raises `Unknown` if data decides one."""
    changing = effects(region).writes
    alike: dict[tuple[Array, bool, Expr], dict[int, Access]] = {}
    for position, access in enumerate(find_accesses(region.body, known)):
        if access.array.space is Space.GLOBAL:
            key = access.array, access.writes, access.index[0]
            alike.setdefault(key, {})[position] = access
    sites = []
    for (array, writes, index), accesses in alike.items():
        guards = dict.fromkeys(all_of(a.context.guards) for a in accesses.values() if not writes)
        for expr in (index, *guards):
            if reads_memory(expr) or not changing.isdisjoint(uses(expr)):
                raise Unknown(f"data decides which elements of '{array.name}' it touches")
        statements = tuple(access.stmt for access in accesses.values())
        position = min(accesses) if writes else max(accesses)
        sites.append(Site(array, writes, index, any_of(guards), statements, position))
    return sites


@dataclass(frozen=True)
class Visit:
    """Where a block comes to a site: the region's number, and the outermost loop around it."""

    site: Site
    region: int
    loop: int | None


def check_order(visits: list[Visit], algebra: Algebra) -> None:
    """Raise `Unknown` unless the sites' ports may run at their own pace."""
    for pair in itertools.combinations(visits, 2):
        first, second = sorted(pair, key=lambda visit: (visit.region, visit.site.position))
        a, b = first.site, second.site
        if a.array is not b.array or not (a.writes or b.writes):
            continue
        is_repeated = first.loop is not None and first.loop == second.loop
        # Within a region, two threads that touched one element would race.
        gap = as_number(algebra.polynomial(a.index) - algebra.polynomial(b.index))
        is_apart = first.region == second.region and bool(gap)
        if is_repeated or (a.writes and not is_apart):
            raise Unknown(f"a block may come back to an element of '{a.array.name}' that it wrote")
