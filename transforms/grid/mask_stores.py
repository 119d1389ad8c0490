"""Write back only the elements of a row that the threads have marked.

A wide port has byte enables for that, but must not be asked for words outside the buffer: so each
row is cut down to the stretch from its first mark to its last. With `memcpy`, each run of marked
elements is one burst. Where that would take more than two, it is cheaper to read that stretch, lay
the marked elements over it, and write it back. That changes no other byte as long as blocks run one
at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fcuda_py.ir.build import binary, cast, const, offset_index, select, unrolled
from fcuda_py.ir.expressions import FALSE, Array, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, For, If, Stmt, Store, Transfer
from fcuda_py.ir.types import BOOL, I32

_MERGE_COST = 2  # requests: one read and one write
_ZERO, _ONE = const(0), const(1)


def mask_stores(kernel: Kernel, one_at_a_time: bool) -> Kernel:
    words = {copy.mask: copy.target.word for copy in find(kernel.body, Copy) if copy.mask}

    def apply(stmt: Stmt) -> Stmt | Body:
        code: Body = ()
        if isinstance(stmt, Declare) and isinstance(mask := stmt.symbol, Array) and mask in words:
            code = stmt, _cleared(mask, words[mask] or 1)
        elif isinstance(stmt, Transfer) and stmt.array.word:
            masks = {copy.mask for copy in find(stmt.body, Copy) if copy.mask}
            code = tuple(_between_marks(stmt, mask) for mask in masks)
        elif isinstance(stmt, Copy) and stmt.mask and not stmt.target.word:
            code = _flush_marked(stmt, stmt.mask, one_at_a_time)
        return rewrite(code, lambda part: replace(part, loc=stmt.loc)) or stmt

    return replace(kernel, body=rewrite(kernel.body, apply)) if words else kernel


def _sweep(mask: Array, lanes: int, name: str, turn_of: Callable[[list[Var], Var], Body]) -> Stmt:
    """Loops over the rows of the mask, and over each row's groups of `lanes` elements."""
    *rows, turn = (Var("i", I32) for _ in mask.shape)
    body = turn_of(rows, turn)
    extents = (*mask.shape[:-1], -(-mask.shape[-1] // lanes))
    for counter, extent in reversed(list(zip((*rows, turn), extents, strict=True))):
        body = (For(counter, _ZERO, const(extent), _ONE, body, name),)
    return body[0]


def _each_lane(mask: Array, lanes: int, turn: Var, visit: Callable[[Expr], Stmt]) -> Stmt:
    if lanes == 1:
        return visit(turn)
    lane, width = Var("lane", I32), mask.shape[-1]
    column = turn * lanes + lane
    stmt = If(binary("<", column, width), (visit(column),)) if width % lanes else visit(column)
    return unrolled(lane, lanes, (stmt,))


def _cleared(mask: Array, lanes: int) -> Stmt:
    def clear(rows: list[Var], turn: Var) -> Body:
        return (_each_lane(mask, lanes, turn, lambda c: Store(mask, (*rows, c), FALSE)),)

    return _sweep(mask, lanes, "clear", clear)


def _between_marks(transfer: Transfer, mask: Array) -> Transfer:
    shape, lanes = mask.shape[:-1] or (1,), transfer.array.word
    lows, highs = (replace(mask, name=name, type=I32, shape=shape) for name in ("lows", "highs"))
    low, high, first, end = (Var(name, I32) for name in ("low", "high", "first", "end"))

    def survey(rows: list[Var], turn: Var) -> Body:
        def note(column: Expr) -> Stmt:
            found = Assign(first, binary("min", first, column)), Assign(end, column + 1)
            return If(Load(mask, (*rows, column)), found)

        starts, row = binary("==", turn, 0), tuple(rows) or (_ZERO,)
        return (
            Assign(first, const(mask.shape[-1])),
            Assign(end, _ZERO),
            _each_lane(mask, lanes, turn, note),
            Assign(low, select(starts, first, binary("min", low, first))),
            Assign(high, select(starts, end, binary("max", high, end))),
            Store(lows, row, low),
            Store(highs, row, high),
        )

    def cut(copy: Stmt) -> Stmt | Body:
        if not isinstance(copy, Copy):
            return copy
        (*row, column), (at,) = copy.source_index, copy.target_index
        skip, count = Var("skip", I32), Var("marked", I32)
        low, high = (Load(a, tuple(row) or (_ZERO,)) - cast(column, I32) for a in (lows, highs))
        at = at + cast(skip, at.type)
        inside = offset_index(copy.source_index, skip)
        return (
            Assign(skip, binary("max", low, 0)),
            Assign(count, binary("min", high, cast(copy.count, I32)) - skip),
            If(
                binary(">", count, 0),
                (replace(copy, target_index=(at,), source_index=inside, count=count),),
            ),
        )

    start = Declare(lows), Declare(highs), Assign(low, _ZERO), Assign(high, _ZERO)
    body = (*start, _sweep(mask, lanes, "survey", survey), *rewrite(transfer.body, cut))
    return replace(transfer, body=body)


def _flush_marked(copy: Copy, mask: Array, may_merge: bool) -> Body:
    array, (at,), buffer, start = copy.target, copy.target_index, copy.source, copy.source_index
    count = copy.count
    line = replace(buffer, name="stage", shape=buffer.shape[-1:])
    i, low, high, runs, run = (Var(name, I32) for name in ("i", "low", "high", "runs", "run"))
    marked, merges = Load(mask, offset_index(start, i)), Var("merges", BOOL)

    def outside(column: Expr) -> tuple[Expr, ...]:
        return (at + cast(column, at.type),)

    def each(first: Expr, stop: Expr, name: str, branch: If) -> For:
        return For(i, first, stop, _ONE, (branch,), name)

    is_first = binary("==", runs, 0)
    starts_run = If(
        binary("||", is_first, binary("!=", high, i)),
        (If(is_first, (Assign(low, i),)), Assign(runs, runs + 1)),
    )
    survey = each(_ZERO, cast(count, I32), "survey", If(marked, (starts_run, Assign(high, i + 1))))
    fetch = If(merges, (Copy(line, (low,), array, outside(low), high - low),))
    overlay = each(
        low, high, "overlay", If(marked, (Store(line, (i,), Load(buffer, offset_index(start, i))),))
    )
    begin = i - run
    burst = If(
        binary(">", run, 0), (Copy(array, outside(begin), line, (begin,), run), Assign(run, _ZERO))
    )
    goes_on = binary(
        "&&", binary("<", i, high), binary("||", merges, marked) if may_merge else marked
    )
    write = each(
        low,
        high + 1,
        "runs",
        If(goes_on, (Assign(run, run + 1),), (burst,)),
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
