"""Give each bank one access, where the lanes' addresses start at a bank known only at run time.

Vitis must assume that `a[base + lane]` may fall on any bank, and serves such lanes one by one. But
they do fall on different banks. So ask each bank for its own element, and rotate the results:

    for (lane) ... a[base + lane] ...
      =>   for (bank) got[bank] = a[the element from base on that lies in bank]
           for (lane) ... got[(base + lane) % banks] ...

Stores go the other way round. In a skewed array each row starts one bank further on, so that the
lanes can also walk down a column.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, Span, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Algebra, Polynomial, terms
from fcuda_py.ir.build import (
    all_of,
    binary,
    cast,
    const,
    int_value,
    power_of_two,
    registers,
    select,
    unrolled,
)
from fcuda_py.ir.directives import Partition, Schedule
from fcuda_py.ir.effects import arrays_among, effects, reads_memory, uses
from fcuda_py.ir.expressions import FALSE, TRUE, Array, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    find,
    map_expressions,
    rewrite,
    rewrite_expression,
    rewrite_expressions,
)
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, U32
from fcuda_py.transforms.pipelines.constant_banks import name_banks

_MOST_REGISTERS = 512  # for one access, with the unrolled loops around it


@dataclass(frozen=True)
class _Placed(Load):
    """Its index already allows for the skew."""


@dataclass(frozen=True)
class _PlacedStore(Store):
    """Likewise."""


def route_banks(kernel: Kernel) -> Kernel:
    ranges = Ranges(kernel)

    def rotate(stmt: Stmt) -> Stmt | Body:
        if not (isinstance(stmt, For) and stmt.over == "lanes"):
            return stmt
        changing = effects(stmt).writes | {loop.counter for loop in find([stmt], For)}
        return _rotated(stmt, kernel.partitions, Algebra(ranges, frozenset(changing)))

    body = rewrite(kernel.body, rotate) if kernel.partitions else kernel.body
    return name_banks(replace(kernel, body=_with_skews(body, kernel.partitions)))


def _rotated(
    loop: For, partitions: Mapping[Array, tuple[Partition, ...]], algebra: Algebra
) -> Body:
    accesses = find_accesses(loop.body, Definitions())
    sweeps: dict[tuple[Array, tuple[Expr, ...], bool], _Sweep] = {}
    for array in arrays_among({access.array for access in accesses} & partitions.keys()):
        own = [access for access in accesses if access.array is array]
        found = [_Sweep.of(access, loop, partitions[array], algebra) for access in own]
        if _may_reorder(own, loop):
            stores_move = all(s for s, a in zip(found, own, strict=True) if a.writes)
            for sweep, access in zip(found, own, strict=True):
                if sweep and (stores_move or not access.writes):
                    sweeps.setdefault((array, access.index, access.writes), sweep)
    if not sweeps:
        return (loop,)

    def redirect(stmt: Stmt, known: Definitions) -> Stmt | Body:
        def find_sweep(array: Array, index: tuple[Expr, ...], writes: bool) -> _Sweep | None:
            return sweeps.get((array, tuple(map(known.close, index)), writes))

        def in_load(expr: Expr) -> Expr:
            sweep = find_sweep(expr.array, expr.index, False) if isinstance(expr, Load) else None
            return sweep.loaded() if sweep else expr

        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))
        if isinstance(stmt, Store) and (sweep := find_sweep(stmt.array, stmt.index, True)):
            return sweep.stored(stmt)
        return stmt

    before = [stmt for sweep in sweeps.values() for stmt in sweep.before()]
    after = [stmt for sweep in sweeps.values() for stmt in sweep.after()]
    return *before, replace(loop, body=rewrite_known(loop.body, redirect)), *after


def _may_reorder(accesses: list[Access], loop: For) -> bool:
    """May the loads move ahead of all lanes, and the stores behind them, each in their order?"""
    stores = [access for access in accesses if access.writes]
    if not stores:
        return True
    in_order = accesses[-len(stores) :] == stores and not find(loop.body, Atomic)
    apart = not any(a.shares_a_loop_with(s) for a in accesses for s in stores if a is not s)
    return in_order and apart and len({store.index for store in stores}) == len(stores)


class _Sweep:
    """One access, as all the lanes make it."""

    def __init__(self, access: Access, loop: For, partition: Partition, algebra: Algebra) -> None:
        self._access, self._lane, self._partition = access, loop.counter, partition
        self._lanes, self._banks = int_value(loop.stop) or 0, power_of_two(partition.banks)
        self._algebra, lane = algebra, algebra.polynomial(loop.counter)
        index = [algebra.polynomial(part) for part in access.index]
        self._steps = [int(part.coeff(lane)) for part in index]
        self._starts = [part.subs(lane, 0) for part in index]
        along = slice(partition.dimension - partition.skewed, partition.dimension + 1)
        self._step, self._first = sum(self._steps[along]), sum(self._starts[along], ZERO)
        used = frozenset().union(*map(uses, access.index))
        self._spans = [span for span in access.context.spans if span.counter in used]
        shape = (*map(_trips, self._spans), self._lanes if access.writes else self._banks)
        name = access.array.name
        self._held, self._declare = registers(f"{name}_turned", access.array.type, shape)
        self._set, self._declare_set = registers(f"{name}_set", BOOL, shape)

    @staticmethod
    def of(
        access: Access, loop: For, partitions: tuple[Partition, ...], algebra: Algebra
    ) -> _Sweep | None:
        """None if rotating is needless, or no help."""
        counters = {loop.counter, *(s.counter for s in access.context.spans if _trips(s))}
        for part in access.index:
            parts = algebra.split(algebra.polynomial(part))
            if reads_memory(part) or not parts:
                return None
            if not all(
                algebra.meaning(a) in counters and c.is_Integer for a, c in parts[1].items()
            ):
                return None
        if math.prod(p.banks for p in partitions) >= access.array.size:
            return None
        sweeps = (_Sweep(access, loop, p, algebra) for p in reversed(partitions) if _can_turn(p))
        return next((sweep for sweep in sweeps if sweep._helps()), None)

    def _helps(self) -> bool:
        fixed = {ONE, *(self._algebra.polynomial(span.counter) for span in self._spans)}
        known = math.gcd(self._banks, *(c for c, m in terms(self._first) if m not in fixed))

        def spread(banks: int) -> int:
            return len({self._step * lane % banks for lane in range(self._lanes)})

        needed = spread(known) < self._lanes or self._partition.skewed
        return needed and spread(self._banks) == self._lanes and self._held.size <= _MOST_REGISTERS

    def _value(self, polynomial: Polynomial) -> Expr:
        return self._algebra.expression(polynomial, I32)

    def _slot(self, last: Expr) -> tuple[Expr, ...]:
        trips = ((s.counter - s.start) / s.step for s in self._spans)
        return *(cast(trip, I32) for trip in trips), last

    def _in_loops(self, body: Body) -> Body:
        for span in reversed(self._spans):
            bounds = span.start, span.stop, span.step
            body = (For(span.counter, *bounds, body, "each", Schedule(unroll="full")),)
        return rewrite(body, lambda stmt: replace(stmt, loc=self._access.loc))

    def _in_bank(self, bank: Var) -> tuple[Body, Var, list[Expr], tuple[Expr, ...]]:
        """Code that finds a bank's lane, that lane, when it is one, and its element."""
        common = math.gcd(self._step, self._banks)
        inverse = pow(self._step // common, -1, self._banks // common)
        gap = (bank - self._value(self._first)) & (self._banks - 1)
        turned = gap / common * inverse
        lane = Assign(Var("lane", I32), turned % (self._banks // common) if inverse > 1 else turned)
        tests = [binary("==", gap % common, 0)]
        tests += [binary("<", lane.target, self._lanes)] * (self._lanes < self._banks // common)
        index = [
            self._value(start) + lane.target * step
            for start, step in zip(self._starts, self._steps, strict=True)
        ]
        d = self._partition.dimension
        index[d] = (index[d] >> (self._banks.bit_length() - 1)) * self._banks + bank
        return (lane,), lane.target, tests, tuple(index)

    def before(self) -> Body:
        bank, array = Var("bank", I32), self._access.array
        if self._access.writes:
            clear = unrolled(
                bank, self._lanes, (Store(self._set, self._slot(bank), FALSE),), "idle"
            )
            return self._declare, self._declare_set, *self._in_loops((clear,))
        finding, _, _, index = self._in_bank(bank)
        # A lane that does not ask may lie outside the array.
        within = [binary("<", cast(i, U32), n) for i, n in zip(index, array.shape, strict=True)]
        value = select(all_of(within), _Placed(array, index), const(0, array.type))
        read = (*finding, Store(self._held, self._slot(bank), value))
        return self._declare, *self._in_loops((unrolled(bank, self._banks, read, "banks"),))

    def loaded(self) -> Expr:
        place = self._value(self._first) + self._lane * self._step
        return Load(self._held, self._slot(place & (self._banks - 1)))

    def stored(self, store: Store) -> Body:
        slot = self._slot(self._lane)
        return replace(store, array=self._held, index=slot), Store(
            self._set, slot, TRUE, loc=store.loc
        )

    def after(self) -> Body:
        if not self._access.writes:
            return ()
        bank = Var("bank", I32)
        finding, lane, tests, index = self._in_bank(bank)
        store = _PlacedStore(self._access.array, index, Load(self._held, self._slot(lane)))
        write = If(all_of([*tests, Load(self._set, self._slot(lane))]), (store,))
        return self._in_loops((unrolled(bank, self._banks, (*finding, write), "banks"),))


def _trips(span: Span) -> int:
    start, stop, step = map(int_value, (span.start, span.stop, span.step))
    return 0 if start is None or stop is None or step is None else len(range(start, stop, step))


def _can_turn(partition: Partition) -> bool:
    return partition.kind == "complete" or (
        partition.kind == "cyclic" and partition.banks.bit_count() == 1
    )


def _with_skews(body: Body, partitions: Mapping[Array, tuple[Partition, ...]]) -> Body:
    skews = {array: p.banks for array, own in partitions.items() for p in own if p.skewed}

    def placed(array: Array, index: tuple[Expr, ...]) -> tuple[Expr, ...]:
        *outer, row, column = (cast(part, I32) for part in index)
        group = column / skews[array] * skews[array]
        return *outer, row, group + (column + row) % skews[array]

    def in_load(expr: Expr) -> Expr:
        if type(expr) is Load and expr.array in skews:
            return replace(expr, index=placed(expr.array, expr.index))
        return expr

    def in_store(stmt: Stmt) -> Stmt:
        if type(stmt) is Store and stmt.array in skews:
            return replace(stmt, index=placed(stmt.array, stmt.index))
        return stmt

    return rewrite_expressions(rewrite(body, in_store), in_load) if skews else body
