"""Make one region of a block's program, once its barriers have nothing left to order.

    for (k) { threads { A }  barrier }  threads { B }   =>   threads { for (k) A;  B }

That is so when its shared arrays have been forwarded. Its loops can then be cut into strips that
suit our tiles, in place of the GPU's.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.threads.independence import what_ties_threads
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Atomic, Barrier, Body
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
    log.applied("join", "the barriers order nothing any more, and are left out", kernel.loc)
    return form_regions(simplify(split_webs(replace(kernel, body=body))))


def thread_code(body: Body) -> Body:
    """A block's program as one thread's code, without its barriers."""
    return rewrite(dissolve_regions(body), lambda s: () if isinstance(s, Barrier) else s)
