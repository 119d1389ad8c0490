"""Make a variable of each element of a private array, by unrolling the loops that index it.

    float s[2]; for (i < 2) s[i] += a[i];   =>   s_0 += a[0]; s_1 += a[1];

A GPU's compiler does the same to keep the array in registers.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.ir.build import const, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, uses
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    find,
    map_expressions,
    rewrite,
    rewrite_expression,
    substitute_in,
)
from fcuda_py.ir.statements import Assign, Body, Declare, For, Stmt, Store, Threads, While
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.common.split_webs import split_webs

_LARGEST_ARRAY = 256  # elements
_MOST_STATEMENTS = 3000  # once the loops are unrolled


def scalarise_arrays(kernel: Kernel, log: Log) -> Kernel:
    """Replace all private arrays, if only short loops within regions choose their elements."""
    regions = [(s, known.copy()) for s, known in walk_known(kernel.body) if isinstance(s, Threads)]
    accesses = [a for region, known in regions for a in find_accesses(region.body, known)]
    accesses = [access for access in accesses if access.array.space is Space.PRIVATE]
    arrays = arrays_among({access.array for access in accesses})
    counters = frozenset().union(*(uses(part) for access in accesses for part in access.index))
    loops = [loop for loop in find(kernel.body, For) if loop.counter in counters]
    are_short = all(constant_trips(s) is not None and not find(s.body, Threads) for s in loops)
    if not arrays or not are_short or counters - {loop.counter for loop in loops}:
        return kernel

    def size(body: Body) -> int:
        return sum(1 + copies(s) * sum(map(size, bodies(s))) for s in body)

    def copies(stmt: Stmt) -> int:
        return (
            constant_trips(stmt) or 0 if isinstance(stmt, For) and stmt.counter in counters else 1
        )

    def unroll(loop: Stmt) -> Stmt | Body:
        if not (isinstance(loop, For) and loop.counter in counters):
            return loop
        start, step = int_value(loop.start) or 0, int_value(loop.step) or 1
        values = (const(start + n * step, loop.counter.type) for n in range(copies(loop)))
        return tuple(s for value in values for s in substitute_in(loop.body, {loop.counter: value}))

    if max(a.size for a in arrays) > _LARGEST_ARRAY or size(kernel.body) > _MOST_STATEMENTS:
        return kernel
    elements = _Elements(arrays)
    body = rewrite_known(rewrite(kernel.body, unroll), elements.as_variables)
    if elements.is_incomplete:
        return kernel
    for array in arrays:
        log.applied("scalarise", f"each element of '{array.name}' is a variable", array.loc)
    return simplify(split_webs(replace(kernel, body=body)))


class _Elements:
    """The variables that stand for the arrays' elements."""

    def __init__(self, arrays: list[Array]) -> None:
        self._variables: dict[Array, dict[tuple[int | None, ...], Var]] = {
            array: {
                index: Var("_".join([array.name, *map(str, index)]), array.type)
                for index in itertools.product(*map(range, array.shape))
            }
            for array in arrays
        }
        self.is_incomplete = False  # an index was no constant within its array

    def as_variables(self, stmt: Stmt, known: Definitions) -> Stmt | Body:
        known = known.inside(stmt) if isinstance(stmt, While) else known

        def variable(array: Array, index: tuple[Expr, ...]) -> Var | None:
            if array not in self._variables:
                return None
            found = self._variables[array].get(tuple(int_value(known.close(i)) for i in index))
            self.is_incomplete |= found is None
            return found

        def in_load(expr: Expr) -> Expr:
            return (isinstance(expr, Load) and variable(expr.array, expr.index)) or expr

        match stmt := map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load)):
            case Declare(Array() as array) if array in self._variables:
                return tuple(Declare(v, loc=stmt.loc) for v in self._variables[array].values())
            case Store(array, index, value) if target := variable(array, index):
                return Assign(target, value, loc=stmt.loc)
        return stmt
