"""Make one store of those with which both arms of a branch end, where they go to one element.

    if (c) y[i] = a; else { A; y[i] = b; }   =>   if (c) v = a; else { A; v = b; }  y[i] = v;

The element then needs one tile, with no mask.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Atomic, Body, If, Stmt, Store


def sink_stores(kernel: Kernel) -> Kernel:
    """Move such pairs of stores to global memory behind their branches."""

    def sunk(stmt: Stmt, known: Definitions) -> Stmt | Body:
        match stmt:
            case If(_, (*_, Store() as first), (*_, Store() as second)) if (
                first.array is second.array
                and first.array.space is Space.GLOBAL
                and (index := _last_index(stmt.then, known)) == _last_index(stmt.otherwise, known)
                and uses(index).isdisjoint(effects(stmt).writes)
            ):
                value = Var(f"{first.array.name}_value", first.array.type)
                arms = (
                    (*arm[:-1], Assign(value, store.value, loc=store.loc))
                    for arm, store in ((stmt.then, first), (stmt.otherwise, second))
                )
                branch = If(stmt.condition, *arms, loc=stmt.loc)
                return branch, replace(second, index=(index,), value=value)
        return stmt

    if find(kernel.body, Atomic):
        return kernel
    body = rewrite_known(kernel.body, sunk)
    return kernel if body == kernel.body else replace(kernel, body=body)


def _last_index(arm: Body, known: Definitions) -> Expr:
    """The closed form of the index of the store that ends the arm."""
    known = known.copy()
    for stmt in arm:
        known.step(stmt)
    return known.close(find(arm[-1:], Store)[0].index[0])
