"""Two tasks that turn a stream of single stores into wide bursts.

The first fills a word while the indices stay in it, and notes each run of consecutive words. The
second asks for one burst for each run. Byte enables spare the elements that nobody stored.
"""

from __future__ import annotations

from fcuda_py.ir.build import binary, cast, const, negate
from fcuda_py.ir.expressions import Array, Expr, Space, Var
from fcuda_py.ir.statements import (
    Assign,
    Body,
    Declare,
    If,
    Receive,
    Request,
    Response,
    Send,
    Stmt,
    Store,
    Task,
)
from fcuda_py.ir.types import BOOL, I32, U64, Scalar
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.decoupling.fifos import (
    FIFO_DEPTH,
    Channel,
    declare_fifo,
    more_flag,
    until_the_end,
)

_LONGEST_RUN = FIFO_DEPTH // 2  # its words wait in a FIFO until the run has ended


def no_index(type: Scalar) -> Expr:
    """A mark that is no element's index. -1 would not do: a pointer may have elements below it."""
    return const(type.min, type)


class Packing:
    def __init__(self, port: Array, index_type: Scalar) -> None:
        self._port, self._index_type = port, index_type
        self._words = Array(f"{port.name}_words", port.type, (), Space.STREAM, word=port.word)
        self._enables = Array(f"{port.name}_enables", U64, (), Space.STREAM)
        self._runs = Channel(f"{port.name}_runs", (I32, index_type))

    def tasks(self, stores: Channel, count: int) -> Body:
        """With their FIFOs. `count` is how many stores a typical launch makes."""
        name, loc = self._port.name, self._port.loc
        return (
            *map(declare_fifo, (self._words, self._enables, self._runs.fifo)),
            Task(f"pack_{name}", self._pack(stores, count), loc=loc),
            Task(f"store_{name}", self._store(count // self._port.word), loc=loc),
        )

    def _pack(self, stores: Channel, count: int) -> Body:
        port, word, more = self._port, word_of(self._port), more_flag()
        index, value = Var("index", self._index_type), Var("value", port.type)
        wanted, held = Var("wanted", index.type), Var("held", index.type)
        lane, length = Var("lane", I32), Var("length", I32)
        enables, moves_on = Var("enables", U64), Var("moves_on", BOOL)
        none = no_index(index.type)
        breaks = binary("!=", wanted, held + 1)
        end_run = (
            *self._runs.send(length, held + 1 - cast(length, held.type)),
            Assign(length, const(0)),
        )
        emit = (
            Send(self._words, word),
            Send(self._enables, enables),
            Assign(enables, const(0, U64)),
            Assign(length, length + 1),
            If(binary("||", breaks, binary("==", length, _LONGEST_RUN)), end_run),
        )
        body: tuple[Stmt, ...] = (
            *stores.receive(index, value),
            Assign(more, binary("!=", index, none)),
            Assign(wanted, index >> (port.word.bit_length() - 1)),
            Assign(lane, cast(index & (port.word - 1), I32)),
            Assign(moves_on, binary("&&", binary("!=", held, none), binary("!=", wanted, held))),
            If(moves_on, emit),
            Assign(held, wanted),
            Store(word, (lane,), value),
            enabled(enables, lane, port.type),
        )
        return (
            Declare(word),
            Assign(held, none),
            Assign(enables, const(0, U64)),
            Assign(length, const(0)),
            *until_the_end("pack", more, body, count),
            *self._runs.send(),
        )

    def _store(self, words: int) -> Body:
        port, word, more = self._port, word_of(self._port), more_flag()
        left, first, enables = Var("left", I32), Var("first", self._index_type), Var("enables", U64)
        is_over = binary("==", left, 0)
        begin = (
            *self._runs.receive(left, first),
            Assign(more, negate(is_over)),
            If(more, (Request("store", port, first, left),)),
        )
        beat = (
            Declare(word),
            Receive(word, self._words),
            Receive(enables, self._enables),
            Send(port, word, enables),
            Assign(left, left - 1),
            If(is_over, (Response(port),)),
        )
        body = If(is_over, begin), If(more, beat)
        return Assign(left, const(0)), *until_the_end("beats", more, body, words)
