"""Take the warp barriers out of a loop in which each thread keeps to its own elements.

    while (i < n) { v = s[t] + x[i]; warp barrier; s[t] = v; warp barrier; }
      =>   warp barrier; while (i < n) { v = s[t] + x[i]; s[t] = v; } warp barrier;

Each store through `volatile` has such barriers. They would make the threads take the loop in step.
"""

from __future__ import annotations

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import ALIASED, arrays_among, effects, effects_of
from fcuda_py.ir.expressions import THREAD_IDX, WARP_SIZE, Expr, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite, walk
from fcuda_py.ir.statements import Atomic, Barrier, Body, Collective, For, Stmt, While
from fcuda_py.transforms.common.tidy import tidied

_LARGEST_STRIDE = 1 << 16  # between the elements of two lanes, far from wrapping around


def hoist_warp_barriers(kernel: Kernel, log: Log) -> Kernel:
    """Put one barrier on each side of a loop in place of those in it, if they order nothing."""
    width, *others = kernel.block or (0, 0, 0)
    lanes_differ_in_x = width > 0 and (width % WARP_SIZE == 0 or others == [1, 1])
    if not lanes_differ_in_x or all(b.kind != "warp" for b in find(kernel.body, Barrier)):
        return kernel
    counters = {loop.counter for loop in find(kernel.body, For)}
    varying = effects_of(kernel.body).writes | counters | {THREAD_IDX[0]}
    algebra = Algebra(Ranges(kernel), varying)
    lane = algebra.polynomial(THREAD_IDX[0])

    def is_own(index: Expr) -> bool:
        _, strides = algebra.split(algebra.polynomial(index)) or (None, {})
        return strides.keys() == {lane} and 0 < abs(as_number(strides[lane]) or 0) < _LARGEST_STRIDE

    def hoist(loop: Stmt, known: Definitions) -> Stmt | Body:
        if not (isinstance(loop, For | While) and effects(loop).synchronises):
            return loop
        is_plain = not any(isinstance(stmt, Atomic | Collective) for stmt in walk(loop.body))
        if not is_plain or any(barrier.kind != "warp" for barrier in find(loop.body, Barrier)):
            return loop
        if ALIASED in effects(loop).writes:  # another pointer may lead to another lane's element
            return loop
        accesses = find_accesses((loop,), known)
        for array in arrays_among(effects(loop).writes):
            first, *rest = {a.index for a in accesses if a.array is array} or [()]
            if array.space is not Space.PRIVATE and (rest or not any(map(is_own, first))):
                return loop
        log.applied("own-elements", "the lanes need not take this loop in step", loop.loc)
        free = rewrite((loop,), lambda stmt: () if isinstance(stmt, Barrier) else stmt)
        return Barrier("warp", loc=loop.loc), *free, Barrier("warp", loc=loop.loc)

    return tidied(kernel, rewrite_known(kernel.body, hoist))
