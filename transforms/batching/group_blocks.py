"""Make the block an axis of the threads, so that each region serves a group of blocks.

    s[t] = x[blockIdx.x * 256 + t]   =>   s[z][t] = x[(blockIdx.x * 16 + z) * 256 + t]

Each member of a group has its own copy of the shared arrays. A thread's loops move outside the
regions, which are then free of loops.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.threads.uniformity import find_uniformity
from fcuda_py.ir.build import binary, cast, select
from fcuda_py.ir.effects import (
    effects,
    global_arrays,
    may_fault,
    on_chip_arrays,
    uses,
)
from fcuda_py.ir.expressions import BLOCK_IDX, GRID_DIM, THREAD_IDX, Binary, Expr, Space, Var
from fcuda_py.ir.kernel import Kernel, Merging
from fcuda_py.ir.rewrite import (
    find,
    map_accesses,
    rename_arrays,
    rewrite,
    substitute,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import (
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    For,
    If,
    Print,
    Stmt,
    Threads,
    While,
)
from fcuda_py.ir.types import I32, U32
from fcuda_py.transforms.batching.strides import without_chosen_indices
from fcuda_py.transforms.batching.sweeps import MEMBERS
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.regions.form_regions import dissolve_regions, regions_of
from fcuda_py.transforms.regions.predicate_barriers import predicate_body

_CUT = Barrier("cut")


def obstacle_to_grouping(kernel: Kernel) -> str | None:
    """Why the kernel's blocks cannot run in groups, if a look at its statements tells."""
    if not kernel.block or kernel.block[MEMBERS] > 1 or kernel.merging:
        return "the block needs a fixed size, and at most two axes"
    if any(isinstance(stmt, Atomic | Collective | Print) for stmt in walk(kernel.body)):
        return "it has an atomic, a shuffle or a printf"
    if any(a.may_alias or a.volatile for a in global_arrays(kernel.body)):
        return "its accesses to global memory must stay in order"
    return None


def group_blocks(kernel: Kernel, axis: int, members: int) -> Kernel:
    """Group so many `members`, which are neighbours along this axis of the grid."""
    assert kernel.block and members > 1
    body = rewrite(kernel.body, _with_selects)
    body = dissolve_regions(rewrite_known(body, _with_cuts))
    block, member = BLOCK_IDX[axis], THREAD_IDX[MEMBERS]
    body = substitute_in(body, {block: block * members + member})
    shared = (array for array in on_chip_arrays(body) if array.space is Space.SHARED)
    copies = {array: replace(array, shape=(members, *array.shape)) for array in shared}
    own = cast(member, I32)
    body = map_accesses(body, lambda array, at: (array, (own, *at)) if array in copies else None)

    blocks = cast(GRID_DIM[axis], I32)
    grid = [cast((blocks - 1) / members + 1, U32) if a == axis else GRID_DIM[a] for a in range(3)]
    left = binary("max", binary("min", blocks - cast(block, I32) * members, members), 1)
    merging = Merging(kernel.block, tuple(grid), {MEMBERS: (Assign(Var("members", I32), left), 1)})
    width, height, _ = kernel.block
    grouped = replace(
        kernel, body=rename_arrays(body, copies), block=(width, height, members), merging=merging
    )
    body = simplify(split_webs(grouped)).body
    # Only a region can wait for a stream, so what is loaded counts as a thread's own.
    loaded = frozenset(s.target for s in find(body, Assign) if global_arrays((s,)))
    body = predicate_body(body, varying=loaded)
    uniformity = find_uniformity(body, frozenset(), loaded)
    return replace(grouped, body=regions_of(body, uniformity, frozenset()))


def _with_selects(stmt: Stmt) -> Stmt:
    """`if (i < low) i = low` as a choice of values, which has a closed form."""
    if not isinstance(stmt, If) or may_fault(stmt.condition):
        return stmt
    targets = effects(stmt).writes
    target, *others = targets or [None]
    if others or not (isinstance(target, Var) and target.type.is_integer):
        return stmt
    values: list[Expr] = []
    for side in (stmt.then, stmt.otherwise):
        values.append(target)
        for step in side:
            if not isinstance(step, Assign) or may_fault(step.value):
                return stmt
            values[-1] = substitute(step.value, {target: values[-1]})
    return Assign(target, select(stmt.condition, *values), loc=stmt.loc)


def _with_cuts(region: Stmt, known: Definitions) -> Stmt:
    """Cut a region in each loop, and around the global accesses of a single column of threads."""
    if not isinstance(region, Threads):
        return region

    def cut(stmt: Stmt, known: Definitions) -> Stmt | Body:
        if isinstance(stmt, For | While):
            return replace(stmt, body=(_CUT, *stmt.body))
        if isinstance(stmt, If) and global_arrays((stmt,)) and not stmt.otherwise:
            tests = (t for t in conjuncts(known.close(stmt.condition)) if THREAD_IDX[0] in uses(t))
            if any(isinstance(test, Binary) and test.op == "==" for test in tests):
                return _CUT, stmt, _CUT
        return stmt

    body = without_chosen_indices(region.body, known, Space.GLOBAL)
    return replace(region, body=rewrite_known(body, cut, known))
