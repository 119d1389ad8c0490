"""IR as text in which each array has a name of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from fcuda_py.backend.expressions import ExpressionPrinter
from fcuda_py.backend.names import Names
from fcuda_py.backend.printer import show
from fcuda_py.ir.effects import on_chip_arrays
from fcuda_py.ir.expressions import Array, Cast, Expr, Symbol
from fcuda_py.ir.rewrite import find, rename_arrays, rewrite, rewrite_expression
from fcuda_py.ir.statements import Body, Declare, Invoke, Stmt


def array_names(arrays: Iterable[Array]) -> dict[Array, str]:
    names = Names()
    return {array: names.fresh(array.name) for array in arrays}


def with_distinct_names(body: Body) -> Body:
    named = array_names(on_chip_arrays(body)).items()
    return rename_arrays(body, {a: replace(a, name=name) for a, name in named if name != a.name})


def program_text(body: Body) -> str:
    declared: set[Symbol] = set()

    def once(stmt: Stmt) -> Stmt | Body:
        """An array that is declared again would be printed under a new name."""
        if isinstance(stmt, Declare) and isinstance(stmt.symbol, Array):
            if stmt.symbol in declared:
                return ()
            declared.add(stmt.symbol)
        return stmt

    text = show(body if find(body, Invoke) else rewrite(with_distinct_names(body), once))
    return re.sub(r"// .* (\w+) barrier, met by .*", r"\1 barrier;", text)


def formula(expr: Expr) -> str:
    """An index as one would write it on a blackboard, with no conversions."""
    bare = rewrite_expression(expr, lambda node: node.operand if isinstance(node, Cast) else node)
    return re.sub(
        r"(?<=\d)(ULL|LL|u)\b|(?<=min|max)_u?int\d+", "", ExpressionPrinter(Names())(bare)
    )
