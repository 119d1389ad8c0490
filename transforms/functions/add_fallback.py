"""Keep a small general design beside one that is built for the typical values of some arguments.

    A   =>   if (levels == 9) { A } else { the general design }

The two are made separately, and meet only in the top function.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import all_of, binary, const
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of, on_chip_arrays
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rename_arrays, rewrite
from fcuda_py.ir.statements import Barrier, If, Task
from fcuda_py.transforms.canonical.assume_values import AssumedValues


def add_fallback(kernel: Kernel, log: Log, values: AssumedValues, fallback: Kernel) -> Kernel:
    """Run `kernel` for these `values` and `fallback` for others. Both lack only their ports."""
    own = {array: replace(array) for array in on_chip_arrays(fallback.body)}
    other = rewrite(rename_arrays(fallback.body, own), lambda s: () if type(s) is Barrier else s)
    tests = (binary("==", variable, const(value, variable.type)) for variable, value in values)
    typical = Task("typical", kernel.body, loc=kernel.loc)
    body = (If(all_of(tests), (typical,), (Task("fallback", other, loc=kernel.loc),)),)

    lacking = effects_of(other).symbols - {s for port in kernel.ports for s in port.symbols}
    ports = [p for p in fallback.ports if isinstance(p.parameter, Array) and p.parameter in lacking]
    spelled = " and ".join(f"{variable.name} = {value}" for variable, value in values)
    message = f"the design is built for {spelled}; a small, slower one beside it takes other values"
    log.applied("specialise", message, kernel.loc)
    return replace(kernel, body=body, ports=(*kernel.ports, *ports))
