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

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.build import binary, cast, const, loop, offset_index, select, unrolled, within
from fcuda_py.ir.expressions import FALSE, Array, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, placed, rewrite
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, If, Stmt, Store, Transfer
from fcuda_py.ir.types import BOOL, I32
from fcuda_py.transforms.common.transfer_parts import TransferPart, map_parts

_MERGE_COST = 2  # requests: one read and one write
_ZERO = const(0)


def mask_stores(kernel: Kernel, one_at_a_time: bool) -> Kernel:
    """Clear each mask, and make the stores obey it. `one_at_a_time` is true of the blocks."""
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
        return placed(code, stmt.loc) or stmt

    return replace(kernel, body=rewrite(kernel.body, apply)) if words else kernel


def _each_group(mask: Array, lanes: int, counters: list[Var], body: Body, name: str) -> Stmt:
    """Loops over the rows of the mask, and over each row's groups of `lanes` elements."""
    extents = (*mask.shape[:-1], -(-mask.shape[-1] // lanes))
    for counter, extent in reversed(list(zip(counters, extents, strict=True))):
        body = (loop(counter, 0, extent, body, name),)
    return body[0]


def _each_lane(mask: Array, lanes: int, group: Var, visit: Callable[[Expr], Stmt]) -> Stmt:
    """`visit` for each column of one group, side by side."""
    if lanes == 1:
        return visit(group)
    lane, width = Var("lane", I32), mask.shape[-1]
    column = group * lanes + lane
    stmt = If(binary("<", column, width), (visit(column),)) if width % lanes else visit(column)
    return unrolled(lane, lanes, (stmt,))


def _cleared(mask: Array, lanes: int) -> Stmt:
    """The loops that clear the mask, `lanes` marks at a time."""
    *rows, group = counters = [Var("i", I32) for _ in mask.shape]
    clear = _each_lane(mask, lanes, group, lambda column: Store(mask, (*rows, column), FALSE))
    return _each_group(mask, lanes, counters, (clear,), "clear")


def _between_marks(transfer: Transfer, mask: Array) -> Transfer:
    """A store on a wide port, with each row cut down to its first and last marks."""
    shape, lanes = mask.shape[:-1] or (1,), transfer.array.word
    lows, highs = (replace(mask, name=name, type=I32, shape=shape) for name in ("lows", "highs"))
    low, high, first, end = (Var(name, I32) for name in ("low", "high", "first", "end"))
    *rows, group = counters = [Var("i", I32) for _ in mask.shape]
    starts, row = binary("==", group, 0), tuple(rows) or (_ZERO,)

    def note(column: Expr) -> Stmt:
        found = Assign(first, binary("min", first, column)), Assign(end, column + 1)
        return If(Load(mask, (*rows, column)), found)

    survey = (
        Assign(first, const(mask.shape[-1])),
        Assign(end, _ZERO),
        _each_lane(mask, lanes, group, note),
        Assign(low, select(starts, first, binary("min", low, first))),
        Assign(high, select(starts, end, binary("max", high, end))),
        Store(lows, row, low),
        Store(highs, row, high),
    )

    def cut(part: TransferPart, _: Definitions) -> Body:
        *row, column = part.index
        skip, count = Var("skip", I32), Var("marked", I32)
        low, high = (Load(a, tuple(row) or (_ZERO,)) - cast(column, I32) for a in (lows, highs))
        guard = (
            *part.row_guard,
            Assign(skip, binary("max", low, 0)),
            Assign(count, binary("min", high, cast(part.count, I32)) - skip),
            binary(">", count, 0),
        )
        start, index = part.start + cast(skip, part.start.type), offset_index(part.index, skip)
        return replace(part, start=start, index=index, count=count, row_guard=guard).code(transfer)

    start = Declare(lows), Declare(highs), Assign(low, _ZERO), Assign(high, _ZERO)
    setup = *start, _each_group(mask, lanes, counters, survey, "survey")
    return replace(transfer, body=setup + map_parts(transfer, cut, Definitions()).body)


def _flush_marked(copy: Copy, mask: Array, may_merge: bool) -> Body:
    """A masked copy to a narrow port, as a `memcpy` for each run of marks, or a merged one."""
    array, (at,), buffer, start = copy.target, copy.target_index, copy.source, copy.source_index
    line = replace(buffer, name="stage", shape=buffer.shape[-1:])
    i, low, high, runs, run = (Var(name, I32) for name in ("i", "low", "high", "runs", "run"))
    marked, merges = Load(mask, offset_index(start, i)), Var("merges", BOOL)

    def outside(column: Expr) -> tuple[Expr, ...]:
        return (at + cast(column, at.type),)

    is_first = binary("==", runs, 0)
    starts_run = If(
        binary("||", is_first, binary("!=", high, i)),
        (If(is_first, (Assign(low, i),)), Assign(runs, runs + 1)),
    )
    survey = loop(i, 0, copy.count, (If(marked, (starts_run, Assign(high, i + 1))),), "survey")
    fetch = If(merges, (Copy(line, (low,), array, outside(low), high - low),))
    lay = Store(line, (i,), Load(buffer, offset_index(start, i)))
    overlay = loop(i, 0, copy.count, (If(marked, (lay,)),), "overlay")
    flush = Copy(array, outside(i - run), line, (i - run,), run)
    burst = If(binary(">", run, 0), (flush, Assign(run, _ZERO)))
    is_written = binary("||", merges, marked) if may_merge else marked
    goes_on = binary("&&", within(i, low, high - 1), is_written)
    write = loop(i, 0, copy.count + 1, (If(goes_on, (Assign(run, run + 1),), (burst,)),), "runs")
    zeroed = (Assign(variable, _ZERO) for variable in (low, high, runs, run))
    merge = (Assign(merges, binary(">", runs, _MERGE_COST)), fetch) if may_merge else ()
    return Declare(line), *zeroed, survey, *merge, overlay, write
