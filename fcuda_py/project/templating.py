"""Templates with `@name@` for a blank, since Make, Tcl and C++ have uses for `$` and braces."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

_TEMPLATES = Path(__file__).with_name("templates")
_WIDTH = 100


def fill(template: str, **values: object) -> str:
    """A blank alone on its line takes the line with it if it is empty."""

    def value(blank: re.Match[str]) -> str:
        text = str(values[blank[2]])
        return text + blank[3] if text or blank[1] is None else ""

    text = (_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")
    return re.sub(r"(^(?=@\w+@$))?@(\w+)@(\n?)", value, text, flags=re.MULTILINE)


def call(head: str, arguments: Iterable[str], tail: str) -> str:
    """`head(arguments)tail`, with long lists broken between arguments."""
    lines = [f"{head}("]
    for position, argument in enumerate(arguments):
        if position and len(lines[-1]) + len(argument) + len(tail) >= _WIDTH:
            lines[-1:] = [lines[-1].rstrip(), " " * (len(head) + 1)]
        lines[-1] += f"{argument}, "
    return "\n".join(lines).removesuffix(", ") + f"){tail}"
