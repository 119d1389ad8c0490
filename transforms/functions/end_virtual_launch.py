"""Make the design work out its virtual launch from the real one.

    for (blockIdx.x < gridDim.x) A   =>   blocks_x = (w - 1) / 64 + 1; for (blockIdx.x < blocks_x) A

From here on, `gridDim`, the block's size and the limits on a launch are the source's again.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import Code, cast
from fcuda_py.ir.effects import effects_of, uses
from fcuda_py.ir.expressions import GRID_DIM, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import substitute, substitute_in
from fcuda_py.ir.types import U32


def end_virtual_launch(kernel: Kernel) -> Kernel:
    """Start the body with the values that stood for ports, and take those ports away."""
    if not (launch := kernel.virtual):
        return kernel
    code, source = Code(launch.setup), launch.source
    read = effects_of(kernel.body).reads.union(*map(uses, kernel.preconditions))
    grid: dict[Var, Expr] = {
        size: cast(code.let(f"tiles_{axis}", count), U32)
        for axis, size, count in zip("xyz", GRID_DIM, launch.grid, strict=True)
        if size in read
    }
    computed = {assign.target for assign in launch.setup}
    return replace(
        kernel,
        body=(*code, *substitute_in(kernel.body, grid)),
        preconditions=tuple(substitute(test, grid) for test in kernel.preconditions),
        ports=tuple(port for port in kernel.ports if port.parameter not in computed),
        block=source.block,
        promises=source.promises,
        max_blocks=source.max_blocks,
        max_launch=source.max_launch,
        counts=source.counts,  # the space's own tests bound its points
        merging=None,
        virtual=None,
    )
