"""Turn one axis that a thread divides into a row and a column back into two.

    for (i < n) { y = i / w; x = i % w; A(i) }   =>   for (y < n / w) for (x < w) A(y * w + x)

What is left of `n` is a short row, and gets a pass of its own. A negative `w` is as good as any
other: its rows count down from 0.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Span
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.symbolic.substitution import cancelled, substituted
from fcuda_py.ir.build import Code, binary, combine, const, int_value, select, sum_of, unary
from fcuda_py.ir.effects import effects_of, may_fault, uses
from fcuda_py.ir.expressions import Binary, Const, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_expressions, map_operands
from fcuda_py.ir.statements import Assign, Body, If, Stmt
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.iteration_space import axis_up_to
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.stencil.grid_to_nest import Nest

_SHORTEST_ROW = 64  # if it is a constant


def split_flat_axis(kernel: Kernel, nest: Nest) -> Nest | None:
    """The nest in rows and columns, if its one axis starts at 0 and every thread divides it."""
    algebra = Algebra(Ranges(kernel), frozenset())
    (axis, *others), known = nest.axes, nest.known()
    index = axis.counter
    if others or index.type != I32 or int_value(axis.start) != 0:
        return None
    changing = effects_of(nest.body).writes | {index}

    def is_fixed(expr: Expr) -> bool:
        return expr.type == I32 and uses(expr).isdisjoint(changing) and not may_fault(expr)

    def is_index(expr: Expr) -> bool:
        return expr.type == I32 and algebra.value(expr) == algebra.value(index)

    body, limits = nest.body, [known.close(axis.stop)]
    match _last_statement(body, known):
        case If(Binary("<", left, right), then, ()) if is_index(left) and is_fixed(right):
            body, limits = body[:-1] + then, [*limits, right]
    # Only a division that is sure to run shows that the width is not 0.
    certain = {id(stmt) for stmt in body}
    values = (
        here.close(stmt.value)
        for stmt, here in walk_known(body, known)
        if isinstance(stmt, Assign) and id(stmt) in certain
    )
    divisions = (v for v in values if isinstance(v, Binary) and v.op in ("/", "%"))
    width = next((v.right for v in divisions if is_index(v.left) and is_fixed(v.right)), None)
    if width is None or (isinstance(width, Const) and width.value < _SHORTEST_ROW):
        return None
    y, x = Var("y", I32), Var("x", I32)
    # True anyway, but isl must know it.
    rising = binary("&&", combine("<", x, width), combine(">=", y, 0))
    falling = binary("&&", combine("<", x, unary("-", width)), combine("<=", y, 0))
    rows = If(binary("||", rising, falling), _in_rows(body, known, index, y, x, width, algebra))
    axes, setup = _axes(y, x, width, combine("max", combine("min", *limits), 0))
    own_loops = (x, y) if nest.own_loops else ()  # not the scan's order, as the source's is not
    return replace(
        nest,
        extents=(*nest.extents, *setup),
        axes=axes,
        body=simplify(replace(kernel, body=(replace(rows, loc=body[0].loc),))).body,
        own_loops=own_loops,
    )


def _in_rows(
    body: Body, known: Definitions, index: Var, y: Var, x: Var, width: Expr, algebra: Algebra
) -> Body:
    """The body with `y` and `x` in place of `index`, its quotient and its remainder."""
    place = algebra.value(y * width + x)
    values = {index: place, x: algebra.polynomial(x)}  # with `x`, so that `i - y * w` cancels

    def undivided(expr: Expr) -> Expr:
        match expr:
            case Binary("/" | "%" as sign, left, right) if right == width:
                if algebra.value(substituted(left, values, algebra)) == place:
                    return y if sign == "/" else x
        return map_operands(expr, undivided)

    def in_statement(stmt: Stmt, here: Definitions) -> Stmt:
        return map_expressions(stmt, lambda e: cancelled(undivided(here.close(e)), values, algebra))

    return rewrite_known(body, in_statement, known)


def _last_statement(body: Body, known: Definitions) -> Stmt | None:
    """The last statement in closed form, if only assignments come before it."""
    if not all(isinstance(stmt, Assign) for stmt in body[:-1]):
        return None
    here = next(here for stmt, here in walk_known(body, known) if stmt is body[-1])
    return map_expressions(body[-1], here.close)


def _axes(y: Var, x: Var, width: Expr, count: Expr) -> tuple[tuple[Span, ...], list[Assign]]:
    """The axes that cover `count` threads in rows of `width`, and what their bounds read."""
    code, part, one = Code(), Var("part", I32), const(1)
    threads = code.let("threads", count)
    length = code.let("row_length", combine("max", width, unary("-", width), 1))
    whole = code.let("whole_rows", threads / length)
    rest = code.let("rest", threads % length)
    is_rest, falls = combine("==", part, 1), combine("<", width, 0)
    first = select(
        is_rest,
        select(falls, unary("-", whole), whole),
        select(falls, one - whole, const(0)),
    )
    rows = Span(y, first, sum_of(first, select(is_rest, one, whole)), one)
    columns = axis_up_to(x, select(is_rest, rest, length))
    parts = axis_up_to(part, const(2))  # the whole rows, and the short one
    return (parts, rows, columns), find(code, Assign)
