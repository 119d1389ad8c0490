"""Keep `memcpy` away from partitioned arrays, on which Vitis does not support it.

memcpy(tile, x, n)   =>   memcpy(stage, x, n);  for (i < n) tile[i] = stage[i]
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import cast, const, offset_index
from fcuda_py.ir.expressions import Array, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, replace_statements, rewrite
from fcuda_py.ir.statements import Body, Copy, Declare, For, Stmt, Store, Transfer
from fcuda_py.ir.types import I32


def legalise_memcpy(kernel: Kernel) -> Kernel:
    def in_transfer(stmt: Stmt) -> Stmt:
        if not (isinstance(stmt, Transfer) and kernel.partitions.get(stmt.buffer)):
            return stmt
        stage = replace(stmt.buffer, name="stage", shape=stmt.buffer.shape[-1:])
        copies = [c for c in find(stmt.body, Copy) if stmt.buffer in (c.source, c.target)]
        body = replace_statements(
            stmt.body, {id(c): _through(c, stmt.buffer, stage) for c in copies}
        )
        return replace(stmt, body=(Declare(stage), *body)) if copies else stmt

    return replace(kernel, body=rewrite(kernel.body, in_transfer))


def _through(copy: Copy, buffer: Array, stage: Array) -> Body:
    i, start, loc = Var("i", I32), (const(0),), copy.loc

    def each(move: Store, name: str) -> For:
        return For(i, const(0), cast(copy.count, I32), const(1), (move,), name, loc=loc)

    if copy.target is buffer:
        spread = Store(buffer, offset_index(copy.target_index, i), Load(stage, (i,)), loc=loc)
        return replace(copy, target=stage, target_index=start), each(spread, "spread")
    gather = Store(stage, (i,), Load(buffer, offset_index(copy.source_index, i)), loc=loc)
    return each(gather, "gather"), replace(copy, source=stage, source_index=start)
