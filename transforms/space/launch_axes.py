"""Start a space from the launch, trim its axes to the data, and join those that run on.

for (x < threads) if (x < n) A(x)             =>   for (x < n) A(x)
for (y < h) for (x < w) A(y * w + x)          =>   for (i < h * w) A(i)
"""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.symbolic.polynomials import as_number, linear_in, product
from fcuda_py.analyses.threads.axes import axes_read, block_sizes
from fcuda_py.ir.build import all_of, binary, cast, const, when
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import BLOCK_IDX, GRID_DIM, THREAD_IDX, Binary, Expr, Var
from fcuda_py.ir.rewrite import find, replace_statements, substitute_in
from fcuda_py.ir.statements import Atomic, If
from fcuda_py.ir.types import I32, I64, U32
from fcuda_py.transforms.common.iteration_space import with_cancelled, with_global_index
from fcuda_py.transforms.space.axes import MARGIN, MOST_POINTS, Axis, IterationSpace


def add_launch_axes(space: IterationSpace) -> None:
    """Add an axis for each global index, or two where threads use their place in the block."""
    if find(space.body, Atomic):  # threads that repeat one another would count
        sizes = zip(THREAD_IDX + BLOCK_IDX, block_sizes(space.kernel) + GRID_DIM, strict=True)
        read = effects_of(space.body).reads
        space.demand(*(binary("==", size, 1) for index, size in sizes if index not in read))
    for a in axes_read(space.body):
        size, blocks = cast(block_sizes(space.kernel)[a], I32), cast(GRID_DIM[a], I32)
        read = effects_of(space.body).reads
        if {THREAD_IDX[a], BLOCK_IDX[a]} <= read:
            counter = space.new_counter("xyz"[a], blocks * size)
            index = space.polynomial(counter)
            body = space.pruned(with_global_index(space.body, a, index, size, space.algebra))
            if a not in axes_read(body):
                space.exchange([], [Axis(counter, blocks * size, a)], body)
                continue
        for builtin, name, extent in (
            (THREAD_IDX[a], "thread", size),
            (BLOCK_IDX[a], "block", blocks),
        ):
            if builtin in read:
                counter = space.new_counter(f"{name}_{'xyz'[a]}", extent)
                space.demand(binary("<=", extent, MOST_POINTS))
                body = substitute_in(space.body, {builtin: cast(counter, U32)})
                space.exchange([], [Axis(counter, extent, a)], body)


def trim_axis(space: IterationSpace) -> bool:
    """End an axis where a guard around all the work ends it. Returns whether one did."""
    for _, stmt, known in space.spine():
        if isinstance(stmt, If) and not stmt.otherwise:
            for guard in (guards := list(conjuncts(stmt.condition))):
                if trimmed := _trimmed(space, guard, known):
                    rest = when(all_of(other for other in guards if other is not guard), *stmt.then)
                    body = replace_statements(space.body, {id(stmt): rest})
                    space.exchange([trimmed[0]], [trimmed[1]], body)
                    return True
    return False


def _trimmed(space: IterationSpace, guard: Expr, known: Definitions) -> tuple[Axis, Axis] | None:
    """The axis that the guard ends, before and after. The launch must reach that far."""
    match known.close(guard):
        case Binary("<" | "<=" as op, index, bound) | Binary(">" | ">=" as op, bound, index):
            found = space.along_one_axis(index) if space.is_fixed(bound) else None
        case _:
            return None
    if not found or found[0].is_tight or (offset := as_number(found[2])) is None:
        return None
    if abs(offset) >= MARGIN or (offset < 0 and index.type != I32):
        return None
    axis, stride, _ = found
    space.demand_no_wrap(axis, stride, const(offset))
    extent = space.count(const(offset - op.count("=")), bound, stride, most=axis.extent)
    return axis, replace(axis, extent=extent, is_tight=True, is_even=())


def join_axes(space: IterationSpace) -> bool:
    """Make one axis of two that are used only as row and column of one run."""
    read = effects_of(space.body).reads
    indices = {space.polynomial(access.index[0]) for access in space.accesses()}
    for row, column in permutations([axis for axis in space.axes if axis.counter in read], 2):
        down, across, width = map(space.polynomial, (row.counter, column.counter, column.extent))
        strides = ((linear_in(i, down)[0], linear_in(i, across)[0]) for i in indices)
        if any(pitch != product(step, width) for pitch, step in strides):
            continue
        extent = row.extent * column.extent
        counter: Var = space.new_counter(column.counter.name, extent)
        values = {column.counter: space.polynomial(counter) - product(width, down)}
        parts = row.counter, column.counter
        body = space.pruned(with_cancelled(space.body, values, parts, space.algebra))
        if effects_of(body).reads.isdisjoint(parts):
            space.demand_even(row, column)
            space.demand(binary("<=", cast(row.extent, I64) * column.extent, MOST_POINTS))
            space.exchange(
                [row, column], [Axis(counter, extent, is_loop=row.is_loop or column.is_loop)], body
            )
            space.steps.append(("rows that follow one another are one run", body[-1]))
            return True
    return False
