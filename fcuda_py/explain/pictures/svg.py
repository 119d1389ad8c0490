"""The shapes and colours that the pictures share. A picture needs no style sheet."""

from __future__ import annotations

from fcuda_py.explain.markup import Content, Markup, tag

INK, FAINT, RULE, ALARM = "#1f2933", "#66727f", "#d5dae1", "#c62839"
COMPUTE, COMPUTE_FILL = "#2563b0", "#dbe9fb"
TRANSFER, TRANSFER_FILL = "#c2570c", "#fde6cd"
STORE, NEUTRAL_FILL = "#7c3a09", "#f1f3f6"

LETTER = 7.3  # the width of one, in `label`
_COLOURS = ("#8ec5f2", "#f7c06b", "#9ad9a6", "#f3a3b5", "#c7b3ef", "#7fd8d3", "#e3dc78", "#d6b79b")


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def drawing(width: float, height: float, *shapes: Content) -> Markup:
    return tag(
        "svg",
        box(0, 0, width, height, "white"),
        shapes,
        xmlns="http://www.w3.org/2000/svg",
        width=round(width),
        height=round(height),
        viewBox=f"0 0 {round(width)} {round(height)}",
        font_family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
        font_size=12,
        role="img",
        style=f"min-width: {0.6 * width:.0f}px",  # any smaller, and a page had better scroll
    )


def box(
    x: float, y: float, width: float, height: float, fill: str, tip: str = "", **more: object
) -> Markup:
    title = tag("title", tip) if tip else ""
    return tag("rect", title, x=x, y=y, width=width, height=height, fill=fill, **more)


def label(
    x: float, y: float, text: str, anchor: str = "start", fill: str = INK, **more: object
) -> Markup:
    """`y` is the middle of the letters."""
    return tag("text", text, x=x, y=y + 4, text_anchor=anchor, fill=fill, **more)


def line(x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **more: object) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **more)
