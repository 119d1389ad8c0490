"""Turn off the threads of a merged block that lie beyond the grid's edge.

    threads { A }   =>   threads { if (threadIdx.x < parts * 256) A }

Before this pass, only the address analysis knows that a merged block may be cut short.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.threads.axes import presence, thread_stops
from fcuda_py.ir.build import all_of
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import If, Stmt, Threads


def guard_absent_threads(kernel: Kernel) -> Kernel:
    """Put each region's body under a test of whether its thread exists."""

    def guard(stmt: Stmt) -> Stmt:
        if not isinstance(stmt, Threads):
            return stmt
        tests = [test for a, test in presence(kernel).items() if a in thread_stops(stmt, kernel)]
        return replace(stmt, body=(If(all_of(tests), stmt.body, loc=stmt.loc),)) if tests else stmt

    return replace(kernel, body=rewrite(kernel.body, guard))
