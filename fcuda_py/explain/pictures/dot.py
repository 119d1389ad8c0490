"""Writing Graphviz's language, in which names from the source stay text."""

from __future__ import annotations

from collections.abc import Iterable

from fcuda_py.explain.markup import Markup
from fcuda_py.explain.pictures import svg
from fcuda_py.ir.diagnostics import printable

SANS, MONO = "Helvetica,Arial,sans-serif", "Courier,monospace"


def quoted(value: object) -> str:
    if isinstance(value, Markup):
        return "<{}>".format(value.replace("\\", "\\\\"))
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
    return '"{}"'.format("".join(escapes.get(c) or printable(c) for c in str(value)))


def statement(subject: str, **attributes: object) -> str:
    listed = ", ".join(f"{name}={quoted(value)}" for name, value in attributes.items())
    return f"{subject} [{listed}];" if attributes else f"{subject};"


def graph(kind: str, statements: Iterable[str], **attributes: object) -> str:
    head = [
        statement("graph", fontname=SANS, fontsize=10, pad=0.1, **attributes),
        statement("node", fontname=SANS, fontsize=10, color=svg.FAINT, fontcolor=svg.INK),
        statement("edge", color=svg.FAINT, arrowsize=0.6, fontname=SANS, fontsize=9),
    ]
    return "".join([f"{kind} {{\n", *(f"  {line}\n" for line in (*head, *statements)), "}\n"])
