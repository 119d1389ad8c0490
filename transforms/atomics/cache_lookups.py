"""Keep on chip, with a copy for each lane, a short global table that data indexes.

    threads { y[t] = table[x[t]] }
      =>   threads { low = min(low, x[t]);  high = max(high, x[t]) }
           if (the span has grown) for (k from low to high) copies[each lane][k] = table[k]
           threads { y[t] = copies[lane][x[t]] }

A byte may index 256 elements, but nothing says that the table has so many. So the threads first
survey their indices, and only the span between those is fetched.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import find_accesses, guarded_loads
from fcuda_py.analyses.memory.index_bounds import IndexRange, IndexRanges, changed_by_grid
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.trip_counts import can_pipeline
from fcuda_py.ir.build import all_of, binary, const, loop, unrolled, when, within
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import arrays_among, effects, effects_of, has_collective
from fcuda_py.ir.expressions import LANE, Array, BinaryOp, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    distinct,
    expressions,
    find,
    map_accesses,
    placed,
    replace_statements,
    rewrite,
)
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Atomic,
    Body,
    Declare,
    If,
    Print,
    Stmt,
    Store,
    Threads,
)
from fcuda_py.ir.types import I32
from fcuda_py.transforms.atomics.partial_tables import TableLimits, asking_ahead, on_chip
from fcuda_py.transforms.common.simplify import without_dead_assignments
from fcuda_py.transforms.common.split_webs import split_webs

_ZERO = (const(0),)
_GATHER_CYCLES = 4  # that a look-up in memory takes, where the fetch takes one for each element


def cache_lookups(kernel: Kernel, log: Log, limits: TableLimits) -> Kernel:
    """Give each such table its copies, where one region makes all the look-ups."""
    read = arrays_among(
        effects_of(find(kernel.body, Threads)).reads - effects_of(kernel.body).writes
    )
    for array in (a for a in read if a.space is Space.GLOBAL and not (a.may_alias or a.volatile)):
        (region, known), *others = (
            (stmt, known.copy())
            for stmt, known in walk_known(kernel.body)
            if isinstance(stmt, Threads) and array in effects(stmt).reads
        )
        if others or not can_pipeline(region.body) or has_collective(region):
            continue
        indices = IndexRanges(kernel)
        accesses = [a for a in find_accesses(region.body, known) if a.array is array]
        reach = indices.of(accesses, changed_by_grid(kernel))
        if not (reach and all(map(indices.follows_data, accesses))):
            continue
        if 2 * reach.size > _GATHER_CYCLES * kernel.threads * len(accesses):
            continue
        cache = _Cache(array, reach, limits.rows([(reach.size, array.type.bits)]), accesses[0].loc)
        if survey := cache.survey(region):
            kernel = cache.serving(kernel, region, survey)
            log.applied("lookup", f"'{array.name}' is looked up in copies on chip", cache.loc)
            log.withdraw("burst", [access.loc for access in accesses])
    return kernel


class _Cache:
    """The copies of a table, the span of it that is needed, and the length that they hold."""

    def __init__(self, array: Array, reach: IndexRange, rows: int, loc: Loc) -> None:
        self._array, self._reach, self._rows, self.loc = array, reach, rows, loc
        self._copies = on_chip(array, "copies", (rows, reach.size))
        self._low, self._high, self._held = (
            on_chip(array, name, (1,), I32) for name in ("low", "high", "held")
        )

    def survey(self, region: Threads) -> Threads | None:
        """A region that only widens the span by the indices, if those can be known ahead."""

        def widen(end: Array, op: BinaryOp, place: Expr) -> Atomic:
            return Atomic((Store(end, _ZERO, binary(op, Load(end, _ZERO), place)),), counts=False)

        def noted(stmt: Stmt) -> Body:
            code: Body = ()
            for load, guards in (pair for e in expressions(stmt) for pair in guarded_loads(e)):
                if load.array is self._array:
                    place = Assign(Var("place", I32), self._reach.place(load.index[0]))
                    ends = (
                        widen(self._low, "min", place.target),
                        widen(self._high, "max", place.target),
                    )
                    code += placed(when(all_of(guards), place, *ends), self.loc)
            if isinstance(stmt, Atomic):  # its own stores are gone by now
                return stmt.body
            return code if isinstance(stmt, Store | Print | Assert) else (*code, stmt)

        body = without_dead_assignments(rewrite(region.body, noted))
        inputs = arrays_among(effects_of(body).reads)
        is_ahead = not any(a.space is Space.GLOBAL or a in effects(region).writes for a in inputs)
        return replace(region, body=body, ordered=()) if is_ahead else None

    def serving(self, kernel: Kernel, region: Threads, survey: Threads) -> Kernel:
        """The kernel in which the region follows its survey and the fetch, and reads the copies."""
        array, copies, size = self._array, self._copies, self._reach.size
        row = LANE if self._rows > 1 else const(0)
        served = map_accesses(
            region.body,
            lambda a, at: (copies, (row, self._reach.place(at[0]))) if a is array else None,
        )
        code = survey, *placed(self._fetch(), self.loc), replace(region, body=served)
        starts = {self._low: size, self._high: -1, self._held: 0}
        empty = (Store(end, _ZERO, const(start)) for end, start in starts.items())
        setup = placed((*map(Declare, (copies, *starts)), *empty), self.loc)
        banks = {copies: (Partition(0, "complete", self._rows),)} if self._rows > 1 else {}
        return split_webs(
            replace(
                kernel,
                body=distinct(replace_statements(kernel.body, {id(region): code})),
                before_grid=kernel.before_grid + setup,
                partitions={**kernel.partitions, **banks},
                ports=asking_ahead(kernel.ports, [array]),
            )
        )

    def _fetch(self) -> Body:
        """Code that fills the copies anew if the span has grown."""
        low, high, k, row = (Var(name, I32) for name in ("low", "high", "k", "row"))
        value = Assign(Var("value", self._array.type), Load(self._array, (self._reach.element(k),)))
        spread = unrolled(row, self._rows, (Store(self._copies, (row, k), value.target),), "copies")
        fetch = loop(k, 0, self._reach.size, when(within(k, low, high), value, spread), "fetch")
        length = high - low + 1
        return (
            Assign(low, Load(self._low, _ZERO)),
            Assign(high, Load(self._high, _ZERO)),
            If(
                binary(">", length, Load(self._held, _ZERO)),
                (fetch, Store(self._held, _ZERO, length)),
            ),
        )
