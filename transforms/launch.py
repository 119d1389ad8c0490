"""Build in what is known of the launch: the block size, and values that are promised exactly."""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import const
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import substitute_in


def specialise_launch(kernel: Kernel) -> Kernel:
    values: dict[Var, Expr] = {}
    for axis, size in enumerate(kernel.block or ()):
        values[BLOCK_DIM[axis]] = const(size, BLOCK_DIM[axis].type)
        if size == 1:
            values[THREAD_IDX[axis]] = const(0, THREAD_IDX[axis].type)
    for promise in kernel.promises:
        if promise.low == promise.high:
            values[promise.variable] = const(promise.low, promise.variable.type)
    return replace(kernel, body=substitute_in(kernel.body, values))
