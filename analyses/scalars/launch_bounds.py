"""A bound on a value in all the blocks of a launch, as a formula of the launch's arguments.

    blockIdx.x % n + 1   <=   n

Intervals give only numbers. This is for a loop that must be as long in every block.
"""

from __future__ import annotations

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, unary
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import BLOCK_IDX, Binary, Call, Cast, Const, Expr, Unary
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.types import I64

_SMALL = 1 << 12  # a constant bound that is worth having
_NO_BOUND = "blocks differ in the length of a loop, and the arguments do not tell the longest"


def least_of(value: Expr, ranges: Ranges) -> int:
    """A number that the value is never below. Raises `Unknown` if only its type tells one."""
    if (low := ranges.of(value).low) < -_SMALL:
        raise Unknown(_NO_BOUND)
    return low


def bound_in_launch(value: Expr, kernel: Kernel, ranges: Ranges) -> Expr:
    """An expression without `blockIdx` that is never less than `value`. Raises `Unknown`."""

    def bound(expr: Expr) -> Expr:
        if uses(expr).isdisjoint(BLOCK_IDX) and ranges.of(expr).fits(I64):
            return cast(expr, I64)
        if expr in BLOCK_IDX:
            return cast(kernel.grid[BLOCK_IDX.index(expr)], I64) - 1
        match expr:
            case Unary("-", operand) if not ranges.may_overflow(expr):
                return const(-least_of(operand, ranges), I64)
            case Cast(operand) if operand.type.is_integer and not ranges.may_overflow(expr):
                return bound(operand)
            case Binary("+", left, right) if not ranges.may_overflow(expr):
                return bound(left) + bound(right)
            case Binary("-", left, right) if not ranges.may_overflow(expr):
                if uses(right).isdisjoint(BLOCK_IDX):
                    return bound(left) - bound(right)
                return bound(left) - const(least_of(right, ranges), I64)
            case Binary("*", left, Const(by)) | Binary("*", Const(by), left) if by > 0:
                if not ranges.may_overflow(expr):
                    return bound(left) * int(by)
            case Binary("/", left, right) if uses(right).isdisjoint(BLOCK_IDX):
                if ranges.of(right).low > 0:
                    return bound(left) / bound(right)
            case Binary("max", left, right):
                return binary("max", bound(left), bound(right))
            case Binary("min", left, right):
                return bound(right if uses(right).isdisjoint(BLOCK_IDX) else left)
            case Binary("%", _, divisor) | Call("fcuda_rem_i32", (_, divisor)):
                if uses(divisor).isdisjoint(BLOCK_IDX) and divisor.type.bits < I64.bits:
                    size = cast(divisor, I64)
                    return binary("max", size, unary("-", size)) - 1
        if abs(most := ranges.of(expr).high) > _SMALL:
            raise Unknown(_NO_BOUND)
        return const(most, I64)

    return value if uses(value).isdisjoint(BLOCK_IDX) else bound(value)
