"""The order in which a region's threads run: in vectors, whose lanes lie along one axis.

    for (y) for (member) for (x += 16) { lanes along x }          across threads
    for (y) for (member += 16) for (x) { lanes along members }    across blocks

The computation and the tasks that move its data all follow the same sweep.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.threads.axes import thread_stops
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import (
    all_of,
    binary,
    cast,
    ceiling,
    const,
    int_value,
    loop,
    power_of_two,
    refold,
    select,
)
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.effects import may_fault
from fcuda_py.ir.expressions import THREAD_IDX, Binary, Call, Const, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite_expression, substitute
from fcuda_py.ir.statements import Body, For, Threads
from fcuda_py.ir.types import I32, U32
from fcuda_py.transforms.common.flatten import flatten

MEMBERS = 2  # the axis of the threads along which a group's blocks lie
_NESTING = 1, MEMBERS, 0  # outermost first: the members' rows may then join in one run
_COUNTERS = "column", "row", "member"


@dataclass(frozen=True)
class Sweep:
    """The threads from `starts` up to `stops`, in vectors of `lanes` along the axis `across`."""

    across: int
    lanes: int
    starts: tuple[int, ...]
    stops: tuple[Expr, ...]
    ends: tuple[int, ...]  # the most that the stops can be

    @staticmethod
    def of(region: Threads, kernel: Kernel, ranges: Ranges, across: int, lanes: int) -> Sweep:
        """The region's sweep, with as many of these `lanes` as it has threads for."""
        assert kernel.block
        found = thread_stops(region, kernel)
        starts = tuple(region.starts[a] if a in found else 0 for a in range(3))
        stops = tuple(cast(found.get(a, const(1)), I32) for a in range(3))
        ends = tuple(
            min(ranges.of(stop).high, n) for stop, n in zip(stops, kernel.block, strict=True)
        )
        if starts[MEMBERS] or ends[MEMBERS] not in (1, kernel.block[MEMBERS]):
            raise Unknown("only some of a group's blocks have work in a phase")
        lanes = min(lanes, power_of_two(ends[across] - starts[across]))
        # The threads below a start do nothing, so the first vector may as well be aligned.
        starts = (starts[0] - starts[0] % lanes if across == 0 else starts[0], *starts[1:])
        return Sweep(across, lanes, starts, stops, ends)

    def _step(self, axis: int) -> int:
        return self.lanes if axis == self.across else 1

    def count(self, axis: int) -> int:
        """The most vectors along the axis."""
        return max(-(-(self.ends[axis] - self.starts[axis]) // self._step(axis)), 1)

    @property
    def vectors(self) -> int:
        return math.prod(map(self.count, range(3)))

    @property
    def exists(self) -> Expr:
        """Whether a lane has a thread, where the sweep takes the most vectors."""
        ragged = (
            a
            for a, stop in enumerate(self.stops)
            if int_value(stop) != self.starts[a] + self.count(a) * self._step(a)
        )
        return all_of(binary("<", cast(THREAD_IDX[a], I32), self.stops[a]) for a in ragged)

    def thread(self, vector: Sequence[Expr], lane: Expr) -> dict[Var, Expr]:
        """`threadIdx` in a lane of the vector that has these coordinates."""
        places = [vector[a] * self._step(a) + self.starts[a] for a in range(3)]
        places[self.across] += lane
        return {index: cast(place, U32) for index, place in zip(THREAD_IDX, places, strict=True)}

    def coordinates(self) -> list[Expr]:
        """New counters for the vectors, with 0 along an axis that has just one."""
        return [Var(_COUNTERS[a], I32) if self.count(a) > 1 else const(0) for a in range(3)]

    def loops(self, vector: Sequence[Expr], is_exact: bool) -> list[tuple[Var, Expr]]:
        """Each counter with its trips, outermost first: the most, unless it `is_exact`."""

        def trips(axis: int) -> Expr:
            stop, start = self.stops[axis], self.starts[axis]
            if isinstance(stop, Const) or not is_exact:
                return const(self.count(axis))
            return ceiling(binary("max", stop, start) - start, self._step(axis))

        return [(c, trips(a)) for a in _NESTING if isinstance(c := vector[a], Var)]


def pipeline(
    levels: Sequence[tuple[Var, Expr]], body: Body, name: str, schedule: Schedule
) -> tuple[Body, For]:
    """One pipeline for a nest of counters and their trips, with the code that goes before it."""
    nest: list[For] = []
    for counter, trips in reversed(levels or [(Var("turn", I32), const(1))]):
        nest.insert(0, loop(counter, 0, trips, tuple(nest[:1]) or body, name))
    shifts = all((int_value(level.stop) or 0).bit_count() == 1 for level in nest[1:])
    setup, flat = flatten(nest, "divide" if shifts else "count", I32) if nest[1:] else ((), nest[0])
    return setup, replace(flat, schedule=schedule)


def at(expr: Expr, thread: dict[Var, Expr]) -> Expr:
    """The expression as one thread sees it."""
    return rewrite_expression(substitute(expr, thread), refold)


def speculated(index: Expr) -> Expr:
    """An index that may be evaluated for a thread which does not use it: no divisor is 0."""

    def nonzero(divisor: Expr) -> Expr:
        return select(binary("==", divisor, 0), const(1, divisor.type), divisor)

    def total(node: Expr) -> Expr:
        match node:
            case Binary("/" | "%" as op, left, right) if may_fault(node):
                return Binary(op, left, nonzero(right))
            case Call(function, (left, right)) if function.startswith(("fcuda_div", "fcuda_rem")):
                return replace(node, arguments=(left, nonzero(right)))
        return node

    return rewrite_expression(index, total)
