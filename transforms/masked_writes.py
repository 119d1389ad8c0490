"""Write back only the elements of a row that the threads have marked.

Each run of marked elements is one burst. Where that would take more than two, it is cheaper to read
the stretch from the first mark to the last, lay the marked elements over it, and write it back.
That changes no other byte as long as blocks run one at a time.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import binary, cast, const, offset_index
from fcuda_py.ir.expressions import FALSE, Array, Expr, Load, Var
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, For, If, Store
from fcuda_py.ir.types import BOOL, I32

_MERGE_COST = 2  # requests: one read and one write
_ZERO, _ONE = const(0), const(1)


def cleared(mask: Array) -> Body:
    counters = tuple(Var("i", I32) for _ in mask.shape)
    body: Body = (Store(mask, counters, FALSE),)
    for counter, extent in reversed(list(zip(counters, mask.shape, strict=True))):
        body = (For(counter, _ZERO, const(extent), _ONE, body, "clear"),)
    return Declare(mask), *body


def flush_marked(
    array: Array, at: Var, buffer: Array, mask: Array, start: tuple[Expr, ...], count: Expr
) -> Body:
    """The row has `count` elements: from `start` on chip, and from `at` in `array`."""
    line = replace(buffer, name="stage", shape=buffer.shape[-1:])
    i, low, high, runs, run = (Var(name, I32) for name in ("i", "low", "high", "runs", "run"))
    marked, merges = Load(mask, offset_index(start, i)), Var("merges", BOOL)

    def outside(column: Expr) -> tuple[Expr, ...]:
        return (binary("+", at, cast(column, at.type)),)

    def each(first: Expr, stop: Expr, name: str, branch: If) -> For:
        return For(i, first, stop, _ONE, (branch,), name)

    is_first = binary("==", runs, 0)
    starts_run = If(
        binary("||", is_first, binary("!=", high, i)),
        (If(is_first, (Assign(low, i),)), Assign(runs, binary("+", runs, 1))),
    )
    survey = each(
        _ZERO, cast(count, I32), "survey", If(marked, (starts_run, Assign(high, binary("+", i, 1))))
    )
    fetch = If(merges, (Copy(line, (low,), array, outside(low), binary("-", high, low)),))
    overlay = each(
        low, high, "overlay", If(marked, (Store(line, (i,), Load(buffer, offset_index(start, i))),))
    )
    begin = binary("-", i, run)
    burst = If(
        binary(">", run, 0), (Copy(array, outside(begin), line, (begin,), run), Assign(run, _ZERO))
    )
    goes_on = binary("&&", binary("<", i, high), binary("||", merges, marked))
    write = each(
        low,
        binary("+", high, 1),
        "runs",
        If(goes_on, (Assign(run, binary("+", run, 1)),), (burst,)),
    )
    zeroed = (Assign(variable, _ZERO) for variable in (low, high, runs, run))
    return (
        Declare(line),
        *zeroed,
        survey,
        Assign(merges, binary(">", runs, _MERGE_COST)),
        fetch,
        overlay,
        write,
    )
