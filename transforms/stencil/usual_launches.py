"""Leave odd launches to the plain design, where they would only tangle a stencil's bounds.

    max(n - 1, 1)   =>   n - 1, given n >= 2         the last value of a counter that starts at 1
    n - 1u          does not wrap, given 1 <= n < 2^31

Each such fact becomes a precondition.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.preconditions import may_require
from fcuda_py.ir.build import all_of, binary, int_value, when, within
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import Binary, Const, Expr, Var
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.rewrite import (
    expressions,
    map_expressions,
    operands,
    rewrite_expression,
    subexpressions,
)
from fcuda_py.ir.statements import Assign, Stmt, Store
from fcuda_py.ir.types import I32, U32

_WIDEST_BORDER = 64  # a larger constant is no margin of a size


def for_usual_launches(kernel: Kernel, fallback_ports: int) -> tuple[Kernel, list[Expr]]:
    """The kernel as it is in the launches that pass some tests, and those tests."""
    tests: dict[Expr, None] = {}

    def larger(node: Expr) -> Expr:
        if isinstance(node, Binary) and node.op == "max" and node.type == I32:
            for end, start in itertools.permutations(operands(node)):
                test = binary(">=", end, start)
                is_count = isinstance(start, Const) and uses(end)
                if is_count and may_require(kernel, test, fallback_ports):
                    tests[test] = None
                    return end
        return node

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        if not isinstance(stmt, Assign | Store):
            return stmt
        return map_expressions(stmt, lambda e: rewrite_expression(known.close(e), larger))

    body = rewrite_known(kernel.body, in_statement)
    if tests:
        kernel = replace(kernel, body=when(all_of(tests), *body))
    promised = {promise.variable for promise in kernel.promises}
    for size, least in _unsigned_sizes(kernel).items():
        test = within(size, least, I32.max) if least else binary("<=", size, I32.max)
        if size not in promised and may_require(kernel, test, fallback_ports):
            tests[test] = None
            kernel = replace(kernel, promises=(*kernel.promises, Promise(size, least, I32.max)))
    return kernel, [*tests]


def _unsigned_sizes(kernel: Kernel) -> dict[Var, int]:
    """The unsigned arguments that an index is compared with, and the most taken from each."""
    nodes = [
        node
        for stmt, known in walk_known(kernel.body)
        for expr in expressions(stmt)
        for node in subexpressions(known.close(expr))
        if isinstance(node, Binary)
    ]
    compared = {s for node in nodes if node.op in ("<", "<=", ">", ">=") for s in uses(node)}
    given = (port.parameter for port in kernel.ports if port.parameter in compared)
    sizes = {size: 0 for size in given if isinstance(size, Var) and size.type == U32}
    for node in nodes:
        margin = int_value(node.right) or 0
        if node.op == "-" and isinstance(node.left, Var) and node.left in sizes:
            sizes[node.left] = max(sizes[node.left], min(margin, _WIDEST_BORDER))
    return sizes
