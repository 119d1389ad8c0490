"""Make a function of each transfer, and of each stretch of computation between transfers.

Vitis then builds, and reports on, each as a module of its own. A statement whose scalar result is
needed later stays in the caller, so that all arguments go in by value.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.liveness import Live, live_before, live_inside, with_liveness
from fcuda_py.ir.effects import arrays_among, effects, effects_of, variables_among
from fcuda_py.ir.expressions import Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Barrier, Body, Declare, For, Function, Invoke, Stmt, Transfer


def outline_tasks(kernel: Kernel) -> Kernel:
    return replace(kernel, body=_outline(kernel.body, frozenset()))


def _outline(body: Body, after: Live) -> Body:
    result: list[Stmt] = []  # both are built from the end
    run: list[Stmt] = []
    needed = after

    def end_run() -> None:
        task = tuple(reversed(run))
        loops = [loop for loop in find(task, For) if loop.over == "threads"]
        result.extend([_call("compute", task, loops[0].loc)] if loops else run)
        run.clear()

    for stmt, live in reversed(with_liveness(body, after)):
        needed = needed if run else live
        if _is_computation(stmt, needed) and (run or not isinstance(stmt, Barrier)):
            run.append(stmt)
            continue
        end_run()
        if isinstance(stmt, Transfer):
            result.append(_call(f"{stmt.direction}_{stmt.array.name}", stmt.body, stmt.loc))
        elif isinstance(stmt, For) and stmt.over == "threads":
            result.append(stmt)
        else:
            result.append(_outline_inside(stmt, live))
    end_run()
    return tuple(reversed(result))


def _outline_inside(stmt: Stmt, after: Live) -> Stmt:
    return map_bodies(stmt, lambda inner: _outline(inner, live_inside(stmt, after)))


def _is_computation(stmt: Stmt, needed: Live) -> bool:
    walks_grid = isinstance(stmt, For) and stmt.over == "blocks"
    results = variables_among(effects(stmt).writes & needed)
    return not (walks_grid or results or isinstance(stmt, Declare) or find([stmt], Transfer))


def _call(name: str, body: Body, loc: Loc) -> Invoke:
    own = {declare.symbol for declare in find(body, Declare)}
    arrays = arrays_among(effects_of(body).symbols - own)
    inputs: tuple[Symbol, ...] = (*arrays, *variables_among(live_before(body)))
    return Invoke(Function(name, inputs, body, loc), inputs, loc=loc)
