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
from fcuda_py.analyses.scalars.ranges import Ranges, cannot_wrap
from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.ir.build import all_of, cast, combine, int_value, loop, when
from fcuda_py.ir.effects import effects, reads_memory, uses
from fcuda_py.ir.expressions import Binary, BinaryOp, Expr, Select, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import substitute_in
from fcuda_py.ir.statements import Assign, Body, For, Stmt
from fcuda_py.ir.types import I32, I64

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
        starts, stops = [*_limits(start, "max", algebra)], [*_limits(stop, "min", algebra)]
        for first, end in itertools.product(starts, stops):
            trips = as_number(algebra.value(end) - algebra.value(first))
            if trips is not None and 0 < trips <= _WIDEST:
                place = replace(stmt.counter)  # it leaves the range that the counter is known by
                tests = [combine(">=", place, s) for s in starts if s is not first]
                tests += [combine("<", place, s) for s in stops if s is not end]
                offset = Var(f"{place.name}_offset", I32)
                work = when(all_of(tests), *substitute_in(stmt.body, {stmt.counter: place}))
                inner = Assign(place, cast(first, I32) + offset), *work
                return replace(loop(offset, 0, trips, inner, stmt.name), loc=stmt.loc)
        return stmt

    return rewrite_known(body, bounded)


def _limits(bound: Expr, op: BinaryOp, algebra: Algebra) -> Iterator[Expr]:
    """The values of which `bound` is the least or the greatest, as `op` says."""
    match bound:
        case Binary("+" | "-" as sign, left, right) if int_value(right) is not None:
            inner = _limits(left, op, algebra)
            yield from (combine(sign, cast(limit, I64), right) for limit in inner)
        case Binary(_, left, right) | Select(_, left, right) if _extreme(bound, algebra) == op:
            for limit in (*_limits(left, op, algebra), *_limits(right, op, algebra)):
                # `y < h - r ? y + r : h` never works out a sum that overflows.
                is_lazy = isinstance(bound, Select) and cannot_wrap(limit) and limit.type == I32
                is_unsafe = is_lazy and algebra.ranges.may_overflow(limit)
                yield algebra.expression(algebra.value(limit), I64) if is_unsafe else limit
        case _:
            yield bound


def _extreme(expr: Expr, algebra: Algebra) -> BinaryOp | None:
    """Its operator, where `x > 1 ? x - 1 : 0` counts as a `max`."""
    match expr:
        case Select(Binary("<" | "<=" | ">" | ">=" as test, left, right), then, otherwise):
            if not left.type.is_integer:
                return None
            value = algebra.value
            margin = (value(left) - value(right)) * (1 if ">" in test else -1) - int(
                "=" not in test
            )
            gap = value(then) - value(otherwise)  # `then` is taken where `margin` is not negative
            if as_number(margin - gap) in (0, -1):
                return "max"
            return "min" if as_number(margin + gap) in (0, -1) else None
    return expr.op if isinstance(expr, Binary) else None
