"""Between which two values does a number lie, be it a float or something read from memory?

`Ranges` knows integers that have closed forms. This adds floats, and variables such as
`count = x[i] & 31`, which lie within the hull of all that is assigned to them.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.ir.build import const
from fcuda_py.ir.effects import own_writes
from fcuda_py.ir.expressions import Binary, Call, Cast, Const, Expr, Select, Unary, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_operands, walk
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import Scalar

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
}  # fmt: skip
_ROUNDINGS = ("floor", "ceil", "trunc", "rint", "nearbyint", "round")


class Bounds(NamedTuple):
    low: int | float
    high: int | float
    may_be_nan: bool = False

    @property
    def is_finite(self) -> bool:
        return not self.may_be_nan and math.isfinite(self.low) and math.isfinite(self.high)

    def holds(self, value: int) -> bool:
        return self.low <= value <= self.high

    def truncates_into(self, type: Scalar) -> bool:
        return not self.may_be_nan and type.min - 1 < self.low and self.high < type.max + 1

    def hull(self, other: Bounds) -> Bounds:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Bounds(low, high, self.may_be_nan or other.may_be_nan)


_ANY_FLOAT = Bounds(-math.inf, math.inf, may_be_nan=True)


class ValueBounds:
    """The bounds of a kernel's expressions, given as closed forms."""

    def __init__(self, kernel: Kernel) -> None:
        self._ranges = Ranges(kernel)
        self._known: dict[Var, Bounds] = {}
        # A variable is known from its last assignment on, so one that feeds itself is not.
        pending = Counter(symbol for stmt in walk(kernel.body) for symbol in own_writes(stmt))
        so_far: dict[Var, Bounds] = {}
        for stmt, known in walk_known(kernel.body):
            if isinstance(stmt, Assign):
                target, value = stmt.target, self.of(known.close(stmt.value))
                so_far[target] = value.hull(so_far.get(target, value))
                pending[target] -= 1
                if not pending[target]:
                    self._known[target] = so_far[target]

    def of(self, expr: Expr) -> Bounds:
        if expr.type.is_float:
            return self._of_float(expr)
        return Bounds(*self._ranges.of_index(self._with_known_bounds(expr)))

    def _with_known_bounds(self, expr: Expr) -> Expr:
        """The same value, with clamps that change nothing but tell `Ranges` what we know."""
        match expr:
            case Var() if expr in self._known and expr.type.is_integer:
                low, high, _ = self._known[expr]
            case Cast(operand, type) if operand.type.is_float and type.is_integer:
                if not (found := self.of(operand)).truncates_into(type):
                    return expr
                low, high = int(found.low), int(found.high)
            case _:
                return map_operands(expr, self._with_known_bounds)
        unknown = Var("unknown", expr.type)
        return Binary("min", Binary("max", unknown, const(low, expr.type)), const(high, expr.type))

    def _of_float(self, expr: Expr) -> Bounds:
        match expr:
            case Const(value) if not math.isnan(value):
                return Bounds(value, value)
            case Var():
                return self._known.get(expr, _ANY_FLOAT)
            case Cast(operand, type):
                low, high, may_be_nan = self.of(operand)
                return Bounds(type.wrap(low), type.wrap(high), may_be_nan)
            case Unary("-", operand):
                low, high, may_be_nan = self.of(operand)
                return Bounds(-high, -low, may_be_nan)
            case Select(_, then, otherwise):
                return self.of(then).hull(self.of(otherwise))
            case Binary(op, left, right) if op in _ARITHMETIC:
                a, b = self.of(left), self.of(right)
                if a.is_finite and b.is_finite and not (op == "/" and b.holds(0)):
                    corners = itertools.product(a[:2], b[:2])
                    values = [expr.type.wrap(_ARITHMETIC[op](x, y)) for x, y in corners]
                    return Bounds(min(values), max(values))
            case Call(function, arguments):
                name = function.removesuffix("f") if expr.type.bits == 32 else function
                return _of_function(name, [self.of(argument) for argument in arguments])
        return _ANY_FLOAT


def _of_function(name: str, arguments: list[Bounds]) -> Bounds:
    match name, arguments:
        case "fmin" | "fmax", [a, b]:
            choose = min if name == "fmin" else max
            found = Bounds(choose(a.low, b.low), choose(a.high, b.high))
            if a.may_be_nan:  # then the result is the other operand
                found = found.hull(b)
            return found.hull(a) if b.may_be_nan else found
        case "fabs", [a]:
            return Bounds(0.0, max(-a.low, a.high), a.may_be_nan)
        case "sqrt", [a] if a.is_finite and a.low >= 0:
            return Bounds(0.0, math.sqrt(a.high) * 1.001)
        case _, [a] if name in _ROUNDINGS and a.is_finite:
            return Bounds(float(math.floor(a.low)), float(math.ceil(a.high)))
    return _ANY_FLOAT
