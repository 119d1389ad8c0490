"""In a dataflow loop, no task may read a scalar that a later task wrote an iteration before."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.analyses.scalars.liveness import exposed, killed
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.effects import effects, variables_among
from fcuda_py.ir.expressions import Symbol, Var
from fcuda_py.ir.hls_design import HlsModule
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.statements import Body, For, Scope, Stmt, While


def check_carried_scalars(module: HlsModule) -> Iterator[Diagnostic]:
    for loop in walk((module.top,)):
        if isinstance(loop, For | While) and loop.schedule.dataflow:
            yield from _carried(loop.body)


def _carried(body: Body) -> Iterator[Diagnostic]:
    fresh: set[Symbol] = set()  # set in this iteration
    readers: dict[Var, Stmt] = {}  # the first task that needs the last iteration's value
    for stmt in body:
        if isinstance(stmt, Scope | For | While):  # Vitis may merge other code with any task
            for scalar in variables_among(effects(stmt).writes & readers.keys()):
                message = (
                    f"this task writes '{scalar.name}', which the one at line "
                    f"{readers[scalar].loc.line} reads in the next iteration: keep it in one task"
                )
                yield Diagnostic("error", "dataflow-feedback", message, stmt.loc)
            for scalar in variables_among(exposed(stmt) - fresh):
                readers.setdefault(scalar, stmt)
        fresh |= killed(stmt)
