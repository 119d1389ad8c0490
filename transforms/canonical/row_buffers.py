"""The buffers through which sweeps reach global memory, and the transfers that fill and empty them.

A buffer holds one strip of each row. The sweeps that read the same elements share one, and so do
those that update them. Where a row is one strip, all of these run in one step, and the row crosses
the chip's edge once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.phases import Phase
from fcuda_py.analyses.memory.sweeps import Stream, excess_of
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number, linear_in
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import (
    all_of,
    any_of,
    binary,
    cast,
    combine,
    const,
    int_value,
    loop,
    negate,
    select,
)
from fcuda_py.ir.effects import effects, effects_of, uses
from fcuda_py.ir.expressions import BLOCK_IDX, TRUE, Array, Binary, Call, Const, Expr, Space, Var
from fcuda_py.ir.rewrite import placed, rewrite_expression, substitute
from fcuda_py.ir.statements import Assign, Body, Declare, Direction, For, Transfer
from fcuda_py.ir.types import I32, I64, U32
from fcuda_py.transforms.common.transfer_parts import TransferPart


@dataclass(frozen=True)
class Turn:
    """When a phase runs, and which of its iterations then."""

    is_due: Expr
    strip: Expr  # its number
    length: int  # iterations in a strip

    def share_of(self, count: Expr) -> Expr:
        """How many of the first `count` iterations lie in the strip."""
        if self.strip != const(0):
            count = cast(count, I64) - cast(self.strip, I64) * self.length
        return cast(binary("max", binary("min", count, self.length), 0), I32)


@dataclass(frozen=True)
class Use:
    """A stream of the phase that has this position."""

    position: int
    phase: Phase
    stream: Stream
    turn: Turn

    @property
    def extent(self) -> tuple[Expr, Expr]:
        """Whether a row has the stream, and how many of its elements the strip then takes."""
        stream, count = self.stream, self.turn.share_of(self.stream.count)
        elements = count * stream.stride - (stream.stride - stream.width)
        guard = all_of([*self.phase.guards, *stream.guards])
        return guard, elements if stream.stride else binary("min", count, 1)


def in_row(expr: Expr, row: Expr, rows: int) -> Expr:
    """A formula of the block, for one row of a stack."""
    return substitute(without_faults(expr), {BLOCK_IDX[0]: BLOCK_IDX[0] * rows + cast(row, U32)})


def without_faults(expr: Expr) -> Expr:
    """A formula that is safe where the guards around it do not hold, and else the same."""

    def without_zero_divisor(node: Expr) -> Expr:
        match node:
            case Binary("/" | "%", _, by) if by.type.is_integer and not isinstance(by, Const):
                return Binary(node.op, node.left, _not_zero(by))
            case Call(name, (left, by)) if name.startswith(("fcuda_div_", "fcuda_rem_")):
                return replace(node, arguments=(left, _not_zero(by)))
        return node

    return rewrite_expression(expr, without_zero_divisor)


def _not_zero(value: Expr) -> Expr:
    if isinstance(value, Binary) and value.op == "max" and (int_value(value.right) or 0) > 0:
        return value
    return select(binary("==", value, 0), const(1, value.type), value)


class RowBuffer:
    """The strips of some uses, for each of `rows` rows, or once if they are the same in all."""

    def __init__(self, uses_: list[Use], rows: int, algebra: Algebra) -> None:
        self.uses, self._rows, self._algebra = uses_, rows, algebra
        stream, turn = uses_[0].stream, uses_[0].turn
        self.array, self._loc = stream.array, uses_[0].phase.stmt.loc
        self._length = stream.stride * turn.length
        self.is_common = not self.writers and all(map(self._first_row_serves, uses_))
        shape = (max(self._length, 1),) if self.is_common else (rows, max(self._length, 1))
        name = f"{self.array.name}_{'strip' if self.is_common else 'rows'}"
        self.buffer = Array(
            name, self.array.type, shape, Space.SHARED, temporary=True, loc=self._loc
        )

    @property
    def writers(self) -> list[Use]:
        return [use for use in self.uses if use.stream.writes]

    @property
    def is_updated(self) -> bool:
        return bool(self.writers) and any(use.stream.reads for use in self.uses)

    @property
    def is_swept(self) -> bool:
        """Does it grow with the strips?"""
        return bool(self._length and isinstance(self.uses[0].phase.stmt, For))

    def _first_row_serves(self, use: Use) -> bool:
        """Is the stream the same in all rows, and does the first have it if any does?"""
        algebra, block = self._algebra, BLOCK_IDX[0]

        def holds_before(guard: Expr) -> bool:
            if (excess := excess_of(guard, algebra)) is None:
                return False
            slope, rest = linear_in(excess, algebra.value(block))
            return block not in algebra.inputs(rest) and (as_number(slope) or 0) > 0

        guards = (g for g in (*use.phase.guards, *use.stream.guards) if block in uses(g))
        inputs = algebra.inputs(use.stream.start) | uses(use.stream.count)
        return block not in inputs and all(map(holds_before, guards))

    def before(self, is_whole: Expr) -> Body:
        """What goes ahead of its first use. `is_whole` tells that one step has all of them."""
        readers = [use for use in self.uses if use.stream.reads]
        if not readers:
            return (Declare(self.buffer, loc=self._loc),)
        is_needed = TRUE if self.uses[0].stream.reads else negate(is_whole)
        load = self._transfer("load", readers, is_needed)
        return (replace(load, body=(Declare(self.buffer, loc=self._loc), *load.body)),)

    def after(self) -> Body:
        """What follows its last use."""
        return (self._transfer("store", self.writers, TRUE),) if self.writers else ()

    def _transfer(self, direction: Direction, served: list[Use], is_needed: Expr) -> Transfer:
        transfer = Transfer(direction, self.array, self.buffer, (), loc=served[0].phase.stmt.loc)
        dues: dict[tuple[Expr, Expr], dict[Expr, None]] = {}
        for use in served:
            dues.setdefault(use.extent, {})[use.turn.is_due] = None
        is_due = all_of([is_needed, any_of(dict.fromkeys(use.turn.is_due for use in served))])
        if len(dues) == 1:
            ((guard, count),) = dues
        else:
            each = (select(all_of([any_of(d), g]), n, const(0)) for (g, n), d in dues.items())
            guard, count = TRUE, combine("max", *each)
        body = self._one_strip(transfer, is_due, guard, count)
        return replace(transfer, body=placed(body, transfer.loc))

    def _one_strip(self, transfer: Transfer, is_due: Expr, guard: Expr, elements: Expr) -> Body:
        row, count, at = Var("row", I32), Var("count", I32), Var("at", I32)
        use, rows = self.uses[0], loop(row, 0, self._rows, (), "rows")
        first = self._algebra.wrapping(use.stream.start, U32)
        first = cast(first + cast(use.turn.strip, U32) * self._length, I32)
        which = const(0) if self.is_common else row
        guard, elements, first = (in_row(e, which, self._rows) for e in (guard, elements, first))
        own = guard, Assign(count, elements), binary(">", count, 0), Assign(at, first)
        if self.is_common:
            return TransferPart(at, (const(0),), count, guard=(is_due, *own)).code(transfer)
        return TransferPart(at, (row, const(0)), count, None, (is_due,), rows, own).code(transfer)


def row_buffers(
    uses_: list[Use], phases: list[Phase], rows: int, algebra: Algebra
) -> list[RowBuffer]:
    """Give the uses buffers. Raises `Unknown` if those could change what a thread sees."""
    whole = effects_of(phase.stmt for phase in phases)
    groups: dict[object, list[Use]] = {}
    for use in uses_:
        stream, turn = use.stream, use.turn
        # What is only written has a buffer for each sweep, so that the stores keep their order.
        owner = None if stream.array in whole.reads else use.position
        key = stream.array, stream.start, stream.stride * turn.length, turn.strip, owner
        groups.setdefault(key, []).append(use)
    for array in dict.fromkeys(_unordered(list(groups.values()), phases)):
        raise Unknown(f"its passes write different elements of '{array.name}' from those they read")
    return [RowBuffer(group, rows, algebra) for group in groups.values()]


def _unordered(groups: list[list[Use]], phases: list[Phase]) -> Iterator[Array]:
    """The written arrays for which one element might stand in two places at once."""
    whole = effects_of(phase.stmt for phase in phases)
    streams = Counter((use.stream.array, use.position) for group in groups for use in group)
    for group in groups:
        if (array := group[0].stream.array) not in whole.writes:
            continue
        users = {n for n, phase in enumerate(phases) if array in effects(phase.stmt).symbols}
        is_alone = users == {use.position for use in group} or array not in whole.reads
        is_alike = len({(use.extent, use.stream.width, use.phase.in_lap) for use in group}) == 1
        if not (is_alone and is_alike) or any(streams[array, use.position] > 1 for use in group):
            yield array
