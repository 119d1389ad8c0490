"""The elements that a block touches in each global array, and the bursts that cover them.

The tiles are found as the bursts pass finds them, on the kernel that it was given. Whether it then
used a tile shows in the kernel that it left.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.addresses import address_of
from fcuda_py.analyses.memory.tiles import Tile, find_tiles, member_at
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.symbolic.polynomials import Polynomial
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    bounded_effort,
    listed,
    parameters_of,
    pinned,
    shift,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import int_value
from fcuda_py.ir.effects import arrays_among
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Threads, Transfer
from fcuda_py.ir.types import I64

_MOST_RUNS = 2100


@dataclass(frozen=True)
class Group:
    """Accesses of one region that share a tile, or one access by itself."""

    region: Threads
    accesses: Sequence[Access]
    tile: Tile | None  # None if the address has no form
    staged: bool  # whether bursts move the tile
    obstacle: str = ""

    @property
    def array(self) -> Array:
        return self.accesses[0].array


class Run(NamedTuple):
    """Consecutive elements in one row."""

    row: tuple[int, ...]
    column: int
    length: int


@dataclass(frozen=True)
class Footprint:
    touched: Sequence[Run]
    fetches: Sequence[Run]
    flushes: Sequence[Run]
    exact: bool  # False if data decides which of `touched` really are
    base: int | None
    strides: Sequence[int | None]

    @property
    def runs(self) -> list[Run]:
        return [*self.touched, *self.fetches, *self.flushes]

    def address(self, row: tuple[int, ...], column: int) -> int | None:
        terms = [
            None if stride is None and at else at * (stride or 0)
            for at, stride in zip((*row, column), self.strides, strict=True)
        ]
        if self.base is None or None in terms:
            return None
        return self.base + sum(term or 0 for term in terms)


def find_groups(given: Kernel, left: Kernel, space: Polyhedra) -> Iterator[Group]:
    """`given` and `left` are the kernel before and after the bursts pass."""
    moved = {(t.array, t.direction, t.loc) for t in find(left.body, Transfer)}

    def is_staged(tile: Tile) -> bool:
        first = (tile.writes or tile.members)[0].access
        return (first.array, "store" if first.writes else "load", first.loc) in moved

    for region, known in walk_known(given.body):
        if not isinstance(region, Threads):
            continue
        everything = find_accesses(region.body, known)
        groups = []
        for array in arrays_among({a.array for a in everything if a.array.space is Space.GLOBAL}):
            tiling = find_tiles([a for a in everything if a.array is array], space)
            for tile in tiling.reading + tiling.writing:
                accesses = [member.access for member in tile.members]
                groups.append(Group(region, accesses, tile, is_staged(tile)))
            for access, obstacle in tiling.direct.items():
                groups.append(Group(region, [access], _alone(access, space), False, obstacle))
        yield from sorted(groups, key=lambda group: everything.index(group.accesses[0]))


def _alone(access: Access, space: Polyhedra) -> Tile | None:
    with suppress(Unknown), bounded_effort():
        return Tile([member_at(access, address_of(access, space.algebra), space)])
    return None


def footprint(group: Group, space: Polyhedra, known: Definitions) -> Footprint:
    """With the values that are `known` at the region. Raises `Unknown` if it is too large."""
    tile = group.tile
    assert tile

    def value(polynomial: Polynomial) -> int | None:
        return int_value(known.close(space.algebra.expression(polynomial, I64)))

    def runs(points: Points) -> list[Run]:
        values = {name: value(space.parameters[name]) for name in parameters_of(points)}
        settled = {name: number for name, number in values.items() if number is not None}
        guessed.extend(values.keys() - settled.keys())
        return _runs(points, settled)

    guessed: list[str] = []
    with bounded_effort():
        points = tile.points
    touched = runs(points)
    fetches = [run for part in tile.fetches for run in runs(part)] if group.staged else []
    flushes = runs(tile.flush) if group.staged and tile.flush is not None else []
    exact = all(member.exact for member in tile.members) and not guessed
    strides = [value(stride) for stride in tile.address.strides]
    return Footprint(touched, fetches, flushes, exact, value(tile.address.base), strides)


def _runs(points: Points, values: Mapping[str, int]) -> list[Run]:
    """A run starts where the left neighbour is missing, and ends where the right one is."""
    with bounded_effort():
        points = pinned(points, values)
        rows = [0] * (points.n_dim() - 1)
        edges = [points - shift(points, [*rows, step]) for step in (1, -1)]
    firsts, lasts = (listed(edge, _MOST_RUNS) for edge in edges)
    if len(firsts) != len(lasts):
        raise Unknown("nothing bounds the elements that it touches")
    return [Run(a[:-1], a[-1], b[-1] - a[-1] + 1) for a, b in zip(firsts, lasts, strict=True)]
