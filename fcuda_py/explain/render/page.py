"""A document as one web page that needs nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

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
    counted,
)
from fcuda_py.explain.markup import Content, Markup, tag
from fcuda_py.explain.render.diffs import Change, hunks, tally
from fcuda_py.explain.render.graphviz import NoLayout, lay_out
from fcuda_py.explain.render.highlight import highlighted_line
from fcuda_py.explain.render.panes import gap, note, numbered, panes

_MOST_LINES = 300  # of one listing or diff
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
)
_CLASSES = {"+": "line added", "-": "line removed", " ": "line", "": "line"}
_GAP = Change(" ", "...")


def as_page(document: Document) -> str:
    css, js = (
        Markup(Path(__file__).with_name(f"page.{kind}").read_text()) for kind in ("css", "js")
    )
    links = [tag("a", section.title, href=f"#{section.name}") for section in document.sections]
    sections = [
        tag("section", tag("h2", section.title), map(_block, section.blocks), "\n", id=section.name)
        for section in document.sections
    ]
    head = tag("head", _HEAD, tag("title", f"{document.title}: fcuda explain"), tag("style", css))
    main = tag("main", tag("h1", document.title), sections)
    body = tag("body", tag("nav", tag("b", "fcuda explain"), links), main, tag("script", js))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def as_frame(document: Document) -> str:
    """For a notebook, whose own styles and scripts must stay apart from the page's."""
    style = "width: 100%; height: 80vh; border: 1px solid #d5dae1"
    page = as_page(document)
    return tag("iframe", srcdoc=page, sandbox="allow-scripts", title=document.title, style=style)


def _block(block: Block) -> Content:
    match block:
        case Prose(text):
            return tag("p", _prose(text))
        case Code(text):
            return _listing([Change("", line) for line in text.splitlines()])
        case Diff():
            if block.before == block.after:
                return ""
            return [
                tag("h4", "In this kernel"),
                _listing([c for h in hunks(block) for c in (_GAP, *h)][1:]),
            ]
        case Quote(places, remarks):
            quoted = (numbered(loc.line, highlighted_line(loc.text.strip())) for loc in places)
            return [
                tag("div", tag("div", quoted), class_="listing"),
                *dict.fromkeys(map(note, remarks)),
            ]
        case Remarks(remarks):
            return list(
                dict.fromkeys(
                    note(r, f"line {r.loc.line}: " if r.loc.line else "") for r in remarks
                )
            )
        case Table():
            return _table(block)
        case Picture(caption, svg):
            return _figure(caption, svg)
        case Graph(caption, _, dot, text):
            try:
                return _figure(caption, lay_out(dot))
            except NoLayout as reason:
                return _figure(f"{caption} (As text, since {reason}.)", tag("pre", text))
        case Panes():
            return panes(block)
        case Card():
            return _card(block)
        case Row(blocks):
            return tag("div", map(_block, blocks), class_="row")
        case Stepper(cards):
            return _stepper(cards)


def _prose(text: str) -> list[str]:
    return [tag("code", part) if n % 2 else part for n, part in enumerate(text.split("`"))]


def _listing(lines: Sequence[Change]) -> Markup:
    rows = [
        tag("div", highlighted_line(text), class_=_CLASSES[sign], data_n=sign or None)
        for sign, text in lines[:_MOST_LINES]
    ]
    if len(lines) > len(rows):
        rows.append(gap(f"and {counted(len(lines) - len(rows), 'line')} more"))
    return tag("div", tag("div", rows), class_="listing")


def _table(table: Table) -> Markup:
    if not table.heading:
        pairs = (
            tag("div", tag("dt", str(name)), tag("dd", str(value))) for name, value in table.rows
        )
        return tag("dl", pairs)
    kinds = ["number" if kind == ">" else None for kind in table.alignments]
    head = tag(
        "tr", (tag("th", name, class_=k) for name, k in zip(table.heading, kinds, strict=True))
    )
    rows = (
        tag("tr", (tag("td", cell, class_=kind) for cell, kind in zip(row, kinds, strict=True)))
        for row in table.cells
    )
    return tag("div", tag("table", head, rows), class_="wide")


def _figure(caption: str, content: Markup) -> Markup:
    return tag(
        "figure", tag("figcaption", caption) if caption else "", tag("div", content, class_="wide")
    )


def _card(card: Card) -> Markup:
    verdict = (
        tag("span", card.verdict, class_="verdict" + (" good" if card.good else ""))
        if card.verdict
        else ""
    )
    return tag("article", tag("h3", _prose(card.title), verdict), map(_block, card.blocks))


def _stepper(cards: Sequence[Card]) -> Content:
    if len(cards) == 1:
        return _card(cards[0])
    tabs = []
    for card in cards:
        sizes = [tally(b) for b in card.blocks if isinstance(b, Diff) and not card.verdict]
        classes = "tab" + (" idle" if card.verdict else "")
        tabs.append(tag("button", card.title, (tag("small", s) for s in sizes), class_=classes))
    arrows = [
        tag("button", text, class_="arrow", data_step=step)
        for text, step in (("\N{LEFTWARDS ARROW} Back", -1), ("Next \N{RIGHTWARDS ARROW}", 1))
    ]
    side = tag("div", tag("div", arrows, class_="arrows"), tag("div", tabs, class_="tabs"))
    return tag("div", side, tag("div", map(_card, cards), class_="steps"), class_="stepper")
