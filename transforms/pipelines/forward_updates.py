"""Let an atomic update start before the last ones have come back from their memory.

    for (t) { old = bins[at];  bins[at] = old + v }
      =>   for (t) distance 17 {
               old = at is among the last 16 places ? the value left there : bins[at]
               bins[at] = old + v;  remember the place and the value
           }

This is store-to-load forwarding. An element is read from memory only if no store to it is still on
its way, which a `dependence` pragma tells Vitis. The updates keep their order and their results.
Updates that rotate through copies of a table need only the pragma.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses, guarded_loads
from fcuda_py.analyses.memory.delinearise import linear_index
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import can_pipeline, is_rolled
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.ir.build import binary, cast, const, flat_index, negate, registers, select, unrolled
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Dependence
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import FALSE, Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    expressions,
    find,
    placed,
    replace_statements,
    rewrite,
    rewrite_expressions,
    walk,
)
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, I64

# The stores that are remembered: a RAM's latency, and as many updates at random places as a
# channel of off-chip memory serves during one round trip.
_WINDOW_ON_CHIP, _WINDOW_OFF_CHIP = 3, 16
_MOST_UPDATES = 8  # of one array in one iteration: each needs a comparator for each place


def forward_updates(kernel: Kernel, log: Log) -> Kernel:
    """Give the arrays that a pipeline updates atomically the distances that it can keep."""
    if not find(kernel.body, Atomic):
        return kernel
    ranges = Ranges(kernel)

    def forwarded(loop: Stmt) -> Stmt | Body:
        if not (isinstance(loop, For) and is_rolled(loop) and can_pipeline(loop.body)):
            return loop
        setup: Body = ()
        for array in arrays_among(effects_of(find(loop.body, Atomic)).writes):
            if not (updates := _Updates.of(loop, array)):
                continue
            if updates.rotation > updates.count:
                loop = _claiming(loop, array, updates.rotation // updates.count, updates.count)
            elif updates.may_wait(ranges):
                window = _Window(updates)
                setup += placed(window.emptied(), updates.atomics[0].loc)
                body = replace_statements(
                    loop.body, {id(a): window.serving(a) for a in updates.atomics}
                )
                loop = _claiming(replace(loop, body=body), array, window.distance, updates.count)
                message = (
                    f"the last {window.length} updates of '{array.name}' are forwarded to the next"
                )
                log.applied("forward-updates", message, updates.atomics[0].loc)
        return *setup, loop

    return replace(kernel, body=rewrite(kernel.body, forwarded))


def _claiming(loop: For, array: Array, distance: int, count: int) -> For:
    """The loop with the pragmas for `count` updates in an iteration, which read no recent store."""
    claims = [Dependence(array, distance, "raw")]
    if count > 1:
        claims.append(Dependence(array, None, "raw", within_iteration=True))
    dependences = (*loop.schedule.dependences, *claims)
    # They say nothing of the code around the loop.
    return replace(loop, schedule=replace(loop.schedule, dependences=dependences, flatten=False))


@dataclass(frozen=True)
class _Updates:
    """The atomics that make all of a pipeline's accesses to an array, each to one element."""

    loop: For
    atomics: list[Atomic]
    stores: list[Access]
    rows: int  # of the array, if each lane keeps to its own; otherwise 1

    @staticmethod
    def of(loop: For, array: Array) -> _Updates | None:
        """The loop's atomic updates of the array, if they are few and nothing else touches it."""
        atomics = [a for a in find(loop.body, Atomic) if array in effects(a).symbols]
        others = effects_of(replace_statements(loop.body, {id(a): () for a in atomics})).symbols
        if array in others or array.may_alias or array.volatile:
            return None
        stores = [
            a for a in find_accesses(loop.body, Definitions()) if a.array is array and a.writes
        ]
        lanes = {inner.counter for inner in find(loop.body, For) if inner.over == "lanes"}
        in_rows = len(array.shape) > 1 and all(store.index[0] in lanes for store in stores)
        updates = _Updates(loop, atomics, stores, array.shape[0] if in_rows else 1)
        return updates if 0 < updates.count <= _MOST_UPDATES else None

    @property
    def array(self) -> Array:
        return self.stores[0].array

    @property
    def rotation(self) -> int:
        """That of the atomics, if the array is their table, which they store to last."""
        return min(
            a.rotation if self.array in effects(a.body[-1]).writes else 1 for a in self.atomics
        )

    @property
    def count(self) -> int:
        """How many updates one row takes in an iteration."""
        return sum(
            math.prod(
                len(span.values or ())
                for span in store.context.spans
                if self.rows == 1 or span.counter is not store.index[0]
            )
            for store in self.stores
        )

    def may_wait(self, ranges: Ranges) -> bool:
        """Would each wait for the memory, since Vitis cannot tell their addresses apart?"""
        array, loop = self.array, self.loop
        if array.space is not Space.GLOBAL and (array.type.is_float or array.shape[-1] == 1):
            return False  # the adder sets the pace, or the elements are registers
        if not all(_element(atomic, array) for atomic in self.atomics):
            return False
        algebra = Algebra(ranges, effects(loop).writes | {loop.counter})
        indices = [linear_index(flat_index(s.index, array.shape), algebra) for s in self.stores]
        steps = [index.constant_strides() if index else None for index in indices]
        return not all(step and step.keys() == {loop.counter} for step in steps)


def _element(atomic: Atomic, array: Array) -> Load | None:
    """The one element that the atomic reads first, and may write."""
    first, *_ = atomic.body
    reads = [p for s in walk(atomic.body) for e in expressions(s) for p in guarded_loads(e)]
    own = {load for load, _ in reads if load.array is array}
    own |= {Load(array, store.index) for store in find(atomic.body, Store) if store.array is array}
    if len(own) > 1 or atomic.volatile:
        return None
    (element,) = own
    is_read = any((element, ()) in guarded_loads(expr) for expr in expressions(first))
    is_fixed = all(effects(atomic).writes.isdisjoint(uses(part)) for part in element.index)
    return element if is_read and is_fixed else None


class _Window:
    """Shift registers with the places and the values of the latest updates, the newest last."""

    def __init__(self, updates: _Updates) -> None:
        self._array, self._rows = array, rows = updates.array, updates.rows
        is_global = array.space is Space.GLOBAL
        self.length = _WINDOW_OFF_CHIP if is_global else _WINDOW_ON_CHIP * updates.count
        self.distance = (self.length + 1) // updates.count
        shape = (rows, self.length) if rows > 1 else (self.length,)
        self._places, places = registers(f"{array.name}_places", I64 if is_global else I32, shape)
        self._values, values = registers(f"{array.name}_values", array.type, shape)
        self._declares = places, values

    def emptied(self) -> Body:
        """Code that declares the registers, with places that no element has."""
        row, age, type = Var("row", I32), Var("age", I32), self._places.type
        at = (row, age) if self._rows > 1 else (age,)
        nothing = Store(self._values, at, const(0, self._array.type))
        code = unrolled(
            age, self.length, (Store(self._places, at, const(type.min, type)), nothing), "forget"
        )
        return *self._declares, unrolled(
            row, self._rows, (code,), "rows"
        ) if self._rows > 1 else code

    def serving(self, atomic: Atomic) -> Body:
        """The atomic, which looks in the window first, and then enters it."""
        array, places, values = self._array, self._places, self._values
        element = _element(atomic, array)
        assert element
        skip = int(self._rows > 1)
        row, index = element.index[:skip], flat_index(element.index[skip:], array.shape[skip:])
        index = index if index.type.bits == 64 else cast(index, I32)  # an unsigned one may wrap
        place, held = Var("place", places.type), Var("held", array.type)
        is_recent, age, slot = Var("is_recent", BOOL), Var("age", I32), Var("slot", I32)
        is_there = binary("==", Load(places, (*row, age)), place)
        search = (
            Assign(held, select(is_there, Load(values, (*row, age)), held)),
            Assign(is_recent, binary("||", is_recent, is_there)),
        )

        def in_load(expr: Expr) -> Expr:
            return held if expr == element else expr

        def in_store(stmt: Stmt) -> Stmt | Body:
            if isinstance(stmt, Store) and stmt.array is array:
                return Assign(held, stmt.value), replace(stmt, value=held)
            return stmt

        shift = tuple(Store(a, (*row, slot), Load(a, (*row, slot + 1))) for a in (places, values))
        newest = (*row, const(self.length - 1))
        body = (
            Assign(place, cast(index, place.type)),
            Assign(held, const(0, array.type)),
            Assign(is_recent, FALSE),
            unrolled(age, self.length, search, "search"),
            If(negate(is_recent), (Assign(held, element),)),
            *rewrite(rewrite_expressions(atomic.body, in_load), in_store),
            unrolled(slot, self.length - 1, shift, "shift"),
            Store(places, newest, place),
            Store(values, newest, held),
        )
        return placed((replace(atomic, body=body),), atomic.loc)
