"""Write back only the elements of a row that the threads have marked.

A wide port has byte enables for that. With `memcpy`, each run of marked elements is one burst.
Where that would take more than two, it is cheaper to read the stretch from the first mark to the
last, lay the marked elements over it, and write it back. That changes no other byte as long as
blocks run one at a time.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import binary, cast, const, offset_index
from fcuda_py.ir.expressions import FALSE, Array, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32
from fcuda_py.transforms.words import unrolled

_MERGE_COST = 2  # requests: one read and one write
_ZERO, _ONE = const(0), const(1)


def apply_masks(kernel: Kernel, one_at_a_time: bool) -> Kernel:
    words = {copy.mask: copy.target.word for copy in find(kernel.body, Copy) if copy.mask}

    def apply(stmt: Stmt) -> Stmt | Body:
        code: Body = ()
        if isinstance(stmt, Declare) and isinstance(mask := stmt.symbol, Array) and mask in words:
            code = stmt, _cleared(mask, words[mask] or 1)
        elif isinstance(stmt, Copy) and stmt.mask and not stmt.target.word:
            code = _flush_marked(stmt, stmt.mask, one_at_a_time)
        return rewrite(code, lambda part: replace(part, loc=stmt.loc)) or stmt

    return replace(kernel, body=rewrite(kernel.body, apply)) if words else kernel


def _cleared(mask: Array, lanes: int) -> Stmt:
    *rows, turn = (Var("i", I32) for _ in mask.shape)
    lane, width = Var("lane", I32), mask.shape[-1]
    column = binary("+", binary("*", turn, lanes), lane) if lanes > 1 else turn
    stmt: Stmt = Store(mask, (*rows, column), FALSE)
    if lanes > 1:
        stmt = unrolled(
            lane, lanes, (If(binary("<", column, width), (stmt,)) if width % lanes else stmt,)
        )
    extents = (*mask.shape[:-1], -(-width // lanes))
    for counter, extent in reversed(list(zip((*rows, turn), extents, strict=True))):
        stmt = For(counter, _ZERO, const(extent), _ONE, (stmt,), "clear")
    return stmt


def _flush_marked(copy: Copy, mask: Array, may_merge: bool) -> Body:
    array, (at,), buffer, start = copy.target, copy.target_index, copy.source, copy.source_index
    count = copy.count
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
    goes_on = binary(
        "&&", binary("<", i, high), binary("||", merges, marked) if may_merge else marked
    )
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
        *((Assign(merges, binary(">", runs, _MERGE_COST)), fetch) if may_merge else ()),
        overlay,
        write,
    )
