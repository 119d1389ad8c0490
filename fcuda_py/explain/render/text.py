"""A document as text for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator

from fcuda_py.explain.document import (
    Block,
    Card,
    Code,
    Diff,
    Document,
    Graph,
    Panes,
    Picture,
    Prose,
    Quote,
    Remarks,
    Row,
    Stepper,
    Table,
    file_name,
    whole_line,
)
from fcuda_py.explain.render.diffs import as_lines
from fcuda_py.ir.diagnostics import Diagnostic, Remark, printable

_WIDTH = 96
_MOST_LINES = 40  # of one listing or diff


def as_text(document: Document) -> str:
    lines = [document.title]
    for section in document.sections:
        lines += ["", section.title, "=" * len(section.title), *_blocks(section.blocks)]
    return "".join(f"{printable(line).rstrip()}\n" for line in lines)


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if lines := list(_block(block)):
            yield from ["", *lines] if lines[0] else lines


def _block(block: Block) -> Iterable[str]:
    match block:
        case Prose(text):
            return textwrap.wrap(text, _WIDTH, break_on_hyphens=False)
        case Code(text):
            return _indented(_clipped(text.splitlines()))
        case Diff():
            return _indented(_clipped(as_lines(block)))
        case Quote(places, remarks):
            quoted = [f"{loc.line:4} | {loc.text.strip()}" for loc in places]
            return [*quoted, *dict.fromkeys(map(_note, remarks))]
        case Remarks(remarks):
            return dict.fromkeys(
                _note(r, f"line {r.loc.line}: " if r.loc.line else "") for r in remarks
            )
        case Table():
            return _table(block)
        case Picture(caption, _, text) | Graph(caption, _, _, text):
            return [*textwrap.wrap(caption, _WIDTH), *_indented(text.splitlines())]
        case Panes():
            return _annotated(block)
        case Card(title, blocks, verdict):
            return [f"{title}: {verdict}" if verdict else title, *_indented(_blocks(blocks))]
        case Row(blocks):
            return _blocks(blocks)
        case Stepper(cards):
            shown = (Card(c.title, c.blocks[:1], c.verdict) if c.verdict else c for c in cards)
            return _blocks(shown)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _clipped(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LINES
    if rest <= 0:
        return lines
    return [*lines[:_MOST_LINES], f"... ({rest} more; see translate --dump-after)"]


def _note(remark: Remark | Diagnostic, prefix: str = "") -> str:
    sign = "!" if isinstance(remark, Diagnostic) else "+" if remark.applied else "-"
    return f"{sign} {prefix}{remark.message} [{remark.id}]"


def _table(table: Table) -> Iterator[str]:
    rows = ([table.heading] if table.heading else []) + [
        [first if not number else "", *others, line]
        for first, *others, last in table.cells
        for number, line in enumerate(last.split("\n"))
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, table.alignments, widths, strict=True)
        yield "  ".join(f"{cell:{align}{width}}" for cell, align, width in cells)


def _annotated(panes: Panes) -> Iterator[str]:
    yield from (_note(note) for note in panes.notes if not note.loc.line)
    previous = None
    for loc in panes.source:
        if not previous or (previous.source, previous.line + 1) != (loc.source, loc.line):
            yield f"{file_name(loc)}:"
        yield f"{loc.line:4} | {loc.text.expandtabs(4)}"
        here = (note for note in panes.notes if whole_line(note.loc) == loc)
        yield from dict.fromkeys(f"     {_note(note)}" for note in here)
        previous = loc
    yield from ["", f"`fcuda translate` writes the design, of {len(panes.design):,} lines."]
