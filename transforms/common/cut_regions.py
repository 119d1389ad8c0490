"""Move loops out of a region, so that the thread loop runs inside them.

    threads { A; for (k) B; C }   =>   threads { A }  for (k) { threads { B } }  threads { C }

Between barriers, threads may interleave in any way, so this is always legal, unless the region may
hold a lock. It needs no machinery of its own: put a cut in the loop, and form regions again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import Live, exposed, rewrite_live
from fcuda_py.analyses.threads.uniformity import find_uniformity, may_spin, private_symbols
from fcuda_py.ir.effects import effects
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import Barrier, Body, For, Stmt, Threads, While
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.regions.form_regions import regions_of
from fcuda_py.transforms.regions.predicate_barriers import predicate_body


def with_cut(loop: For | While) -> For | While:
    """The loop with a cut at the end of its body, which moves it out of its region."""
    return replace(loop, body=(*loop.body, Barrier("cut")))


def cut_regions(kernel: Kernel, place_cuts: Callable[[Threads, Definitions], Body]) -> Kernel:
    """Split regions at the cuts that `place_cuts` puts into their bodies."""
    private = private_symbols(kernel.body)

    def place(stmt: Stmt, known: Definitions) -> Stmt:
        if isinstance(stmt, Threads) and not may_spin(stmt.body):
            return replace(stmt, body=place_cuts(stmt, known))
        return stmt

    def reform(stmt: Stmt, after: Live) -> Stmt | Body:
        if not (isinstance(stmt, Threads) and effects(stmt).synchronises):
            return stmt
        varying = private & (exposed(stmt) | after)
        predicated = predicate_body(stmt.body, after, varying)
        pieces = regions_of(predicated, find_uniformity(predicated, after, varying), after)
        return rewrite(
            pieces, lambda s: replace(s, ordered=stmt.ordered) if isinstance(s, Threads) else s
        )

    body = rewrite_known(kernel.body, place)
    return split_webs(replace(kernel, body=rewrite_live(body, reform)))
