"""Do a kernel's threads iterate at their own pace, and could each run quite alone?

Such a thread is a *work-item*: it shares nothing with its block, so it may start at any time and
be put aside between any two statements.
"""

from __future__ import annotations

from fcuda_py.analyses.memory.delinearise import linear_index
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import rolled_loops
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.threads.uniformity import find_uniformity, uses_atomic_results
from fcuda_py.ir.effects import ALIASED, arrays_among, effects, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import THREAD_IDX, Array, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, find, loads, rewrite, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, For, Store, While


def divergent_loops(body: Body) -> list[For | While]:
    """The loops of one thread's code whose trip count differs within a block."""
    uniformity = find_uniformity(body)
    return [loop for loop in rolled_loops(body) if not uniformity.has_uniform_head(loop)]


def what_ties_threads(body: Body) -> str | None:
    """Why the threads could not each run alone, or None if they could."""
    if effects_of(body).synchronises:
        return "its threads meet at a barrier or a warp operation"
    if any(array.space is Space.SHARED for array in on_chip_arrays(body)):
        return "its threads share memory"
    if ALIASED in effects_of(body).writes:
        return "it writes a buffer that may overlap another"
    if uses_atomic_results(body):
        return "its threads use the results of atomics"
    others = effects_of(rewrite(body, lambda s: () if isinstance(s, Atomic) else s)).symbols
    if mixed := arrays_among(effects_of(find(body, Atomic)).symbols & others):
        return f"'{mixed[0].name}' is accessed both with and without atomics"
    return None


def may_read_back(body: Body, array: Array, written: bool = False) -> bool:
    """Can a thread load from `array` after it has stored to it?"""
    for stmt in body:
        writes = array in effects(stmt).writes
        written |= writes and isinstance(stmt, For | While)
        if written and any(load.array is array for load in loads(stmt)):
            return True
        if any(may_read_back(inner, array, written) for inner in bodies(stmt)):
            return True
        written |= writes
    return False


def stored_side_by_side(kernel: Kernel, array: Array) -> bool:
    """Do neighbouring threads store to neighbouring elements, going by the first iterations?

    It is a guess about speed, and nothing may rely on it.
    """
    known, seen = Definitions(), set[Var]()
    algebra = Algebra(Ranges(kernel), frozenset(THREAD_IDX[:1]))
    for stmt in walk(kernel.body):
        first = Assign(stmt.counter, stmt.start) if isinstance(stmt, For) else stmt
        if isinstance(first, Assign) and first.target not in seen:
            seen.add(first.target)
            known.step(first)
        elif isinstance(stmt, Store) and stmt.array is array:
            linear = linear_index(known.close(stmt.index[0]), algebra)
            if not (linear and linear.has_unit_stride(THREAD_IDX[0])):
                return False
    return True
