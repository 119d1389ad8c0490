"""Which axes of a block or a grid need a loop?"""

from __future__ import annotations

from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.effects import effects_of, has_collective
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, THREAD_IDX, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.statements import Atomic, Body, Print, Threads
from fcuda_py.ir.types import I32, U32


def axes_that_matter(body: Body, indices: tuple[Var, ...]) -> list[int]:
    """The axes of `indices`, which is `threadIdx` or `blockIdx`, along which the work differs.

    Along an axis that the code never reads, all do the very same. Without a race that leaves what
    doing it once leaves, unless it counts, as an atomic or a `printf` does. A shuffle needs
    the lanes along x.
    """
    counts = any(
        isinstance(stmt, Print) or (isinstance(stmt, Atomic) and stmt.counts and not stmt.volatile)
        for stmt in walk(body)
    )
    read = effects_of(body).reads
    if any(map(has_collective, body)):
        read |= {THREAD_IDX[0]}
    return [axis for axis, index in enumerate(indices) if counts or index in read]


def axes_read(body: Body) -> list[int]:
    """The axes along which the code reads `threadIdx` or `blockIdx`."""
    read = effects_of(body).reads
    return [axis for axis in range(3) if read & {THREAD_IDX[axis], BLOCK_IDX[axis]}]


def block_sizes(kernel: Kernel) -> tuple[Expr, ...]:
    """`blockDim`, as constants where the block's size is fixed."""
    return tuple(const(size, U32) for size in kernel.block) if kernel.block else BLOCK_DIM


def presence(kernel: Kernel) -> dict[int, Expr]:
    """For each axis along which a merged block may be cut short, whether the thread exists."""
    counts = kernel.merging.present if kernel.merging else {}
    return {
        axis: binary("<", cast(THREAD_IDX[axis], I32), parts.target * size)
        for axis, (parts, size) in counts.items()
    }


def thread_stops(region: Threads, kernel: Kernel) -> dict[int, Expr]:
    """Where the region's loop ends along each axis that needs one, innermost first."""
    sizes = block_sizes(kernel)
    axes = [a for a in axes_that_matter(region.body, THREAD_IDX) if int_value(sizes[a]) != 1]
    axes.sort(key=lambda axis: axis != region.axis)
    return {axis: region.limits[axis] or sizes[axis] for axis in axes}


def lane_gap(region: Threads, kernel: Kernel) -> Expr:
    """How many threads lie from one lane to the next.

    A limit that changes at run time does not narrow the gap, so that each lane keeps to its bank.
    """
    if not region.gapped or region.lanes == 1:
        return const(1)
    axis, stop = next(iter(thread_stops(region, kernel).items()))
    most = cast(stop if int_value(stop) else block_sizes(kernel)[axis], I32)
    even = (most + (region.lanes - 1 - region.starts[axis])) / region.lanes
    return even + region.extra_gap
