"""The tasks between a stream's port and the computation, which never sees an address.

A row of vectors that lie next to one another is one run. A survey finds the row's first and last
active lanes, so that no word outside them is asked for, whatever form the guard has:

    locate -> runs -> load:   request a batch of runs, and turn their words into vectors
    locate -> runs -> store:  request a batch of runs, and turn vectors into their words

A vector to store holds its lanes' values, and then a mark for each that says whether it counts.
Where data decides the marks, the storing task keeps a batch of vectors, and surveys them itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.hardware.adapter import MOST_AHEAD
from fcuda_py.hardware.memory import LUTRAM_WORDS
from fcuda_py.ir.build import (
    Code,
    all_of,
    any_of,
    binary,
    cast,
    const,
    int_value,
    loop,
    registers,
    select,
    unrolled,
    when,
)
from fcuda_py.ir.directives import Interface, Partition, Schedule, Storage
from fcuda_py.ir.expressions import TRUE, Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.statements import Assign, Body, Declare, Direction, If, Receive, Send, Store
from fcuda_py.ir.types import BOOL, I32, U16, U32, U64, Scalar
from fcuda_py.transforms.axi.adapters import SINGLE_ACCESSES, adapter_for_runs
from fcuda_py.transforms.axi.bursts import Runs, bursts
from fcuda_py.transforms.axi.fifos import MessageFifo, declare_fifo, make_fifo
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.batching.streams import Pattern, Site, Stream
from fcuda_py.transforms.batching.strides import stride_along
from fcuda_py.transforms.batching.sweeps import (
    MEMBERS,
    Sweep,
    at,
    pipeline,
    speculated,
)

_FLUSHING = Schedule(pipeline=1, flushes=True)
_VECTORS_AHEAD = 8  # the adapter's own buffer holds hundreds more
_LONG_ENOUGH = 16  # words in a burst


class Mover(NamedTuple):
    """What serves one stream: its port, its FIFOs, and the code of its tasks by their names."""

    port: Array
    adapter: Interface
    vectors: Array
    channels: Body
    at_each_visit: dict[str, Body]
    for_the_launch: dict[str, Body]  # whose batches then span steps and groups


def mover_for(stream: Stream, sweep: Sweep, algebra: Algebra, visits: Expr | None) -> Mover:
    """The tasks that move the stream's vectors, in a launch that has so many `visits`, if known."""
    site, name, lanes = stream.site, stream.site.array.name, sweep.lanes
    port = replace(site.array, word=lanes if stream.pattern is Pattern.RUN else 0)
    width = 2 * lanes if site.writes else 1 if stream.pattern is Pattern.ONE else lanes
    vectors = make_fifo(f"{name}_vectors", port.type, width)
    channels: Body = (declare_fifo(vectors, _VECTORS_AHEAD),)
    if stream.pattern is not Pattern.RUN:
        verb, move = ("scatter", _scatter) if site.writes else ("gather", _gather)
        task = {f"{verb}_{name}": move(site, sweep, port, vectors)}
        return Mover(port, SINGLE_ACCESSES, vectors, channels, task, {})
    rows, moving = _Rows(stream, sweep, algebra), f"{'store' if site.writes else 'load'}_{name}"
    if any(field.guard is None for field in stream.fields.values()):
        batches = _Batches(rows, port, rows.kept_together, const(rows.count))
        return Mover(port, batches.adapter, vectors, channels, {moving: batches.keep(vectors)}, {})
    runs = MessageFifo(f"{name}_runs", [I32, I32])
    channels += (declare_fifo(runs.fifo, MOST_AHEAD),)
    size = MOST_AHEAD if visits else min(rows.count, MOST_AHEAD)
    batches = _Batches(rows, port, size, (visits or const(1)) * rows.count)
    code = batches.store(runs, vectors) if site.writes else batches.load(runs, vectors)
    locate, task = {f"locate_{name}": rows.locate(runs)}, {moving: code}
    tasks = (locate, task) if visits else (locate | task, {})
    return Mover(port, batches.adapter, vectors, channels, *tasks)


def _is_set(mark: Expr) -> Expr:
    """Is a mark, which has the type of the values, other than zero? No float core is needed."""
    bits = Bitcast(mark, Scalar("uint", mark.type.bits)) if mark.type.is_float else mark
    return cast(bits, BOOL)


def _pipeline(levels: Sequence[tuple[Var, Expr]], body: Body, name: str) -> Body:
    setup, flat = pipeline(levels, body, name, _FLUSHING)
    return *setup, flat


def _gather(site: Site, sweep: Sweep, port: Array, vectors: Array) -> Body:
    """Load an element in each iteration: for one lane or, if they share it, for all."""
    vector, word, lane = sweep.coordinates(), word_of(vectors, "vector"), Var("lane", I32)
    levels, is_wanted, code = sweep.loops(vector, False), Var("is_wanted", BOOL), Code()
    own: Expr = lane if vectors.word > 1 else const(0)
    assert site.guard
    guard = at(site.guard, sweep.thread(vector, own))
    if vectors.word > 1:
        levels.append((lane, const(sweep.lanes)))
    elif sweep.lanes > 1:
        wants = Assign(is_wanted, any_of([is_wanted, at(site.guard, sweep.thread(vector, lane))]))
        code += Assign(is_wanted, const(0, BOOL)), unrolled(lane, sweep.lanes, (wants,))
        guard = is_wanted
    element = Load(port, (at(site.index, sweep.thread(vector, own)),))
    code.append(Store(word, (own,), select(guard, element, const(0, port.type))))
    code += when(binary("==", own, vectors.word - 1), Send(vectors, word))
    return Declare(word), *_pipeline(levels, tuple(code), "elements")


def _scatter(site: Site, sweep: Sweep, port: Array, vectors: Array) -> Body:
    """Store one lane's element in each iteration."""
    vector, word, lane = sweep.coordinates(), word_of(vectors, "vector"), Var("lane", I32)
    levels = sweep.loops(vector, False)
    own: Expr = lane if sweep.lanes > 1 else const(0)
    if sweep.lanes > 1:
        levels.append((lane, const(sweep.lanes)))
    store = Store(port, (at(site.index, sweep.thread(vector, own)),), Load(word, (own,)))
    body = (
        *when(binary("==", own, 0), Receive(word, vectors)),
        If(_is_set(Load(word, (own + sweep.lanes,))), (store,)),
    )
    return Declare(word), *_pipeline(levels, body, "elements")


class _Run(NamedTuple):
    """The words that hold a row's active lanes."""

    origin: Expr  # the index in the row's first lane, which need not be active
    idle: Expr  # words from that of the origin to the run
    words: Expr


def _words(elements: Expr, lanes: int) -> Expr:
    return elements >> lanes.bit_length() - 1


class _Rows:
    """A stream's vectors, cut into pieces of a word's length, as rows that each lie together."""

    def __init__(self, stream: Stream, sweep: Sweep, algebra: Algebra) -> None:
        assert stream.stride
        self._stream, self._sweep, self.lanes = stream, sweep, sweep.lanes
        self._columns = columns = sweep.count(0) if stream.stride.spans_vectors else 1
        pieces = columns * stream.pieces
        # The whole group counts as one vector, since its members must all keep the stride.
        across = stride_along(stream.site.index, MEMBERS, sweep.count(MEMBERS), algebra)
        touches = columns == sweep.count(0) and across and across.step == pieces * sweep.lanes
        # Where the members' rows touch, so many short ones become one.
        joined = sweep.count(MEMBERS) if touches and columns.bit_count() == 1 else 1
        while joined > 1 and joined * pieces > _LONG_ENOUGH:
            joined //= 2
        self._joined, self.length = joined, joined * pieces
        self.count = sweep.vectors * stream.pieces // self.length
        self._skip = alignment_of(stream.stride.rest).modulo(sweep.lanes)
        self.turns = self.length + (self._skip != 0)  # the most words in a row

    @property
    def kept_together(self) -> int:
        """How many rows a task keeps in LUTRAM, in batches of equal size."""
        most = max(LUTRAM_WORDS // self.length, 1)
        return max(size for size in range(1, most + 1) if self.count % size == 0)

    def skip(self, origin: Expr) -> Expr:
        """How far into a word the row starts."""
        return origin & (self.lanes - 1) if self._skip is None else const(self._skip)

    def _thread(self, row: Expr, element: Expr) -> dict[Var, Expr]:
        """`threadIdx` of the thread whose record is the row's number `element`."""
        sweep, joined, width = self._sweep, self._joined, self._columns * self.lanes
        rows_across, rows_each = sweep.count(0) // self._columns, sweep.count(MEMBERS) // joined
        column, row = row % rows_across, row / rows_across
        member = row % rows_each * joined
        if joined > 1:
            member, element = member + _words(element, width), element & (width - 1)
        return sweep.thread([column, row / rows_each, member], element)

    def survey(
        self, row: Expr, piece: Var, is_active: Callable[[Var], Expr], note: Callable[[_Run], Body]
    ) -> tuple[Body, Body]:
        """The code before a loop over rows' pieces, and its body, which notes each row's run."""
        lanes, code, lane = self.lanes, Code(), Var("lane", I32)
        first, end, low, high = (Var(name, I32) for name in ("first", "end", "low", "high"))
        none, starts = const(self.length * lanes), binary("==", piece, 0)
        column = piece * lanes + lane
        found = Assign(first, select(binary("==", end, 0), column, first)), Assign(end, column + 1)
        index = at(speculated(self._stream.site.index), self._thread(row, const(0)))
        origin = code.let("origin", cast(index, I32))
        idle = code.let("idle", _words(low + self.skip(origin), lanes))
        last = _words(high - 1 + self.skip(origin), lanes)
        words = code.let("words", select(binary("<", low, high), last + 1 - idle, const(0)))
        body = (
            Assign(first, none),
            Assign(end, const(0)),
            unrolled(lane, lanes, when(is_active(lane), *found)),
            Assign(low, select(starts, first, binary("min", low, first))),
            Assign(high, select(starts, end, binary("max", high, end))),
            If(binary("==", piece, self.length - 1), (*code, *note(_Run(origin, idle, words)))),
        )
        return (Assign(low, none), Assign(high, const(0))), body

    def locate(self, runs: MessageFifo) -> Body:
        """Send the run of each row."""
        row, piece, stride = Var("row", I32), Var("piece", I32), self._stream.pieces

        def is_active(lane: Var) -> Expr:
            thread = self._thread(row, piece * (self.lanes // stride) + lane / stride)
            offsets: dict[Expr, list[Expr]] = {}
            for offset, field in self._stream.fields.items():
                assert field.guard
                offsets.setdefault(field.guard, []).append(binary("==", lane % stride, offset))
            return any_of(
                all_of([*([any_of(own)] if len(own) < stride else []), at(guard, thread)])
                for guard, own in offsets.items()
            )

        def send(run: _Run) -> Body:
            return runs.send(run.origin, run.idle << U16.bits | run.words)

        setup, body = self.survey(row, piece, is_active, send)
        levels = [(row, const(self.count)), (piece, const(self.length))]
        return *setup, *_pipeline(levels, body, "survey")


class _Batches:
    """Moves `total` rows through a port, with the requests for `size` of them in flight."""

    def __init__(self, rows: _Rows, port: Array, size: int, total: Expr) -> None:
        self._rows, self._port, self._size, self._total = rows, port, size, total
        self.adapter = adapter_for_runs(size, rows.turns)
        self._tables = [
            Array(f"run_{field}", type, (size,), Space.SHARED, temporary=True)
            for field, type in zip(_Run._fields, (I32, U16, U16), strict=True)
        ]

    def _tabled(self, row: Expr, run: _Run) -> Body:
        pairs = zip(self._tables, run, strict=True)
        return tuple(Store(table, (row,), cast(value, table.type)) for table, value in pairs)

    def _each_batch(self, move: Callable[[Expr, Expr], Body]) -> Body:
        """The loop over batches. `move` gets the number of a batch's first row, and its rows."""
        first, code = Var("done", self._total.type), Code(map(Declare, self._tables))
        total = int_value(self._total)
        rows: Expr = const(self._size)
        if total == self._size:
            return *code, *move(const(0), rows)
        if total is None or total % self._size:
            rows = code.let("rows", cast(binary("min", self._total - first, self._size), I32))
        return (loop(first, 0, self._total, (*code, *move(first, rows)), "batches", self._size),)

    def _take_runs(self, runs: MessageFifo, rows: Expr) -> Body:
        row, origin, extent = (Var(name, I32) for name in ("row", "origin", "extent"))
        run = _Run(origin, extent >> U16.bits, extent & U16.max)
        take = *runs.receive(origin, extent), *self._tabled(row, run)
        return _pipeline([(row, rows)], take, "runs")

    def _bursts(
        self, direction: Direction, rows: Expr, move: Callable[[Var, Var, Expr, Expr], Body]
    ) -> Body:
        """The bursts of a batch. `move` gets the row, its turn, its skip, and if a word is due."""
        row, turn, turns = Var("row", I32), Var("turn", I32), self._rows.turns
        origin, idle, words = fields = [Var(field, I32) for field in _Run._fields]
        pairs = zip(fields, self._tables, strict=True)
        look_up = tuple(Assign(field, cast(Load(table, (row,)), I32)) for field, table in pairs)
        first, guard = _words(origin, self._rows.lanes) + idle, (*look_up, binary(">", words, 0))
        each_row = loop(row, 0, rows, (), "rows")
        runs = Runs(direction, self._port, first, words, guard, each_row, self._size, turns)
        is_due = binary("<", cast(turn - idle, U32), cast(words, U32))
        body = *look_up, *move(row, turn, self._rows.skip(origin), is_due)
        return bursts(runs, (replace(loop(turn, 0, turns, body, "words"), schedule=_FLUSHING),))

    def load(self, runs: MessageFifo, vectors: Array) -> Body:
        """Send every piece of every row. What its idle lanes hold means nothing."""
        word, vector = word_of(self._port), word_of(vectors, "vector")
        funnel = _Funnel(word.type, self._rows.lanes)

        def move(row: Var, turn: Var, skip: Expr, is_due: Expr) -> Body:
            read = Declare(word), If(is_due, (Receive(word, self._port),))
            if int_value(skip) == 0:
                return *read, Send(vectors, word)
            shift = funnel.shift(lambda lane: Load(word, (lane,)), skip, vector)
            return *read, *shift, If(binary(">", turn, 0), (Send(vectors, vector),))

        return self._each_batch(
            lambda _, rows: (
                *self._take_runs(runs, rows),
                funnel.declaration,
                *self._bursts("load", rows, move),
            )
        )

    def store(self, runs: MessageFifo, vectors: Array) -> Body:
        """Write the marked lanes of each piece as it arrives."""
        vector, marked = word_of(vectors, "vector"), Var("arrived", U32)

        def take(row: Var, turn: Var) -> _Piece:
            receive = Receive(vector, vectors), *_packed_marks(vector, marked)
            is_due = TRUE if self._rows.turns == self._rows.length else self._has_piece(turn)
            code = Declare(vector), Assign(marked, const(0, U32)), *when(is_due, *receive)
            return _Piece(code, lambda lane: Load(vector, (lane,)), marked)

        return self._each_batch(
            lambda _, rows: (*self._take_runs(runs, rows), *self._write(rows, take))
        )

    def keep(self, vectors: Array) -> Body:
        """Keep a batch of pieces while their marks are surveyed, and then write them."""
        lanes, length = self._rows.lanes, self._rows.length
        values = Array("kept", self._port.type, (self._size * length, lanes), Space.SHARED)
        marks = Array("kept_marks", U32, (self._size * length,), Space.SHARED)
        memories = Declare(values, Storage((Partition(1, "complete", lanes),))), Declare(marks)

        def survey(first: Expr, rows: Expr) -> Body:
            row, piece, lane = (Var(name, I32) for name in ("row", "piece", "lane"))
            vector, marked, place = (
                word_of(vectors, "vector"),
                Var("marked", U32),
                row * length + piece,
            )
            is_marked, note = partial(_has_bit, marked), partial(self._tabled, row)
            setup, code = self._rows.survey(first + row, piece, is_marked, note)
            body = (
                Declare(vector),
                Receive(vector, vectors),
                unrolled(
                    lane, lanes, (Store(values, (place, lane), Load(vector, (lane,))),), "keep"
                ),
                Assign(marked, const(0, U32)),
                *_packed_marks(vector, marked),
                Store(marks, (place,), marked),
                *code,
            )
            return *setup, *_pipeline([(row, rows), (piece, const(length))], body, "survey")

        def take(row: Var, turn: Var) -> _Piece:
            code = Code()
            place = code.let("place", row * length + binary("min", turn, length - 1))
            marked = select(self._has_piece(turn), Load(marks, (place,)), const(0, U32))
            return _Piece(tuple(code), lambda lane: Load(values, (place, lane)), marked)

        return self._each_batch(
            lambda first, rows: (*memories, *survey(first, rows), *self._write(rows, take))
        )

    def _has_piece(self, turn: Var) -> Expr:
        return binary("<", turn, self._rows.length)

    def _write(self, rows: Expr, take: Callable[[Var, Var], _Piece]) -> Body:
        """The bursts of a batch. A word ends one piece, and starts the one that `take` gives."""
        lanes, word, lane = self._rows.lanes, word_of(self._port), Var("lane", I32)
        funnel, enables, marked = _Funnel(word.type, lanes), Var("enables", U64), Var("marked", U64)

        def move(row: Var, turn: Var, skip: Expr, is_due: Expr) -> Body:
            piece = take(row, turn)
            enable = If(_has_bit(marked, lane), (enabled(enables, lane, word.type),))
            return (
                *piece.code,
                *funnel.shift(piece.value, const(lanes) - skip, word),
                Assign(marked, cast(piece.marks, U64) << skip | marked >> lanes),
                Assign(enables, const(0, U64)),
                unrolled(lane, lanes, (enable,), "enable"),
                If(is_due, (Send(self._port, word, enables),)),
            )

        start = funnel.declaration, Assign(marked, const(0, U64))
        return *start, *self._bursts("store", rows, move)


class _Piece(NamedTuple):
    """A word's length of values to store, and the code that fetches them."""

    code: Body
    value: Callable[[Expr], Expr]
    marks: Expr


class _Funnel:
    """A funnel shifter: it holds the last word, and takes one from across it and the next."""

    def __init__(self, type: Scalar, lanes: int) -> None:
        self._held, self.declaration = registers("held", type, (lanes,))

    def shift(self, new: Callable[[Expr], Expr], offset: Expr, result: Array) -> Body:
        """Fill `result` from `offset` into the held word on, and hold the `new` one."""
        lane, lanes = Var("lane", I32), self._held.size
        if int_value(offset) == lanes:
            return Declare(result), unrolled(lane, lanes, (Store(result, (lane,), new(lane)),))
        mixed, declaration = registers("mixed", result.type, (lanes,))
        chosen = select(binary("<", lane, offset), new(lane), Load(self._held, (lane,)))
        mix = Store(mixed, (lane,), chosen), Store(self._held, (lane,), new(lane))
        pick = Store(result, (lane,), Load(mixed, ((lane + offset) & (lanes - 1),)))
        rotate = unrolled(lane, lanes, (pick,), "rotate")
        return declaration, unrolled(lane, lanes, mix, "mix"), Declare(result), rotate


def _packed_marks(vector: Array, bits: Var) -> Body:
    """Set a bit for each lane of the vector that is marked."""
    lane, lanes = Var("lane", I32), vector.size // 2
    mark = cast(_is_set(Load(vector, (lane + lanes,))), U32)
    return (unrolled(lane, lanes, (Assign(bits, bits | mark << lane),), "marks"),)


def _has_bit(bits: Expr, number: Expr) -> Expr:
    return binary("!=", bits >> number & 1, 0)
