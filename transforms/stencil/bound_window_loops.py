"""Give a loop over a window that is clipped at the border the whole window's trip count.

    for (j = max(y - 1, 0); j < min(y + 2, h); j++) A
      =>   for (k = 0; k < 3; k++) { j = y - 1 + k; if (j >= 0 && j < h) A }

A lane can then unroll it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.ir.build import all_of, binary, int_value, loop, when
from fcuda_py.ir.effects import effects, reads_memory, uses
from fcuda_py.ir.expressions import Binary, BinaryOp, Expr, Select, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import Assign, Body, For, Stmt
from fcuda_py.ir.types import I32

_WIDEST = 32  # iterations


def bound_window_loops(kernel: Kernel, body: Body) -> Body:
    """A thread's code with constant bounds for each loop whose ends lie a constant apart."""
    algebra = Algebra(Ranges(kernel), frozenset())

    def bounded(stmt: Stmt, known: Definitions) -> Stmt:
        if not isinstance(stmt, For) or constant_trips(stmt) is not None:
            return stmt
        inside = known.inside(stmt)
        start, stop = inside.close(stmt.start), inside.close(stmt.stop)
        is_fixed = effects(stmt).writes.isdisjoint(uses(start)) and not reads_memory(start - stop)
        if stmt.counter.type != I32 or int_value(stmt.step) != 1 or not is_fixed:
            return stmt
        starts, stops = [*_limits(start, "max")], [*_limits(stop, "min")]
        for first, end in itertools.product(starts, stops):
            trips = as_number(algebra.value(end) - algebra.value(first))
            if trips is not None and 0 < trips <= _WIDEST:
                tests = [binary(">=", stmt.counter, s) for s in starts if s is not first]
                tests += [binary("<", stmt.counter, s) for s in stops if s is not end]
                offset = Var(f"{stmt.counter.name}_offset", I32)
                inner = Assign(stmt.counter, first + offset), *when(all_of(tests), *stmt.body)
                return replace(loop(offset, 0, trips, inner, stmt.name), loc=stmt.loc)
        return stmt

    return rewrite_known(body, bounded)


def _limits(bound: Expr, op: BinaryOp) -> Iterator[Expr]:
    """The values of which `bound` is the least or the greatest, as `op` says."""
    match bound:
        case Binary(own, left, right) if own == op:
            yield from itertools.chain(_limits(left, op), _limits(right, op))
        case Binary("+" | "-" as sign, left, right) if int_value(right) is not None:
            yield from (binary(sign, limit, right) for limit in _limits(left, op))
        case Select(Binary("<" | "<=" | ">" | ">=" as test, left, right), then, otherwise) if {
            left,
            right,
        } == {then, otherwise} and (("<" in test) == (then == left)) == (op == "min"):
            yield from itertools.chain(_limits(left, op), _limits(right, op))
        case _:
            yield bound
