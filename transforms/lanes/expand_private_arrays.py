"""Give each lane its own row of a private array, so that the lanes' statements may interleave.

threads (4 lanes) { int a[8]; a[k] = v }   =>   threads (4 lanes) { int a[4][8]; a[lane][k] = v }
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import arrays_among, effects, has_collective
from fcuda_py.ir.expressions import LANE, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import add_dimensions, rewrite
from fcuda_py.ir.statements import Declare, Stmt, Threads


def expand_private_arrays(kernel: Kernel, coarsened: bool) -> Kernel:
    """Add the lane as a dimension, where lanes are `coarsened` or run as a warp."""
    partitions = dict(kernel.partitions)

    def spread(region: Stmt) -> Stmt:
        if not (isinstance(region, Threads) and region.lanes > 1):
            return region
        if not (coarsened or has_collective(region)):
            return region
        private = [a for a in arrays_among(effects(region).symbols) if a.space is Space.PRIVATE]
        rows = {array: replace(array, shape=(region.lanes, *array.shape)) for array in private}
        for array, spread in rows.items():
            own = (replace(p, dimension=p.dimension + 1) for p in partitions.pop(array, ()))
            partitions[spread] = (Partition(0, "complete", region.lanes), *own)
        body = add_dimensions(region.body, rows, (LANE,))
        return replace(region, body=(*map(Declare, rows.values()), *body))

    return replace(kernel, body=rewrite(kernel.body, spread), partitions=partitions)
