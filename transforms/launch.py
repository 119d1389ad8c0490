"""Build in what is known of the launch, and drop the axes that the kernel cannot tell apart."""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import const, refold
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite_expressions, walk
from fcuda_py.ir.statements import Atomic, Body, Print


def specialise_launch(kernel: Kernel) -> Kernel:
    values: dict[Var, Expr] = {}
    for axis, size in enumerate(kernel.block or ()):
        values[BLOCK_DIM[axis]] = const(size, BLOCK_DIM[axis].type)
        if size == 1:
            values[THREAD_IDX[axis]] = const(0, THREAD_IDX[axis].type)
    for promise in kernel.promises:
        if promise.low == promise.high:
            values[promise.variable] = const(promise.low, promise.variable.type)
    body = rewrite_expressions(
        kernel.body, lambda e: values.get(e, e) if isinstance(e, Var) else refold(e)
    )
    return replace(kernel, body=body)


def axes_that_matter(body: Body, indices: tuple[Var, ...]) -> list[int]:
    """The axes of `threadIdx` or `blockIdx` that need a loop.

    Along an axis that the code never reads, all do the very same. Without a race that leaves what
    doing it once leaves, unless it counts, as an atomic or a `printf` does.
    """
    counts = any(isinstance(stmt, Atomic | Print) for stmt in walk(body))
    read = effects_of(body).reads
    return [axis for axis, index in enumerate(indices) if counts or index in read]
