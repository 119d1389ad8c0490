"""Turn the copies on wide ports into hand-made bursts, with many rows in flight.

    for (row) memcpy(tile[row], x + at(row), n)
      =>   for (row) x.read_request(at(row) / 16, words)
           for (row) for (w) { word = x.read(); for (l) tile[row][16*w + l - skip] = word[l] }

A row may start and end anywhere in a word. A load drops the elements outside it, and a store leaves
their bytes disabled, so that it never reads and rewrites what belongs to another block.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import ONE, Algebra, Polynomial, terms
from fcuda_py.hardware.adapter import ASKING_AHEAD, MOST_AHEAD
from fcuda_py.ir.build import (
    all_of,
    binary,
    cast,
    ceiling,
    const,
    int_value,
    offset_index,
    power_of_two,
    select,
    unrolled,
)
from fcuda_py.ir.directives import Interface, Schedule
from fcuda_py.ir.effects import effects_of, reads_memory, uses
from fcuda_py.ir.expressions import TRUE, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rewrite, substitute, walk
from fcuda_py.ir.statements import (
    Assign,
    Body,
    Copy,
    Declare,
    For,
    If,
    Receive,
    Request,
    Response,
    Send,
    Stmt,
    Store,
    Task,
    Threads,
    Transfer,
)
from fcuda_py.ir.types import I32, U64
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.common.simplify import without_dead_assignments

_ADAPTER_WORDS = 512  # that its BRAM holds anyway


@dataclass(frozen=True)
class _Rows:
    """A copy for each round of `loop` in which `guard` holds. `placing` finds its arguments."""

    copy: Copy
    loop: For | None = None
    placing: Body = ()
    guard: Expr = TRUE


def lower_transfers(kernel: Kernel) -> Kernel:
    writer = _Writer(kernel)

    def in_transfer(stmt: Stmt, known: Definitions) -> Stmt:
        if not (isinstance(stmt, Transfer) and stmt.array.word):
            return stmt
        writer.adapters.setdefault(stmt.array, ASKING_AHEAD)
        body = writer.body(stmt.body, stmt, known)
        return replace(stmt, body=rewrite(body, lambda s: replace(s, loc=stmt.loc)))

    body = rewrite(rewrite_known(kernel.body, in_transfer), _answered_last)
    ports = (
        replace(p, interface=writer.adapters.get(p.parameter, p.interface)) for p in kernel.ports
    )
    return replace(kernel, body=body, ports=tuple(ports))


def _answered_last(task: Stmt) -> Stmt:
    """A task that only stores need not wait for one burst's answer before it starts the next."""
    if not isinstance(task, Task) or any(isinstance(s, Threads | Receive) for s in walk(task.body)):
        return task
    answers, ports = find(task.body, Response), {t.array for t in find(task.body, Transfer)}
    if len(ports) > 1 or not 1 < len(answers) <= ASKING_AHEAD.writes_outstanding:
        return task
    if find(find(task.body, For), Response):
        return task
    due, trips = Var("unanswered", I32), Schedule(trips=(0, len(answers)))
    counted = Assign(due, due + 1)
    body = rewrite(task.body, lambda stmt: counted if isinstance(stmt, Response) else stmt)
    wait = For(Var("answer", I32), const(0), due, const(1), (answers[0],), "responses", trips)
    return replace(task, body=(Assign(due, const(0)), *body, replace(wait, loc=task.loc)))


class _Writer:
    def __init__(self, kernel: Kernel) -> None:
        self._algebra = Algebra(Ranges(kernel), frozenset())
        self.adapters: dict[object, Interface] = {}

    def body(self, body: Body, transfer: Transfer, known: Definitions) -> Body:
        result: list[Stmt] = []
        known = known.copy()
        for stmt in body:
            result += self._statement(stmt, transfer, known)
            known.step(stmt)
        return tuple(result)

    def _statement(self, stmt: Stmt, transfer: Transfer, known: Definitions) -> Body:
        if isinstance(stmt, Copy):
            return self._bursts(_Rows(stmt), transfer, known)
        if isinstance(stmt, For) and (code := self._rows(stmt, transfer, known.copy())):
            return code
        return (map_bodies(stmt, lambda inner: self.body(inner, transfer, known.inside(stmt))),)

    def _rows(self, loop: For, transfer: Transfer, known: Definitions) -> Body:
        """Nothing, unless the loop holds just one copy. What all rows share moves out of it."""
        shared: list[Assign] = []
        placing: list[Assign] = []
        guards: list[Expr] = []
        changing, body = {loop.counter}, loop.body if int_value(loop.step) == 1 else ()
        while not (len(body) == 1 and isinstance(copy := body[0], Copy)):
            match body:
                case (If(condition, then, ()),):
                    guards, body = [*guards, condition], then
                case (Assign(target, value) as first, *rest) if changing.isdisjoint(
                    uses(value)
                ) and not reads_memory(value):
                    shared, body = [*shared, first], tuple(rest)
                    known.step(first)
                case (Assign(target) as first, *rest):
                    placing, body = [*placing, first], tuple(rest)
                    changing.add(target)
                case _:
                    return ()
        own = all_of(guard for guard in guards if not changing.isdisjoint(uses(guard)))
        common = all_of(guard for guard in guards if changing.isdisjoint(uses(guard)))
        code = self._bursts(_Rows(copy, loop, tuple(placing), own), transfer, known)
        return *shared, *_under(common, code)

    def _bursts(self, rows: _Rows, transfer: Transfer, known: Definitions) -> Body:
        burst = _Burst(rows, transfer, known, self._algebra)
        if not (loop := rows.loop):
            sized = Schedule(trips=(1, -(-transfer.buffer.shape[-1] // transfer.array.word) + 1))
            code = [stmt for phase in burst.phases(burst.words) for stmt in phase]
            return tuple(replace(s, schedule=sized) if isinstance(s, For) else s for s in code)
        bounds = map(known.close, (loop.start, loop.stop, loop.step))
        most = min(self._algebra.ranges.most_trips(*bounds), transfer.buffer.size)
        self._allow(transfer, most)
        span = Assign(Var("span", I32), burst.longest(loop))
        first, start, stop = Var("batch", loop.counter.type), loop.start, loop.stop
        if most > MOST_AHEAD:
            end = binary("min", stop, first + MOST_AHEAD)
            loop = replace(loop, start=first, stop=end)
        longest = span.value if int_value(span.value) else span.target
        names = ("requests", "rows", "responses")
        asking, *others = (
            replace(loop, body=phase, name=name)
            for name, phase in zip(names, burst.phases(longest), strict=False)
        )
        if int_value(loop.start) is None or int_value(loop.stop) is None:  # for lint to check
            bounded = replace(loop.schedule, trips=(0, min(most, MOST_AHEAD)))
            asking = replace(asking, schedule=bounded)
        body: Body = (asking, *others)
        if most > MOST_AHEAD:
            step = const(MOST_AHEAD, first.type)
            body = (For(first, start, stop, step, body, "batches"),)
        return body if int_value(span.value) else (span, *body)

    def _allow(self, transfer: Transfer, requests: int) -> None:
        """Spare slots let the requests of short rows follow one another sooner."""
        adapter = self.adapters[transfer.array]
        wanted = min(power_of_two(4 * requests), MOST_AHEAD)
        in_flight = max(wanted, adapter.reads_outstanding)
        beats = min(adapter.read_burst, _ADAPTER_WORDS // in_flight)
        self.adapters[transfer.array] = replace(
            adapter,
            read_burst=beats,
            write_burst=beats,
            reads_outstanding=in_flight,
            writes_outstanding=in_flight,
        )


def _under(condition: Expr, body: Body) -> Body:
    return body if condition == TRUE else (If(condition, body),)


class _Burst:
    """The code for one row."""

    def __init__(
        self, rows: _Rows, transfer: Transfer, known: Definitions, algebra: Algebra
    ) -> None:
        copy, self._placing, self._algebra = rows.copy, rows.placing, algebra
        self._guard = rows.guard
        self._changing = {
            *effects_of(rows.placing).writes,
            *([rows.loop.counter] if rows.loop else []),
        }
        self._transfer, self._port, self._mask = transfer, transfer.array, copy.mask
        self._loads = transfer.direction == "load"
        (self._at,) = copy.source_index if self._loads else copy.target_index
        self._start = copy.target_index if self._loads else copy.source_index
        self._count, width = cast(copy.count, I32), self._port.word
        self._local, everything = (
            Definitions(),
            known.inside(rows.loop) if rows.loop else known.copy(),
        )
        for stmt in rows.placing:
            self._local.step(stmt)
            everything.step(stmt)
        self._skip = self._remainder(self._at, algebra.polynomial(everything.close(self._at)))
        self._first = self._at / width
        if int_value(self._skip) != 0 and algebra.ranges.of(everything.close(self._at)).low < 0:
            # A pointer may have elements below it, and `/` would round towards it.
            self._first = self._at >> (width.bit_length() - 1)
        self._closed_count = everything.close(copy.count)
        self.words = ceiling(self._skip + self._count, width)

    def _remainder(self, value: Expr, polynomial: Polynomial) -> Expr:
        """`value` modulo the word, as a constant where its terms tell."""
        width, factors = self._port.word, {m: c for c, m in terms(polynomial)}
        offset = factors.pop(ONE, 0)
        if all(factor % width == 0 for factor in factors.values()):
            return const(offset % width)
        return cast(value & (width - 1), I32)

    def longest(self, loop: For) -> Expr:
        """The most words in a row. If the pitch is whole words, all rows are like the first."""
        at, word = self._local.close(self._at), self._port.word
        if not self._changing.isdisjoint(uses(self._count)):
            longest = min(
                self._algebra.ranges.of(self._closed_count).high, self._transfer.buffer.shape[-1]
            )
            skip = int_value(self._skip)
            return ceiling(const(longest + (word - 1 if skip is None else skip)), word)
        worst = ceiling(self._count + (word - 1), word)
        if int_value(self._skip) is not None:
            return self.words
        polynomial, row = self._algebra.polynomial(at), self._algebra.polynomial(loop.counter)
        pitch = polynomial.coeff(row)
        rest = self._algebra.expression((polynomial - pitch * row).expand(), at.type)
        if self._changing & (uses(rest) | uses(step := self._algebra.expression(pitch, at.type))):
            return worst
        ragged = self._remainder(step, pitch)
        alike = substitute(self._local.close(self.words), {loop.counter: loop.start})
        return select(binary("==", ragged, 0), alike, worst)

    def phases(self, turns: Expr) -> list[Body]:
        """Asking, moving the words, and for a store waiting for the answer."""
        port, turn = self._port, Var("turn", I32)
        request = Request(self._transfer.direction, port, self._first, self.words)
        due = TRUE if turns == self.words else binary("<", turn, self.words)
        beat = (*self._placing, *_under(all_of([self._guard, due]), self._beat(turn)))
        words = For(turn, const(0), turns, const(1), beat, "words")
        asking = (*self._placing, *_under(self._guard, (request,)))
        waiting = (*self._placing, *_under(self._guard, (Response(port),)))
        return [asking, (words,), *[without_dead_assignments(waiting)] * (not self._loads)]

    def _beat(self, turn: Var) -> Body:
        port, buffer = self._port, self._transfer.buffer
        word, lane, column = word_of(port), Var("lane", I32), Var("column", I32)
        place = turn * port.word + lane - self._skip
        tests = [binary(">=", column, 0)] * (int_value(self._skip) != 0)
        inside, index = (
            [*tests, binary("<", column, self._count)],
            offset_index(self._start, column),
        )
        if self._loads:
            keep = If(all_of(inside), (Store(buffer, index, Load(word, (lane,))),))
            lanes = unrolled(lane, port.word, (Assign(column, place), keep))
            return Declare(word), Receive(word, port), lanes
        enables = Var("enables", U64)
        inside += [Load(self._mask, index)] if self._mask else []
        take = Store(word, (lane,), Load(buffer, index)), enabled(enables, lane, port.type)
        fill = Store(word, (lane,), const(0, port.type))
        lanes = unrolled(
            lane, port.word, (Assign(column, place), If(all_of(inside), take, (fill,)))
        )
        return Declare(word), Assign(enables, const(0, U64)), lanes, Send(port, word, enables)
