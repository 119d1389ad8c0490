"""Fold a loop into the pipeline inside it, which then fills and drains only once.

    for (i < n) { u = f(i); for (t < 16) A }
      =>   for (s < 16 * n) { i = s / 16; u = f(i); t = s % 16; A }

Vitis can flatten some nests by itself, but does not promise to.
"""

from __future__ import annotations

import math
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.ir.build import binary, cast, const, distance, int_value
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import Const, Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions
from fcuda_py.ir.statements import Assign, Barrier, Body, For, If, Stmt
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.pipelines.pipeline_loops import can_pipeline


def flatten_pipelines(kernel: Kernel) -> Kernel:
    ranges = Ranges(kernel)

    def coalesce(outer: Stmt, known: Definitions) -> Stmt | Body:
        if not (isinstance(outer, For) and (found := _pipeline_inside(outer))):
            return outer
        setup, inner = found
        bounds = (map(known.close, expressions(loop)) for loop in (outer, inner))
        fits = math.prod(ranges.most_trips(*three) for three in bounds) <= I32.max
        return _coalesced(outer, setup, inner, Var("step", I32 if fits else I64))

    return replace(kernel, body=rewrite_known(kernel.body, coalesce))


def _pipeline_inside(outer: For) -> tuple[Body, For] | None:
    """The loop's one pipeline, and the assignments before it, which may run in every turn."""
    *setup, inner = [stmt for stmt in outer.body if not isinstance(stmt, Barrier)] or [outer]
    plain = outer.over is None and outer.schedule == Schedule() and int_value(outer.step) == 1
    if not (plain and isinstance(inner, For) and inner is not outer and can_pipeline(inner.body)):
        return None
    if inner.schedule.unroll != 1 or (int_value(inner.start), int_value(inner.step)) != (0, 1):
        return None
    if not all(isinstance(stmt, Assign) for stmt in setup):
        return None
    before, changing = effects_of(setup), {outer.counter, *effects(outer).writes}
    repeats = effects(inner).writes.isdisjoint(before.symbols)
    if not repeats or before.writes & exposed(outer) or not changing.isdisjoint(uses(inner.stop)):
        return None
    arrays = arrays_among(effects(outer).symbols)
    in_place = any(array.space is Space.GLOBAL and not array.word for array in arrays)
    return None if in_place else (tuple(setup), inner)  # each row may be a burst of its own


def _coalesced(outer: For, setup: Body, inner: For, step: Var) -> Body:
    def count(loop: For) -> Expr:
        return cast(distance(loop.start, loop.stop), step.type)

    total = Assign(Var("steps", step.type), count(outer) * count(inner))
    row, turn = outer.counter, inner.counter
    start: Body = ()
    head: Body = ()
    advance: Body = ()
    if (turns := int_value(inner.stop) or 0).bit_count() == 1:
        done = cast(step / turns, row.type)
        head = (
            Assign(row, outer.start + done),
            Assign(turn, cast(step % turns, turn.type)),
        )
    else:
        start = Assign(row, outer.start), Assign(turn, const(0, turn.type))
        carry = Assign(turn, const(0, turn.type)), Assign(row, row + 1)
        advance = Assign(turn, turn + 1), If(binary("==", turn, inner.stop), carry)
    body = (*head, *setup, *inner.body, *advance)
    zero, one = const(0, step.type), const(1, step.type)
    name = "_".join(dict.fromkeys([outer.name, inner.name]))
    stop = total.value if isinstance(total.value, Const) else total.target
    loop = replace(inner, counter=step, start=zero, stop=stop, step=one, body=body, name=name)
    return *[total] * (stop is total.target), *start, loop
