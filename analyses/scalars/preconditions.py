"""Which tests can a design make once, of its launch, before it does anything else?

A pass that needs such a fact adds the test to `Kernel.preconditions`. The finished design then
stands beside a plain one, which takes the launches that fail it.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.effects import may_fault, uses
from fcuda_py.ir.expressions import GRID_DIM, TRUE, Array, Expr, Var
from fcuda_py.ir.kernel import Kernel


def may_require(kernel: Kernel, test: Expr, memory_ports: int) -> bool:
    """May `test` be a precondition? The plain design may need a second port for each buffer."""
    buffers = sum(isinstance(port.parameter, Array) for port in kernel.ports)
    given = {s for port in kernel.ports for s in port.symbols if isinstance(s, Var)}
    is_of_launch = uses(test) <= given | set(GRID_DIM) and not may_fault(test)
    return test == TRUE or (is_of_launch and bool(uses(test)) and 2 * buffers <= memory_ports)


def requiring(kernel: Kernel, *tests: Expr) -> Kernel:
    """The kernel, which is right only for launches that pass these tests too."""
    needed = (test for test in (*kernel.preconditions, *tests) if test != TRUE)
    return replace(kernel, preconditions=tuple(dict.fromkeys(needed)))
