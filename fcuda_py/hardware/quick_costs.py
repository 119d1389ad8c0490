"""Rough costs of IR, for choices that are made before there is a design to estimate."""

from __future__ import annotations

from fcuda_py.analyses.scalars.trip_counts import unrolled_copies
from fcuda_py.hardware.operators import dsp_count, operator
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.rewrite import bodies, expressions
from fcuda_py.ir.statements import Assign, Body


def dsps_of(body: Body, part: Part, fabric: bool = False) -> int:
    """The DSPs that one lane takes. With `fabric`, the adders that can do without DSPs do."""
    total = 0
    for stmt in body:
        total += sum(dsp_count(expr, part) for expr in expressions(stmt))
        if fabric and isinstance(stmt, Assign) and stmt.adder:
            total -= operator(stmt.value, part).dsp
        total += unrolled_copies(stmt) * sum(dsps_of(inner, part, fabric) for inner in bodies(stmt))
    return total
