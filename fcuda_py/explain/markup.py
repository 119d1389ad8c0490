"""HTML and SVG, built so that text can only ever be text."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from typing import TypeAlias

from fcuda_py.ir.diagnostics import printable

_UNUSUAL = re.compile(r"[^\n\xa0 -~]")


class Markup(str):
    """Markup that we built. Any other string is escaped on its way in."""


Content: TypeAlias = str | Iterable["Content"]


def joined(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(html.escape(_UNUSUAL.sub(lambda c: printable(c[0]), content), False))
    return Markup("".join(map(joined, content)))


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """An attribute of None is left out. `class_` gives `class`, and `font_size` `font-size`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(_spelled(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{listed}>{joined(content)}</{name}>")


def _spelled(value: object) -> str:
    return f"{round(value, 1):g}" if isinstance(value, float) else str(value)
