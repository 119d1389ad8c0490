"""Send a block's updates of shared bins straight to the global bins that they end up in.

    s[t] = 0;  sync;  atomicAdd(&s[b], 1);  sync;  if (t < n) atomicAdd(&bins[t], s[t])
      =>   if (b < n) atomicAdd(&bins[b], 1)

The shared copy spares a GPU's memory, and costs a pass over all bins in every block. Without it,
one table on chip gathers the updates of the whole grid.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.reductions import Update, update_in
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.scalars.liveness import walk_live
from fcuda_py.analyses.symbolic.codegen import end
from fcuda_py.analyses.symbolic.polynomials import Polynomial
from fcuda_py.analyses.symbolic.sets import (
    Polyhedra,
    bounded_effort,
    covers,
    differences,
    extended,
    fill,
    intersection,
    where_inhabited,
    whole,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, int_value, when
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, may_fault, own_writes, uses
from fcuda_py.ir.expressions import BLOCK_IDX, Array, Binary, Const, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, placed, replace_statements, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, For, Store, Threads
from fcuda_py.ir.types import I32, U32
from fcuda_py.transforms.common.simplify import simplify


def dissolve_shared_sums(kernel: Kernel, log: Log) -> Kernel:
    """Drop each shared array that is only cleared, added to, and then added to a global one."""
    for array in arrays_among(effects_of(find(kernel.body, Atomic)).writes):
        if array.space is Space.SHARED and len(array.shape) == 1:
            with suppress(Unknown), bounded_effort():
                kernel = _dissolved(kernel, array, log)
    return kernel


def _dissolved(kernel: Kernel, bins: Array, log: Log) -> Kernel:
    """The kernel without `bins`. Raises `Unknown` if it needs them."""
    atomics = ((s, live) for s, live in walk_live(kernel.body) if isinstance(s, Atomic))
    found = (update_in(atomic, live, reorders_floats=True) for atomic, live in atomics)
    sums = {id(u.store): u for u in found if u and u.op == "+" and not u.atomic.volatile}
    phases = [
        (stmt, known.copy())
        for stmt, known in walk_known(kernel.body)
        if any(stmt is top for top in kernel.body) and bins in effects(stmt).symbols
    ]
    if len(phases) < 3 or not isinstance(last := phases[-1][0], Threads):
        raise Unknown("they are not cleared, filled and merged in turn")
    clears = find([phases[0][0]], Store)
    clears = [s for s in clears if s.array is bins and s.value == const(0, bins.type)]
    filling = find((stmt for stmt, _ in phases[1:-1]), Store)
    updates = [sums[id(store)] for store in filling if store.array is bins and id(store) in sums]
    merge = _Merge(kernel, bins, last, phases[-1][1], sums)
    if merge.is_selective and not all((int_value(u.operand) or 0) > 0 for u in updates):
        raise Unknown("a bin that is updated may not be merged")

    edits: dict[int, Body] = {id(stmt): () for stmt in (*clears, merge.update.atomic)}
    edits |= {id(update.atomic): merge.in_place_of(update) for update in updates}
    result = simplify(replace(kernel, body=replace_statements(kernel.body, edits)))
    others = replace_statements(kernel.body, {id(u.atomic): () for u in sums.values()})
    target, unedited = merge.update.store.array, replace_statements(kernel.body, edits)
    if (
        bins in effects_of(unedited).writes
        or bins in effects_of(result.body).symbols
        or target in effects_of(others).symbols
    ):
        raise Unknown("the kernel does more with them")
    message = f"updates of '{bins.name}' go straight to '{target.name}', to which it is only added"
    log.applied("shared-sums", message, merge.update.store.loc)
    return result


class _Merge:
    """The update that adds each of the first `count` bins, once, to the elements from `base` on."""

    def __init__(
        self,
        kernel: Kernel,
        bins: Array,
        region: Threads,
        known: Definitions,
        sums: dict[int, Update],
    ) -> None:
        self._sets = Polyhedra(kernel)
        algebra, accesses = self._sets.algebra, find_accesses(region.body, known)
        own = [access for access in accesses if access.array is bins]
        if any(access.writes or access.index != own[0].index for access in own):
            raise Unknown("several bins are used together")
        # All that stands for the bin's value: its load, and the variables that copy that.
        values: set[Expr] = {Load(bins, own[0].index)}
        assigned = Counter(symbol for stmt in walk(kernel.body) for symbol in own_writes(stmt))
        for stmt, here in walk_known(region.body, known):
            match stmt:
                case Assign(copy, value) if assigned[copy] == 1 and here.close(value) in values:
                    values.add(copy)
        merges = [
            (access, update)
            for stmt, here in walk_known(region.body, known)
            if (update := sums.get(id(stmt))) and here.close(update.operand) in values
            for access in accesses
            if access.stmt is stmt and access.writes
        ]
        if len(merges) != 1 or not all(a.context.spans == merges[0][0].context.spans for a in own):
            raise Unknown("they are not merged in one place")
        ((store, self.update),) = merges
        guards = tuple(g for g in store.context.guards if not _tests_for_zero(g, values))
        self.is_selective = guards != store.context.guards
        place = algebra.polynomial(own[0].index[0])
        count = self._count(replace(store, context=replace(store.context, guards=guards)), place)
        self._limit = cast(binary("min", count, bins.size), U32)
        self._base = algebra.wrapping(algebra.polynomial(store.index[0]) - place, I32)
        changing = effects_of(kernel.body).writes | algebra.varying | set(BLOCK_IDX)
        changing |= {loop.counter for loop in find(kernel.body, For)}
        is_fixed = all(
            changing.isdisjoint(uses(e)) and not may_fault(e) for e in (count, self._base)
        )
        is_narrow = store.index[0].type.bits <= 32 or self._base == const(0)
        if (
            not (is_fixed and is_narrow)
            or store.array.space is not Space.GLOBAL
            or store.array.may_alias
        ):
            raise Unknown("they go to other elements in each block")

    def _count(self, store: Access, place: Polynomial) -> Expr:
        """How many bins are merged. Raises `Unknown` unless those are the first, each once."""
        sets, context = self._sets, store.context
        visitors = [*sets.thread(), *(sets.algebra.polynomial(s.counter) for s in context.spans)]
        visits, exact = sets.image(context, [place, *visitors])
        merged, first = sets.image(context, [place])[0], whole([1])
        at_one_bin = intersection([differences(visits), extended(first, [None] * len(visitors))])
        is_once = covers([whole([1] * (1 + len(visitors)))], at_one_bin)
        is_from_first = covers([where_inhabited(merged, first)], merged)
        if not (exact and is_once and is_from_first and covers([merged], fill(merged, 0))):
            raise Unknown("not every bin is merged once")
        return end(sets, merged, 0)

    def in_place_of(self, update: Update) -> Body:
        """An update of a bin as one of its global element."""
        place, array = Assign(Var("bin", I32), cast(update.index, I32)), self.update.store.array
        index = (self._base + place.target,)
        store = Store(array, index, Load(array, index, update.store.loc) + update.operand)
        is_merged = binary("<", cast(place.target, U32), self._limit)
        return placed((place, *when(is_merged, Atomic((store,)))), update.store.loc)


def _tests_for_zero(guard: Expr, values: set[Expr]) -> bool:
    """Does the guard only skip the bins that have counted nothing?"""
    match guard:
        case Binary(">" | "!=", value, Const(0)):
            return value in values
    return False
