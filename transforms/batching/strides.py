"""How does an index move from one lane of a vector to the next?

s[t / 16][t % 16 + 1]   in vectors of 16   =>   by 1, although a row's vectors lie apart
a[max(t - 1, low)]      =>   t - 1 > low ? a[t - 1] : a[low]      by 1, and by 0
"""

from __future__ import annotations

from typing import NamedTuple

from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, as_number, linear_in
from fcuda_py.ir.build import binary, cast, int_value
from fcuda_py.ir.effects import may_fault, uses
from fcuda_py.ir.expressions import THREAD_IDX, Binary, Expr, Load, Select, Space, Var
from fcuda_py.ir.rewrite import map_expressions, map_operands, rewrite_expression, subexpressions
from fcuda_py.ir.statements import Body, Stmt
from fcuda_py.ir.types import U32

_MOST_CHOICES = 2  # in one index, each of which doubles its loads


class Stride(NamedTuple):
    """An index as `step` times the thread's place along an axis, plus the `rest`."""

    step: int
    rest: Polynomial
    spans_vectors: bool  # the rest is the same in all the vectors along the axis


def stride_along(index: Expr, axis: int, lanes: int, algebra: Algebra) -> Stride | None:
    """The index's constant stride within aligned vectors of so many lanes, if it has one."""
    thread = THREAD_IDX[axis]
    quotients: dict[tuple[Polynomial, int], Var] = {}

    def linear(expr: Expr) -> tuple[int | None, Polynomial]:
        step, rest = linear_in(algebra.polynomial(expr), algebra.polynomial(thread))
        return None if thread in algebra.inputs(rest) else as_number(step), rest

    def by_quotient(node: Expr) -> Expr:
        """A quotient that all lanes share as a variable, and its remainder in terms of that."""
        divisor = _divisor(node) if isinstance(node, Binary) and thread in uses(node) else None
        if not (isinstance(node, Binary) and divisor and divisor % lanes == 0):
            return node
        step, rest = linear(node.left)
        is_aligned = step == 1 and alignment_of(rest).modulo(lanes) == 0
        if not (is_aligned and algebra.ranges.of(node.left).low >= 0):
            return node
        quotient = cast(quotients.setdefault((rest, divisor), Var("quotient", U32)), node.type)
        return quotient if node.op in ("/", ">>") else node.left - quotient * divisor

    step, rest = linear(rewrite_expression(index, by_quotient))
    spans_vectors = algebra.inputs(rest).isdisjoint(quotients.values())
    return None if step is None else Stride(step, rest, spans_vectors)


def _divisor(node: Binary) -> int | None:
    """The constant of which it is the quotient or the remainder."""
    if (amount := int_value(node.right)) is None or amount < 0:
        return None
    if node.op == "&":
        return amount + 1 if (amount + 1).bit_count() == 1 else None
    return amount if node.op in ("/", "%") else 1 << amount if node.op == ">>" else None


def without_chosen_indices(body: Body, known: Definitions, space: Space) -> Body:
    """Make each load from the space whose index a thread chooses a choice between loads."""

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        def in_node(node: Expr) -> Expr:
            if isinstance(node, Load) and node.array.space is space:
                chosen = _split(known.close(node), _MOST_CHOICES)
                return chosen if isinstance(chosen, Select) else node
            return node

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))

    return rewrite_known(body, in_statement, known)


def _split(load: Expr, most: int) -> Expr:
    for node in subexpressions(load) if most else ():
        # The choice is then made earlier, and perhaps where the source does not ask for it.
        if THREAD_IDX[0] in uses(node) and (choice := _as_choice(node)) and not may_fault(node):
            then, otherwise = (
                _replaced(load, node, side) for side in (choice.then, choice.otherwise)
            )
            return Select(choice.condition, _split(then, most - 1), _split(otherwise, most - 1))
    return load


def _as_choice(node: Expr) -> Select | None:
    if isinstance(node, Binary) and node.op in ("min", "max"):
        test = binary("<" if node.op == "min" else ">", node.left, node.right)
        return Select(test, node.left, node.right)
    return node if isinstance(node, Select) else None


def _replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    return new if expr == old else map_operands(expr, lambda part: _replaced(part, old, new))
