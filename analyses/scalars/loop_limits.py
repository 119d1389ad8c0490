"""For how many iterations does a loop's test hold?

A test limits a loop if it compares a progression, which moves by one step in each iteration, with
an invariant. With `j` from 0 by 4, `j + 4 <= n` holds while `4 * iteration < n - 3`: that is its
*span*. The progression must not wrap around before the test fails.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.inductions import Iteration
from fcuda_py.analyses.scalars.ranges import Interval, cannot_wrap
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, plus
from fcuda_py.ir.build import binary, cast, const, int_value, select
from fcuda_py.ir.expressions import Binary, BinaryOp, Cast, Const, Expr, Var
from fcuda_py.ir.statements import While
from fcuda_py.ir.types import I64, Scalar

MIRRORED: dict[BinaryOp, BinaryOp] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_LARGEST_FACTOR = 1 << 16  # a larger one makes a hash, which is meant to wrap


@dataclass(frozen=True)
class Progression:
    """`first`, and then one `step` further up or down in each iteration, modulo `type`."""

    variable: Var  # the induction variable that moves it
    first: Expr
    step: Expr
    falls: bool
    type: Scalar
    never_wraps: bool
    is_variable: bool = True  # its value is that of `variable`


@dataclass(frozen=True)
class Limit:
    """The test `moving op bound`. It is late if it comes after the iteration's work."""

    moving: Progression
    op: BinaryOp
    bound: Expr
    is_late: bool = False
    at_least: Limit | None = None  # a plainer test, which fails no later

    @property
    def test(self) -> Expr:
        return binary(self.op, cast(self.moving.first, self.bound.type), self.bound)

    @property
    def is_inclusive(self) -> bool:
        return self.op in ("<=", ">=")


class Limits:
    """Reads the tests of one loop. `known` holds before it."""

    def __init__(
        self, loop: While, iteration: Iteration, known: Definitions, algebra: Algebra
    ) -> None:
        self.inductions = iteration.inductions() | iteration.guarded_inductions(loop)
        self.is_invariant, self._known, self._algebra = iteration.is_invariant, known, algebra

    def range(self, expr: Expr) -> Interval:
        """The values that it can have before the loop."""
        return self._algebra.ranges.of_index(self._known.close(expr))

    def value(self, expr: Expr) -> Polynomial:
        """The number that it is before the loop."""
        return self._algebra.value(self._known.close(expr))

    def of(self, test: Expr, is_only: bool) -> Limit | None:
        """The test as a limit. If it `is_only` the loop's, it is sure to fail in the end."""
        if not (isinstance(test, Binary) and test.op in MIRRORED and test.left.type.is_integer):
            return None
        op, left, bound = test.op, test.left, test.right
        if self.is_invariant(left):
            op, left, bound = MIRRORED[op], bound, left
        if not (moving := self.progression(left)):
            return None
        if not self.is_invariant(bound):
            if not (gap := self._gap(moving, self.progression(bound))):
                return None
            moving, bound = gap, const(0, I64)
        steps, must_end = self.range(moving.step), is_only and moving.never_wraps
        if not steps.fits(Scalar(moving.type.kind, max(moving.type.bits, 32))):
            return None
        if steps.low <= 0:  # a step that leads away from the bound would never end the loop
            if not must_end or op == "!=" or moving.falls != (">" in op):
                return None
            moving = replace(moving, step=binary("max", moving.step, 1))
        if op == "!=" and must_end:
            op = ">" if moving.falls else "<"
        if op == "!=" or moving.falls != (">" in op):
            return self._until_it_wraps(moving, op, bound)
        return Limit(moving, op, bound)

    def progression(self, expr: Expr) -> Progression | None:
        """How an integer moves, if it does so by even steps."""
        match expr:
            case Var() if own := self.inductions.get(expr):
                # An `int` does not overflow either by a stride such as `blockDim.x`.
                travel = self._algebra.ranges.most_travel(self._known.close(own.step))
                is_int = expr.type.signed and expr.type.bits >= 32
                is_exact = is_int and (own.step.type.signed or travel <= 1 << 64)
                return Progression(expr, expr, own.step, own.falls, expr.type, is_exact)
            case Cast(operand, type) if type.is_integer and (inner := self.progression(operand)):
                return self._converted(inner, expr)
            case Binary("+" | "-" | "*" as op, left, right):
                is_mirrored = self.is_invariant(left)
                moving, fixed = (right, left) if is_mirrored else (left, right)
                if self.is_invariant(fixed) and (inner := self.progression(moving)):
                    if not (inner.never_wraps or inner.type.bits == expr.type.bits):
                        return None
                    step, falls = inner.step, inner.falls != (is_mirrored and op == "-")
                    if op == "*":
                        factor, amount = int_value(fixed) or 0, int_value(step)
                        if not (amount and 0 < factor * amount <= _LARGEST_FACTOR):
                            return None
                        step = const(factor * amount, expr.type)
                    is_exact = inner.never_wraps and cannot_wrap(expr)
                    return Progression(
                        inner.variable, expr, step, falls, expr.type, is_exact, False
                    )
        return None

    def _converted(self, inner: Progression, conversion: Cast) -> Progression | None:
        """The progression after a conversion, if its steps stay even."""
        type, values = conversion.type, Interval(inner.type.min, inner.type.max)
        if inner.never_wraps and not inner.falls and self.range(inner.step).low > 0:
            values = Interval(self.range(inner.first).low, values.high)
        if values.fits(type):
            return inner
        if not (inner.never_wraps or type.bits <= inner.type.bits):
            return None
        return replace(inner, first=conversion, type=type, never_wraps=False, is_variable=False)

    def _gap(self, one: Progression, other: Progression | None) -> Progression | None:
        """`one - other`, for two `int`s with constant steps."""
        if not other or not all(p.never_wraps and p.type.bits == 32 for p in (one, other)):
            return None
        if not (isinstance(one.step, Const) and isinstance(other.step, Const)):
            return None
        own, others = ((int_value(p.step) or 0) * (-1 if p.falls else 1) for p in (one, other))
        first, step = cast(one.first, I64) - cast(other.first, I64), const(abs(own - others), I64)
        gap = Progression(one.variable, first, step, own < others, I64, True, False)
        return gap if own != others else None

    def _until_it_wraps(self, moving: Progression, op: BinaryOp, bound: Expr) -> Limit | None:
        """`j != n` with a step of 1, and `j < n` as an unsigned `j` falls through 0."""
        type = Scalar("uint", moving.type.bits)
        if int_value(moving.step) != 1 or not self.range(bound).fits(moving.type):
            return None
        wide = Scalar("uint", max(type.bits, 32))
        first, end = cast(moving.first, wide), cast(bound, wide)
        if op == "!=":
            trips = cast(cast(first - end if moving.falls else end - first, type), wide)
        elif op == "<" and moving.type == wide:
            trips = select(binary("<", first, end), first + 1, const(0, wide))
        else:
            return None
        count = Progression(
            moving.variable, const(0, wide), const(1, wide), False, wide, True, False
        )
        ordered = Limit(moving, ">" if moving.falls else "<", bound) if op == "!=" else None
        return Limit(count, "<", trips, at_least=ordered)

    def may_wrap(self, limit: Limit, is_only: bool) -> bool:
        """Could the progression step over its bound, and leave its type?"""
        moving, ranges = limit.moving, self._algebra.ranges
        bounds, longest = ranges.of(self._known.close(limit.bound)), self.range(moving.step).high
        reach = longest - (not limit.is_inclusive)
        has_room = (
            bounds.low - reach >= moving.type.min
            if moving.falls
            else bounds.high + reach <= moving.type.max
        )
        # A power of two comes back to the same values, so the loop would never end.
        is_endless = is_only and ranges.power_of_two(self._known.close(moving.step))
        return not (moving.never_wraps or has_room or is_endless)

    def span(self, limit: Limit) -> Polynomial:
        """The test holds while the progression has moved by less than this."""
        ahead = self.value(limit.bound) - self.value(limit.moving.first)
        return plus(-ahead if limit.moving.falls else ahead, int(limit.is_inclusive))

    def outlasts(self, limit: Limit, first: Limit) -> bool:
        """Is it sure to allow as many iterations as `first` does, which the loop's head tests?"""
        plain, step = limit.at_least or limit, self.value(first.moving.step)
        if first.is_late or self.value(plain.moving.step) != step:
            return False
        spare = self.span(plain) - self.span(first)
        return self._algebra.interval(plus(spare, step) if limit.is_late else spare, True).low >= 0
