"""Write an index as a constant where it only picks among the banks of a complete partition.

    a[row][q * 16 + lane]   =>   a[row][lane]      where that dimension has 16 elements

Any other `q` than 0 would leave the array, but Vitis cannot be relied on to reason so, and a store
to a bank that is chosen at run time halves a pipeline's rate. The counter of an unrolled loop is a
constant to it.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, from_terms, terms
from fcuda_py.ir.build import power_of_two
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import Array, Expr, Load
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_expressions, rewrite_expression
from fcuda_py.ir.statements import For, Stmt, Store, While
from fcuda_py.ir.types import I32


def make_banks_constant(kernel: Kernel) -> Kernel:
    """Drop the terms of such an index that are multiples of the number of banks."""
    complete = {
        array: dimensions
        for array, partitions in kernel.partitions.items()
        if (dimensions := {p.dimension for p in partitions if p.banks >= array.shape[p.dimension]})
    }
    if not complete:
        return kernel
    ranges, loops = Ranges(kernel), find(kernel.body, For)
    algebra = Algebra(ranges, frozenset())
    unrolled = {loop.counter for loop in loops if loop.schedule.unroll == "full"}

    def bank(position: Expr, extent: int, known: Definitions) -> Expr:
        closed, modulus = known.close(position), power_of_two(extent)
        if uses(closed) <= unrolled or reads_memory(closed):
            return position
        kept = from_terms((c, m) for c, m in terms(algebra.polynomial(closed)) if c % modulus)
        if not algebra.inputs(kept) <= unrolled:
            return position
        rest = (algebra.expression if algebra.is_exact(closed) else algebra.wrapping)(kept, I32)
        span = ranges.of(rest)
        return rest if span.low >= 0 and span.high < modulus else rest & (modulus - 1)

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        def named(array: Array, index: tuple[Expr, ...]) -> tuple[Expr, ...]:
            return tuple(
                bank(position, array.shape[d], known) if d in complete[array] else position
                for d, position in enumerate(index)
            )

        def in_load(expr: Expr) -> Expr:
            if isinstance(expr, Load) and expr.array in complete:
                return replace(expr, index=named(expr.array, expr.index))
            return expr

        if isinstance(stmt, While):  # its condition is also tested after its body has run
            return stmt
        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))
        if isinstance(stmt, Store) and stmt.array in complete:
            return replace(stmt, index=named(stmt.array, stmt.index))
        return stmt

    return replace(kernel, body=rewrite_known(kernel.body, in_statement))
