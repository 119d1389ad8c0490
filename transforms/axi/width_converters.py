"""The logic between a port's words and what the computation uses: tiles, groups or elements.

    words    |a b c d|e f g h|i j k l|
    groups     |b c d|e f g|h i j|k       a row starts anywhere, and a group is at most a word

Each converter is the body of a pipeline, and takes or gives at most one word in an iteration.
"""

from __future__ import annotations

from typing import NamedTuple

from fcuda_py.ir.build import (
    Code,
    all_of,
    binary,
    cast,
    const,
    int_value,
    offset_index,
    registers,
    select,
    unrolled,
    when,
)
from fcuda_py.ir.expressions import TRUE, Array, Expr, Load, Var
from fcuda_py.ir.statements import Assign, Body, Declare, If, Receive, Send, Store, Transfer
from fcuda_py.ir.types import BOOL, I32, U64, Scalar
from fcuda_py.transforms.axi.fifos import FIFO_DEPTH, MessageFifo, until_the_end
from fcuda_py.transforms.axi.words import enabled, word_of
from fcuda_py.transforms.common.transfer_parts import TransferPart

_LONGEST_RUN = FIFO_DEPTH // 2  # its words wait in a FIFO until the run has ended


class MaskedFifo(NamedTuple):
    """A FIFO of words or groups, and one of their byte enables."""

    data: Array
    enables: Array

    def store_next(self, port: Array, condition: Expr = TRUE) -> Body:
        """The code that takes the next word, and sends it to `port` if `condition` holds."""
        word, enables = word_of(self.data), Var("enables", U64)
        take = Declare(word), Receive(word, self.data), Receive(enables, self.enables)
        return *take, *when(condition, Send(port, word, enables))


def move_tile_word(transfer: Transfer, part: TransferPart, number: Expr, skip: Expr) -> Body:
    """Move a row's word `number` between port and buffer. The row starts `skip` into word 0."""
    port, buffer = transfer.array, transfer.buffer
    word, lane, column = word_of(port), Var("lane", I32), Var("column", I32)
    place = Assign(column, number * port.word + lane - skip)
    has_begun = TRUE if int_value(skip) == 0 else binary(">=", column, 0)
    inside = all_of([has_begun, binary("<", column, cast(part.count, I32))])
    index = offset_index(part.index, column)
    if transfer.direction == "load":
        keep = If(inside, (Store(buffer, index, Load(word, (lane,))),))
        return Declare(word), Receive(word, port), unrolled(lane, port.word, (place, keep))
    enables, marked = Var("enables", U64), Load(part.mask, index) if part.mask else TRUE
    take = Store(word, (lane,), Load(buffer, index)), enabled(enables, lane, port.type)
    fill = Store(word, (lane,), const(0, port.type))
    lanes = unrolled(lane, port.word, (place, If(all_of([inside, marked]), take, (fill,))))
    return Declare(word), Assign(enables, const(0, U64)), lanes, Send(port, word, enables)


def words_to_groups(words: Array, groups: Array, takes: Expr, offset: Expr, code: Code) -> Body:
    """Add to `code` one iteration that sends a group, and return what goes before the loop.

    It holds two words, and first `takes` a new one. The group starts `offset` into the older.
    """
    size, i = words.word, Var("i", I32)
    held, declaration = registers("held", words.type, (2 * size,))
    word, group = word_of(words), word_of(groups, "group")
    age = unrolled(i, size, (Store(held, (i,), Load(held, (i + size,))),), "age")
    keep = unrolled(i, size, (Store(held, (i + size,), Load(word, (i,))),), "keep")
    code.append(If(takes, (Declare(word), Receive(word, words), age, keep)))
    pick = Store(group, (i,), Load(held, ((code.let("offset", offset) + i) & (2 * size - 1),)))
    code += Declare(group), unrolled(i, groups.word, (pick,), "pick"), Send(groups, group)
    return (declaration,)


def groups_to_words(
    groups: MaskedFifo, words: MaskedFifo, takes: Expr, offset: Expr, is_full: Expr, code: Code
) -> Body:
    """Add to `code` one iteration that `takes` a group, and return what goes before the loop.

    The group starts `offset` into the pending word, which is sent if it then `is_full`.
    """
    size, width, i = words.data.word, groups.data.word, Var("i", I32)
    group, word = word_of(groups.data, "group"), word_of(words.data)
    pending, declaration = registers("pending", word.type, (size,))
    enables, waiting = Var("enables", U64), Var("pending_enables", U64)
    code += Declare(group), Assign(enables, const(0, U64))
    code.append(If(takes, (Receive(group, groups.data), Receive(enables, groups.enables))))
    offset, is_full = code.let("offset", offset), code.let("is_full", is_full)
    source, element = Var("source", I32), Var("element", word.type)
    lane = source if width == size else binary("min", source, width - 1)
    merge = (
        Assign(source, (i - offset) & (size - 1)),
        Assign(element, Load(group, (lane,))),
        Store(word, (i,), select(binary("<", i, offset), Load(pending, (i,)), element)),
        Store(pending, (i,), select(is_full, element, Load(word, (i,)))),
    )
    code += Declare(word), unrolled(i, size, merge, "merge")
    shift = code.let("shift", offset * word.type.bytes)
    code.append(Assign(waiting, waiting | (enables << shift)))
    # In two shifts, since one by the whole width is undefined.
    rest = (enables >> 1) >> (const(size * word.type.bytes - 1) - shift)
    send = Send(words.data, word), Send(words.enables, waiting), Assign(waiting, rest)
    code.append(If(is_full, send))
    return declaration, Assign(waiting, const(0, U64))


def no_index(type: Scalar) -> Expr:
    """A mark that is no element's index. -1 would not do: a pointer may have elements below it."""
    return const(type.min, type)


def elements_to_words(
    stores: MessageFifo, words: MaskedFifo, runs: MessageFifo, trips: int
) -> Body:
    """A loop that packs `stores`, each an index and a value, into words, until `no_index`.

    It fills a word while the indices stay in it, and sends `runs` each run of consecutive words.
    """
    size, word, more = words.data.word, word_of(words.data), Var("more", BOOL)
    index, wanted, held = (Var(name, stores.fields[0]) for name in ("index", "wanted", "held"))
    value, lane, length = Var("value", word.type), Var("lane", I32), Var("length", I32)
    enables, moves_on, none = Var("enables", U64), Var("moves_on", BOOL), no_index(index.type)
    new_word, new_run = Assign(enables, const(0, U64)), Assign(length, const(0))
    ends_run = binary("||", binary("!=", wanted, held + 1), binary("==", length, _LONGEST_RUN))
    emit = (
        Send(words.data, word),
        Send(words.enables, enables),
        new_word,
        Assign(length, length + 1),
        If(ends_run, (*runs.send(length, held + 1 - cast(length, held.type)), new_run)),
    )
    body = (
        *stores.receive(index, value),
        Assign(more, binary("!=", index, none)),
        Assign(wanted, index >> (size.bit_length() - 1)),
        Assign(lane, cast(index & (size - 1), I32)),
        Assign(moves_on, binary("&&", binary("!=", held, none), binary("!=", wanted, held))),
        If(moves_on, emit),
        Assign(held, wanted),
        Store(word, (lane,), value),
        enabled(enables, lane, word.type),
    )
    start = Declare(word), Assign(held, none), new_word, new_run
    return *start, *until_the_end("pack", more, body, trips), *runs.send()
