"""Make a function of each transfer, and of each stretch of computation between transfers.

    load x; for (threads) A; store y   =>   load_x(...); compute(...); store_y(...)

Vitis then builds, and reports on, each as a module of its own. A statement whose scalar result is
needed later stays in the caller, so that arguments go in by value. Tasks and dataflow regions
become functions as they are, which is Vitis's canonical form.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import Live, live_before, live_inside, with_liveness
from fcuda_py.ir.effects import arrays_among, effects, effects_of, variables_among
from fcuda_py.ir.expressions import Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rewrite, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Barrier,
    Body,
    Dataflow,
    Declare,
    For,
    Function,
    Invoke,
    Stmt,
    Task,
    Transfer,
    is_dataflow,
)
from fcuda_py.transforms.functions.describe_tasks import describe_tasks


def outline_tasks(kernel: Kernel) -> Kernel:
    """Replace transfers, computation and tasks by calls of new functions."""
    return replace(kernel, body=describe_tasks(_outline(kernel.body, frozenset())))


def _outline(body: Body, after: Live) -> Body:
    """Outline each part of `body`, after which the symbols in `after` are live."""
    result: list[Stmt] = []  # both are built from the end
    run: list[Stmt] = []
    needed = after

    def end_run() -> None:
        task = tuple(reversed(run))
        loops = [loop for loop in find(task, For) if loop.over == "threads"]
        result.extend([_as_call("compute", task, loops[0].loc)] if loops else run)
        run.clear()

    for stmt, live in reversed(with_liveness(body, after)):
        needed = needed if run else live
        if _is_computation(stmt, needed) and (run or not isinstance(stmt, Barrier)):
            run.append(stmt)
            continue
        end_run()
        if isinstance(stmt, Task | Dataflow) or (isinstance(stmt, For) and is_dataflow(stmt)):
            result.append(_outline_scope(stmt, live))
        elif isinstance(stmt, Transfer):
            result.append(_as_call(f"{stmt.direction}_{stmt.array.name}", stmt.body, stmt.loc))
        elif isinstance(stmt, For) and stmt.over == "threads":
            result.append(stmt)
        else:
            result.append(_outline_inside(stmt, live))
    end_run()
    return tuple(reversed(result))


def _outline_scope(stmt: Task | Dataflow | For, after: Live) -> Invoke:
    """Make one function of a task, a dataflow region or a dataflow loop."""
    if isinstance(stmt, Task):
        has_dataflow = any(map(is_dataflow, walk(stmt.body)))
        body = _outline(stmt.body, after) if has_dataflow else rewrite(stmt.body, _inline_transfer)
        call = _as_call(stmt.name, body, stmt.loc, after)
        return replace(call, function=replace(call.function, purpose=stmt.purpose))
    return _as_call(stmt.name, (_outline_inside(stmt, after),), stmt.loc)


def _inline_transfer(stmt: Stmt) -> Stmt | Body:
    return stmt.body if isinstance(stmt, Transfer) else stmt


def _outline_inside(stmt: Stmt, after: Live) -> Stmt:
    return map_bodies(stmt, lambda inner: _outline(inner, live_inside(stmt, after)))


def _is_computation(stmt: Stmt, needed: Live) -> bool:
    """May it join a `compute` function, after which the symbols in `needed` are live?"""
    walks_grid = isinstance(stmt, For) and stmt.over == "blocks"
    results = variables_among(effects(stmt).writes & needed)
    has_tasks = any(isinstance(s, Transfer | Task) for s in walk([stmt]))
    return not (walks_grid or results or isinstance(stmt, Declare) or has_tasks)


def _as_call(name: str, body: Body, loc: Loc, after: Live = frozenset()) -> Invoke:
    """Call a new function with this body. Its results are the scalars of `after` that it sets."""
    own = {declare.symbol for declare in find(body, Declare)}
    used = effects_of(body)
    inputs = variables_among(live_before(body))
    results = [v for v in variables_among(used.writes & after) if v not in inputs]
    symbols: tuple[Symbol, ...] = (*arrays_among(used.symbols - own), *inputs, *results)
    return Invoke(Function(name, symbols, body, loc, tuple(results)), symbols, loc=loc)
