"""Integer arithmetic in short, for the code that steers a scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.ir.build import (
    Code,
    cast,
    combine,
    const,
    difference,
    loop,
    sum_of,
)
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.expressions import Expr, Var
from fcuda_py.ir.statements import Assign, Body, If
from fcuda_py.ir.types import I64

PIPELINE = Schedule(pipeline=1, flushes=True)


def counters(steps: Sequence[Expr]) -> list[Var]:
    """For the loops of a pass, outermost first."""
    names = ("plane", "row", "step")[-len(steps) :]
    return [Var(name, count.type) for name, count in zip(names, steps, strict=True)]


def sweep(
    position: Sequence[Var], steps: Sequence[Expr], body: Body, schedule: Schedule = PIPELINE
) -> Body:
    """One loop for all axes, so that the pipeline does not drain at the end of each row."""
    if len(position) == 1:
        return (replace(loop(position[0], 0, steps[0], body, "steps"), schedule=schedule),)
    advance: Body = (Assign(position[0], sum_of(position[0], 1)),)
    for counter, count in zip(position[1:], steps[1:], strict=True):
        wrap = Assign(counter, const(0, counter.type)), *advance
        advance = (
            If(
                combine("==", counter, difference(count, 1)),
                wrap,
                (Assign(counter, sum_of(counter, 1)),),
            ),
        )
    code = Code(Assign(counter, const(0, counter.type)) for counter in position)
    total = code.let("turns", combine("*", cast(steps[0], I64), *steps[1:]))
    scan = loop(Var("turn", I64), 0, total, (*body, *advance), "steps")
    return *code, replace(scan, schedule=schedule)
