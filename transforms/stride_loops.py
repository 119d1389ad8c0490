"""Make block-stride and grid-stride loops uniform.

Each thread starts elsewhere, but all advance together, so one counter serves the block:

    for (i = u + t; i < n; i += s) A   =>   for (b = u; b < n; b += s) { i = b + t; if (i < n) A }

Now the loop can move outside the thread loop, and each round touches one contiguous range.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.accesses import find_accesses
from fcuda_py.analyses.definitions import Definitions, rewrite_known
from fcuda_py.analyses.polynomials import Algebra, as_number
from fcuda_py.analyses.ranges import Ranges
from fcuda_py.analyses.uniformity import private_symbols
from fcuda_py.ir.build import binary
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, uses
from fcuda_py.ir.expressions import MAX_THREADS, THREAD_IDX, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions
from fcuda_py.ir.statements import Assign, For, If, Stmt

_WIDEST_SPREAD = 64 * MAX_THREADS


def unify_stride_loops(kernel: Kernel, log: Log) -> Kernel:
    algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))

    def unify(loop: Stmt, known: Definitions) -> Stmt:
        if not isinstance(loop, For):
            return loop
        start, stop, step = map(known.close, expressions(loop))
        if uses(start) & algebra.varying - set(THREAD_IDX) or algebra.is_uniform(start):
            return loop
        parts = algebra.split(whole := algebra.polynomial(start))
        if not (parts and algebra.is_uniform(stop) and algebra.is_uniform(step)):
            return loop
        base, type = parts[0], loop.counter.type
        low, high = algebra.interval(whole - base)
        # A thread far ahead of the step would leave the others idle for many rounds.
        together = low >= 0 and high < min(algebra.ranges.of_index(step).high, _WIDEST_SPREAD)
        if not together or (not type.signed and algebra.interval(base).low < 0):
            return loop
        first, own = Var(f"{loop.counter.name}_first", type), algebra.expression(whole - base, type)
        body = (
            Assign(loop.counter, binary("+", first, own), loc=loop.loc),
            If(binary("<", loop.counter, stop), loop.body, loc=loop.loc),
        )
        log.applied("stride-loop", "the threads go through this loop together", loop.loc)
        start = algebra.expression(base, type)
        together_loop = For(first, start, stop, step, body, loop.name, loc=loop.loc)
        return replace(together_loop, over="rounds" if _keeps_apart(loop, known, algebra) else None)

    return replace(kernel, body=rewrite_known(kernel.body, unify))


def _keeps_apart(loop: For, known: Definitions, algebra: Algebra) -> bool:
    """Does a thread update other elements in each round? Other threads never meet it anyway."""
    accesses, counter = find_accesses((loop,), known), algebra.polynomial(loop.counter)
    for array in arrays_among(effects(loop).reads & effects(loop).writes):
        indices = {access.index[0] for access in accesses if access.array is array}
        if array.space is Space.GLOBAL:
            parts = [algebra.split(algebra.polynomial(index)) for index in indices]
            if len(parts) > 1 or not parts[0] or set(parts[0][1]) != {counter}:
                return False
            if not as_number(parts[0][1][counter]):
                return False
    return True
