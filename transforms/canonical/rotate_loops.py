"""Move into a loop's head the exits that come before an iteration's work.

while (!left) { old = n--; if (old <= 0) { left = true; } else { A } }
  =>   while (!left && n > 0) { old = n--; A }  if (!left) { old = n--; left = true; }
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.inductions import Iteration, is_skipped, leaves
from fcuda_py.ir.build import binary, negate
from fcuda_py.ir.effects import effects, reads_memory
from fcuda_py.ir.expressions import TRUE, Var
from fcuda_py.ir.statements import Assign, Body, If, While


def rotated(loop: While, flags: frozenset[Var]) -> tuple[While, Body]:
    """The loop with its early exits in its condition, and the code that finishes such an exit."""
    for position, stmt in enumerate(loop.body):
        before, rest = loop.body[:position], loop.body[position + 1 :]
        if isinstance(stmt, Assign) and stmt.target in flags:
            stmt = If(stmt.value, (replace(stmt, value=TRUE),), loc=stmt.loc)
        if isinstance(stmt, Assign) and not (reads_memory(stmt.value) or stmt.target.type.is_float):
            continue
        if not isinstance(stmt, If):
            break
        goes_on, work, exit = stmt.condition, stmt.then, stmt.otherwise
        if leaves(work, flags):
            goes_on, work, exit = negate(goes_on), exit, work
        if not (leaves(exit, flags) and (work or rest)):
            break
        if not all(is_skipped(later, flags & effects(exit[-1]).writes) for later in rest):
            break
        prelude = Iteration(before)
        if prelude.unknowns:
            break
        condition = binary("&&", loop.condition, prelude.formula(goes_on))
        inner, after = rotated(replace(loop, condition=condition, body=before + work + rest), flags)
        return inner, (*after, If(loop.condition, before + exit, loc=stmt.loc))
    return loop, ()
