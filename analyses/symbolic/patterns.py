"""Are several pieces of code one pattern, whose integers step evenly from each to the next?

    a[(t / 4) * n + 0],  a[(t / 4) * n + 1],  a[(t / 4 + 8) * n],  a[(t / 4 + 8) * n + 1]

The *outline* of an expression leaves out its integer sums, which become polynomials. With a fixed
block, what depends on the thread alone is a table of numbers. So each piece of code in each thread
is a row of coefficients, and `digits_of` finds the nest of counters that would produce the rows.
How the source spells its indices then no longer matters.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    from_terms,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import const, int_value, refold
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import THREAD_IDX, Binary, Call, Cast, Const, Dim3, Expr, Unary, Var
from fcuda_py.ir.rewrite import map_operands, rewrite_expression, subexpressions, substitute
from fcuda_py.ir.types import Scalar

Place: TypeAlias = tuple[int, Polynomial]  # the number of a sum, and a monomial in it
Row: TypeAlias = Mapping[Place, int]  # the coefficients that are not 0

_SUM = "sum"  # the call that stands for one in an outline. Its arguments are the sum's parts


@dataclass(frozen=True)
class Sum:
    """Integer arithmetic of one width."""

    common: tuple[tuple[int, Polynomial], ...]  # the terms in the first thread
    own: frozenset[tuple[Polynomial, tuple[int, ...]]]  # monomials, and what each thread adds
    is_exact: bool  # it never wraps


class Digit(NamedTuple):
    """A counter from 0 to just below `extent`, and what each of its steps adds to a row."""

    extent: int
    step: Row


class Patterns:
    """Outlines the closed forms of one kernel, and fills the outlines in again."""

    def __init__(self, ranges: Ranges, block: Dim3, data: Live = frozenset()) -> None:
        """`data` are the variables that have no closed form."""
        self.algebra, self._data = Algebra(ranges, frozenset(THREAD_IDX)), data
        points = itertools.product(*(range(size) for size in reversed(block)))
        self._threads: list[dict[Expr, Expr]] = [
            {index: const(n, index.type) for index, n in zip(THREAD_IDX, point[::-1], strict=True)}
            for point in points
        ]
        self._stand_ins: dict[Expr, Var] = {}
        self._tables: dict[Polynomial, tuple[int, ...]] = {}
        self._part = cache(lambda number, type: Var(f"part_{number}", type))
        self._outline_of_sum = cache(self._take_apart)
        self.table = cache(self._evaluate)

    def is_table(self, expr: Expr) -> bool:
        """Does it depend on nothing but the thread?"""
        return uses(expr) <= set(THREAD_IDX) and not expr.type.is_float

    def _evaluate(self, expr: Expr) -> tuple[int, ...]:
        """Its value in each thread, x fastest."""

        def value(thread: Mapping[Expr, Expr]) -> int:
            found = rewrite_expression(expr, lambda node: thread.get(node) or refold(node))
            if (number := int_value(found)) is None:
                raise Unknown("an index has no value in some thread")
            return number

        return tuple(map(value, self._threads))

    def outline(self, expr: Expr, sums: list[Sum]) -> Expr:
        """`expr` without its sums, which are added to `sums`."""
        is_data = reads_memory(expr) or not self._data.isdisjoint(uses(expr))
        if is_data or not expr.type.is_integer or expr.type.bits < 32:
            return map_operands(expr, lambda operand: self.outline(operand, sums))
        outline, own = self._outline_of_sum(expr, 0)
        sums += own
        return outline

    def _take_apart(self, expr: Expr, modulus: int) -> tuple[Expr, tuple[Sum, ...]]:
        """The outline and the sums of integer arithmetic, of which only a remainder may matter."""
        parts: dict[Expr, Var] = {}

        def hidden(node: Expr) -> Expr:
            if isinstance(node, Const) or (isinstance(node, Var) and node not in THREAD_IDX):
                return node
            if self.is_table(node):
                return self._stand_in(node)
            if _is_ring_operation(node):
                return map_operands(node, hidden)
            if not any(isinstance(n, Const) or n in THREAD_IDX for n in subexpressions(node)):
                return self._stand_in(node)
            return parts.setdefault(node, self._part(len(parts), node.type))

        whole = self._sum(self.algebra.polynomial(hidden(expr)), expr, modulus)
        sums = [whole]
        outlines = tuple(self._outline_of_part(part, sums) for part in parts)
        return Call(_SUM, outlines, expr.type), tuple(sums)

    def _outline_of_part(self, part: Expr, sums: list[Sum]) -> Expr:
        match part:
            case Binary("%", left, Const(int(modulus)) as right) if modulus > 0:
                outline, own = self._outline_of_sum(left, modulus)
                sums += own
                return Binary("%", outline, right)
        return map_operands(part, lambda operand: self.outline(operand, sums))

    def _stand_in(self, expr: Expr) -> Var:
        if expr not in self._stand_ins:
            self._stand_ins[expr] = variable = Var("atom", expr.type)
            if self.is_table(expr):
                signed = Scalar("int", expr.type.bits)
                table = tuple(int(signed.wrap(value)) for value in self.table(expr))
                self._tables[self.algebra.polynomial(variable)] = table
        return self._stand_ins[expr]

    def _sum(self, polynomial: Polynomial, original: Expr, modulus: int) -> Sum:
        common, own = [], dict[Polynomial, list[int]]()
        for factor, monomial in terms(polynomial):
            tables = [atom for atom in self.algebra.atoms(monomial) if atom in self._tables]
            if not tables:
                common.append((factor, monomial))
                continue
            rest = monomial / tables[0]
            if not self._tables.keys().isdisjoint(self.algebra.atoms(rest)):
                raise Unknown("an index multiplies two values that differ between threads")
            earlier = own.get(rest, itertools.repeat(0))
            own[rest] = [
                a + factor * b for a, b in zip(earlier, self._tables[tables[0]], strict=False)
            ]
        is_exact = self.algebra.is_exact(original)
        never_negative = self.algebra.interval(from_terms(common)).low >= 0
        if modulus and is_exact and never_negative and own.keys() == {ONE} and min(own[ONE]) >= 0:
            own[ONE] = [value % modulus for value in own[ONE]]
        common += [(values[0], monomial) for monomial, values in own.items()]
        further = ((m, tuple(value - values[0] for value in values)) for m, values in own.items())
        others = frozenset((monomial, values) for monomial, values in further if any(values))
        return Sum(terms(from_terms(common)), others, is_exact)

    def rows(self, sums: Sequence[Sum]) -> list[Row]:
        """The coefficients in each thread."""
        rows = [Counter(common_row(sums)) for _ in self._threads]
        for number, each in enumerate(sums):
            for monomial, values in each.own:
                for row, value in zip(rows, values, strict=True):
                    row[number, monomial] += value
        return [{place: n for place, n in row.items() if n} for row in rows]

    def filled(self, outline: Expr, values: Iterator[tuple[Polynomial, bool]]) -> Expr:
        """The outline with the next `values` for its sums, each with whether it is exact."""
        if not (isinstance(outline, Call) and outline.function == _SUM):
            return factored(
                refold(map_operands(outline, lambda e: self.filled(e, values))), self.algebra
            )
        polynomial, is_exact = next(values)
        fits = all(abs(factor) <= outline.type.max for factor, _ in terms(polynomial))
        spell = self.algebra.expression if is_exact and fits else self.algebra.wrapping
        meanings = {variable: expr for expr, variable in self._stand_ins.items()}
        for number, part in enumerate(outline.arguments):
            meanings[self._part(number, part.type)] = self.filled(part, values)
        return substitute(spell(polynomial, outline.type), meanings)


def _is_ring_operation(node: Expr) -> bool:
    match node:
        case Unary("-") | Binary("+" | "-" | "*"):
            return True
        case Binary("<<", _, Const(count)):
            return count < 31
        case Cast(operand):
            return operand.type.is_integer and operand.type.bits == node.type.bits
    return False


def factored(expr: Expr, algebra: Algebra) -> Expr:
    """`(4*a + 4*b) % 32` as `4 * ((a + b) % 8)`, whose alignment is plain to see."""
    match expr:
        case Binary("%", left, Const(int(modulus))) if left.type.signed and modulus > 0:
            dividend = terms(algebra.value(left))
            if (common := math.gcd(modulus, *(factor for factor, _ in dividend))) > 1:
                rest = from_terms((factor // common, monomial) for factor, monomial in dividend)
                return algebra.expression(rest, left.type) % (modulus // common) * common
    return expr


def common_row(sums: Sequence[Sum]) -> Row:
    """The coefficients in the first thread."""
    return {
        (n, monomial): factor for n, each in enumerate(sums) for factor, monomial in each.common
    }


def scaled(row: Row, factor: int) -> Row:
    return {place: factor * value for place, value in row.items()}


def _difference(row: Row, other: Row) -> Row:
    steps = ((place, row.get(place, 0) - other.get(place, 0)) for place in {**other, **row})
    return {place: step for place, step in steps if step}


def digits_of(rows: Sequence[Row]) -> list[Digit]:
    """The fewest counters, fastest first, that lead from the first row through all the others."""
    digits = []
    while len(rows) > 1:
        steps = [_difference(after, before) for before, after in itertools.pairwise(rows)]
        breaks = (position for position, step in enumerate(steps, 1) if step != steps[0])
        if (extent := math.gcd(len(rows), *breaks)) == 1:
            raise Unknown("its indices do not step evenly")
        digits.append(Digit(extent, steps[0]))
        rows = rows[::extent]
    return digits


def polynomials(count: int, parts: Iterable[tuple[Row, Polynomial]]) -> list[Polynomial]:
    """The `count` sums that the rows add up to, each times its polynomial."""
    sums = [ZERO] * count
    for row, multiplier in parts:
        for (number, monomial), factor in row.items():
            sums[number] += product(factor * monomial, multiplier)
    return sums
