"""What each parameter of an edited design stands for.

The tuner chooses the ports, so a design that was made for another typical launch may have others
than a fresh one. Their names tell: `x_wide` and `x_2` are further ports of `x`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fcuda_py.backend.names import identifier
from fcuda_py.compiler import Translation
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM
from fcuda_py.ir.source import Source
from fcuda_py.verify.outline import Item, flatten, read_items

_ANGLES = {"<": 1, ">": -1, ">>": -2}


def sources_of(design: Source, fresh: Translation) -> list[str]:
    """Parameters that were renamed or reordered count by their position in the fresh design."""
    sources = [port.source for port in fresh.kernel.ports]
    known = {identifier(size.name): size.name for size in GRID_DIM + BLOCK_DIM}
    known |= {identifier(port.parameter.name): port.source for port in fresh.source_kernel.ports}
    known |= dict(zip(fresh.listing.port_names, sources, strict=True))
    names, found = _parameters(design, fresh.top), []
    for name in names:
        while name and name not in known:
            name = name.rpartition("_")[0]
        found.append(known.get(name, ""))
    needed = {port.source for port in fresh.source_kernel.ports}.intersection(sources)
    is_other = sorted(names) != sorted(fresh.listing.port_names)
    return found if is_other and all(found) and needed <= set(found) else sources


def _parameters(design: Source, top: str) -> list[str]:
    """Of the function's definition."""
    items = read_items(design.text)
    for scope in (items, *(item.inside for item in flatten(items) if item.text == "{")):
        for name, parameters, body in zip(scope, scope[1:], scope[2:], strict=False):
            if (name.text, parameters.text, body.text) == (top, "(", "{"):
                return list(_declared(parameters.inside))
    return []


def _declared(parameters: Sequence[Item]) -> Iterator[str]:
    depth, name = 0, ""
    for item in parameters:
        depth += _ANGLES.get(item.text, 0)
        if item.text == "," and not depth:
            yield name
        elif item.is_name:
            name = item.text
    yield name
