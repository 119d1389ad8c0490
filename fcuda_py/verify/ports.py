"""What each parameter of a given design stands for.

The tuner chooses the ports, so a design may have others than the translation at hand. A further
port of `x` says so in a comment, or else by its name, such as `x_wide` or `x_2`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from fcuda_py.backend.names import identifier
from fcuda_py.driver.compile import Translation
from fcuda_py.ir.contract import PortSource
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM
from fcuda_py.ir.hls_design import SAME_BUFFER
from fcuda_py.ir.source import Source
from fcuda_py.verify.outline import Item, flatten, read_items

_ANGLES = {"<": 1, ">": -1, ">>": -2}
_TWIN = re.compile(r"\bport=(\w+).*// " + SAME_BUFFER.format(r"(\w+)"))


def sources_of(design: Source, fresh: Translation) -> list[str]:
    """Parameters that were renamed or reordered count by their position in the fresh design."""
    sources = [port.source for port in fresh.kernel.ports]
    names = _parameters(design, fresh.top)
    if sorted(names) == sorted(fresh.listing.port_names):
        return sources
    known = {identifier(size.name): size.name for size in GRID_DIM + BLOCK_DIM}
    known |= {identifier(port.parameter.name): port.source for port in fresh.source_kernel.ports}
    known |= dict(zip(fresh.listing.port_names, sources, strict=True))
    twins = {port: first for port, first in _TWIN.findall(design.text) if first in names}
    by_name = [_source_named(twins.get(name, name), known) for name in names]
    # A design takes every parameter, but only those sizes, addresses and variables that it reads.
    optional = {size.name for size in GRID_DIM + BLOCK_DIM} | fresh.source_kernel.variables.keys()
    needed = {s for s in sources if PortSource.parse(s).kind == "value"} - optional
    if all(by_name) and needed <= set(by_name):
        return by_name
    firsts = [name for name in names if name not in twins]
    by_position = dict(zip(firsts, dict.fromkeys(sources), strict=False))
    found = [by_position.get(twins.get(name, name), "") for name in names]
    return found if len(firsts) == len(set(sources)) and all(found) else sources


def _source_named(name: str, known: Mapping[str, str]) -> str:
    while name and name not in known:
        name = name.rpartition("_")[0]
    return known.get(name, "")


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
