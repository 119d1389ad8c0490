"""Make one store of those with which both arms of a branch end, where they go to one element.

    if (c) y[i] = a; else { A; y[i] = b; }   =>   if (c) v = a; else { A; v = b; }  y[i] = v;

The element then needs one tile, with no mask.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.ir.build import negate, select
from fcuda_py.ir.effects import effects, reads_memory, uses
from fcuda_py.ir.expressions import Const, Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Atomic, Body, Declare, If, Stmt, Store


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
                return _sunk(stmt, first, replace(second, index=(index,)))
        return stmt

    if find(kernel.body, Atomic):
        return kernel
    body = rewrite_known(kernel.body, sunk)
    return kernel if body == kernel.body else replace(kernel, body=body)


def _sunk(branch: If, first: Store, second: Store) -> Body:
    value, changing = Var(f"{first.array.name}_value", first.array.type), effects(branch).writes
    test = branch.condition
    stored: Expr = value
    then: Body = (*branch.then[:-1], Assign(value, first.value, loc=first.loc))
    otherwise: Body = (*branch.otherwise[:-1], Assign(value, second.value, loc=second.loc))
    # An arm that only stores a constant need not keep it alive beside what the other works out.
    if uses(test).isdisjoint(changing) and not reads_memory(test):
        if len(then) == 1 and isinstance(first.value, Const):
            then, stored = (), select(test, first.value, value)
        elif len(otherwise) == 1 and isinstance(second.value, Const):
            otherwise, stored = (), select(test, value, second.value)
    arms = (test, then, otherwise) if then else (negate(test), otherwise, ())
    return Declare(value, loc=branch.loc), If(*arms, loc=branch.loc), replace(second, value=stored)


def _last_index(arm: Body, known: Definitions) -> Expr:
    """The closed form of the index of the store that ends the arm."""
    known = known.copy()
    for stmt in arm:
        known.step(stmt)
    return known.close(find(arm[-1:], Store)[0].index[0])
