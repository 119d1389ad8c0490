"""Deal the blocks out to several copies of the design, each with memory ports of its own.

    for (b < n) A   =>   for (b = core; b < n; b += 3) A

`replicate_cores` later makes the copies, and gives `core` its value in each.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import const
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import find, replace_statements
from fcuda_py.ir.statements import Atomic, For
from fcuda_py.transforms.common.flatten import flatten, perfect_nest
from fcuda_py.transforms.common.iteration_space import Share


def deal_blocks(kernel: Kernel, log: Log, cores: int, part: Part) -> Kernel:
    """Flatten the grid's loops into one, of which each core takes every `cores`th iteration."""
    grid = [loop for loop in find(kernel.body, For) if loop.over == "blocks"]
    if reason := _obstacle(kernel, grid, cores, part):
        log.missed("cores", f"one core: {reason}", kernel.loc)
        return kernel
    nest = perfect_nest(grid[0], Definitions(), Ranges(kernel))
    setup, loop = flatten([level for level in nest if level.over == "blocks"])
    first, stride = Share(cores).cyclic()
    loop = replace(loop, start=first, step=const(stride))
    log.applied("cores", f"{cores} cores take the blocks in turn", kernel.loc)
    body = replace_statements(kernel.body, {id(grid[0]): (*setup, loop)})
    return replace(kernel, body=body, counts=kernel.counts | {"blocks"})


def _obstacle(kernel: Kernel, grid: list[For], cores: int, part: Part) -> str | None:
    """Why the blocks must stay on one core, if they must."""
    if not grid:
        return "every block does the same"
    atomic = arrays_among(effects_of(find(kernel.body, Atomic)).writes)
    if shared := next((array for array in atomic if array.space is Space.GLOBAL), None):
        return f"updates of '{shared.name}' through different ports would not be atomic"
    needed = cores * len(buffer_ports(kernel))
    if needed > part.memory_ports:
        return f"{cores} cores need {needed} memory ports, and the part has {part.memory_ports}"
    return None


def buffer_ports(kernel: Kernel) -> list[Port]:
    """The ports to memory, of which each core needs its own."""
    return [port for port in kernel.ports if isinstance(port.parameter, Array)]
