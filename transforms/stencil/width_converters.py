"""The tasks that turn words into the lanes' groups of elements, and back.

    words    |a b c d|e f g h|i j k l|
    groups     |b c d|e f g|h i j|k       a row starts anywhere, and a group is at most a word

So each step takes or gives at most one word. The compute task never sees an address.
"""

from __future__ import annotations

from fcuda_py.ir.build import (
    Code,
    all_of,
    binary,
    cast,
    combine,
    const,
    difference,
    negate,
    registers,
    select,
    sum_of,
    unrolled,
    within,
)
from fcuda_py.ir.expressions import Array, Expr, Load, Var
from fcuda_py.ir.statements import Assign, Declare, If, Receive, Send, Store, Task
from fcuda_py.ir.types import I32, I64, U64
from fcuda_py.transforms.axi.words import word_of
from fcuda_py.transforms.stencil.scan_addresses import Layout, Tile
from fcuda_py.transforms.stencil.sweep import counters, sweep

_NO_WORD = const(-(1 << 62), I64)


def unpacker(layout: Layout, tile: Tile, words: Array, groups: Array) -> Task:
    """Sends a group in every step of the pass. Its elements outside the box mean nothing."""
    size, (*outer, step) = words.word, (position := counters(tile.steps))
    held, declaration = registers("held", words.type, (2 * size,))
    word, group, i = word_of(words), word_of(groups, "group"), Var("i", I32)
    newest, code = Var("newest", I64), Code()
    names = (f"box_{counter.name}" for counter in outer)
    rows = [
        code.let(n, difference(c, skip))
        for n, c, skip in zip(names, outer, layout.skips, strict=False)
    ]
    start = code.let("start", layout.address(rows))
    column = code.let(
        "column", difference(combine("*", cast(step, I64), groups.word), layout.skips[-1])
    )
    reached = difference(combine("min", sum_of(column, groups.word), layout.counts[-1]), 1)
    last = code.let("last", combine("max", reached, 0))  # the first step takes the row's first word
    wanted = code.let("wanted", layout.word_at(sum_of(start, last)))
    inside = [within(row, 0, difference(n, 1)) for row, n in zip(rows, layout.counts, strict=False)]
    if rows:
        starts_run = binary("||", negate(layout.joined), combine("==", rows[-1], 0))
        code.append(
            If(binary("&&", combine("==", step, 0), starts_run), (Assign(newest, _NO_WORD),))
        )
    take = (
        Declare(word),
        Receive(word, words),
        unrolled(i, size, (Store(held, (i,), Load(held, (sum_of(i, size),))),), "age"),
        unrolled(i, size, (Store(held, (sum_of(i, size),), Load(word, (i,))),), "keep"),
        Assign(newest, wanted),
    )
    is_due = all_of([layout.exists, *inside, combine("!=", wanted, newest)])
    code.append(If(is_due, take))
    # Where the group's first element lies, counted from the older of the two words.
    lowest = difference(sum_of(start, column, size), combine("*", wanted, size))
    offset = code.let("offset", cast(lowest, I32))
    pick = Store(group, (i,), Load(held, (combine("&", sum_of(offset, i), 2 * size - 1),)))
    code += Declare(group), unrolled(i, groups.word, (pick,), "pick"), Send(groups, group)
    body = declaration, Assign(newest, _NO_WORD), *sweep(position, tile.steps, tuple(code))
    return Task(f"unpack_{layout.port.name}", body, loc=layout.port.loc)


def packer(
    layout: Layout, tile: Tile, groups: tuple[Array, Array], words: tuple[Array, Array]
) -> Task:
    """Each pair is a FIFO of data and one of byte enables. A row ends with a step for its gap."""
    size, width, code = words[0].word, groups[0].word, Code()
    steps = (*layout.counts[:-1], sum_of(tile.groups, 1))
    *rows, step = position = counters(steps)
    group, word, i = word_of(groups[0], "group"), word_of(words[0]), Var("i", I32)
    pending, declaration = registers("pending", word.type, (size,))
    enables, waiting = Var("enables", U64), Var("pending_enables", U64)
    start = code.let("start", layout.address(rows))
    end = code.let("end", sum_of(start, layout.counts[-1]))
    here = code.let(
        "here", combine("min", sum_of(start, combine("*", cast(step, I64), width)), end)
    )
    beyond: Expr = sum_of(end, size - 1)
    if rows:
        goes_on = binary("&&", layout.joined, combine("<", sum_of(rows[-1], 1), layout.counts[-2]))
        beyond = select(goes_on, sum_of(start, layout.pitch), beyond)
    has_group = code.let("has_group", combine("<", step, tile.groups))
    following = code.let(
        "next", select(has_group, combine("min", sum_of(here, width), end), beyond)
    )
    code += Declare(group), Assign(enables, const(0, U64))
    code.append(If(has_group, (Receive(group, groups[0]), Receive(enables, groups[1]))))
    offset = code.let("offset", cast(combine("&", here, size - 1), I32))
    is_full = code.let("is_full", combine("!=", layout.word_at(following), layout.word_at(here)))
    source, turned = Var("source", I32), Var("element", word.type)
    is_earlier = combine("<", i, offset)
    merge = (
        Assign(source, combine("&", difference(i, offset), size - 1)),
        Assign(
            turned, Load(group, (source if width == size else combine("min", source, width - 1),))
        ),
        Store(word, (i,), select(is_earlier, Load(pending, (i,)), turned)),
        Store(pending, (i,), select(is_full, turned, Load(word, (i,)))),
    )
    code += Declare(word), unrolled(i, size, merge, "merge")
    shift = code.let("shift", combine("*", offset, word.type.bytes))
    code.append(Assign(waiting, waiting | (enables << shift)))
    # In two shifts, since one by the whole width is undefined.
    rest = (enables >> 1) >> difference(size * word.type.bytes - 1, shift)
    code.append(If(is_full, (Send(words[0], word), Send(words[1], waiting), Assign(waiting, rest))))
    body = declaration, Assign(waiting, const(0, U64)), *sweep(position, steps, tuple(code))
    return Task(f"pack_{layout.port.name}", body, loc=layout.port.loc)
