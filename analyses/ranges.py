"""Between which two numbers does an integer lie?

Interval arithmetic, from CUDA's limits on a launch, the user's promises and the loops' bounds.
A result that may leave its type wraps, and then all that we know is the type.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from fcuda_py.analyses.definitions import walk_known
from fcuda_py.ir.build import const, truncating_division
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    COMPARISONS,
    GRID_DIM,
    THREAD_IDX,
    Binary,
    BinaryOp,
    Cast,
    Const,
    Expr,
    Select,
    Unary,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import For
from fcuda_py.ir.types import I32, Scalar

MAX_GRID = (I32.max, 65535, 65535)
MAX_BLOCK = (1024, 1024, 64)
_LAUNCH = frozenset(THREAD_IDX + BLOCK_IDX + BLOCK_DIM + GRID_DIM)


class Interval(NamedTuple):
    low: int
    high: int

    def fits(self, type: Scalar) -> bool:
        return type.min <= self.low and self.high <= type.max


def _whole(type: Scalar) -> Interval:
    return Interval(type.min, type.max)


class Ranges:
    """Answers for closed forms: other variables are known only by their type."""

    def __init__(self, kernel: Kernel) -> None:
        self._known = {p.variable: Interval(p.low, p.high) for p in kernel.promises}
        self._powers = {p.variable for p in kernel.promises if p.power_of_two}
        self._counters: set[Var] = set()
        for axis in range(3):
            most = min(MAX_BLOCK[axis], kernel.max_threads)
            sizes = Interval(kernel.block[axis], kernel.block[axis]) if kernel.block else None
            block = self._known.setdefault(BLOCK_DIM[axis], sizes or Interval(1, most))
            self._known.setdefault(GRID_DIM[axis], Interval(1, MAX_GRID[axis]))
            self._known[THREAD_IDX[axis]] = Interval(0, block.high - 1)
        for index, size in zip(BLOCK_IDX, kernel.grid, strict=True):
            self._known[index] = Interval(0, min(self.of(size).high, I32.max) - 1)
        for count, _ in kernel.merging.present.values() if kernel.merging else ():
            self._known[count.target] = self.of(count.value)
        for stmt, known in walk_known(kernel.body):
            if isinstance(stmt, For):
                self._note_loop(stmt.counter, known.close(stmt.start), known.close(stmt.stop))

    def _note_loop(self, counter: Var, start: Expr, stop: Expr) -> None:
        low = self.of(start).low
        if self.of_index(start).high < 1 << counter.type.bits - 1:
            self._counters.add(counter)
        here = Interval(low, max(low, self.of(stop).high - 1))
        before = self._known.get(counter, here)  # a copied loop shares its counter
        self._known[counter] = Interval(min(before.low, here.low), max(before.high, here.high))

    def of(self, expr: Expr) -> Interval:
        return self._evaluate(expr, index=False)

    def of_index(self, expr: Expr) -> Interval:
        """Like `of`, on the stated assumption that launch indices and counters stay below 2^31."""
        return self._evaluate(expr, index=True)

    def _evaluate(self, expr: Expr, index: bool) -> Interval:
        if expr.type.is_float:
            return Interval(-(1 << 64), 1 << 64)
        ideal = self._ideal(expr, index)
        grows = isinstance(expr, Binary) and expr.op in ("+", "*", "<<") and expr.type.bits == 32
        if index and grows and ideal and 0 <= ideal.low <= I32.max and uses(expr) <= _LAUNCH:
            return Interval(ideal.low, min(ideal.high, I32.max))
        return ideal if ideal and ideal.fits(expr.type) else _whole(expr.type)

    def _ideal(self, expr: Expr, index: bool) -> Interval | None:
        """The result before it wraps."""
        match expr:
            case Const(value):
                return Interval(int(value), int(value))
            case Var():
                found = self._known.get(expr)
                if found and index and expr in self._counters:
                    return Interval(found.low, min(found.high, (1 << expr.type.bits - 1) - 1))
                return found
            case Cast(operand):
                return self._evaluate(operand, index)
            case Unary(op, operand):
                low, high = self._evaluate(operand, index)
                zero = {"-": 0, "~": -1, "!": 1}[op]
                return Interval(zero - high, zero - low)
            case Select(_, then, otherwise):
                a, b = self._evaluate(then, index), self._evaluate(otherwise, index)
                return Interval(min(a.low, b.low), max(a.high, b.high))
            case Binary("&" | "%") if self._powers and self._leaves_nothing(expr):
                return Interval(0, 0)
            case Binary(op, left, right) if not left.type.is_float:
                a, b = self._evaluate(left, index), self._evaluate(right, index)
                return _compare(op, a, b) if op in COMPARISONS else _combine(op, a, b)
        return None

    def power_of_two(self, expr: Expr) -> Interval | None:
        """Its range, if it is sure to be a positive power of two."""
        low, high = found = self.of(expr)
        match expr:
            case Cast(operand) if (inner := self.power_of_two(operand)) and inner == found:
                return found
            case Binary("*" | "/" | "<<" | ">>" as op, left, right) if low > 0:
                scales = op in ("<<", ">>") or self.power_of_two(right)
                return found if scales and self.power_of_two(left) else None
        return found if expr in self._powers or (low == high > 0 and low.bit_count() == 1) else None

    def modulus(self, remainder: Binary) -> Interval | None:
        """The range of `n` in `x % n`, `x / n` or `x & (n - 1)`, if `n` is a power of two."""
        match remainder:
            case Binary("&", _, Const(mask) as right):
                return self.power_of_two(const(mask + 1, right.type))
            case Binary("&", _, Binary("-", n, Const(1)) | Cast(Binary("-", n, Const(1)))):
                return self.power_of_two(n)
        return self.power_of_two(remainder.right) if remainder.op in ("%", "/") else None

    def _leaves_nothing(self, remainder: Binary) -> bool:
        """As in `n % 4` and `n & (n - 1)`."""
        dividend, divisor = self.power_of_two(remainder.left), self.modulus(remainder)
        of_itself = remainder.right == Binary("-", remainder.left, const(1, remainder.type))
        return bool(dividend and divisor and (of_itself or dividend.low >= divisor.high))

    def most_trips(self, start: Expr, stop: Expr, step: Expr) -> int:
        span = self.of(stop).high - self.of(start).low
        return max(0, -(-span // max(1, self.of(step).low)))


def _compare(op: BinaryOp, a: Interval, b: Interval) -> Interval:
    below, above = a.low < b.high, a.high > b.low
    equal = a.low <= b.high and b.low <= a.high
    outcomes = [(below, "<" in op or op == "!="), (above, ">" in op or op == "!=")]
    outcomes.append((equal, op in ("<=", ">=", "==")))
    results = [int(holds) for possible, holds in outcomes if possible]
    return Interval(min(results), max(results))


def _combine(op: BinaryOp, a: Interval, b: Interval) -> Interval | None:
    corners = list(itertools.product(a, b))
    shift = b.low >= 0 and b.high < 64
    match op:
        case "+":
            values = [x + y for x, y in corners]
        case "-":
            values = [x - y for x, y in corners]
        case "*":
            values = [x * y for x, y in corners]
        case "min" | "&&":
            values = [min(x, y) for x, y in corners]
        case "max" | "||":
            values = [max(x, y) for x, y in corners]
        case "/" if b.low > 0:
            values = [truncating_division(x, y) for x, y in corners]
        case "<<" if shift:
            values = [x << y for x, y in corners]
        case ">>" if shift:
            values = [x >> y for x, y in corners]
        case "%" if b.low > 0:
            values = [max(min(a.low, 0), 1 - b.high), min(max(a.high, 0), b.high - 1)]
        case "&" if a.low >= 0 or b.low >= 0:
            values = [0, min(side.high for side in (a, b) if side.low >= 0)]
        case "|" | "^" if a.low >= 0 and b.low >= 0:
            values = [0, (1 << max(a.high, b.high).bit_length()) - 1]
        case _:
            return None
    return Interval(min(values), max(values))
