"""Make one store of the two with which the arms of a branch end.

    if (c) y[i] = a; else y[i] = b;   =>   if (c) chosen = a; else chosen = b;  y[i] = chosen;

It is then plain that the element is written, whatever the data.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import Assign, Body, If, Stmt, Store


def sink_stores(kernel: Kernel) -> Kernel:
    """Move such stores below their branches, the innermost first."""
    return replace(kernel, body=rewrite(kernel.body, _sunk))


def _sunk(stmt: Stmt) -> Stmt | Body:
    match stmt:
        case If(test, (*then, Store() as one), (*otherwise, Store() as other)):
            is_same = (one.array, one.index) == (other.array, other.index)
            if is_same and all(effects(stmt).writes.isdisjoint(uses(part)) for part in one.index):
                chosen = Var("chosen", one.array.type)
                first, second = (Assign(chosen, s.value, loc=s.loc) for s in (one, other))
                branch = If(test, (*then, first), (*otherwise, second), loc=stmt.loc)
                return branch, replace(one, value=chosen)
    return stmt
