"""Write out a thread's short loops, so that each access has a place of its own."""

from __future__ import annotations

from collections.abc import Container

from fcuda_py.analyses.memory.accesses import Span
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import const
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.rewrite import expressions, map_bodies, substitute_in, walk
from fcuda_py.ir.statements import Body, For, Stmt

_LONGEST_LOOP = 32
_MOST_STATEMENTS = 600


def unroll_loops(body: Body, counters: Container[Var]) -> Body:
    """`body` with a copy for each iteration of those of these loops that are short and fixed."""
    result: list[Stmt] = []
    for stmt in body:
        values = None
        if isinstance(stmt, For) and stmt.counter in counters:
            values = Span(stmt.counter, *expressions(stmt)).values
        if not isinstance(stmt, For) or values is None or len(values) > _LONGEST_LOOP:
            result.append(map_bodies(stmt, lambda inner: unroll_loops(inner, counters)))
            continue
        for value in values:
            copy = substitute_in(stmt.body, {stmt.counter: const(value, stmt.counter.type)})
            result += unroll_loops(copy, counters)
            if sum(1 for _ in walk(result)) > _MOST_STATEMENTS:
                raise Unknown("its loops are too long to write out")
    return tuple(result)
