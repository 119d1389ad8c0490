"""Give a flat shared tile its rows and columns, so that forwarding can tell who wrote what.

    tile[(ty + 1) * 18 + tx + k]   =>   tile[ty + 1][tx + k]

The row's length is the largest step in any index. An index whose column could leave the row is
divided by that length instead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from fcuda_py.analyses.memory.delinearise import row_and_column
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import ONE, Algebra, terms
from fcuda_py.ir.build import cast, split_index
from fcuda_py.ir.effects import on_chip_arrays
from fcuda_py.ir.expressions import Array, Expr, Load, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import loads, map_expressions, rewrite_expression
from fcuda_py.ir.statements import Declare, Stmt, Store
from fcuda_py.ir.types import I32


def tiles_with_rows(kernel: Kernel) -> dict[Array, Array]:
    """For each flat shared array that seems to have rows, the same in two dimensions."""
    flat = [a for a in on_chip_arrays(kernel.body) if a.space is Space.SHARED and len(a.shape) == 1]
    algebra, lengths = Algebra(Ranges(kernel), frozenset()), dict.fromkeys(flat, 1)
    for stmt, known in walk_known(kernel.body):
        accesses: list[Load | Store] = [*loads(stmt), *([stmt] if isinstance(stmt, Store) else ())]
        for access in (access for access in accesses if access.array in lengths):
            index = algebra.polynomial(known.close(*access.index))
            steps = (step for step, monomial in terms(index) if monomial != ONE)
            lengths[access.array] = max([lengths[access.array], *steps])
    return {
        array: replace(array, shape=(-(-array.size // length), length))
        for array, length in lengths.items()
        if 1 < length < array.size
    }


def reshaped(kernel: Kernel, tiles: Mapping[Array, Array]) -> Kernel:
    """The kernel with each flat array of `tiles` replaced by its form in two dimensions."""
    algebra = Algebra(Ranges(kernel), frozenset())

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        def in_access(node: Expr) -> Expr:
            if not (isinstance(node, Load) and (tile := tiles.get(node.array))):
                return node
            return replace(node, array=tile, index=_split(known.close(*node.index), tile, algebra))

        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_access))
        if isinstance(stmt, Store) and (tile := tiles.get(stmt.array)):
            return replace(stmt, array=tile, index=_split(known.close(*stmt.index), tile, algebra))
        if isinstance(stmt, Declare) and isinstance(stmt.symbol, Array):
            return replace(stmt, symbol=tiles.get(stmt.symbol, stmt.symbol))
        return stmt

    return replace(kernel, body=rewrite_known(kernel.body, in_statement)) if tiles else kernel


def _split(index: Expr, tile: Array, algebra: Algebra) -> tuple[Expr, ...]:
    if parts := row_and_column(index, tile.shape[1], algebra):
        return tuple(algebra.expression(part, I32) for part in parts)
    return split_index(cast(index, I32), tile.shape)
