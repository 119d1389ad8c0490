"""Read both elements that a border case chooses between, and choose between the values.

    a[x > 0 ? t - 1 : t]   =>   x > 0 ? a[t - 1] : a[t]

Each lane's two addresses then lie in known banks, where the one could have lain in any.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.ir.build import binary, cast, select
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import THREAD_IDX, Binary, Cast, Expr, Load, Select, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_expressions, rewrite_expression
from fcuda_py.ir.statements import For, Stmt, While


def split_select_loads(kernel: Kernel) -> Kernel:
    """Make each shared load at a chosen index a choice between two loads."""

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        if isinstance(stmt, For | While):
            return stmt
        return map_expressions(stmt, lambda e: rewrite_expression(e, lambda n: _split(n, known)))

    return replace(kernel, body=rewrite_known(kernel.body, in_statement))


def _split(load: Expr, known: Definitions) -> Expr:
    """A load from shared memory at a choice of indices, as a choice of loads."""
    if not (isinstance(load, Load) and load.array.space is Space.SHARED):
        return load
    for dimension, part in enumerate(load.index):
        choice = _as_choice(known.close(part))
        if choice and not uses(choice.then).isdisjoint(THREAD_IDX):
            before, after = load.index[:dimension], load.index[dimension + 1 :]
            then, otherwise = (
                replace(load, index=(*before, cast(side, part.type), *after))
                for side in (choice.then, choice.otherwise)
            )
            return select(choice.condition, then, otherwise)
    return load


def _as_choice(index: Expr) -> Select | None:
    """The index as a `Select`, if it is one, a `min` or a `max`."""
    match index:
        case Select():
            return index
        case Binary("min" | "max" as op, left, right):
            return Select(binary("<" if op == "min" else ">", left, right), left, right)
        case Cast(operand) if operand.type.is_integer:
            return _as_choice(operand)
    return None
