"""Let a port keep many requests in flight where a pipeline makes one in each iteration.

An access that is no burst waits some 70 cycles for its answer. With the usual 16 requests in
flight, a pipeline that gathers or scatters would start only every fifth cycle.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.hardware.adapter import ASKING_AHEAD
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For
from fcuda_py.transforms.axi.adapters import MIXED_IN_FLIGHT


def overlap_requests(kernel: Kernel, log: Log) -> Kernel:
    """Deepen the adapters of the narrow ports that thread loops access in place."""
    in_place = effects_of(loop for loop in find(kernel.body, For) if loop.over == "threads")

    def deepened(port: Port) -> Port:
        array = port.parameter
        if not (isinstance(array, Array) and array in in_place.symbols) or array.word:
            return port
        adapter = port.interface or ASKING_AHEAD
        if array in in_place.reads:
            adapter = replace(adapter, reads_outstanding=MIXED_IN_FLIGHT)
        if array in in_place.writes:
            adapter = replace(adapter, writes_outstanding=MIXED_IN_FLIGHT)
        message = f"up to {MIXED_IN_FLIGHT} accesses to '{array.name}' are in flight together"
        log.applied("gather", message, array.loc)
        return replace(port, interface=adapter)

    return replace(kernel, ports=tuple(map(deepened, kernel.ports)))
