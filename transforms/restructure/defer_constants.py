"""Assign a constant after its branch, where the other arm takes a long loop to find the value.

    if (c) v = 0; else { for (...) A; v = s; }
      =>   if (!c) { for (...) A; v = s; }  v = c ? 0 : v;

The constant then needs no slots while the loop runs.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.trip_counts import rolled_loops
from fcuda_py.ir.build import negate, select
from fcuda_py.ir.effects import arrays_among, effects, reads_memory, uses
from fcuda_py.ir.expressions import Const
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Body, If, Stmt, Threads


def defer_constants(kernel: Kernel) -> Kernel:
    """Move each arm that only assigns a constant behind the other arm's loop."""
    body = rewrite(kernel.body, _deferred)
    return kernel if body == kernel.body else replace(kernel, body=body)


def _deferred(branch: Stmt) -> Stmt | Body:
    """The branch without an arm that only assigns a constant, which a choice does afterwards."""
    if not isinstance(branch, If) or find([branch], Threads):
        return branch
    test, then, otherwise = branch.condition, branch.then, branch.otherwise
    for taken, short, long in ((test, then, otherwise), (negate(test), otherwise, then)):
        match short:
            case (Assign(target, Const() as value) as assign,) if rolled_loops(long):
                if _keeps_its_test(branch):
                    later = replace(assign, value=select(taken, value, target))
                    return If(negate(taken), long, loc=branch.loc), later
    return branch


def _keeps_its_test(branch: If) -> bool:
    """Is the condition the same afterwards? Any store may be to a buffer that is used in place."""
    acts = effects(branch)
    if reads_memory(branch.condition) and (arrays_among(acts.writes) or acts.synchronises):
        return False
    return uses(branch.condition).isdisjoint(acts.writes)
