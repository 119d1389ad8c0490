"""Deal the blocks out to several copies of the design, each with memory ports of its own.

for (b < n) A   =>   core(id) { for (b = id; b < n; b += 3) A }
                         dataflow { core(0); core(1); core(2) }
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.definitions import Definitions
from fcuda_py.analyses.liveness import live_before
from fcuda_py.analyses.ranges import Ranges
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import const
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Expr, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import find, replace_statements
from fcuda_py.ir.statements import Atomic, Dataflow, For, Function, Invoke
from fcuda_py.ir.types import I32
from fcuda_py.transforms.flattening import ASSUMPTION, flatten, perfect_nest

CORE = Var("core", I32)


def deal_blocks(kernel: Kernel, cores: int, part: Part, log: Log) -> Kernel:
    """Leaves `CORE` for `replicate_cores` to give a value."""
    grid = [loop for loop in find(kernel.body, For) if loop.over == "blocks"]
    if reason := _obstacle(kernel, grid, cores, part):
        log.missed("cores", f"one core: {reason}", kernel.loc)
        return kernel
    nest = perfect_nest(grid[0], Definitions(), Ranges(kernel))
    setup, loop = flatten([level for level in nest if level.over == "blocks"], CORE, cores)
    log.applied("cores", f"{cores} cores take the blocks in turn", kernel.loc)
    body = replace_statements(kernel.body, {id(grid[0]): (*setup, loop)})
    return replace(kernel, body=body, assumptions=(*kernel.assumptions, ASSUMPTION))


def _obstacle(kernel: Kernel, grid: list[For], cores: int, part: Part) -> str | None:
    if not grid:
        return "every block does the same"
    atomic = arrays_among(effects_of(find(kernel.body, Atomic)).writes)
    if shared := next((array for array in atomic if array.space is Space.GLOBAL), None):
        return f"updates of '{shared.name}' through different ports would not be atomic"
    needed = cores * len(_buffers(kernel))
    if needed > part.memory_ports:
        return f"{cores} cores need {needed} memory ports, and the part has {part.memory_ports}"
    return None


def _buffers(kernel: Kernel) -> list[Port]:
    return [port for port in kernel.ports if isinstance(port.parameter, Array)]


def replicate_cores(kernel: Kernel, cores: int) -> Kernel:
    """Needs a finished design."""
    if CORE not in (inputs := live_before(kernel.body)):
        return kernel
    used = effects_of(kernel.body).symbols
    given = [symbol for port in kernel.ports for symbol in port.symbols]
    parameters = (CORE, *(s for s in given if s in (used if isinstance(s, Array) else inputs)))
    function = Function("core", parameters, kernel.body, kernel.loc)
    ports, calls = list(kernel.ports), []
    for core in range(cores):
        own: dict[Symbol, Expr | Array] = {CORE: const(core)}
        for port in _buffers(kernel) if core else ():
            array = port.parameter
            assert isinstance(array, Array) and port.interface
            own[array] = twin = replace(array, name=f"{array.name}_{core}")
            adapter = replace(port.interface, bundle=f"{port.interface.bundle}_{core}")
            ports += [Port(port.source, twin, adapter)] * (array in used)
        calls.append(Invoke(function, tuple(own.get(p, p) for p in parameters), loc=kernel.loc))
    return replace(kernel, ports=tuple(ports), body=(Dataflow(tuple(calls)),))
