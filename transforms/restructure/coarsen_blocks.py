"""Merge neighbouring blocks into one, whose bursts are longer and whose tiles are shared.

    i = blockIdx.x * 256 + threadIdx.x   =>   i = blockIdx.x * 4096 + threadIdx.x

A GPU may run any blocks at the same time, so this is always right unless blocks wait for one
another. Where an axis is used only through such a global index, the block simply grows, and then
its size need not even be known. Otherwise each thread works out which of the source's blocks it
belongs to, and each of those gets its own copy of the shared arrays.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.ranges import MAX_BLOCK, Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.threads.axes import axes_read, axes_that_matter
from fcuda_py.analyses.threads.uniformity import uses_atomic_results
from fcuda_py.ir.build import binary, cast, const
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of, on_chip_arrays, uses
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    GRID_DIM,
    THREAD_IDX,
    Array,
    Dim3,
    Expr,
    Space,
    Var,
)
from fcuda_py.ir.kernel import Kernel, Merging, Port, Promise
from fcuda_py.ir.rewrite import find, map_accesses, rename_arrays, substitute_in
from fcuda_py.ir.statements import Assign, Barrier, Body
from fcuda_py.ir.types import I32, U32
from fcuda_py.transforms.common.iteration_space import global_extent, with_global_index
from fcuda_py.transforms.common.simplify import remove_dead_code, simplify
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.regions.form_regions import dissolve_regions, form_regions
from fcuda_py.transforms.regions.predicate_barriers import predicate_barriers

_NOMINAL_BLOCKS = ((1, 1, 1), (256, 1, 1), (16, 16, 1), (16, 4, 4))


@dataclass(frozen=True)
class _Axis:
    """One axis of the grid, and the thread axis along which its merged blocks line up."""

    size: int  # of a block
    factor: int
    group: Var  # stands for the new `blockIdx` while the old one is still about
    place: Var  # likewise for `threadIdx`


def nominal_block(kernel: Kernel) -> Dim3:
    """What the factors multiply: the block, or a usual one where the launch decides."""
    return kernel.block or _NOMINAL_BLOCKS[max(axes_read(kernel.body), default=-1) + 1]


def obstacle_to_merging(kernel: Kernel) -> str | None:
    """Why the kernel's blocks cannot be merged, if they cannot."""
    if uses_atomic_results(kernel.body):
        return "blocks may wait for one another through atomics"
    if not kernel.block and _Merger(kernel, (1, 1, 1)).tied_axes():
        return "the block size is a run-time port, and threads use their place in the block"
    return None


def coarsen_blocks(kernel: Kernel, log: Log, factors: Dim3) -> Kernel:
    """Merge `factors` blocks along each axis, or say in a remark why not."""
    if reason := obstacle_to_merging(kernel):
        log.missed("coarsen-blocks", f"blocks are not merged: {reason}", kernel.loc)
        return kernel
    merged = _Merger(kernel, factors).merged()
    if merged.block == kernel.block:
        log.missed("coarsen-blocks", "blocks are not merged: those all do the same", kernel.loc)
        return kernel
    shape = " x ".join(map(str, merged.block or ())).removesuffix(" x 1").removesuffix(" x 1")
    message = f"{merged.threads // kernel.threads} blocks are merged into one of {shape} threads"
    if not kernel.block:
        message = f"the launch's threads run in tiles of {shape}, whatever its block size"
    log.applied("coarsen-blocks", message, kernel.loc)
    return form_regions(predicate_barriers(simplify(split_webs(merged))))


class _Merger:
    def __init__(self, kernel: Kernel, factors: Dim3) -> None:
        self._kernel = kernel
        self._algebra = Algebra(Ranges(kernel), frozenset())
        matter = axes_that_matter(kernel.body, BLOCK_IDX)
        self._axes = [
            _Axis(size, factors[a] if a in matter else 1, Var("group", U32), Var("place", U32))
            for a, size in enumerate(nominal_block(kernel))
        ]
        self._shared = [a for a in on_chip_arrays(kernel.body) if a.space is Space.SHARED]
        self._changing = [a for a in range(3) if self._axes[a].factor > 1 or not kernel.block]

    def tied_axes(self) -> list[int]:
        """The changing axes along which threads are tied to their blocks."""
        if self._shared or (find(self._kernel.body, Barrier) and not self._kernel.block):
            return self._changing
        read = axes_read(self._with_global_indices(self._changing))
        return [axis for axis in self._changing if axis in read]

    def _with_global_indices(self, axes: list[int]) -> Body:
        """The body with `group` and `place` in place of the global indices of these axes."""
        body, polynomial = dissolve_regions(self._kernel.body), self._algebra.polynomial
        for axis in axes:
            own = self._axes[axis]
            index = own.size * own.factor * polynomial(own.group) + polynomial(own.place)
            size = const(own.size) if self._kernel.block else BLOCK_DIM[axis]
            body = with_global_index(body, axis, index, size, self._algebra)
        return remove_dead_code(replace(self._kernel, body=body)).body

    def merged(self) -> Kernel:
        """The kernel of merged blocks. Tied ones line up along a spare thread axis, if any."""
        kernel, tied = self._kernel, self.tied_axes()
        block = [axis.size for axis in self._axes]
        spare = [a for a in (1, 2) if block[a] == 1 and a not in self._changing]
        body = self._with_global_indices([a for a in self._changing if a not in tied])
        sizes = [Var(size.name, I32) for size in BLOCK_DIM]
        values: dict[Var, Expr] = {BLOCK_DIM[a]: cast(sizes[a], U32) for a in range(3)}
        grid: list[Expr] = list(GRID_DIM)
        present: dict[int, tuple[Assign, int]] = {}
        members: list[tuple[int, Expr]] = []
        for a in self._changing:
            axis = self._axes[a]
            home = spare.pop(0) if a in tied and spare else a
            unit, block[home] = block[home], block[home] * axis.factor
            thread = THREAD_IDX[home]
            member = thread / unit
            values |= {axis.group: BLOCK_IDX[a], axis.place: thread}
            values[BLOCK_IDX[a]] = BLOCK_IDX[a] * axis.factor + member
            values[thread] = thread % unit
            members.insert(0, (axis.factor, cast(member, I32)))
            if kernel.block:
                grid[a], count = _groups(cast(GRID_DIM[a], I32), BLOCK_IDX[a], axis.factor)
                present[home] = Assign(Var(f"merged_{'xyz'[a]}", I32), count), unit
            else:
                grid[a], count = _groups(global_extent(a, sizes[a]), BLOCK_IDX[a], block[a])
                if block[a] > 1:
                    present[a] = Assign(Var(f"threads_{'xyz'[a]}", I32), count), 1
        body = _privatise_shared(substitute_in(body, values), self._shared, members)
        x, y, z = block
        launched = kernel.merging.block if kernel.merging else kernel.block
        merging = Merging(launched, tuple(grid), present)
        merged = replace(kernel, body=body, block=(x, y, z), merging=merging)
        return merged if kernel.block else _with_size_ports(merged, sizes)


def _groups(total: Expr, index: Var, size: int) -> tuple[Expr, Expr]:
    """How many groups of `size` there are, and how many members this one has."""
    groups = (total - 1) / size + 1 if size > 1 else total
    rest = total - cast(index, total.type) * size
    return cast(groups, U32), cast(binary("max", binary("min", rest, size), 1), I32)


def _privatise_shared(body: Body, shared: list[Array], members: list[tuple[int, Expr]]) -> Body:
    """Give each member of a merged block its own copy of the shared arrays."""
    counts, index = tuple(n for n, _ in members), tuple(member for _, member in members)
    copies = {array: replace(array, shape=counts + array.shape) for array in shared}
    body = map_accesses(body, lambda array, at: (array, index + at) if array in copies else None)
    return rename_arrays(body, copies)


def _with_size_ports(kernel: Kernel, sizes: list[Var]) -> Kernel:
    """Add a port for each of the source's block sizes that the design reads."""
    looped = axes_that_matter(kernel.body, BLOCK_IDX)
    read = effects_of(kernel.body).reads.union(*(uses(kernel.grid[axis]) for axis in looped))
    used = [(size, most) for size, most in zip(sizes, MAX_BLOCK, strict=True) if size in read]
    return replace(
        kernel,
        ports=(*kernel.ports, *(Port(size.name, size) for size, _ in used)),
        promises=(*kernel.promises, *(Promise(size, 1, most) for size, most in used)),
    )
