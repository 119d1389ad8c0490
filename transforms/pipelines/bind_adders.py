"""Build the lanes' floating-point adders from LUTs, which leaves their DSPs to the multipliers.

    sum += a * b;   =>   sum += a * b;  #pragma HLS bind_op variable=sum op=fadd impl=fabric

The pragma names a variable, so only a sum that is assigned to one can be bound.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite
from fcuda_py.ir.statements import Assign, For, Stmt


def bind_adders(kernel: Kernel, log: Log) -> Kernel:
    """Mark the floating-point sums in loops over lanes to be built without DSPs."""

    def bind(stmt: Stmt) -> Stmt:
        return replace(stmt, in_fabric=True) if isinstance(stmt, Assign) and stmt.adder else stmt

    def in_lanes(stmt: Stmt) -> Stmt:
        is_lanes = isinstance(stmt, For) and stmt.over == "lanes"
        if not is_lanes or (bound := rewrite((stmt,), bind)[0]) == stmt:
            return stmt
        log.applied("adders", "the adders are made of LUTs, to spare DSPs for more lanes", stmt.loc)
        return bound

    return replace(kernel, body=rewrite(kernel.body, in_lanes))
