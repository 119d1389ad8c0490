"""Give an engine its ports.

Two requests on one port would make an iteration take two cycles, so while the part has ports to
spare, each load of a read-only buffer gets its own. A bundle may have only one reading and one
writing task, so each further engine gets a copy of them all.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.trip_counts import rolled_loops
from fcuda_py.hardware.adapter import ASKING_AHEAD
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array, Expr, Load, Space
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import rewrite_expressions
from fcuda_py.transforms.axi.adapters import SINGLE_ACCESSES
from fcuda_py.transforms.decoupling.trip_counter import TripCounter
from fcuda_py.transforms.functions.assign_ports import share_bundles


def buffers(kernel: Kernel) -> list[Array]:
    """The arrays behind the kernel's pointer ports."""
    return [port.parameter for port in kernel.ports if isinstance(port.parameter, Array)]


def fewest_ports(kernel: Kernel) -> int:
    """The ports that one engine needs, if the buffers that it only reads share one."""
    written = [array for array in buffers(kernel) if array in effects_of(kernel.body).writes]
    return len(written) + (len(written) < len(buffers(kernel)))


def spread_loads(kernel: Kernel, ports: int) -> Kernel:
    """Give further loads of a read-only buffer ports of their own, up to `ports` in all."""
    acts = effects_of(kernel.body)
    sources = {port.parameter: port.source for port in kernel.ports}
    spare, seen, twins = ports - len(buffers(kernel)), set[Array](), list[Port]()

    def own_port(expr: Expr) -> Expr:
        if not isinstance(expr, Load) or expr.array.space is not Space.GLOBAL:
            return expr
        if expr.array in seen and expr.array not in acts.writes and len(twins) < spare:
            twins.append(Port(sources[expr.array], twin := replace(expr.array)))
            return replace(expr, array=twin)
        seen.add(expr.array)
        return expr

    body = rewrite_expressions(kernel.body, own_port)
    return replace(kernel, body=body, ports=(*kernel.ports, *twins))


def choose_adapters(
    kernel: Kernel, wide: dict[Array, Array], ports: int, counter: TripCounter
) -> tuple[Port, ...]:
    """The ports with their bundles and adapters. `wide` gives the ports of whole words.

    `counter` counts the accesses that the engine makes itself.
    """
    acts, in_loops = effects_of(kernel.body), effects_of(rolled_loops(kernel.body)).reads
    written = [array for array in buffers(kernel) if array in acts.writes]
    others = [array for array in buffers(kernel) if array not in acts.writes]
    others.sort(key=lambda array: (array not in acts.reads, array not in in_loops))
    bundles = share_bundles(others, ports - len(written))
    bundles |= {array: len(set(bundles.values())) + n for n, array in enumerate(written)}

    def adapted(port: Port) -> Port:
        if not isinstance(array := port.parameter, Array):
            return port
        adapter = ASKING_AHEAD if array in wide else SINGLE_ACCESSES
        adapter = replace(adapter, bundle=f"gmem{bundles[array]}", period=counter.period(array))
        return Port(port.source, wide.get(array, array), adapter)

    return tuple(map(adapted, kernel.ports))
