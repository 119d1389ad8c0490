"""The two listings, whose lines name one another for page.js."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from fcuda_py.explain.document import Panes, file_name, whole_line
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.render.highlight import highlighted
from fcuda_py.ir.diagnostics import Diagnostic, Remark
from fcuda_py.ir.source import Loc

_TINTS = 6  # as in page.css
_MOST_LINES = 5000


def panes(block: Panes) -> Markup:
    origins = {whole_line(line.loc) for line in block.design}
    links = {loc: n for n, loc in enumerate(loc for loc in block.source if loc in origins)}
    lines = block.design[:_MOST_LINES]
    code = highlighted("\n".join(line.text for line in lines))
    design = [
        numbered(number, text, links.get(whole_line(line.loc)))
        for number, (line, text) in enumerate(zip(lines, code, strict=True), 1)
    ]
    if len(lines) < len(block.design):
        design.append(gap("`fcuda translate` writes the rest"))
    hint = "Point at a tinted line to see its counterparts, and click to bring them into view."
    return tag(
        "div",
        tag("p", hint),
        tag(
            "div",
            _pane("CUDA", "source", list(_source(block, links))),
            _pane(f"Vitis HLS: {block.top}.cpp", "design", design),
            class_="panes",
        ),
    )


def numbered(number: int, code: Markup, link: int | None = None) -> Markup:
    classes = "line" if link is None else f"line tint{link % _TINTS}"
    return tag("div", code, class_=classes, data_n=number, data_link=link)


def gap(text: str = "...") -> Markup:
    return tag("div", text, class_="gap")


def note(remark: Remark | Diagnostic, prefix: str = "") -> Markup:
    kind = (
        "warning" if isinstance(remark, Diagnostic) else "applied" if remark.applied else "missed"
    )
    return tag("div", tag("b", remark.id), f" {prefix}{remark.message}", class_=f"note {kind}")


def _pane(title: str, name: str, rows: Sequence[Markup]) -> Markup:
    listing = tag("div", tag("div", rows), class_="listing", tabindex=0)
    return tag("div", tag("h3", title), listing, class_=f"pane {name}")


def _source(block: Panes, links: dict[Loc, int]) -> Iterator[Markup]:
    yield from (note(n) for n in block.notes if not n.loc.line)
    for _, stretch in groupby(enumerate(block.source), lambda p: (p[1].source, p[1].line - p[0])):
        places = [loc for _, loc in stretch]
        yield gap(file_name(places[0]))
        code = highlighted("\n".join(loc.text for loc in places))
        for loc, text in zip(places, code, strict=True):
            yield numbered(loc.line, text, links.get(loc))
            here = (n for n in block.notes if n.loc.line == loc.line and n.loc.source == loc.source)
            yield from dict.fromkeys(map(note, here))
