"""Run the block's program for every block of the grid, one after another."""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.threads.axes import axes_that_matter
from fcuda_py.ir.build import const
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.effects import effects, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import BLOCK_IDX, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Body, Declare, For, Stmt
from fcuda_py.ir.types import U32


def add_grid_loops(kernel: Kernel) -> Kernel:
    body = _declare_shared_arrays(kernel.body, kernel.before_grid)
    counts = kernel.merging.present.values() if kernel.merging else ()
    body = (*(count for count, _ in counts if count.target in effects_of(body).reads), *body)
    for axis in axes_that_matter(body, BLOCK_IDX):
        start, step, name = const(0, U32), const(1, U32), f"blocks_{'xyz'[axis]}"
        plain = Schedule(pipeline="off")
        body = (For(BLOCK_IDX[axis], start, kernel.grid[axis], step, body, name, plain, "blocks"),)
    body = kernel.before_grid + body + kernel.after_grid
    return replace(kernel, body=body, before_grid=(), after_grid=())


def _declare_shared_arrays(body: Body, before_grid: Body) -> Body:
    """Nothing in shared memory passes from one block to the next: say so at each first use."""
    declared = {declare.symbol for declare in find(before_grid + body, Declare)}
    waiting: list[Array] = [
        array
        for array in on_chip_arrays(body)
        if array.space is Space.SHARED and array not in declared
    ]
    result: list[Stmt] = []
    for stmt in body:
        result += [Declare(array) for array in waiting if array in effects(stmt).symbols]
        waiting = [array for array in waiting if array not in effects(stmt).symbols]
        result.append(stmt)
    return tuple(result)
