"""Make a function of the design, and call it once for each core, with memory ports of its own.

    A   =>   core(id) { A }   dataflow { core(0); core(1); core(2) }

What follows the blocks merges a core's partial results into memory. It runs for one core after
another, through one port, once all are done.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.ir.build import const, split_index
from fcuda_py.ir.directives import Partition, Schedule, Storage
from fcuda_py.ir.effects import arrays_among, effects, effects_of
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel, Port, Record
from fcuda_py.ir.rewrite import find, replace_statements, walk
from fcuda_py.ir.source import NOWHERE
from fcuda_py.ir.statements import Body, Dataflow, Declare, For, Function, Invoke, Stmt, Store
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.iteration_space import CORE
from fcuda_py.transforms.grid.deal_blocks import buffer_ports


def replicate_cores(kernel: Kernel, cores: int, name: str = "core") -> Kernel:
    """Run `cores` copies of a finished design, if its work was dealt out by `CORE`."""
    dealt = [n for n, stmt in enumerate(kernel.body, 1) if CORE in effects(stmt).reads]
    if not dealt:
        return kernel
    work, merge = kernel.body[: dealt[-1]], kernel.body[dealt[-1] :]
    moved = [d for d in find(work, Declare) if d.symbol in effects_of(merge).symbols]
    work = replace_statements(work, {id(declare): () for declare in moved})
    passed = [d for d in moved if d.symbol in effects_of(work).symbols]
    merge = (*(d for d in moved if d not in passed), *merge)
    given = [CORE, *(s for port in kernel.ports for s in port.symbols), *(d.symbol for d in passed)]
    core, merger = (_function(*part, given) for part in ((name, work), ("merge", merge)))
    ports, tables, calls, merges = list(kernel.ports), list(passed), [], []
    in_structs = [s for p in kernel.ports if isinstance(p.parameter, Record) for s in p.symbols]
    members, copies = [s for s in in_structs if s in core.parameters], list[Stmt]()
    for number in range(cores):
        own: dict[Symbol, Expr | Array] = {CORE: const(number)}
        for declare in passed if number else ():
            table = declare.symbol
            assert isinstance(table, Array)
            own[table] = twin = _replica(table, f"{table.name}_{number}", table.space)
            tables.append(replace(declare, symbol=twin))
        for member in arrays_among(members):  # an array has one reader in a dataflow region
            own[member] = twin = _replica(member, member.name, Space.SHARED)
            registers = tuple(Partition(d, "complete", n) for d, n in enumerate(twin.shape))
            tables.append(Declare(twin, Storage(registers)))
            copies.append(_copy_loop(member, twin))
        if merge:
            merges.append(_call(merger, own))
        for port in buffer_ports(kernel) if number else ():
            array = port.parameter
            assert isinstance(array, Array) and port.interface
            own[array] = alias = replace(array, name=f"{array.name}_{number}")
            adapter = replace(port.interface, bundle=f"{port.interface.bundle}_{number}")
            if array in core.parameters:
                ports.append(Port(port.source, alias, adapter))
        calls.append(_call(core, own))
    body: Body = (Dataflow(tuple(calls)),)
    if merge or members:  # a task's argument must be a plain variable
        everything = [*(s for port in ports for s in port.symbols), *(d.symbol for d in tables)]
        body = (*tables, *copies, _call(_function("cores", body, everything), {}), *merges)
    return replace(kernel, ports=tuple(ports), body=body)


def _replica(array: Array, name: str, space: Space) -> Array:
    return Array(name, array.type, array.shape, space, replica=True)


def _copy_loop(source: Array, target: Array) -> For:
    i = Var("i", I32)
    index = split_index(i, source.shape)
    move = Store(target, index, Load(source, index))
    return For(i, const(0), const(source.size), const(1), (move,), "copy", Schedule(pipeline=1))


def _function(name: str, body: Body, given: list[Symbol]) -> Function:
    """A function whose parameters are those of `given` that the body needs."""
    needed = live_before(body) | set(arrays_among(effects_of(body).symbols))
    loc = next((stmt.loc for stmt in walk(body) if stmt.loc.line), NOWHERE)
    return Function(name, tuple(symbol for symbol in given if symbol in needed), body, loc)


def _call(function: Function, own: Mapping[Symbol, Expr | Array]) -> Invoke:
    """Call it with its own parameters as arguments, except those that `own` replaces."""
    return Invoke(function, tuple(own.get(p, p) for p in function.parameters), loc=function.loc)
