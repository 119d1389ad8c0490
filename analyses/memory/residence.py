"""Which of the source's accesses have moved on chip, in a block's code that has its buffers?

Passes copy accesses, so each is counted by its place in the source.
"""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.ir.expressions import Array, Space, Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, loads, rewrite, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Body, Declare, Store, Threads, Transfer


def count_direct_accesses(kernel: Kernel) -> int:
    """How many go to global memory, other than as the fallback beside a copy that stays on chip."""
    stand_ins = _tables(kernel) | {transfer.buffer for transfer in find(kernel.body, Transfer)}
    code = rewrite(kernel.body, lambda stmt: () if isinstance(stmt, Transfer) else stmt)
    accesses = list(_accesses(code))
    direct = {place for array, place in accesses if array.space is Space.GLOBAL}
    return len(direct - {place for array, place in accesses if array in stand_ins})


def count_table_updates(kernel: Kernel) -> int:
    """How many update a table that gathers atomics on chip."""
    stores, tables = find(find(kernel.body, Threads), Store), _tables(kernel)
    return len({store.loc for store in stores if store.array in tables})


def _tables(kernel: Kernel) -> set[Symbol]:
    return {declare.symbol for declare in find(kernel.before_grid, Declare)}


def _accesses(body: Body) -> Iterator[tuple[Array, tuple[Loc, str]]]:
    for stmt in walk(body):
        yield from ((load.array, (load.loc, "load")) for load in loads(stmt))
        if isinstance(stmt, Store):
            yield stmt.array, (stmt.loc, "store")
