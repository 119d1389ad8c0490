"""Index expressions as polynomials, so that sympy can collect their terms.

`+`, `-` and `*` mean the same on wrapping integers as on true ones, up to the final wrap. Whatever
else occurs (a variable, a division, a `min`) becomes an *atom*: a sympy symbol that stands for it.
Atoms and constants are read as signed, so that `threadIdx.x - 1u` is -1 in thread 0, and the
polynomial is the expression's value provided that no index passes 2^31.

This is the one module that imports sympy.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import sympy

from fcuda_py.analyses.liveness import Live
from fcuda_py.analyses.ranges import Interval, Ranges
from fcuda_py.ir.build import binary, cast, const, int_value, unary
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import Binary, Cast, Const, Expr, Unary
from fcuda_py.ir.types import I32, I64, Scalar

Polynomial: TypeAlias = sympy.Expr
ZERO: Polynomial = sympy.Integer(0)
ONE: Polynomial = sympy.Integer(1)

HUGE = 1 << 62  # stands for any 64-bit unsigned value from here up: none of them is an index

_MOST_TERMS = 64


def number(value: int) -> Polynomial:
    integer: Polynomial = sympy.Integer(value)
    return integer


def terms(polynomial: Polynomial) -> list[tuple[int, Polynomial]]:
    """Each coefficient with its monomial, in a fixed order, and the constant last."""
    pairs = [(int(c), m) for m, c in polynomial.as_coefficients_dict().items() if c]
    return sorted(
        pairs, key=lambda pair: (pair[1] == ONE, [(a.name, n) for a, n in _powers(pair[1])])
    )


def product(a: Polynomial, b: Polynomial) -> Polynomial:
    return sympy.Add(*[x * y for x in sympy.Add.make_args(a) for y in sympy.Add.make_args(b)])


def as_number(polynomial: Polynomial) -> int | None:
    return int(polynomial) if polynomial.is_Integer else None


def primitive(polynomial: Polynomial) -> tuple[int, Polynomial]:
    """`-2*w - 4` is -2 times `w + 2`."""
    content, rest = polynomial.primitive()
    return (-int(content), -rest) if terms(rest)[0][0] < 0 else (int(content), rest)


def degree(polynomial: Polynomial) -> int:
    return max((sum(n for _, n in _powers(m)) for _, m in terms(polynomial)), default=0)


def _powers(monomial: Polynomial) -> list[tuple[sympy.Symbol, int]]:
    powers = () if monomial == ONE else monomial.as_powers_dict().items()
    return sorted(((atom, int(n)) for atom, n in powers), key=lambda pair: pair[0].name)


class Algebra:
    """Converts both ways. `varying` are the symbols that differ within a region."""

    def __init__(self, ranges: Ranges, varying: Live) -> None:
        self.ranges, self.varying = ranges, varying
        self._atoms: dict[Expr, Polynomial] = {}
        self._meanings: dict[Polynomial, Expr] = {}
        self._done: dict[tuple[Expr, int], Polynomial] = {}

    def is_uniform(self, expr: Expr) -> bool:
        return self.varying.isdisjoint(uses(expr)) and not reads_memory(expr)

    def meaning(self, atom: Polynomial) -> Expr:
        return self._meanings[atom]

    def atoms(self, polynomial: Polynomial) -> list[Polynomial]:
        return sorted(polynomial.atoms(sympy.Symbol), key=str)

    def uniform_atoms(self) -> list[Expr]:
        """The meanings of all that have been made so far."""
        return [expr for expr in self._atoms if self.is_uniform(expr)]

    def atom(self, expr: Expr) -> Polynomial:
        """A symbol for exactly the value of `expr`."""
        while isinstance(expr, Cast) and self._keeps_value(expr):
            expr = expr.operand
        if expr not in self._atoms:
            self._atoms[expr] = sympy.Symbol(f"a{len(self._atoms):04}")
            self._meanings[self._atoms[expr]] = expr
        return self._atoms[expr]

    def _keeps_value(self, conversion: Cast) -> bool:
        operand = conversion.operand
        return operand.type.is_integer and self.ranges.of(operand).fits(conversion.type)

    def polynomial(self, expr: Expr, bits: int = 64) -> Polynomial:
        """`bits` is the narrowest arithmetic that the value goes through on its way up."""
        bits = min(bits, max(expr.type.bits, 32))
        if (expr, bits) not in self._done:
            found = self._take_apart(expr, bits)
            signed = cast(expr, I32 if bits == 32 else I64)
            self._done[expr, bits] = self.atom(signed) if found is None else found
        return self._done[expr, bits]

    def _take_apart(self, expr: Expr, bits: int) -> Polynomial | None:
        match expr:
            case Const(value):
                return number(int(Scalar("int", bits).wrap(value)))
            case Cast(operand, type) if operand.type.is_integer and type.is_integer:
                if type.bits < 32 and not self._keeps_value(expr):
                    return None
                widens = operand.type.bits < bits and not operand.type.signed
                if widens and self.is_uniform(operand):
                    return self.value(operand)
                return self.polynomial(operand, bits)
            case Unary("-", operand):
                return product(number(-1), self.polynomial(operand, bits))
            case Binary("+" | "-" as op, left, right):
                a, b = self.polynomial(left, bits), self.polynomial(right, bits)
                total: Polynomial = a + b if op == "+" else a - b
                return total
            case Binary("*", left, right):
                a, b = self.polynomial(left, bits), self.polynomial(right, bits)
                return product(a, b) if len(terms(a)) * len(terms(b)) <= _MOST_TERMS else None
            case Binary("<<", left, right) if 0 <= (int_value(right) or -1) < 31:
                return product(self.polynomial(left, bits), number(1 << (int_value(right) or 0)))
        return None

    def value(self, uniform: Expr) -> Polynomial:
        """Like `polynomial`, but a large unsigned value is not read as a negative one."""
        if uniform.type.signed or self.ranges.of_index(uniform).fits(
            I64 if uniform.type.bits == 64 else I32
        ):
            return self.polynomial(uniform)
        if uniform.type.bits == 64:
            uniform = binary("min", uniform, HUGE)
        return number(int(uniform.value)) if isinstance(uniform, Const) else self.atom(uniform)

    def split(
        self, polynomial: Polynomial
    ) -> tuple[Polynomial, dict[Polynomial, Polynomial]] | None:
        """The uniform part, and each varying atom's uniform coefficient. None if not linear."""
        base, coefficients = ZERO, dict[Polynomial, Polynomial]()
        for coefficient, monomial in terms(polynomial):
            match [(a, n) for a, n in _powers(monomial) if not self.is_uniform(self._meanings[a])]:
                case []:
                    base += coefficient * monomial
                case [(atom, 1)]:
                    coefficients[atom] = (
                        coefficients.get(atom, ZERO) + coefficient * monomial / atom
                    )
                case _:
                    return None
        return base, coefficients

    def interval(self, polynomial: Polynomial) -> Interval:
        low = high = 0
        for coefficient, monomial in terms(polynomial):
            ends = [coefficient]
            for factor in self._factors(monomial):
                ends = [
                    end * bound
                    for end in (min(ends), max(ends))
                    for bound in self.ranges.of_index(factor)
                ]
            low, high = low + min(ends), high + max(ends)
        return Interval(low, high)

    def _factors(self, monomial: Polynomial) -> Iterator[Expr]:
        return (self._meanings[atom] for atom, n in _powers(monomial) for _ in range(n))

    def expression(self, polynomial: Polynomial, type: Scalar) -> Expr:
        total: Expr = const(0, type)
        for coefficient, monomial in sorted(terms(polynomial), key=lambda term: term[0] < 0):
            term: Expr = const(abs(coefficient), type)
            for factor in self._factors(monomial):
                term = binary("*", term, cast(factor, type))
            if coefficient < 0 and int_value(total) == 0:
                total = unary("-", term)
            else:
                total = binary("-" if coefficient < 0 else "+", total, term)
        return total
