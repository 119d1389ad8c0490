"""Exchange the block's x axis, along which the lanes lie, with another.

    threads { c[x * n + y] = ... }   =>   threads { c[y * n + x] = ... }

The lanes can then run along the rows of a tile, as its bursts do.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM, THREAD_IDX
from fcuda_py.ir.kernel import Kernel, Merging
from fcuda_py.ir.rewrite import substitute_in, walk
from fcuda_py.ir.statements import Atomic, Collective, Print


def turn_block(kernel: Kernel, log: Log, axis: int) -> Kernel:
    """Exchange x with `axis`, unless something could tell the order of the threads."""
    body = kernel.body
    is_ordered = any(isinstance(stmt, Atomic | Print | Collective) for stmt in walk(body))
    if is_ordered or not (block := kernel.block) or effects_of(body).reads & set(BLOCK_DIM):
        return kernel
    order = [axis if a == 0 else 0 if a == axis else a for a in range(3)]
    merging = kernel.merging or Merging(block, GRID_DIM, {})
    merging = replace(merging, present={order[a]: own for a, own in merging.present.items()})
    body = substitute_in(body, {THREAD_IDX[a]: THREAD_IDX[order[a]] for a in range(3)})
    x, y, z = (block[a] for a in order)
    log.applied("turn", f"the lanes lie along the block's {'xyz'[axis]} axis", kernel.loc)
    return replace(kernel, body=body, block=(x, y, z), merging=merging)
