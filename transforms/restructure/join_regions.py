"""Make one region of a block's program, once its barriers have nothing left to order.

    for (k) { threads { A }  barrier }  threads { B }   =>   threads { for (k) A;  B }

That is so when its shared arrays have been forwarded. Its loops can then be cut into strips that
suit our tiles, in place of the GPU's.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.analyses.threads.independence import what_ties_threads
from fcuda_py.ir.build import cast, int_value, loop
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import THREAD_IDX, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, For, Stmt
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.regions.form_regions import dissolve_regions, form_regions


def join_regions(kernel: Kernel, log: Log) -> Kernel:
    """Drop all barriers, if no array that is written is touched on both sides of one."""
    body = thread_code(kernel.body)
    if not find(kernel.body, Barrier) or find(body, Atomic) or what_ties_threads(body):
        return kernel
    for array in arrays_among(effects_of(body).writes):
        users = [stmt for stmt in kernel.body if array in effects(stmt).symbols]
        if array.space is Space.GLOBAL and (len(users) > 1 or find(users, Barrier)):
            return kernel
    algebra = Algebra(Ranges(kernel), frozenset(THREAD_IDX))
    body = rewrite_known(body, lambda stmt, known: _from_zero(stmt, known, algebra))
    log.applied("join", "the barriers order nothing any more, and are left out", kernel.loc)
    return form_regions(simplify(split_webs(replace(kernel, body=body))))


def thread_code(body: Body) -> Body:
    """A block's program as one thread's code, without its barriers."""
    return rewrite(dissolve_regions(body), lambda s: () if isinstance(s, Barrier) else s)


def _from_zero(stmt: Stmt, known: Definitions, algebra: Algebra) -> Stmt:
    """Make a loop uniform, if threads start it at different values but go equally far."""
    if not (isinstance(stmt, For) and uses(start := known.close(stmt.start)) & set(THREAD_IDX)):
        return stmt
    span = as_number(algebra.value(known.close(stmt.stop)) - algebra.value(start))
    if span is None or not 0 <= span <= I32.max or not (step := int_value(stmt.step)):
        return stmt
    turn = Var(f"{stmt.counter.name}_turn", I32)
    counter = Assign(stmt.counter, start + cast(turn, start.type) * step, loc=stmt.loc)
    return replace(loop(turn, 0, -(-span // step), (counter, *stmt.body), stmt.name), loc=stmt.loc)
