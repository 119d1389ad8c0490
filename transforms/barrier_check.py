"""Refuse a `__syncthreads` that only some of the live threads reach: a GPU gives it no meaning."""

from __future__ import annotations

from fcuda_py.analyses.divergence import divergent_barriers
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.kernel import Kernel


def check_barriers(kernel: Kernel, log: Log) -> Kernel:
    for found in divergent_barriers(kernel.body):
        if not found.strided:
            raise Refusal(
                "divergent-barrier",
                "only some threads reach this barrier",
                found.barrier,
                f"the condition at {found.cause} depends on the thread",
                "move the barrier out of it, or let the other threads return",
            )
        message = "this barrier is valid only for launches in which all threads loop equally often"
        log.warn("divergent-barrier", message, found.barrier)
    return kernel
