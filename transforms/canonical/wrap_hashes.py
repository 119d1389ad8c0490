"""Let a hash that is written in signed arithmetic wrap, as it does on the GPU.

    (salt * 31 + i) % 1000   =>   (int)((unsigned)salt * 31 + (unsigned)i) % 1000

C++ leaves signed overflow undefined, and the analyses assume that indices and conditions have none.
But where a result is cut down to some of its bits, or comes from a large factor, it is meant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges, cannot_wrap
from fcuda_py.ir.build import cast, int_value, refold
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, Binary, Cast, Expr, Select, Unary, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, find, map_expressions, map_operands, operands, walk
from fcuda_py.ir.statements import Assign, Body, For, Stmt, While
from fcuda_py.ir.types import Scalar

_LARGE_FACTOR = 1 << 16


class _Wraps(IntEnum):
    """What may be meant to wrap on the way to a place."""

    NOTHING = 0
    PRODUCTS = 1  # sums alone are likelier a ring's index, as in `(x + w - 1) % w`
    SUMS = 2


def wrap_hashes(kernel: Kernel) -> Kernel:
    """Make unsigned the signed arithmetic that may overflow and is meant to."""
    ranges, variables = Ranges(kernel), _hashed_variables(kernel.body)
    moving = {*THREAD_IDX, *BLOCK_IDX, *(loop.counter for loop in find(kernel.body, For))}

    def in_statement(stmt: Stmt, before: Definitions) -> Stmt:
        known = before.inside(stmt) if isinstance(stmt, While) else before

        def is_hash(node: Binary | Unary, wraps: _Wraps) -> bool:
            factors = (abs(int_value(operand) or 0) for operand in operands(node))
            if node.op == "*":
                is_meant = bool(wraps) or max(factors) > _LARGE_FACTOR
            else:
                is_meant = wraps is _Wraps.SUMS and not moving.isdisjoint(uses(known.close(node)))
            return is_meant and ranges.may_overflow(known.close(node))

        def wrapped(expr: Expr, wraps: _Wraps) -> Expr:
            if not any(is_hash(node, wraps) for node in _signed_arithmetic(expr)):
                inner = _operand_wraps(expr, wraps)
                return map_operands(expr, lambda operand: wrapped(operand, inner))
            return cast(unsigned(expr, wraps), expr.type)

        def unsigned(expr: Expr, wraps: _Wraps) -> Expr:
            if cannot_wrap(expr):
                return refold(map_operands(expr, lambda operand: unsigned(operand, wraps)))
            return cast(wrapped(expr, wraps), Scalar("uint", expr.type.bits))

        own = variables[stmt.target] if isinstance(stmt, Assign) else _Wraps.NOTHING
        return map_expressions(stmt, lambda expr: wrapped(expr, own))

    return replace(kernel, body=rewrite_known(kernel.body, in_statement))


def _signed_arithmetic(expr: Expr) -> Iterator[Binary | Unary]:
    """`expr`, and the operations below it up to the first that is not such."""
    if isinstance(expr, Binary | Unary) and cannot_wrap(expr):
        yield expr
        for operand in operands(expr):
            yield from _signed_arithmetic(operand)


def _operand_wraps(expr: Expr, wraps: _Wraps) -> _Wraps:
    """What may be meant to wrap in the operands of `expr`, if `wraps` may in its result."""
    if not expr.type.is_integer:
        return _Wraps.NOTHING
    match expr:
        case Binary("%" | ">>", _, right) if int_value(right) is not None:
            return _Wraps.SUMS
        case Binary("%" | ">>" | "&" | "|" | "^"):
            return max(wraps, _Wraps.PRODUCTS)
        case Binary() | Unary() | Cast() | Select():
            return wraps
    return _Wraps.NOTHING


def _hashed_variables(body: Body) -> defaultdict[Var, _Wraps]:
    """For each variable, what may be meant to wrap in the values that it is assigned."""
    found: defaultdict[Var, _Wraps] = defaultdict(lambda: _Wraps.NOTHING)
    values: defaultdict[Var, list[Expr]] = defaultdict(list)
    for assign in find(body, Assign):
        values[assign.target].append(assign.value)
    pending = [(expr, _Wraps.NOTHING) for stmt in walk(body) for expr in expressions(stmt)]
    while pending:
        expr, wraps = pending.pop()
        if isinstance(expr, Var) and wraps > found[expr]:
            found[expr] = wraps
            pending += ((value, wraps) for value in values[expr])
        pending += ((operand, _operand_wraps(expr, wraps)) for operand in operands(expr))
    return found
