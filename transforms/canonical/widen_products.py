"""Write the 24-bit multiplications of old GPUs as plain products.

    __mul24(y, width)   =>   y * width,   for launches in which both are below 2^23

They read only the low 24 bits of each factor. In an index, a design that can have a fallback tests
once that the launch keeps the factors so small. Any other factor that may be larger is cut down.
"""

from __future__ import annotations

from fcuda_py.analyses.scalars.closed_forms import Definitions, loop_bounds, rewrite_known
from fcuda_py.analyses.scalars.preconditions import may_require, requiring
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.ir.build import binary, cast, const, unary
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    GRID_DIM,
    Binary,
    BinaryOp,
    Call,
    Cast,
    Const,
    Expr,
    Load,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_expressions, map_operands
from fcuda_py.ir.statements import Assign, Stmt, Store, While
from fcuda_py.ir.types import I32, I64, U32, Scalar
from fcuda_py.transforms.canonical.close_inductions import index_variables
from fcuda_py.transforms.common.tidy import tidied

_I24, _U24 = Scalar("int", 24), Scalar("uint", 24)
_SPARE_BITS = I32.bits - _I24.bits
_SMALL = 1 << 12  # a value up to this is not worth bounding by the launch


def widen_products(kernel: Kernel, memory_ports: int) -> Kernel:
    """Replace `__mul24`, and drop the masks of `__umul24`. A fallback needs `memory_ports`."""
    widener = _Widener(kernel, memory_ports)
    widened = tidied(kernel, rewrite_known(kernel.body, widener.statement))
    return requiring(widened, *widener.tests) if widener.tests else widened


class _Widener:
    def __init__(self, kernel: Kernel, memory_ports: int) -> None:
        self.tests: list[Expr] = []
        self._kernel, self._memory_ports, self._ranges = kernel, memory_ports, Ranges(kernel)
        self._indices, self._loops = index_variables(kernel.body), dict(loop_bounds(kernel.body))
        self._given = {symbol for port in kernel.ports for symbol in port.symbols} | {*GRID_DIM}

    def statement(self, stmt: Stmt, before: Definitions) -> Stmt:
        known = before.inside(stmt) if isinstance(stmt, While) else before
        indices = stmt.index if isinstance(stmt, Store) else ()
        sets_index = isinstance(stmt, Assign) and stmt.target in self._indices
        return map_expressions(stmt, lambda e: self._plain(e, known, sets_index or e in indices))

    def _plain(self, expr: Expr, known: Definitions, in_index: bool) -> Expr:
        """`expr` with plain products for the 24-bit ones, whose factors are cut only if need be."""

        def fits(value: Expr, type: Scalar) -> bool:
            closed = known.close(value)
            is_proved = not self._ranges.may_overflow(closed) and self._ranges.of(closed).fits(type)
            return is_proved or (in_index and self._assume(closed, type))

        def signed_factor(factor: Expr) -> Expr:
            if fits(factor, _I24):
                return factor
            return cast(cast(factor, U32) << _SPARE_BITS, I32) >> _SPARE_BITS

        def unsigned_factor(factor: Expr) -> Expr:
            match factor:
                case Binary("&", value, Const(_U24.max)) if fits(value, _U24):
                    return value
            return factor

        is_hash = isinstance(expr, Binary) and expr.op in ("%", "^", ">>")
        inner = isinstance(expr, Load) or (in_index and not is_hash)
        match expr := map_operands(expr, lambda operand: self._plain(operand, known, inner)):
            case Call("fcuda_mul24", factors):
                left, right = map(signed_factor, factors)
                if fits(Binary("*", left, right), I32):
                    return left * right
                return cast(cast(left, U32) * cast(right, U32), I32)
            case Binary("*") if expr.type == U32:
                return map_operands(expr, unsigned_factor)
        return expr

    def _assume(self, value: Expr, type: Scalar) -> bool:
        """Require that the type holds the value, if a test of the launch can tell."""
        if not (most := self._magnitude(value, type.signed)):
            return False
        test = binary("<=", most, type.max)
        if is_possible := may_require(self._kernel, test, self._memory_ports):
            self.tests.append(test)
        return is_possible

    def _magnitude(self, expr: Expr, signed: bool) -> Expr | None:
        """A bound, from the launch, on how far it lies from 0. It may be too low beyond 2^31."""
        if not expr.type.is_integer or expr.type.bits != I32.bits:
            return None
        op: BinaryOp
        parts: tuple[Expr, ...]
        match expr:
            case Var() if expr in BLOCK_IDX:
                return cast(GRID_DIM[BLOCK_IDX.index(expr)], I64)
            case Var() if expr in self._given:
                value = cast(cast(expr, I32 if signed else U32), I64)
                return binary("max", value, unary("-", value)) if signed else value
            case Var() if expr in self._loops:
                op, parts = "max", self._loops[expr][:2]
            case Cast(operand) if operand.type.bits == I32.bits:
                return self._magnitude(operand, signed)
            case Binary("+" | "*" as op, left, right):
                parts = left, right
            case Binary("-", left, right) if signed:
                op, parts = "+", (left, right)
            case Binary("<<", left, Const(int(count))) if 0 <= count < _I24.bits:
                op, parts = "*", (left, const(1 << count))
            case Binary("min" | "max", left, right):
                op, parts = "max", (left, right)
            case Binary("/" | ">>", left, Const(by)) if by > 0 and signed == expr.type.signed:
                return self._magnitude(left, signed)
            case _:
                values = self._ranges.of(expr)
                is_small = isinstance(expr, Const) or values.magnitude <= _SMALL
                return (
                    const(values.magnitude, I64)
                    if is_small and (signed or values.low >= 0)
                    else None
                )
        one, other = (self._magnitude(part, signed) for part in parts)
        if not (one and other):
            return None
        return binary(op, self._capped(one), self._capped(other))

    def _capped(self, magnitude: Expr) -> Expr:
        """Small enough to multiply in 64 bits, and still too large for any test."""
        is_large = self._ranges.of(magnitude).high > -I32.min
        return binary("min", magnitude, -I32.min) if is_large else magnitude
