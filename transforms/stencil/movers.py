"""The tasks that move runs of whole words between a port and a FIFO.

    for each batch of runs:  request them all;  move their words;  (await the responses)

A word that lies outside the span which the kernel touches passes through the FIFO all the same, but
never through the port.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fcuda_py.ir.build import (
    Code,
    cast,
    combine,
    const,
    difference,
    loop,
    select,
    sum_of,
    when,
    within,
)
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.expressions import TRUE, Array, Expr, Var
from fcuda_py.ir.statements import Body, Declare, If, Receive, Request, Response, Send, Stmt, Task
from fcuda_py.ir.types import I64, U64
from fcuda_py.transforms.axi.words import word_of
from fcuda_py.transforms.stencil.scan_addresses import Layout
from fcuda_py.transforms.stencil.sweep import PIPELINE

BATCH = 16  # runs whose requests are in flight together

_Phase = Callable[[Expr, Expr], Body]  # given the first and the last word of a run


def reader(layout: Layout, words: Array) -> Task:
    word = word_of(words)

    def move(at: Expr) -> Body:
        return (
            Declare(word),
            *when(_is_inside(layout, at), Receive(word, layout.port)),
            Send(words, word),
        )

    phases = {
        "request": _on_port(layout, lambda first, n: Request("load", layout.port, first, n)),
        "move": _each_word(move),
    }
    body = when(layout.exists, *_over_runs(layout, phases))
    return Task(f"read_{layout.port.name}", body, loc=layout.port.loc)


def writer(layout: Layout, words: Array, masks: Array) -> Task:
    word, mask = word_of(words), Var("enables", U64)

    def move(at: Expr) -> Body:
        write = when(_is_inside(layout, at), Send(layout.port, word, mask))
        return Declare(word), Receive(word, words), Receive(mask, masks), *write

    phases = {
        "request": _on_port(layout, lambda first, n: Request("store", layout.port, first, n)),
        "move": _each_word(move),
        "await": _on_port(layout, lambda *_: Response(layout.port)),
    }
    return Task(f"write_{layout.port.name}", _over_runs(layout, phases), loc=layout.port.loc)


def _is_inside(layout: Layout, word: Expr) -> Expr:
    return within(word, *layout.words) if layout.words else TRUE


def _on_port(layout: Layout, act: Callable[[Expr, Expr], Stmt]) -> _Phase:
    """`act` is given the first word and the count of the run's burst, if it has one."""

    def phase(first: Expr, last: Expr) -> Body:
        if not layout.words:
            return (act(first, sum_of(difference(last, first), 1)),)
        code = Code()
        first = code.let("from", combine("max", first, layout.words[0]))
        count = code.let(
            "count", sum_of(difference(combine("min", last, layout.words[1]), first), 1)
        )
        return *code, If(combine(">", count, 0), (act(first, count),))

    return phase


def _each_word(move: Callable[[Expr], Body]) -> _Phase:
    def phase(first: Expr, last: Expr) -> Body:
        at = Var("at", I64)
        return (replace(loop(at, first, sum_of(last, 1), move(at), "words"), schedule=PIPELINE),)

    return phase


def _over_runs(layout: Layout, phases: dict[str, _Phase]) -> Body:
    def ends(start: Expr, length: Expr, code: Code) -> tuple[Expr, Expr]:
        start = code.let("start", start)
        first = code.let("first", layout.word_at(start))
        return first, code.let("last", layout.word_at(sum_of(start, length, -1)))

    code = Code()
    if not layout.strides:
        first, last = ends(layout.start, layout.counts[0], code)
        return *code, *(stmt for phase in phases.values() for stmt in phase(first, last))
    *planes, rows, columns = layout.counts
    whole = sum_of(combine("*", difference(rows, 1), layout.pitch), columns)
    length = code.let("length", select(layout.joined, whole, cast(columns, I64)))
    runs = code.let("runs", select(layout.joined, const(1, rows.type), rows))
    outer, batch = [Var("plane", n.type) for n in planes], Var("batch", runs.type)
    steps = Code()
    end = steps.let("batch_end", combine("min", sum_of(batch, BATCH), runs))
    for name, phase in phases.items():
        run, inner = Var("run", runs.type), Code()
        first, last = ends(layout.address([*outer, run]), length, inner)
        each_run = loop(run, batch, end, (*inner, *phase(first, last)), f"{name}_runs")
        steps.append(replace(each_run, schedule=Schedule(trips=(0, BATCH))))
    nest = loop(batch, 0, runs, tuple(steps), "batches", BATCH)
    for plane, count in zip(outer, planes, strict=True):
        nest = loop(plane, 0, count, (nest,), "planes")
    return *code, nest
