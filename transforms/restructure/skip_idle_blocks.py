"""Let a block pass over a long loop that a triangle's edge keeps all its threads from.

    if (x <= y) for (k < n) A   =>   if (x <= y) if (least x of the block <= greatest y) for (k) A

The new test is uniform. So when the loop moves out of its region, the test goes with it, and half
of the blocks of a triangular product take next to no time.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import rolled_loops
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.ir.build import all_of, binary, negate, when
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of, has_collective
from fcuda_py.ir.expressions import BLOCK_IDX, TRUE, Binary, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import Body, If, Stmt
from fcuda_py.ir.types import I32, I64


def skip_idle_blocks(kernel: Kernel, log: Log) -> Kernel:
    """Put each long loop under a test of whether any thread of the block gets there."""
    if len(effects_of(kernel.body).reads & set(BLOCK_IDX)) < 2:
        return kernel
    algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))

    def skipped(branch: If, arm: Body, condition: Expr) -> Body:
        if not rolled_loops(arm) or has_collective(branch):
            return arm
        test = all_of(_for_any_thread(guard, algebra) for guard in conjuncts(condition))
        if test != TRUE:
            log.applied("triangle", "blocks beyond this edge skip the loop", branch.loc)
        return when(test, *arm)

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        if not isinstance(stmt, If):
            return stmt
        condition = known.close(stmt.condition)
        then = skipped(stmt, stmt.then, condition)
        return replace(stmt, then=then, otherwise=skipped(stmt, stmt.otherwise, negate(condition)))

    body = rewrite_known(kernel.body, in_statement)
    return kernel if body == kernel.body else replace(kernel, body=body)


def _for_any_thread(guard: Expr, algebra: Algebra) -> Expr:
    """A uniform test that fails only if the guard fails in all threads, and is a slanted one."""
    match guard:
        case Binary("<" | "<=" as op, low, high) | Binary(">" | ">=" as op, high, low):
            if not low.type.is_integer:
                return TRUE
        case _:
            return TRUE
    room = algebra.value(high) - algebra.value(low)
    if not (parts := algebra.split(room)):
        return TRUE
    base, lead = parts[0], room - parts[0]
    is_slanted = len(algebra.inputs(base) & set(BLOCK_IDX)) > 1
    is_plain = all(isinstance(algebra.meaning(atom), Var) for atom in algebra.atoms(room))
    if not (is_slanted and is_plain and parts[1] and algebra.type_for(base) in (I32, I64)):
        return TRUE
    if (ahead := algebra.interval(lead, anywhere=True)).magnitude > I32.max:
        return TRUE
    return binary(">=" if "=" in op else ">", algebra.expression(base, I64), -ahead.high)
