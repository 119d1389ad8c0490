"""Run a block as several smaller ones in turn, so that its tiles are smaller.

    threads (256) { A }   =>   for (part < 2) threads (128) { x += 128 * part; A }

This is the reverse of merging, and is right where the threads share nothing.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.threads.independence import what_ties_threads
from fcuda_py.ir.build import cast, loop
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import GRID_DIM, THREAD_IDX, Dim3, Var
from fcuda_py.ir.kernel import Kernel, Merging
from fcuda_py.ir.rewrite import substitute_in
from fcuda_py.ir.types import I32, U32


def split_blocks(kernel: Kernel, log: Log, parts: Dim3) -> Kernel:
    """Cut the block into so many parts along each axis that they divide, and that is not merged."""
    if not kernel.block or what_ties_threads(kernel.body):
        return kernel
    merging = kernel.merging or Merging(kernel.block, GRID_DIM, {})
    block, body = list(kernel.block), kernel.body
    for axis, (thread, count) in enumerate(zip(THREAD_IDX, parts, strict=True)):
        if count > 1 and block[axis] % count == 0 and axis not in merging.present:
            block[axis] //= count
            part = Var(f"part_{'xyz'[axis]}", I32)
            body = substitute_in(body, {thread: cast(part, U32) * block[axis] + thread})
            each = loop(part, 0, count, body, f"parts_{'xyz'[axis]}")
            body = (replace(each, over="rounds", loc=kernel.loc),)
    if body is kernel.body:
        return kernel
    x, y, z = block
    log.applied("split-blocks", f"each block runs in parts of {x * y * z} threads", kernel.loc)
    return replace(kernel, body=body, block=(x, y, z), merging=merging)
