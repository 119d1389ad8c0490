"""Keep the few elements that atomics work on in a table on chip, for the whole grid.

    for (block) threads { slot = atomicAdd(&next[v], 1) }
      =>   for (block) threads {
               slot = held[v] ? table[v] : next[v];  table[v] = slot + 1;  held[v] = true
           }
           for (k) if (held[k]) next[k] = table[k]

This serves the atomics that cannot be privatised, because their results are used or their
floating-point sums must not be regrouped. Every one sees what it would have seen in memory, and
none waits for the one before to come back from there. Elements that surely exist are fetched
ahead, and need no flags.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.index_bounds import (
    LONGEST_INDEX_RANGE,
    IndexRange,
    IndexRanges,
    changed_by_grid,
)
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.threads.axes import presence
from fcuda_py.ir.build import Code, const, int_value, select
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import BLOCK_IDX, FALSE, THREAD_IDX, TRUE, Array, Expr, Load, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    find,
    outside_regions,
    placed,
    rewrite,
    rewrite_expressions,
    substitute_in,
)
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Body, Declare, If, Stmt, Store, Threads
from fcuda_py.ir.types import BOOL, U32
from fcuda_py.transforms.atomics.partial_tables import each_element, on_chip


def keep_atomics_on_chip(kernel: Kernel, log: Log) -> Kernel:
    """Move each global array that atomics update to a table, where its footprint is small."""
    updated = arrays_among(effects_of(find(find(kernel.body, Threads), Atomic)).writes)
    for array in (array for array in updated if array.space is Space.GLOBAL):
        regions = [
            (region, [a for a in find_accesses(region.body, known) if a.array is array])
            for region, known in walk_known(kernel.body)
            if isinstance(region, Threads) and array in effects(region).symbols
        ]
        accesses = [access for _, own in regions for access in own]
        loc = next(access.loc for access in accesses if access.context.atomic)
        reach = IndexRanges(kernel).of(accesses, changed_by_grid(kernel))
        if reason := _obstacle(kernel, array, reach):
            log.missed("atomics", f"each atomic on '{array.name}' goes off chip: {reason}", loc)
            continue
        assert reach
        top = [a for region, own in regions if any(region is s for s in kernel.body) for a in own]
        declared = int_value(reach.base) == 0 <= reach.low and reach.high < array.size
        exists = declared or (reach.size == 1 and any(_always_happens(a, kernel) for a in top))
        log.applied("atomics", f"'{array.name}' stays on chip until the last block is done", loc)
        log.withdraw("burst", [access.loc for access in accesses])
        kernel = _with_table(kernel, array, reach, exists, loc)
    return kernel


def _obstacle(kernel: Kernel, array: Array, reach: IndexRange | None) -> str | None:
    """Why the array must stay off chip, if it must."""
    if array.may_alias:
        return "it may overlap another pointer"
    if array.volatile:
        return "it is volatile"
    if not reach:
        return f"its index is not known to stay within the same {LONGEST_INDEX_RANGE} elements"
    outside = effects_of(outside_regions(kernel.body))
    return "the block also moves it as a whole" if array in outside.symbols else None


def _always_happens(access: Access, kernel: Kernel) -> bool:
    """Does the first thread of the first block, which every launch has, make the access?"""
    context = access.context
    tests = tuple(If(g, ()) for g in context.guards if g not in presence(kernel).values())
    first = substitute_in(tests, dict.fromkeys(THREAD_IDX + BLOCK_IDX, const(0, U32)))
    return context.outermost_loop is None and all(test == If(TRUE, ()) for test in first)


def _with_table(kernel: Kernel, array: Array, reach: IndexRange, exists: bool, loc: Loc) -> Kernel:
    """Redirect the array's accesses to a table, fetched ahead if every element `exists`."""
    table = on_chip(array, "table", (reach.size,))
    held = on_chip(array, "held", (reach.size,), BOOL)

    def place(index: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return (reach.place(index[0]) if reach.size > 1 else const(0),)

    def in_load(expr: Expr) -> Expr:
        if not (isinstance(expr, Load) and expr.array is array):
            return expr
        kept = Load(table, place(expr.index), expr.loc)
        return kept if exists else select(Load(held, kept.index), kept, expr)

    def in_store(stmt: Stmt) -> Stmt | Body:
        if not (isinstance(stmt, Store) and stmt.array is array):
            return stmt
        code, (at,) = Code(), place(stmt.index)
        if not exists and table in uses(at):  # the store may change the flag's index
            at = code.let("at", at)
        store = replace(stmt, array=table, index=(at,))
        return store if exists else (*code, store, replace(store, array=held, value=TRUE))

    def start(k: Expr) -> Body:
        fetch = Store(table, (k,), Load(array, (reach.element(k),)))
        return (fetch if exists else Store(held, (k,), FALSE),)

    def finish(k: Expr) -> Body:
        store = Store(array, (reach.element(k),), Load(table, (k,)))
        return (store if exists else If(Load(held, (k,)), (store,)),)

    declares = map(Declare, [table] if exists else [table, held])
    before = (*declares, *each_element(reach.size, "fetch" if exists else "clear", start))
    after = (Atomic(each_element(reach.size, "write_back", finish)),)  # so there is one core
    return replace(
        kernel,
        body=rewrite(rewrite_expressions(kernel.body, in_load), in_store),
        before_grid=kernel.before_grid + placed(before, loc),
        after_grid=kernel.after_grid + placed(after, loc),
    )
