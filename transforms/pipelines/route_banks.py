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
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.memory.banks import Partitioning, can_rotate
from fcuda_py.analyses.memory.delinearise import constant_steps, linear_index
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import ZERO, Algebra, Polynomial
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
from fcuda_py.ir.rewrite import find, map_accesses, map_expressions, rewrite, rewrite_expression
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, U32
from fcuda_py.transforms.pipelines.constant_banks import make_banks_constant

_MOST_HELD = 512  # registers for one access, with the unrolled loops around it


def route_banks(kernel: Kernel) -> Kernel:
    """Put crossbars between lanes and banks, and apply the skews to all other indices."""
    if not kernel.partitions:
        return kernel
    ranges = Ranges(kernel)
    skews = {a: p.banks for a, own in kernel.partitions.items() for p in own if p.skewed}
    # A skewed array's memory, as a crossbar indexes it: with the skew allowed for.
    memories = {array: replace(array) for array in skews}
    arrays = {memory: array for array, memory in memories.items()}

    def placed(array: Array, index: tuple[Expr, ...]) -> tuple[Array, tuple[Expr, ...]] | None:
        if array not in skews:
            return (arrays[array], index) if array in arrays else None
        *outer, row, column = (cast(part, I32) for part in index)
        group = column / skews[array] * skews[array]
        return array, (*outer, row, group + (column + row) % skews[array])

    def rotate(stmt: Stmt) -> Stmt | Body:
        if not (isinstance(stmt, For) and stmt.over == "lanes"):
            return stmt
        changing = effects(stmt).writes | {loop.counter for loop in find([stmt], For)}
        return _rotated(stmt, kernel.partitions, memories, Algebra(ranges, frozenset(changing)))

    body = rewrite(kernel.body, rotate)
    return make_banks_constant(replace(kernel, body=map_accesses(body, placed) if skews else body))


def _rotated(
    loop: For,
    partitions: Mapping[Array, Partitioning],
    memories: Mapping[Array, Array],
    algebra: Algebra,
) -> Body:
    """The loop over the lanes, between the crossbars that serve its loads and its stores."""
    accesses = find_accesses(loop.body, Definitions())
    crossbars: dict[tuple[Array, tuple[Expr, ...], bool], _Crossbar] = {}
    for array in arrays_among({access.array for access in accesses} & partitions.keys()):
        own = [access for access in accesses if access.array is array]
        if _may_reorder(own, loop) and memories.get(array) not in effects(loop).symbols:
            found = [_Crossbar.of(access, loop, partitions[array], algebra) for access in own]
            stores_move = all(s for s, a in zip(found, own, strict=True) if a.writes)
            for crossbar, access in zip(found, own, strict=True):
                if crossbar and (stores_move or not access.writes):
                    crossbars.setdefault((array, access.index, access.writes), crossbar)
    if not crossbars:
        return (loop,)

    def redirect(stmt: Stmt, known: Definitions) -> Stmt | Body:
        def crossbar_for(array: Array, index: tuple[Expr, ...], writes: bool) -> _Crossbar | None:
            return crossbars.get((array, tuple(map(known.close, index)), writes))

        def in_load(expr: Expr) -> Expr:
            crossbar = (
                crossbar_for(expr.array, expr.index, False) if isinstance(expr, Load) else None
            )
            return crossbar.loaded() if crossbar else expr

        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))
        if isinstance(stmt, Store) and (crossbar := crossbar_for(stmt.array, stmt.index, True)):
            return crossbar.stored(stmt)
        return stmt

    before = [stmt for crossbar in crossbars.values() for stmt in crossbar.before(memories)]
    after = [stmt for crossbar in crossbars.values() for stmt in crossbar.after(memories)]
    return *before, replace(loop, body=rewrite_known(loop.body, redirect)), *after


def _may_reorder(accesses: list[Access], loop: For) -> bool:
    """May the loads move ahead of all lanes, and the stores behind them, each in their order?"""
    stores = [access for access in accesses if access.writes]
    if not stores:
        return True
    in_order = accesses[-len(stores) :] == stores and not find(loop.body, Atomic)
    apart = not any(a.shares_a_loop_with(s) for a in accesses for s in stores if a is not s)
    return in_order and apart and len({store.index for store in stores}) == len(stores)


class _Crossbar:
    """Serves one access of all the lanes, through a register for each bank or lane."""

    def __init__(self, access: Access, loop: For, partition: Partition, algebra: Algebra) -> None:
        self._access, self._lane, self._partition = access, loop.counter, partition
        self._lanes, self._banks = int_value(loop.stop) or 0, power_of_two(partition.banks)
        self._algebra = algebra
        parts = [constant_steps(algebra.polynomial(i), [self._lane], algebra) for i in access.index]
        self._steps, self._starts = [step for (step,), _ in parts], [start for _, start in parts]
        along = slice(partition.dimension - partition.skewed, partition.dimension + 1)
        self._step, self._first = sum(self._steps[along]), sum(self._starts[along], ZERO)
        used = frozenset().union(*map(uses, access.index))
        self._spans = [span for span in access.context.spans if span.counter in used]
        copies = [len(span.values or ()) for span in self._spans]
        shape = (*copies, self._lanes if access.writes else self._banks)
        name = access.array.name
        self._held, self._declare = registers(f"{name}_turned", access.array.type, shape)
        self._set, self._declare_set = registers(f"{name}_set", BOOL, shape)

    @staticmethod
    def of(
        access: Access, loop: For, partitions: Partitioning, algebra: Algebra
    ) -> _Crossbar | None:
        """The access's crossbar, or None if rotating is needless, or no help."""
        counters = {loop.counter, *(s.counter for s in access.context.spans if s.values)}
        for part in access.index:
            linear = None if reads_memory(part) else linear_index(part, algebra)
            strides = linear.constant_strides() if linear else None
            if strides is None or not strides.keys() <= counters:
                return None
        if math.prod(p.banks for p in partitions) >= access.array.size:
            return None
        crossbars = (
            _Crossbar(access, loop, p, algebra) for p in reversed(partitions) if can_rotate(p)
        )
        return next((crossbar for crossbar in crossbars if crossbar._helps()), None)

    def _helps(self) -> bool:
        """Do the lanes reach different banks, although Vitis cannot tell?"""
        _, drift = constant_steps(self._first, [s.counter for s in self._spans], self._algebra)
        known = alignment_of(drift).known_modulus(self._banks)

        def spread(banks: int) -> int:
            return min(self._lanes, banks // math.gcd(self._step, banks))

        needed = spread(known) < self._lanes or self._partition.skewed
        return needed and spread(self._banks) == self._lanes and self._held.size <= _MOST_HELD

    def _value(self, polynomial: Polynomial) -> Expr:
        return self._algebra.expression(polynomial, I32)

    def _slot(self, last: Expr) -> tuple[Expr, ...]:
        return *(cast((s.counter - s.start) / s.step, I32) for s in self._spans), last

    def _in_loops(self, body: Body) -> Body:
        for span in reversed(self._spans):
            bounds = span.start, span.stop, span.step
            body = (For(span.counter, *bounds, body, "each", Schedule(unroll="full")),)
        return rewrite(body, lambda stmt: replace(stmt, loc=self._access.loc))

    def _in_bank(self, bank: Var) -> tuple[Body, Var, list[Expr], tuple[Expr, ...]]:
        """Code that finds a bank's lane, that lane, when it is one, and its element."""
        common = math.gcd(self._step, self._banks)
        reached = self._banks // common
        inverse = pow(self._step // common, -1, reached)
        gap = (bank - self._value(self._first)) & (self._banks - 1)
        rotated = gap / common * inverse
        lane = Assign(Var("lane", I32), rotated % reached if inverse > 1 else rotated)
        tests = [binary("==", gap % common, 0)]
        if self._lanes < reached:
            tests.append(binary("<", lane.target, self._lanes))
        index = [
            self._value(start) + lane.target * step
            for start, step in zip(self._starts, self._steps, strict=True)
        ]
        d = self._partition.dimension
        index[d] = (index[d] >> (self._banks.bit_length() - 1)) * self._banks + bank
        return (lane,), lane.target, tests, tuple(index)

    def before(self, memories: Mapping[Array, Array]) -> Body:
        """The code ahead of the lanes: read each bank, or note that nothing is stored yet."""
        bank, array = Var("bank", I32), self._access.array
        if self._access.writes:
            unset = Store(self._set, self._slot(bank), FALSE)
            clear = unrolled(bank, self._lanes, (unset,), "idle")
            return self._declare, self._declare_set, *self._in_loops((clear,))
        finding, _, _, index = self._in_bank(bank)
        # A lane that does not ask may lie outside the array.
        within = [binary("<", cast(i, U32), n) for i, n in zip(index, array.shape, strict=True)]
        value = select(
            all_of(within), Load(memories.get(array, array), index), const(0, array.type)
        )
        read = (*finding, Store(self._held, self._slot(bank), value))
        return self._declare, *self._in_loops((unrolled(bank, self._banks, read, "banks"),))

    def loaded(self) -> Expr:
        """What stands for the lane's load."""
        place = self._value(self._first) + self._lane * self._step
        return Load(self._held, self._slot(place & (self._banks - 1)))

    def stored(self, store: Store) -> Body:
        """What stands for the lane's store."""
        slot = self._slot(self._lane)
        mark = Store(self._set, slot, TRUE, loc=store.loc)
        return replace(store, array=self._held, index=slot), mark

    def after(self, memories: Mapping[Array, Array]) -> Body:
        """The code behind the lanes: write each bank."""
        if not self._access.writes:
            return ()
        bank, array = Var("bank", I32), self._access.array
        finding, lane, tests, index = self._in_bank(bank)
        store = Store(memories.get(array, array), index, Load(self._held, self._slot(lane)))
        write = If(all_of([*tests, Load(self._set, self._slot(lane))]), (store,))
        return self._in_loops((unrolled(bank, self._banks, (*finding, write), "banks"),))
