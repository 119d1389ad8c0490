"""Which arrays does a scan see through a window that slides with it?

A scan is a nest of loops, one for each axis, around one thread's code. An access lies in a window
if its coordinates stay within constant offsets of the axes:

    src[(y + fy) * pitch + min(x + 1, w - 1)],  0 <= fy < 3,  x < w    rows 0 to 2, columns 0 to 1

isl finds those offsets under the guards, so a clamp or a mirror needs no rule of its own. It also
finds the box of the threads that store anything, and the box of the elements that they touch. An
array whose index does not move with the scan is a table of coefficients.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fcuda_py.analyses.memory.accesses import Access, ControlContext
from fcuda_py.analyses.memory.footprints import Footprint, certain, uncovered
from fcuda_py.analyses.memory.lattices import Lattice, LatticePoint, place_of, table_entry
from fcuda_py.analyses.scalars.ranges import Interval
from fcuda_py.analyses.symbolic.boxes import Box, box_around, cornered_pieces, has_its_corners, hull
from fcuda_py.analyses.symbolic.polynomials import ZERO, Polynomial, as_number
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    bounded_effort,
    bounds,
    covers,
    differences,
    displaced,
    extended,
    intersection,
    is_empty,
    renew_effort,
    union,
    where_inhabited,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast, const
from fcuda_py.ir.effects import in_order, uses
from fcuda_py.ir.expressions import TRUE, Array, Expr, Var
from fcuda_py.ir.types import I32, I64

_WIDEST_WINDOW = 256  # offsets along one axis
_LARGEST_TABLE = 512


@dataclass(frozen=True)
class Tap:
    """Where in its window or table an access lies, along each axis."""

    offsets: tuple[Expr, ...]
    reach: tuple[Interval, ...]


Taps = Mapping[Expr, Tap | None]  # by the closed form of the index. None if it never runs


@dataclass(frozen=True, eq=False)
class Window:
    """An array that the scan reads or writes at constant offsets from its own position."""

    array: Array
    writes: bool
    base: Expr
    strides: tuple[Expr, ...]  # of all axes but the last
    divisor: int  # of a row times its stride
    spread: int  # elements for each step along the last axis
    reach: tuple[Interval, ...]
    taps: Taps
    box: Box
    # Boxes whose corners the kernel touches, where `box` or the scan may stick out beyond them.
    anchors: tuple[Box, ...]
    wraps: bool  # its index may, so only the low 32 bits of an address count
    has_rows_apart: bool  # of an output: whether it is proven that no two of its rows overlap


@dataclass(frozen=True, eq=False)
class CoefficientTable:
    """An array of which every thread of the scan reads the same few entries."""

    array: Array
    base: Expr
    reach: Interval
    taps: Taps
    spans: tuple[Box, ...]  # between them, they reach from the first entry that is read to the last


@dataclass(frozen=True)
class Stencil:
    """All that a scan touches off chip."""

    busy: Box  # the threads that may have an effect
    inputs: tuple[Window, ...]
    outputs: tuple[Window, ...]
    tables: tuple[CoefficientTable, ...]

    @property
    def is_pointwise(self) -> bool:
        """Do neighbouring threads read no element in common?"""
        return all(
            high - low < (w.spread if axis == len(w.reach) else 1)
            for w in self.inputs
            for axis, (low, high) in enumerate(w.reach, 1)
        )


@dataclass(frozen=True)
class _TapFootprint(Footprint):
    """What the busy threads touch through one access."""

    tap: Tap
    pairs: Points  # each thread, and then its offsets
    scales: Sequence[int]

    def by_row(self, busy: Points) -> Iterator[Points]:
        """The same elements, for each row of the window."""
        for row in itertools.product(*(range(low, high + 1) for low, high in self.tap.reach[:-1])):
            in_row = extended(busy, [*(Interval(n, n) for n in row), None])
            yield displaced(intersection([self.pairs, in_row]), self.scales)


def find_stencil(
    accesses: Sequence[Access],
    effects: Sequence[ControlContext],
    axes: Sequence[Var],
    ends: Mapping[int, Var],
    sets: Polyhedra,
) -> Stencil:
    """The windows and tables of a scan's off-chip accesses. Raises `Unknown` if one is neither.

    `effects` are the other places for whose sake a thread must run, such as an `assert`.
    `ends` are variables at which axes end, and which mean nothing else. Once `Stencil.busy` is
    known they must be lowered to its ends, which spares all other boxes many cases.
    """
    return _StencilFinder(accesses, effects, axes, sets).stencil(ends)


@contextmanager
def _blaming(array: Array) -> Iterator[None]:
    """Bound the effort, and name the array in the reason for a failure."""
    try:
        with bounded_effort():
            yield
    except Unknown as reason:
        raise Unknown(f"'{array.name}' is no window: {reason}") from reason


class _StencilFinder:
    def __init__(
        self,
        accesses: Sequence[Access],
        effects: Sequence[ControlContext],
        axes: Sequence[Var],
        sets: Polyhedra,
    ) -> None:
        self._axes, self._rank, self._sets = axes, len(axes), sets
        self._groups: dict[tuple[Array, bool], list[Access]] = {}
        for array in in_order({access.array for access in accesses}):
            for access in (a for a in accesses if a.array is array):
                self._groups.setdefault((array, access.writes), []).append(access)
        self._places: dict[Access, LatticePoint] = {}
        for (array, writes), group in self._groups.items():  # most kernels end here, without isl
            if writes or any(uses(access.index[0]) & set(axes) for access in group):
                with _blaming(array):
                    self._places |= {a: place_of(a.index[0], axes, sets.algebra) for a in group}
                    if len({self._places[access].lattice for access in group}) > 1:
                        raise Unknown("it is touched at places that lie far apart")
        self._position = [sets.algebra.atom(axis) for axis in axes]
        with bounded_effort():
            stores = dict.fromkeys([*(a.context for a in accesses if a.writes), *effects])
            self._busy = hull(union([sets.image(c, self._position)[0] for c in stores]), len(axes))
            if is_empty(self._busy):
                raise Unknown("no thread stores anything")

    def stencil(self, ends: Mapping[int, Var]) -> Stencil:
        """The window or the table of each group of accesses, and the box of threads with work."""
        windows, tables, sets = [], [], self._sets
        with bounded_effort():
            busy = box_around(sets, self._busy, self._rank)
            for axis, end in ends.items():
                at_end = sets.at_least(self._rank, axis, sets.algebra.atom(end) - 1)
                self._busy = where_inhabited(self._busy, at_end)
        for (array, _), group in self._groups.items():
            with _blaming(array):
                if group[0] in self._places:
                    windows.append(self._window(group))
                else:
                    tables.append(self._table(group))
        inputs, outputs = ([w for w in windows if w.writes == writes] for writes in (False, True))
        return Stencil(busy, tuple(inputs), tuple(outputs), tuple(tables))

    def _window(self, group: list[Access]) -> Window:
        array, writes, lattice = group[0].array, group[0].writes, self._places[group[0]].lattice
        found = self._footprints({a: self._places[a].offsets for a in group}, lattice.scales)
        reach = _reach(found, _WIDEST_WINDOW)
        elements = union([footprint.points for footprint in found])
        pieces = self._touched(found, self._rank)
        sticks_out = writes and self._sticks_out(elements, reach, lattice)
        wraps = self._wraps(group)
        anchors = pieces if sticks_out or len(pieces) > 1 else []
        return Window(
            array,
            writes,
            self._uniform(lattice.base, wraps),
            tuple(self._uniform(stride, wraps, lattice.divisor) for stride in lattice.strides[:-1]),
            lattice.divisor,
            lattice.spread,
            reach,
            _taps(group, found),
            self._box(elements, self._rank),
            tuple(self._box(piece, self._rank) for piece in anchors),
            wraps,
            writes and self._has_rows_apart(elements, lattice),
        )

    def _has_rows_apart(self, elements: Points, lattice: Lattice) -> bool:
        if self._rank != 2 or lattice.divisor > 1:
            return self._rank == 1
        pitch = lattice.strides[0]
        forward, backward = (self._sets.at_least(2, 1, side) for side in (pitch, -pitch))
        return is_empty(intersection([differences(elements), forward, backward]))

    def _sticks_out(self, elements: Points, reach: Sequence[Interval], lattice: Lattice) -> bool:
        """Does the scan reach further than the elements that are stored?"""
        *rows, columns = reach
        if any(row.low < row.high for row in rows) or columns.high - columns.low >= lattice.spread:
            raise Unknown("the stores of neighbouring threads overlap")
        own = Interval(columns.low, columns.low + lattice.spread - 1)
        swept = displaced(extended(self._busy, [*rows, own]), lattice.scales)
        return not covers([hull(elements, self._rank)], swept)

    def _table(self, group: list[Access]) -> CoefficientTable:
        array = group[0].array
        entries = {a: table_entry(a.index[0], self._sets.algebra) for a in group}
        base, *others = {base for base, _ in entries.values()}
        if others:
            raise Unknown("it is read at places that lie far apart")
        found = self._footprints({a: [entry] for a, (_, entry) in entries.items()}, [0])
        (reach,) = _reach(found, _LARGEST_TABLE)
        spans = [Box((const(reach.low),), (const(reach.high),), TRUE)]
        if not (base == ZERO and reach.low >= 0 and reach.high < array.size):
            ends = [displaced(extended(self._busy, [Interval(e, e)]), [0]) for e in reach]
            if not covers(self._touched(found, 1), union(ends)):
                spans = [self._span(f.access, entries[f.access][1]) for f in found if f.exact]
        start = self._uniform(base, self._wraps(group))
        return CoefficientTable(array, start, reach, _taps(group, found), tuple(spans))

    def _span(self, access: Access, entry: Polynomial) -> Box:
        """The first and the last entry, from the box of the loop counters that it is read at."""
        constant, factors = self._sets.algebra.split(entry) or (ZERO, {})
        rank, counters = max(len(factors), 1), [*factors] or [ZERO]
        points = self._footprints({access: counters}, [0] * rank)[0].points
        if not has_its_corners(points, rank):
            raise Unknown("the entries that are read have too irregular an outline")
        box, first = self._box(points, rank), self._uniform(constant)
        last = first
        for factor, *ends in zip(factors.values(), box.firsts, box.lasts, strict=False):
            if (step := as_number(factor)) is None:
                raise Unknown("its entries lie a run-time distance apart")
            low, high = (cast(end, I64) * step for end in ends[:: 1 if step > 0 else -1])
            first, last = first + low, last + high
        return Box((first,), (last,), box.exists)

    def _footprints(
        self, offsets: Mapping[Access, Sequence[Polynomial]], scales: Sequence[int]
    ) -> list[_TapFootprint]:
        """What each access touches. A coordinate is its offset, plus its scale times the axis."""
        busy = extended(self._busy, [None for _ in scales])
        taps: dict[Expr, Tap] = {}
        result = []
        for access, own in offsets.items():
            renew_effort()
            points, exact = self._sets.image(access.context, [*self._position, *own])
            if is_empty(points := intersection([points, busy])):
                continue
            reach = [bounds(points, self._rank + d) for d in range(len(scales))]
            if earlier := taps.get(access.index[0]):
                reach = [r and _joined([r, e]) for r, e in zip(reach, earlier.reach, strict=True)]
            if not all(reach):
                raise Unknown("its distance from the thread's own element has no fixed limit")
            offset = tuple(self._sets.algebra.expression(o, I32) for o in own)
            tap = taps[access.index[0]] = Tap(offset, tuple(filter(None, reach)))
            elements = displaced(points, scales)
            result.append(_TapFootprint(access, elements, exact, tap, points, scales))
        if not result:
            raise Unknown("no thread that stores anything touches it")
        return result

    def _touched(self, found: Sequence[_TapFootprint], rank: int) -> list[Points]:
        """Sets whose corners are certainly touched, and whose boxes hold all that may be."""
        try:
            pieces = cornered_pieces(certain(found), rank) if certain(found) else []
        except Unknown:  # a ring or a disc, made by a test in a loop: try again, row by row
            rows = [row for f in found if f.exact for row in f.by_row(self._busy)]
            pieces = cornered_pieces(rows, rank)
        if not all(f.exact for f in found) and uncovered(found, [hull(p, rank) for p in pieces]):
            raise Unknown("only the run can tell how much of it is touched")
        return pieces

    def _wraps(self, group: list[Access]) -> bool:
        return not all(self._sets.algebra.is_exact(access.index[0]) for access in group)

    def _uniform(self, polynomial: Polynomial, wraps: bool = False, divisor: int = 1) -> Expr:
        """A base or a stride as an int64, which wraps as the index does if that may."""
        if not wraps:
            return self._sets.algebra.expression(polynomial, I64)
        return cast(self._sets.algebra.wrapping(polynomial, I32 if divisor == 1 else I64), I64)

    def _box(self, points: Points, rank: int) -> Box:
        return box_around(self._sets, points, rank, self._busy)


def _taps(group: Sequence[Access], found: Sequence[_TapFootprint]) -> Taps:
    return {a.index[0]: None for a in group} | {f.access.index[0]: f.tap for f in found}


def _joined(intervals: Sequence[Interval]) -> Interval:
    return Interval(min(i.low for i in intervals), max(i.high for i in intervals))


def _reach(found: Sequence[_TapFootprint], most: int) -> tuple[Interval, ...]:
    """The offsets of all the taps together, along each axis."""
    reach = tuple(map(_joined, zip(*(footprint.tap.reach for footprint in found), strict=True)))
    if any(high - low >= most for low, high in reach):
        raise Unknown(f"a thread's accesses to it lie more than {most} elements apart")
    return reach
