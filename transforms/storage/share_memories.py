"""Let arrays whose live ranges do not overlap share one memory.

    a[t] = ...;  b[t] = a[...];  c[t] = b[...]   =>   a_or_c[t] = ...;  ...;  a_or_c[t] = b[...]

This is register allocation with arrays for values: colour the interference graph greedily, the
dearest array first. An array joins a colour only if that is cheaper, in real BRAM18 geometry, than
a memory of its own. A colour's memory is as wide and as deep as its largest member; a member of
another type is stored in it bit for bit.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.interference import neighbours
from fcuda_py.hardware.memory import LUTRAM_WORDS, banks, bram18_blocks
from fcuda_py.ir.build import cast, flat_index
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.expressions import Array, Bitcast, Expr, Load, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite, rewrite_expressions
from fcuda_py.ir.statements import Body, Copy, Declare, Stmt, Store, Threads, Transfer
from fcuda_py.ir.types import Scalar

_FEWEST_REGISTERS_SHARED = 16  # an array of fewer is not worth sharing


@dataclass(frozen=True)
class _Colour:
    """Arrays that share one memory."""

    members: tuple[Array, ...]
    partitions: tuple[Partition, ...]
    copied: frozenset[Scalar]  # the types that `memcpy` moves in or out; it converts nothing

    @property
    def type(self) -> Scalar:
        return max((a.type for a in self.members), key=lambda t: (t.bits, t in self.copied))

    @property
    def shape(self) -> tuple[int, ...]:
        shapes = {array.shape for array in self.members}
        if self.partitions or len(shapes) == 1:
            return tuple(map(max, zip(*shapes, strict=True)))
        return (max(array.size for array in self.members),)

    def cost(self, lutram: bool) -> tuple[int, int]:
        """BRAM18 blocks, and then bits."""
        count, words = banks(self.shape, self.partitions)
        in_logic = words <= (LUTRAM_WORDS if lutram else 1)
        blocks = 0 if in_logic else bram18_blocks(words, self.type.bits)
        return count * blocks, count * words * self.type.bits

    def joined(self, other: _Colour) -> _Colour | None:
        """One colour for both, if their banks and the types that they copy allow it."""
        ranks = {len(array.shape) for array in self.members + other.members}
        if self.partitions != other.partitions or (self.partitions and len(ranks) > 1):
            return None
        both = _Colour(self.members + other.members, self.partitions, self.copied | other.copied)
        return both if both.copied <= {both.type} else None


def share_memories(kernel: Kernel, log: Log, lutram: bool) -> Kernel:
    """Put arrays of one colour in one array. With `lutram`, small banks count as no BRAM."""
    hosts: dict[Array, Array] = {}
    partitions = dict(kernel.partitions)
    for colour in _colours(kernel, lutram):
        if len(colour.members) > 1:
            names = list(dict.fromkeys(array.name for array in colour.members))
            name = "_or_".join(names) if len(names) <= 2 else f"{names[0]}_pool"
            host = Array(name, colour.type, colour.shape, Space.SHARED, loc=colour.members[0].loc)
            hosts |= dict.fromkeys(colour.members, host)
            partitions[host] = colour.partitions
            listed = ", ".join(f"'{name}'" for name in names) + ("" if names[1:] else " buffers")
            log.applied("share", f"{listed} are never live together and share one array", host.loc)
    return replace(kernel, body=_with_hosts(kernel.body, hosts), partitions=partitions)


def _colours(kernel: Kernel, lutram: bool) -> list[_Colour]:
    """Colour the shared arrays, each with the colour that saves the most."""
    graph = neighbours(kernel.body)
    copied = {array for copy in find(kernel.body, Copy) for array in (copy.source, copy.target)}
    alone = [
        _Colour((a,), kernel.partitions.get(a, ()), frozenset([a.type] if a in copied else []))
        for a in graph
        if a.space is Space.SHARED
    ]
    colours: list[_Colour] = []
    for new in sorted(alone, key=lambda colour: colour.cost(lutram), reverse=True):
        best, saved = None, (0, 0)
        count, words = banks(new.shape, new.partitions)
        is_tiny = words == 1 and count < _FEWEST_REGISTERS_SHARED
        for position, old in enumerate(() if is_tiny else colours):
            if graph[new.members[0]].isdisjoint(old.members) and (both := old.joined(new)):
                costs = zip(old.cost(lutram), new.cost(lutram), both.cost(lutram), strict=True)
                blocks, bits = (a + b - together for a, b, together in costs)
                # A few LUTs are not worth a name that mixes the user's array with one of ours.
                alike = old.members[0].temporary == new.members[0].temporary
                if (blocks, bits) > saved and (blocks or alike):
                    best, saved = (position, both), (blocks, bits)
        if best:
            colours[best[0]] = best[1]
        else:
            colours.append(new)
    return colours


def _reinterpreted(value: Expr, type: Scalar) -> Expr:
    """The same low bits, in another type."""
    if value.type == type:
        return value
    if value.type.is_float:
        value = Bitcast(value, Scalar("uint", value.type.bits))
    if type.is_float:
        return Bitcast(cast(value, Scalar("uint", type.bits)), type)
    return cast(value, type)


def _with_hosts(body: Body, hosts: Mapping[Array, Array]) -> Body:
    """Redirect every use of an array to the one that hosts it."""

    def place(array: Array, index: tuple[Expr, ...]) -> tuple[Array, tuple[Expr, ...]]:
        host = hosts.get(array, array)
        return host, index if len(host.shape) == len(index) else (flat_index(index, array.shape),)

    def in_load(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.array in hosts:
            return _reinterpreted(Load(*place(expr.array, expr.index), expr.loc), expr.type)
        return expr

    def in_statement(stmt: Stmt) -> Stmt:
        match stmt:
            case Store(array, index, value) if array in hosts:
                value = _reinterpreted(value, hosts[array].type)
                return Store(*place(array, index), value, loc=stmt.loc)
            case Copy(target, to, source, at, count):
                return Copy(*place(target, to), *place(source, at), count, loc=stmt.loc)
            case Declare(symbol=Array() as array):
                return replace(stmt, symbol=hosts.get(array, array))
            case Transfer(buffer=buffer):
                return replace(stmt, buffer=hosts.get(buffer, buffer))
            case Threads(ordered=ordered):
                return replace(stmt, ordered=tuple((hosts.get(a, a), kind) for a, kind in ordered))
        return stmt

    return rewrite(rewrite_expressions(body, in_load), in_statement) if hosts else body
