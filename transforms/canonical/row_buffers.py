"""The buffers through which sweeps reach global memory, and the transfers that fill and empty them.

A buffer holds one strip of each row. The sweeps that read the same elements share one, and so do
those that update them. Where a row is one strip, all of these run in one step, and the row crosses
the chip's edge once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.phases import Phase
from fcuda_py.analyses.memory.sweeps import Stream, excess_of
from fcuda_py.analyses.symbolic.polynomials import ZERO, Algebra, as_number, linear_in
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
from fcuda_py.ir.statements import Assign, Body, Declare, Direction, Transfer
from fcuda_py.ir.types import I32, I64, U32
from fcuda_py.transforms.common.transfer_parts import TransferPart

_WORD_BYTES = 64  # of the widest port


@dataclass(frozen=True)
class Turn:
    """When a phase runs, and which of its iterations then."""

    is_due: Expr
    strip: Expr  # its number
    rounds: int  # in a strip
    team: int  # iterations in a round

    @property
    def length(self) -> int:
        """The iterations in a strip."""
        return self.rounds * self.team

    @property
    def is_pass(self) -> bool:
        """May the row take several strips?"""
        return self.strip != const(0)

    def share_of(self, count: Expr) -> Expr:
        """How many of the first `count` iterations lie in the strip."""
        if self.is_pass:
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
    def place(self) -> object:
        """It is equal for uses whose strips start at the same elements."""
        stream, turn = self.stream, self.turn
        return stream.start, stream.pitch and (stream.pitch, turn.rounds), turn.strip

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

    def __init__(self, served: list[Use], rows: int, algebra: Algebra) -> None:
        self.uses, self._rows, self._algebra = served, rows, algebra
        stream, turn = served[0].stream, served[0].turn
        self.array, self._loc = stream.array, served[0].phase.stmt.loc
        self._length = stream.stride * turn.length
        self.is_common = not self.writers and all(map(self._first_row_serves, served))
        # The tail of a row may be shorter than a round. A port still needs banks for a word.
        needed = max(algebra.ranges.of(use.stream.count).high * use.stream.stride for use in served)
        columns = max(min(self._length, max(needed, _WORD_BYTES // self.array.type.bytes)), 1)
        shape = (columns,) if self.is_common else (rows, columns)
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

    def _first_row_serves(self, use: Use) -> bool:
        """Is the stream the same in all rows, and does the first have it if any does?"""
        algebra, block = self._algebra, BLOCK_IDX[0]

        def holds_before(guard: Expr) -> bool:
            if (excess := excess_of(guard, algebra)) is None:
                return False
            slope, rest = linear_in(excess, algebra.value(block))
            return block not in algebra.inputs(rest) and (as_number(slope) or 0) > 0

        guards = (g for g in (*use.phase.guards, *use.stream.guards) if block in uses(g))
        start, pitch = use.stream.start, use.stream.pitch
        inputs = algebra.inputs(start) | algebra.inputs(pitch or ZERO) | uses(use.stream.count)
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
        alike: dict[object, list[Use]] = {}
        for use in served:
            alike.setdefault(use.place, []).append(use)
        parts = (self._part(own, is_needed).code(transfer) for own in alike.values())
        return replace(transfer, body=placed(sum(parts, ()), transfer.loc))

    def _part(self, served: list[Use], is_needed: Expr) -> TransferPart:
        """A run for each row, or for each round of each row where the rounds lie apart."""
        stream, turn = served[0].stream, served[0].turn
        is_due = all_of([is_needed, _either(use.turn.is_due for use in served)])
        guard, elements = _longest(served)
        first, strip = self._algebra.wrapping(stream.start, U32), cast(turn.strip, U32)
        runs = 1 if stream.pitch is None else turn.rounds
        total = runs if self.is_common else runs * self._rows
        run = Var("row" if runs == 1 else "run", I32)
        row, round_, length = run / runs, run % runs, self._length // runs
        if stream.pitch is None:
            first += strip * length
        else:
            first += (strip * runs + cast(round_, U32)) * self._algebra.wrapping(stream.pitch, U32)
            elements = binary("min", elements - round_ * length, length)
        index = (round_ * length,) if self.is_common else (row, round_ * length)
        which = const(0) if self.is_common else row
        guard, elements, first = (in_row(e, which, self._rows) for e in (guard, elements, first))
        count, at = Var("count", I32), Var("at", I32)
        own = guard, Assign(count, elements), binary(">", count, 0), Assign(at, cast(first, I32))
        if total == 1:
            return TransferPart(at, index, count, guard=(is_due, *own))
        return TransferPart(at, index, count, None, (is_due,), loop(run, 0, total, (), "rows"), own)


def _either(conditions: Iterable[Expr]) -> Expr:
    """Whether any of them holds, with each alternative named once."""

    def alternatives(condition: Expr) -> list[Expr]:
        if isinstance(condition, Binary) and condition.op == "||":
            return alternatives(condition.left) + alternatives(condition.right)
        return [condition]

    return any_of(dict.fromkeys(part for each in conditions for part in alternatives(each)))


def _longest(served: list[Use]) -> tuple[Expr, Expr]:
    """The `extent` that holds those of all the uses that are due."""
    dues: dict[tuple[Expr, Expr], dict[Expr, None]] = {}
    for use in served:
        dues.setdefault(use.extent, {})[use.turn.is_due] = None
    if len(dues) == 1:
        return served[0].extent
    each = (select(all_of([_either(due), has]), n, const(0)) for (has, n), due in dues.items())
    return TRUE, combine("max", *each)


def row_buffers(
    served: list[Use], phases: list[Phase], rows: int, keeps_rows: bool, algebra: Algebra
) -> list[RowBuffer]:
    """Give the uses buffers. Raises `Unknown` if those could change what a thread sees."""
    whole = effects_of(phase.stmt for phase in phases)
    groups: dict[object, list[Use]] = {}
    earlier: Counter[tuple[Array, int]] = Counter()
    for use in served:
        array, tenant = use.stream.array, use.place
        if array not in whole.reads:  # a buffer for each sweep, so that the stores keep their order
            tenant = use.place, use.position
        elif array not in whole.writes and use.turn.is_pass and not keeps_rows:
            tenant = earlier[array, use.position]  # passes never meet in a step, and can take turns
            earlier[array, use.position] += 1
        groups.setdefault((array, use.stream.stride * use.turn.length, tenant), []).append(use)
    if tangled := next(_unordered(list(groups.values()), phases), None):
        raise Unknown(f"its passes write and read different elements of '{tangled.name}'")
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
