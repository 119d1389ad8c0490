"""The tasks between a site's port and the computation, which never sees an address.

A row of vectors that lie next to one another is one run. A survey finds the row's first and last
active lanes, so that no word outside them is asked for, whatever form the guard has:

    load    locate: survey the guard  ->  load: request a batch of runs, and turn words into vectors
    store   keep a batch of vectors, survey their marks, request the runs, and turn them into words

A vector to store holds its lanes' values, and then a mark for each that says whether it counts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.hardware.adapter import MOST_AHEAD
from fcuda_py.hardware.memory import LUTRAM_WORDS
from fcuda_py.ir.build import (
    Code,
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
from fcuda_py.ir.expressions import Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.statements import Assign, Body, Declare, If, Receive, Send, Store
from fcuda_py.ir.types import BOOL, I32, U16, U32, U64, Scalar
from fcuda_py.transforms.axi.adapters import SINGLE_ACCESSES, adapter_for_runs
from fcuda_py.transforms.axi.bursts import Runs, bursts
from fcuda_py.transforms.axi.fifos import MessageFifo, declare_fifo, make_fifo
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.batching.streams import Pattern, Site
from fcuda_py.transforms.batching.sweeps import (
    MEMBERS,
    Sweep,
    at,
    pipeline,
    speculated,
    stride_along,
)

_FLUSHING = Schedule(pipeline=1, flushes=True)
_VECTORS_AHEAD = 8  # the adapter's own buffer holds hundreds more


class Mover(NamedTuple):
    """What serves one site: its port, its FIFOs, and each task's code for one visit."""

    port: Array
    adapter: Interface
    vectors: Array
    channels: Body
    tasks: dict[str, Body]
    whole: frozenset[str] = frozenset()  # the tasks whose code is for all the visits


def mover_for(site: Site, sweep: Sweep, algebra: Algebra, visits: Expr | None) -> Mover:
    """The tasks that move the site's vectors, in a launch that has so many `visits`, if known."""
    pattern, name = site.pattern(sweep, algebra), site.array.name
    port = replace(site.array, word=sweep.lanes if pattern is Pattern.RUN else 0)
    width = 2 * sweep.lanes if site.writes else 1 if pattern is Pattern.ONE else sweep.lanes
    vectors = make_fifo(f"{name}_vectors", port.type, width)
    channels: Body = (declare_fifo(vectors, _VECTORS_AHEAD),)
    if pattern is not Pattern.RUN:
        move = _scatter if site.writes else _gather
        task = f"{'scatter' if site.writes else 'gather'}_{name}"
        return Mover(
            port, SINGLE_ACCESSES, vectors, channels, {task: move(site, sweep, port, vectors)}
        )
    rows = _Rows(site, sweep, port, algebra, None if site.writes else visits)
    adapter = adapter_for_runs(rows.batch, rows.turns)
    if site.writes:
        return Mover(port, adapter, vectors, channels, {f"store_{name}": rows.store(vectors)})
    runs = MessageFifo(f"{name}_runs", [I32, I32])
    channels += (declare_fifo(runs.fifo, MOST_AHEAD),)
    tasks = {f"locate_{name}": rows.locate(runs), f"load_{name}": rows.load(runs, vectors)}
    whole = frozenset([f"load_{name}"] if visits else [])  # its batches then span steps and groups
    return Mover(port, adapter, vectors, channels, tasks, whole)


def _is_set(mark: Expr) -> Expr:
    """Is a mark, which has the type of the values, other than zero? No float core is needed."""
    bits = Bitcast(mark, Scalar("uint", mark.type.bits)) if mark.type.is_float else mark
    return cast(bits, BOOL)


def _pipeline(levels: list[tuple[Var, Expr]], body: Body, name: str) -> Body:
    setup, flat = pipeline(levels, body, name, _FLUSHING)
    return *setup, flat


def _gather(site: Site, sweep: Sweep, port: Array, vectors: Array) -> Body:
    """Load an element in each iteration: for one lane or, if they share it, for all."""
    vector, word, lane = sweep.coordinates(), word_of(vectors, "vector"), Var("lane", I32)
    levels, is_wanted, code = sweep.loops(vector, False), Var("is_wanted", BOOL), Code()
    own: Expr = lane if vectors.word > 1 else const(0)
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


class _Rows:
    """A site's vectors as rows that each lie together in memory, and that move in batches."""

    def __init__(
        self, site: Site, sweep: Sweep, port: Array, algebra: Algebra, visits: Expr | None
    ) -> None:
        self._site, self._sweep, self._port, self._lanes = site, sweep, port, sweep.lanes
        columns, members = sweep.count(0), sweep.count(MEMBERS)
        stride = stride_along(site.index, MEMBERS, algebra)
        touches = stride is not None and as_number(stride) == columns * sweep.lanes
        # Of short rows that touch, so many become one.
        self._joined = members if touches and columns.bit_count() == 1 else 1
        while self._joined > 1 and self._joined * columns > LUTRAM_WORDS:
            self._joined //= 2
        self._length = self._joined * columns  # in vectors
        self._count = sweep.vectors // self._length
        if site.writes:
            most = max(LUTRAM_WORDS // self._length, 1)
            self.batch = max(n for n in range(1, most + 1) if self._count % n == 0)
        else:
            self.batch = MOST_AHEAD if visits else min(self._count, MOST_AHEAD)
        self._total = visits * self._count if visits else const(self._count)
        first = sweep.thread([const(0), *sweep.coordinates()[1:]], const(0))
        self._skip = alignment_of(algebra.polynomial(at(site.index, first))).modulo(sweep.lanes)
        self.turns = self._length + (self._skip != 0)  # the most words in a row
        self._tables = [
            Array(f"run_{field}", type, (self.batch,), Space.SHARED, temporary=True)
            for field, type in zip(_Run._fields, (I32, U16, U16), strict=True)
        ]

    def _thread(self, row: Expr, vector: Expr, lane: Expr) -> dict[Var, Expr]:
        """`threadIdx` in a lane of one of the row's vectors."""
        sweep, joined = self._sweep, self._joined
        columns, rows_each = sweep.count(0), sweep.count(MEMBERS) // joined
        member = (row & (rows_each - 1)) * joined
        if joined > 1:
            member, vector = member + (vector >> columns.bit_length() - 1), vector & (columns - 1)
        return sweep.thread([vector, row >> rows_each.bit_length() - 1, member], lane)

    def _words(self, elements: Expr) -> Expr:
        return elements >> self._lanes.bit_length() - 1

    def _skip_of(self, origin: Expr) -> Expr:
        """How far into a word the row starts."""
        return origin & (self._lanes - 1) if self._skip is None else const(self._skip)

    def _survey(
        self,
        row: Expr,
        vector: Var,
        is_active: Callable[[Expr], Expr],
        note: Callable[[_Run], Body],
    ) -> tuple[Body, Body]:
        """The code before a loop over rows' vectors, and its body, which notes each row's run."""
        lanes, code, lane = self._lanes, Code(), Var("lane", I32)
        first, end, low, high = (Var(name, I32) for name in ("first", "end", "low", "high"))
        none, starts = const(self._length * lanes), binary("==", vector, 0)
        column = vector * lanes + lane
        found = Assign(first, select(binary("==", end, 0), column, first)), Assign(end, column + 1)
        index = at(speculated(self._site.index), self._thread(row, const(0), const(0)))
        origin = code.let("origin", cast(index, I32))
        skip = self._skip_of(origin)
        idle = code.let("idle", self._words(low + skip))
        words = select(binary("<", low, high), self._words(high - 1 + skip) + 1 - idle, const(0))
        code += note(_Run(origin, idle, code.let("words", words)))
        body = (
            Assign(first, none),
            Assign(end, const(0)),
            unrolled(lane, lanes, when(is_active(lane), *found)),
            Assign(low, select(starts, first, binary("min", low, first))),
            Assign(high, select(starts, end, binary("max", high, end))),
            If(binary("==", vector, self._length - 1), tuple(code)),
        )
        return (Assign(low, none), Assign(high, const(0))), body

    def _tabled(self, row: Expr, run: _Run) -> Body:
        pairs = zip(self._tables, run, strict=True)
        return tuple(Store(table, (row,), cast(value, table.type)) for table, value in pairs)

    def _batches(self, move: Callable[[Expr, Expr], Body]) -> Body:
        """The loop over batches. `move` gets the number of a batch's first row, and its rows."""
        first, code = Var("done", self._total.type), Code(map(Declare, self._tables))
        total = int_value(self._total)
        size: Expr = const(self.batch)
        if total == self.batch:
            return *code, *move(const(0), size)
        if total is None or total % self.batch:
            size = code.let("rows", cast(binary("min", self._total - first, self.batch), I32))
        body = *code, *move(first, size)
        return (loop(first, 0, self._total, body, "batches", self.batch),)

    def _bursts(self, rows: Expr, move: Callable[[Var, Var, Expr, Expr], Body]) -> Body:
        """The bursts of a batch. `move` gets the row, its turn, its skip, and if a word is due."""
        row, turn = Var("row", I32), Var("turn", I32)
        origin, idle, words = fields = [Var(field, I32) for field in _Run._fields]
        look_up = tuple(
            Assign(f, cast(Load(t, (row,)), I32)) for f, t in zip(fields, self._tables, strict=True)
        )
        runs = Runs(
            "store" if self._site.writes else "load",
            self._port,
            self._words(origin) + idle,
            words,
            (*look_up, binary(">", words, 0)),
            loop(row, 0, rows, (), "rows"),
            self.batch,
            self.turns,
        )
        is_due = binary("<", cast(turn - idle, U32), cast(words, U32))
        body = *look_up, *move(row, turn, self._skip_of(origin), is_due)
        each_word = replace(loop(turn, 0, self.turns, body, "words"), schedule=_FLUSHING)
        return bursts(runs, (each_word,))

    def locate(self, runs: MessageFifo) -> Body:
        """Send the run of each row."""
        row, vector = Var("row", I32), Var("vector", I32)
        setup, body = self._survey(
            row,
            vector,
            lambda lane: at(self._site.guard, self._thread(row, vector, lane)),
            lambda run: runs.send(run.origin, run.idle << U16.bits | run.words),
        )
        levels: list[tuple[Var, Expr]] = [(row, const(self._count)), (vector, const(self._length))]
        return *setup, *_pipeline(levels, body, "survey")

    def load(self, runs: MessageFifo, vectors: Array) -> Body:
        """Send every vector of every row. What its idle lanes hold means nothing."""
        lanes, lane, row = self._lanes, Var("lane", I32), Var("row", I32)
        origin, extent = Var("origin", I32), Var("extent", I32)
        run = _Run(origin, extent >> U16.bits, extent & U16.max)
        take = *runs.receive(origin, extent), *self._tabled(row, run)
        word, vector = word_of(self._port), word_of(vectors, "vector")
        held, declaration = registers("held", word.type, (lanes,))
        mixed, of_mixed = registers("mixed", word.type, (lanes,))

        def move(row: Var, turn: Var, skip: Expr, is_due: Expr) -> Body:
            read = Declare(word), If(is_due, (Receive(word, self._port),))
            if int_value(skip) == 0:
                return *read, Send(vectors, word)
            new, old = Load(word, (lane,)), Load(held, (lane,))
            mix = Store(mixed, (lane,), select(binary("<", lane, skip), new, old))
            pick = Store(vector, (lane,), Load(mixed, ((lane + skip) & (lanes - 1),)))
            return (
                *read,
                of_mixed,
                unrolled(lane, lanes, (mix, Store(held, (lane,), new)), "mix"),
                Declare(vector),
                unrolled(lane, lanes, (pick,), "rotate"),
                If(binary(">", turn, 0), (Send(vectors, vector),)),
            )

        def batch(first: Expr, rows: Expr) -> Body:
            return *_pipeline([(row, rows)], take, "runs"), declaration, *self._bursts(rows, move)

        return self._batches(batch)

    def store(self, vectors: Array) -> Body:
        """Write the marked lanes of every vector."""
        size, lanes = self.batch * self._length, self._lanes
        kept = Array("kept", self._port.type, (size, lanes), Space.SHARED, temporary=True)
        marks = Array("kept_marks", U32, (size,), Space.SHARED, temporary=True)
        memories = Declare(kept, Storage((Partition(1, "complete", lanes),))), Declare(marks)
        return self._batches(
            lambda first, rows: (
                *memories,
                *self._keep(vectors, kept, marks, first, rows),
                *self._write(kept, marks, rows),
            )
        )

    def _keep(self, vectors: Array, kept: Array, marks: Array, first: Expr, rows: Expr) -> Body:
        """Take a batch of vectors, and survey their marks."""
        row, number, lane = (Var(name, I32) for name in ("row", "number", "lane"))
        vector, marked = word_of(vectors, "vector"), Var("marked", U32)
        place = row * self._length + number
        mark = cast(_is_set(Load(vector, (lane + self._lanes,))), U32)
        keep = (
            Store(kept, (place, lane), Load(vector, (lane,))),
            Assign(marked, marked | mark << lane),
        )
        setup, survey = self._survey(
            first + row, number, partial(_has_bit, marked), partial(self._tabled, row)
        )
        body = (
            Declare(vector),
            Receive(vector, vectors),
            Assign(marked, const(0, U32)),
            unrolled(lane, self._lanes, keep, "keep"),
            Store(marks, (place,), marked),
            *survey,
        )
        return *setup, *_pipeline([(row, rows), (number, const(self._length))], body, "survey")

    def _write(self, kept: Array, marks: Array, rows: Expr) -> Body:
        """The bursts of a batch. A word ends one vector, which is held, and starts the next."""
        lanes, length, type, lane = self._lanes, self._length, kept.type, Var("lane", I32)
        held, declaration = registers("held", type, (lanes,))
        mixed, of_mixed = registers("mixed", type, (lanes,))
        word, enables, marked = word_of(self._port), Var("enables", U64), Var("marked", U64)

        def move(row: Var, turn: Var, skip: Expr, is_due: Expr) -> Body:
            code = Code()
            place = code.let("place", row * length + binary("min", turn, length - 1))
            own = select(binary("<", turn, length), Load(marks, (place,)), const(0, U32))
            new, old = Load(kept, (place, lane)), Load(held, (lane,))
            mix = Store(mixed, (lane,), select(binary("<", lane + skip, lanes), new, old))
            pick = Store(word, (lane,), Load(mixed, ((lane - skip) & (lanes - 1),)))
            enable = If(_has_bit(marked, lane), (enabled(enables, lane, type),))
            return (
                *code,
                Assign(marked, cast(own, U64) << skip | marked >> lanes),
                of_mixed,
                unrolled(lane, lanes, (mix, Store(held, (lane,), new)), "mix"),
                Declare(word),
                Assign(enables, const(0, U64)),
                unrolled(lane, lanes, (pick, enable), "rotate"),
                If(is_due, (Send(self._port, word, enables),)),
            )

        return declaration, Assign(marked, const(0, U64)), *self._bursts(rows, move)


def _has_bit(bits: Expr, number: Expr) -> Expr:
    return binary("!=", bits >> number & 1, 0)
