"""Write the 24-bit multiplications of old GPUs as plain products.

    __mul24(blockIdx.y, 16)   =>   blockIdx.y * 16

They read only the low 24 bits of each factor. One that may be larger is cut down by itself, which
leaves a product that the analyses can see into.
"""

from __future__ import annotations

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.ir.build import cast
from fcuda_py.ir.expressions import Binary, Call, Const, Expr
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_expressions, rewrite_expression
from fcuda_py.ir.statements import Stmt, While
from fcuda_py.ir.types import I32, U32, Scalar
from fcuda_py.transforms.common.tidy import tidied

_I24, _U24 = Scalar("int", 24), Scalar("uint", 24)
_SPARE_BITS = I32.bits - _I24.bits


def widen_products(kernel: Kernel) -> Kernel:
    """Replace `__mul24`, and drop the masks of `__umul24` that change nothing."""
    ranges = Ranges(kernel)

    def in_statement(stmt: Stmt, before: Definitions) -> Stmt:
        known = before.inside(stmt) if isinstance(stmt, While) else before

        def low_bits(factor: Expr) -> Expr:
            if ranges.of_index(known.close(factor)).fits(_I24):
                return factor
            return cast(cast(factor, U32) << _SPARE_BITS, I32) >> _SPARE_BITS

        def in_node(expr: Expr) -> Expr:
            match expr:
                case Call("fcuda_mul24", factors):
                    left, right = map(low_bits, factors)
                    if not ranges.may_overflow(known.close(Binary("*", left, right))):
                        return left * right
                    return cast(cast(left, U32) * cast(right, U32), I32)
                case Binary("&", factor, Const(_U24.max)):
                    return factor if ranges.of_index(known.close(factor)).fits(_U24) else expr
            return expr

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))

    return tidied(kernel, rewrite_known(kernel.body, in_statement))
