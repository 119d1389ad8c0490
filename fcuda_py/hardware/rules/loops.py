"""Loops that will not be pipelined or unrolled as asked, and `dependence` pragmas that lie."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.hardware.model.circuit import MANY_COPIES
from fcuda_py.hardware.model.scheduling import Scheduled
from fcuda_py.hardware.model.steps import Pipeline, ScheduledDesign, Straight, all_steps, statements
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.hls_design import HlsModule
from fcuda_py.ir.rewrite import bodies, walk
from fcuda_py.ir.statements import Copy, For, Scope, Stmt, While


def check_loops(design: ScheduledDesign) -> Iterator[Diagnostic]:
    yield from _defeated(design)
    yield from _conflicts(design.target.module)
    for step in all_steps(design.top):
        if isinstance(step, Straight | Pipeline) and step.circuit.copies > MANY_COPIES:
            count = f"{'' if step.circuit.complete else 'over '}{step.circuit.copies}"
            message = f"this unrolls into {count} copies of loop bodies: unroll by a smaller factor"
            loops = [s for s in walk(statements(step)) if isinstance(s, For | While)]
            loop = step.nest[-1] if isinstance(step, Pipeline) else loops[0]
            yield Diagnostic("error", "oversized-unroll", message, loop.loc)
        if isinstance(step, Pipeline):
            yield from _pipeline(step, design.scheduled[step.circuit])


def _defeated(design: ScheduledDesign) -> Iterator[Diagnostic]:
    for asked, obstacle in design.defeated:
        if isinstance(obstacle, Copy):
            message = f"memcpy cannot be part of the pipeline at line {asked.loc.line}: use a loop"
            yield Diagnostic("error", "memcpy-in-pipeline", message, obstacle.loc)
        elif asked is obstacle:
            message = "this loop's trip count is not a constant, so it cannot be unrolled fully"
            yield Diagnostic("error", "variable-bound", message, obstacle.loc)
        else:
            message = (
                f"this loop's trip count is not a constant, so it cannot be unrolled into the "
                f"pipeline at line {asked.loc.line}: give it a fixed bound, or pipeline it instead"
            )
            yield Diagnostic("error", "variable-bound", message, obstacle.loc)


def _conflicts(module: HlsModule) -> Iterator[Diagnostic]:
    def asked(stmt: Stmt) -> Schedule:
        if isinstance(stmt, Scope) and stmt.label in module.callees:
            return module.callees[stmt.label].schedule
        return stmt.schedule if isinstance(stmt, For | While) else Schedule()

    flattened = {d.loop for d in module.directives if d.name == "loop_flatten" and d.is_on}
    for outer in walk((module.top,)):
        if not isinstance(asked(outer).pipeline, int):
            continue
        if asked(outer).dataflow:
            message = "'pipeline' and 'dataflow' cannot share a body"
            yield Diagnostic("error", "pragma-conflict", message, outer.loc)
        for inner in walk(bodies(outer)[0]):
            below, where = asked(inner), f"under the pipeline at line {outer.loc.line}"
            if below.dataflow:
                message = f"Vitis ignores 'dataflow' {where}"
                yield Diagnostic("error", "pragma-conflict", message, inner.loc)
            is_partial = isinstance(below.pipeline, int) or below.unroll not in (1, "full")
            if isinstance(inner, For | While) and (is_partial or inner.loc in flattened):
                message = f"this loop is unrolled fully {where}, whatever its own pragma asks"
                yield Diagnostic("warning", "pragma-conflict", message, inner.loc)


def _pipeline(step: Pipeline, scheduled: Scheduled) -> Iterator[Diagnostic]:
    loc, asked = step.nest[-1].loc, step.asked
    if (
        not asked.timing_first
        and isinstance(asked.pipeline, int)
        and scheduled.interval > asked.pipeline
    ):
        cause = scheduled.reported_limit.cause
        message = f"II={asked.pipeline} is asked, and an estimated {scheduled.interval} is reached"
        yield Diagnostic("remark", "missed-interval", f"{message}, because of {cause}", loc)
    for recurrence in scheduled.violated:
        flattened = ", once the loops around it are flattened" if len(step.nest) > 1 else ""
        message = (
            f"the dependence pragma on '{recurrence.symbol.name}' is untrue: an element is read "
            f"{recurrence.distance} iterations after its write starts{flattened}"
        )
        yield Diagnostic("error", "untrue-dependence", message, loc)
