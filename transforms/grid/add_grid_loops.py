"""Run the block's program for every block of the grid, one after another.

    A   =>   for (blockIdx.y < gridDim.y) for (blockIdx.x < gridDim.x) A

An axis along which all blocks do the same gets no loop.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.effects import effects, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Body, Declare, Stmt
from fcuda_py.transforms.common.iteration_space import block_axes, loops_over


def add_grid_loops(kernel: Kernel) -> Kernel:
    """Put the body in the grid's loops, and what runs once for the launch around them."""
    body = _declare_shared_arrays(kernel.body, kernel.before_grid)
    counts = kernel.merging.present.values() if kernel.merging else ()
    body = (*(count for count, _ in counts if count.target in effects_of(body).reads), *body)
    body = loops_over(block_axes(replace(kernel, body=body)), body)
    body = kernel.before_grid + body + kernel.after_grid
    return replace(kernel, body=body, before_grid=(), after_grid=())


def _declare_shared_arrays(body: Body, before_grid: Body) -> Body:
    """Declare each shared array at its first use, since none is live from block to block."""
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
