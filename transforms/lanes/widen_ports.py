"""Choose how many elements each buffer's port moves in a cycle.

    float *x, with a tile of 256 and 8 lanes   =>   a port of 16 floats

A port is made just wide enough for its tiles to move while the lanes compute, since an adapter's
cost grows with its width. What is accessed in place keeps a narrow port. A buffer can have one of
each only if no block depends on their order, which Vitis does not keep.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import power_of_two
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, own_reads, own_writes
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, find, rename_arrays, rewrite, walk
from fcuda_py.ir.statements import Body, Copy, For, Stmt, Transfer, While
from fcuda_py.ir.types import BOOL

_Uses: TypeAlias = frozenset[str]  # of "moved", "in place" and "written"

_HAZARD = frozenset(["moved", "in place", "written"])
_TRANSFER_MARGIN = 2  # a transfer also waits for memory, so it should be this much faster
_WIDEST_PORT = 512  # bits: the byte enables of a word must fit an integer


@dataclass(frozen=True)
class Widths:
    """What limits the width of a port."""

    lanes: int  # threads that compute in a cycle
    banks: int  # the most in a tile, each of which takes one element of a word
    bits: int = _WIDEST_PORT
    always: bool = False  # even where `memcpy` would do as well


def widen_ports(kernel: Kernel, log: Log, widths: Widths, part: Part) -> Kernel:
    """Give each buffer whose tiles need it a port that moves several elements at once."""
    transfers = find(kernel.body, Transfer)
    bits = min(widths.bits, part.port_bits, _WIDEST_PORT)
    spare = part.memory_ports - sum(isinstance(port.parameter, Array) for port in kernel.ports)
    wide: dict[Array, Array] = {}
    for array in arrays_among({transfer.array for transfer in transfers}):
        own = [transfer for transfer in transfers if transfer.array is array]
        tiles = sum(transfer.buffer.size for transfer in own)
        beside = (t.buffer.size // _longest_word(t, bits) for t in _beside(own[0], kernel.body))
        cycles = max(kernel.threads // widths.lanes, 1, *beside)
        word = min(
            max(_longest_word(t, bits) for t in own),
            power_of_two(_TRANSFER_MARGIN * tiles // cycles),
        )
        word = min(word, power_of_two(widths.banks))
        one_burst = word == 1 and not any(find(t.body, For) for t in own)
        if (one_burst or array.size) and not widths.always:
            continue
        uses = _uses(kernel.body, array)
        in_place = any("in place" in path for path in uses)
        if reason := _obstacle(own, uses, spare - in_place):
            log.missed("wide", f"'{array.name}' keeps a narrow port: {reason}", own[0].loc)
            continue
        spare -= in_place
        wide[array] = replace(
            array, word=word, name=f"{array.name}_wide" if in_place else array.name
        )
        message = f"'{array.name}' moves {word * array.type.bits} bits a cycle"
        log.applied("wide", message, own[0].loc)
    body = rewrite(
        kernel.body, lambda s: rename_arrays((s,), wide) if isinstance(s, Transfer) else s
    )
    return _with_ports(replace(kernel, body=body), wide)


def _beside(transfer: Transfer, body: Body) -> list[Transfer]:
    """The transfers that the same loop repeats."""
    loops = [stmt for stmt in walk(body) if isinstance(stmt, For | While)]
    around = [loop.body for loop in loops if any(stmt is transfer for stmt in walk(loop.body))]
    return find(around[-1] if around else body, Transfer)


def _longest_word(transfer: Transfer, bits: int) -> int:
    """The most elements that are worth moving at once: no more than a row."""
    row = power_of_two(transfer.buffer.shape[-1])
    return max(1, min(bits // (8 * transfer.array.type.bytes), row))


def _obstacle(transfers: list[Transfer], uses: set[_Uses], spare_ports: int) -> str | None:
    """Why the array cannot have a wide port, or None."""
    array = transfers[0].array
    flat = [t for t in transfers if len(t.buffer.shape) == 1 and find(t.body, For)]
    if any(copy.mask for copy in find(flat, Copy)):
        return "data decides what is written, in rows whose length the launch decides"
    if array.may_alias:
        return "it may overlap another pointer"
    if array.type == BOOL:
        return "its elements are not whole bytes"
    if _HAZARD in uses:
        return "a block also accesses it in place, and one port keeps the two in order"
    return "the part has too few memory ports" if spare_ports < 0 else None


def _uses(body: Body, array: Array) -> set[_Uses]:
    """What one run of `body` does with the array, for each way through it."""
    paths: set[_Uses] = {frozenset()}
    for stmt in (stmt for stmt in body if array in effects(stmt).symbols):
        paths = {before | more for before in paths for more in _uses_of(stmt, array)}
    return paths


def _uses_of(stmt: Stmt, array: Array) -> set[_Uses]:
    if isinstance(stmt, Transfer):
        return {frozenset(["moved", "written"] if stmt.direction == "store" else ["moved"])}
    own = frozenset(["in place"] if array in own_reads(stmt) else [])
    if array in own_writes(stmt):
        own = frozenset(["in place", "written"])
    inner = {path for body in bodies(stmt) for path in _uses(body, array)}
    if isinstance(stmt, For | While):
        return {own.union(*inner)}
    return {own | path for path in inner} or {own}


def _with_ports(kernel: Kernel, wide: dict[Array, Array]) -> Kernel:
    ports = []
    for port in kernel.ports:
        twin = wide.get(port.parameter) if isinstance(port.parameter, Array) else None
        if not twin or twin.name != port.parameter.name:
            ports.append(port)
        if twin:
            ports.append(replace(port, parameter=twin))
    return replace(kernel, ports=tuple(ports))
