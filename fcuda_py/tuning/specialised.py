"""Which of the user's typical arguments is a design worth building for, and with what fallback?"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from fcuda_py.hardware.model.trip_counts import Inputs
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import Array, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For, While
from fcuda_py.options import Options
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import Specialisation, TiledPlan, first_plan
from fcuda_py.pipeline.sequences import fallback_options
from fcuda_py.transforms.canonical.assume_values import AssumedValues
from fcuda_py.tuning.budget import fit

_LARGEST = 64  # a larger value is a size, which changes from launch to launch
_FALLBACK_SHARE = 8  # it gets one part in so many of the BRAM


def specialised_start(manager: PassManager, options: Options) -> TiledPlan | None:
    """The plan for the tuner to start from, if any argument lends itself.

    A refusal on the way needs no remark: nobody asked for this, and the general design stands.
    """
    kernel = manager.regions()
    buffers = sum(isinstance(port.parameter, Array) for port in kernel.ports)
    has_ports = 2 * buffers <= options.target.memory_ports
    plain = kernel.block and options.core_count == 1 and not options.coarsen_blocks
    if not (has_ports and plain and (values := _shaping_values(kernel, options))):
        return None
    with suppress(Refusal):
        fallback = fit(manager, fallback_options(options), options.brams // _FALLBACK_SHARE)
        manager.regions(values)
        return replace(first_plan(options), specialisation=Specialisation(values, fallback))
    return None


def _shaping_values(kernel: Kernel, options: Options) -> AssumedValues:
    """The small whole numbers that tell a loop when to end: a radius, or a number of levels."""
    ends = [loop.condition for loop in find(kernel.body, While)]
    ends += (bound for loop in find(kernel.body, For) for bound in (loop.stop, loop.step))
    shaping = Inputs(kernel.body).behind(symbol for end in ends for symbol in uses(end))
    given = ((port.parameter, options.arguments.get(port.source, "")) for port in kernel.ports)
    return tuple(
        (variable, int(text))
        for variable, text in given
        if isinstance(variable, Var) and variable in shaping and variable.type.is_integer
        if text.isdecimal() and len(text) < 4 and int(text) <= min(_LARGEST, variable.type.max)
    )
