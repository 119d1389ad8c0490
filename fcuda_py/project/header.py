"""A design's header, for its test bench and for host programs."""

from __future__ import annotations

import re
import textwrap

from fcuda_py.project.component import Component
from fcuda_py.project.templating import fill

_PADDING = re.compile(r"^    char padding\w*\[(\d+)];$", re.MULTILINE)  # members are signed or not


def design_header(component: Component) -> str:
    """The host program needs only the structs, and so none of the vendor's headers."""
    prototype = component.translation.prototype.rstrip()
    before, linkage, function = prototype.rpartition("#ifdef __cplusplus")
    lines = before.splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#include"))
    structs = "".join(line for line in lines if not line.startswith("#include"))
    return fill(
        "design.h",
        top=component.top,
        structs=_PADDING.sub(_unnamed, structs).rstrip(),
        prototype=includes + structs + linkage + function,
    )


def _unnamed(padding: re.Match[str]) -> str:
    """Braces pass over unnamed bit-fields, so `{id, weight}` means what it does in CUDA."""
    bytes = ", ".join([":8"] * int(padding[1]))
    return textwrap.fill(f"char {bytes};", 100, initial_indent=" " * 4, subsequent_indent=" " * 9)
