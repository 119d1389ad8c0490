"""Unroll a short loop around barriers, where its strides differ between iterations.

    for (s = 4; s > 0; s >>= 1) threads { a[t] += a[t + s] }
      =>   threads { a[t] += a[t + 4] }  threads { a[t] += a[t + 2] }  threads { a[t] += a[t + 1] }

With a constant in place of `s`, each copy's lanes and banks are known, as in a reduction's tree.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.ir.build import binary
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of, uses, variables_among
from fcuda_py.ir.expressions import FALSE, TRUE, Binary, Const
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, find, outside_regions, rewrite, subexpressions, walk
from fcuda_py.ir.statements import Assign, Body, For, Stmt, Threads, While

_MOST_ITERATIONS = 12
_MOST_STATEMENTS = 200  # in all iterations together


def unroll_barrier_loops(kernel: Kernel, log: Log) -> Kernel:
    """Unroll the loops around regions whose trip count constant propagation can find."""

    def unroll(stmt: Stmt, known: Definitions) -> Stmt | Body:
        if not (isinstance(stmt, For | While) and find(stmt.body, Threads) and _strides_vary(stmt)):
            return stmt
        if any(find(inner.body, Threads) for inner in find(stmt.body, While)):
            return stmt  # the copies would be no more constant than the original
        start, loop = _as_while(stmt)
        known, trips = known.copy(), 0
        for assign in start:
            known.step(assign)
        most = min(_MOST_ITERATIONS, _MOST_STATEMENTS // len(list(walk(loop.body))))
        while known.close(loop.condition) == TRUE and trips < most:
            for inner in loop.body:
                known.step(inner)
            trips += 1
        if known.close(loop.condition) != FALSE:
            return stmt
        log.applied("rounds", f"the {trips} rounds of this loop are written out", loop.loc)
        return *start, *(inner for _ in range(trips) for inner in rewrite(loop.body, replace))

    constants = Definitions(keeps=lambda value: isinstance(value, Const))
    return replace(kernel, body=rewrite_known(kernel.body, unroll, constants))


def _strides_vary(loop: For | While) -> bool:
    """May its iterations' addresses differ by more than an offset?"""
    if isinstance(loop, While):
        return True
    nodes = (n for stmt in walk(loop.body) for e in expressions(stmt) for n in subexpressions(e))
    shifts = (n.right for n in nodes if isinstance(n, Binary) and n.op in ("<<", ">>"))
    carried = effects_of(outside_regions(loop.body)).writes & live_before(loop.body)
    return bool(variables_among(carried)) or any(loop.counter in uses(by) for by in shifts)


def _as_while(loop: For | While) -> tuple[Body, While]:
    if isinstance(loop, While):
        return (), loop
    counter = loop.counter
    body = (*loop.body, Assign(counter, counter + loop.step))
    plain = While(binary("<", counter, loop.stop), body, loc=loop.loc)
    return (Assign(counter, loop.start),), plain
