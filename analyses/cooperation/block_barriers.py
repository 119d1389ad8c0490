"""Where does the whole block synchronise?"""

from __future__ import annotations

from fcuda_py.ir.effects import effects
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.statements import Barrier, Body, Collective, Stmt


def is_block_barrier(stmt: Stmt) -> bool:
    """Is it a `__syncthreads`, with or without a vote?"""
    if isinstance(stmt, Collective):
        return stmt.op == "count"
    return isinstance(stmt, Barrier) and stmt.kind == "block"


def split_at_block_barriers(body: Body) -> list[Body]:
    """Split `body` into segments. A statement that holds a `__syncthreads` is one by itself."""
    segments: list[Body] = [()]
    for stmt in body:
        if effects(stmt).synchronises and any(map(is_block_barrier, walk([stmt]))):
            segments += (stmt,), ()
        else:
            segments[-1] += (stmt,)
    return [segment for segment in segments if segment]
