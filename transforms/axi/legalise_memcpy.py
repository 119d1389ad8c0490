"""Keep `memcpy` away from partitioned arrays, on which Vitis does not support it.

memcpy(tile, x, n)   =>   memcpy(stage, x, n);  for (i < n) tile[i] = stage[i]
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import const, loop, offset_index
from fcuda_py.ir.expressions import Array, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, placed, replace_statements, rewrite
from fcuda_py.ir.statements import Body, Copy, Declare, Stmt, Store, Transfer
from fcuda_py.ir.types import I32


def legalise_memcpy(kernel: Kernel) -> Kernel:
    """Pass each copy of a partitioned buffer through a row that is not partitioned."""

    def in_transfer(stmt: Stmt) -> Stmt:
        if not (isinstance(stmt, Transfer) and kernel.partitions.get(stmt.buffer)):
            return stmt
        stage = replace(stmt.buffer, name="stage", shape=stmt.buffer.shape[-1:])
        copies = [c for c in find(stmt.body, Copy) if stmt.buffer in (c.source, c.target)]
        staged = {id(copy): _staged(copy, stmt.buffer, stage) for copy in copies}
        body = replace_statements(stmt.body, staged)
        return replace(stmt, body=(Declare(stage), *body)) if copies else stmt

    return replace(kernel, body=rewrite(kernel.body, in_transfer))


def _staged(copy: Copy, buffer: Array, stage: Array) -> Body:
    """The copy with `stage` in the buffer's place, and a loop between the two."""
    i, start = Var("i", I32), (const(0),)
    if copy.target is buffer:
        move = Store(buffer, offset_index(copy.target_index, i), Load(stage, (i,)))
        spread = loop(i, 0, copy.count, (move,), "spread")
        return placed((replace(copy, target=stage, target_index=start), spread), copy.loc)
    move = Store(stage, (i,), Load(buffer, offset_index(copy.source_index, i)))
    gather = loop(i, 0, copy.count, (move,), "gather")
    return placed((gather, replace(copy, source=stage, source_index=start)), copy.loc)
