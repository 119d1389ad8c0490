"""Limit the launch to the sizes at which the 32-bit indices that it makes do not wrap.

    y[4 * (blockIdx.x * blockDim.x + threadIdx.x)]   =>   fewer than 2^29 threads along x

Such arithmetic is unsigned, and wraps. The threads of a larger launch would point beyond any
buffer, so little is lost. The limit is part of the design's contract, which the launchers check.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.ranges import cannot_wrap, factors_of
from fcuda_py.ir.build import int_value
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    GRID_DIM,
    Binary,
    Cast,
    Const,
    Expr,
    Load,
    Select,
    Space,
    Unary,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import loads
from fcuda_py.ir.statements import Assign, Store, While

_LAST_INDEX = (1 << 31) - (1 << 24)  # the rest is room for halos, and for merged blocks
_MAX_ELEMENTS_PER_THREAD = 64  # a larger factor would rule out launches that people make


class _Term(NamedTuple):
    """A part of an address, and what arithmetic that can wrap multiplies it by."""

    expr: Expr
    factor: int = 1
    in_blocks: bool = False  # it is multiplied by `blockDim.x` too
    wraps: bool = False


def limit_launch(kernel: Kernel) -> Kernel:
    """Set the limits from the largest factor of `blockIdx.x` or `gridDim.x` in a global index."""
    values: defaultdict[Expr, list[Expr]] = defaultdict(list)
    pending: list[_Term] = []
    for stmt, before in walk_known(kernel.body):
        known = before.inside(stmt) if isinstance(stmt, While) else before
        if isinstance(stmt, Assign):
            values[stmt.target].append(known.close(stmt.value))
        accesses: list[Load | Store] = [*loads(stmt), *([stmt] if isinstance(stmt, Store) else [])]
        for access in accesses:
            if access.array.space is Space.GLOBAL:
                pending += (_Term(known.close(index)) for index in access.index)
    per_thread, per_block, seen = 1, kernel.block[0] if kernel.block else 1, set[_Term]()
    while pending:
        term = pending.pop()
        most = _MAX_ELEMENTS_PER_THREAD * (1 if term.in_blocks else kernel.threads)
        if term in seen or term.factor > most:
            continue
        seen.add(term)
        if term.expr not in (BLOCK_IDX[0], GRID_DIM[0]):
            inner = values[term.expr] if isinstance(term.expr, Var) else []
            pending += [*_operand_terms(term), *(term._replace(expr=value) for value in inner)]
        elif term.in_blocks:
            per_thread = max(per_thread, term.factor)
        else:
            per_block = max(per_block, term.factor)
    threads, blocks = _LAST_INDEX // per_thread, _LAST_INDEX // per_block
    return replace(kernel, max_launch=threads, max_blocks=blocks)


def _operand_terms(term: _Term) -> list[_Term]:
    """The operands in which the term is linear, each with its factor."""
    expr = term.expr
    if isinstance(expr, Binary) and expr.type.bits == 32 and not cannot_wrap(expr):
        term = term._replace(wraps=True)
    factor, in_blocks = 1, term.in_blocks
    match expr:
        case Cast(operand) | Unary("-", operand) if operand.type.is_integer:
            parts = [operand]
        case Binary("+" | "-" | "min" | "max", left, right) | Select(_, left, right):
            parts = [left, right]
        case Binary("<<", left, Const(int(count))) if 0 <= count < 31:
            parts, factor = [left], 1 << count
        case Binary("*"):
            parts = list(factors_of(expr))
            factor = math.prod(abs(int_value(part) or 1) for part in parts)
            in_blocks |= any(_is_block_size(part) for part in parts)
        case _:
            return []
    if term.wraps:
        term = term._replace(factor=term.factor * factor, in_blocks=in_blocks)
    return [term._replace(expr=part) for part in parts]


def _is_block_size(expr: Expr) -> bool:
    return _is_block_size(expr.operand) if isinstance(expr, Cast) else expr is BLOCK_DIM[0]
