"""An iteration space: its axes, a thread's code at each point, and the tests that it relies on.

Every extent is an `int` from 1 to `MOST_POINTS`, wherever the tests hold. So arithmetic that is
right modulo 2^32, and whose result is the number of a point, is right exactly.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.index_bounds import changed_by
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.symbolic.polynomials import (
    Algebra,
    Polynomial,
    as_number,
    terms,
    with_values,
)
from fcuda_py.ir.build import binary, cast, difference, int_value, sum_of, within
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, Cast, Const, Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import subexpressions
from fcuda_py.ir.statements import Assign, Body, If, Stmt
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.common.simplify import remove_dead_code

MARGIN = 1 << 24  # room for the last block's idle threads, and for small offsets
MOST_POINTS = (1 << 31) - MARGIN


@dataclass(frozen=True, eq=False)
class Axis:
    """`counter` takes each value from 0 to just below `extent`."""

    counter: Var
    extent: Expr
    along: int | None = None  # the axis of the launch that it comes from
    is_loop: bool = False  # one thread of the source visits several of its points, in order
    is_tight: bool = False  # the data ends it, and not the launch
    whole: Axis | None = None  # the axis from which it was first split
    # Tests that a split left no points over at its end. Trimming makes them needless.
    is_even: tuple[Expr, ...] = ()

    @property
    def root(self) -> Axis:
        return self.whole or self


class Linear(NamedTuple):
    """`base`, plus each axis times its stride. Both are the same throughout the launch."""

    base: Polynomial
    strides: dict[Axis, Polynomial]


class IterationSpace:
    """A kernel whose threads are independent, while its axes are being recovered."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.body = kernel, kernel.body
        self.axes: list[Axis] = []
        self.tests: dict[Expr, None] = {}  # of the launch, each evaluated after those before it
        self.named: dict[Expr, Var] = {}  # sizes that are worked out once, such as quotients
        self.steps: list[tuple[str, Stmt]] = []  # what has been done where, in words for the user
        self.algebra = Algebra(Ranges(kernel), changed_by(self.body) | {*THREAD_IDX, *BLOCK_IDX})
        self.equals: dict[Polynomial, Polynomial] = {}  # atoms, as the tests let them be spelled

    def new_counter(self, name: str, extent: Expr) -> Var:
        """A counter for an axis of this extent."""
        counter, ranges = Var(name, I32), self.algebra.ranges
        ranges.note(counter, Interval(0, max(min(ranges.of(extent).high, MOST_POINTS) - 1, 0)))
        self.algebra.varying |= {counter}
        return counter

    def let(self, name: str, value: Expr) -> Expr:
        """A fixed value under a name, unless it is a constant."""
        if isinstance(value, Const):
            return value
        return self.named.setdefault(value, Var(name, value.type))

    @property
    def setup(self) -> tuple[Assign, ...]:
        return tuple(Assign(variable, value) for value, variable in self.named.items())

    def exchange(self, old: list[Axis], new: list[Axis], body: Body) -> None:
        """Put new axes in the place of old ones, whose counters `body` no longer needs."""
        self.axes = [axis for axis in self.axes if axis not in old] + new
        self.body = body

    def demand(self, *tests: Expr) -> None:
        """Leave to the fallback the launches that fail a test."""
        undecided = (test for test in tests if not self.algebra.ranges.of(test).low)
        self.tests |= dict.fromkeys(undecided)

    def demand_even(self, *axes: Axis) -> None:
        """Demand that these axes leave no points over."""
        self.demand(*(test for axis in axes for test in axis.is_even))

    def demand_no_wrap(self, axis: Axis, stride: int, first: Expr) -> None:
        """Demand that an `int` holds `first + stride * counter`, even one step beyond the end."""
        if stride > 1 or not (int_value(first) is not None and int_value(first) in _SMALL):
            self.demand(binary("<=", cast(axis.extent, I64) * stride + first, I32.max))

    def count(self, first: Expr, stop: Expr, step: int, most: Expr | None = None) -> Expr:
        """The extent of a walk from `first` to just below `stop`, of one step to `most`.

        `first` is an `int`, and a constant if it is negative.
        """
        last, end = MOST_POINTS + min(int_value(first) or 0, 0), cast(stop, I32)
        extent = difference(end, first)
        if step > 1:
            extent = sum_of(extent, -1) / step + 1
        if not (most and extent == stop):
            self.demand(within(stop, 0, last) if stop.type == I64 else binary("<=", stop, last))
        self.demand(binary(">", end, first), *([binary("<=", extent, most)] if most else []))
        return extent

    def is_fixed(self, closed: Expr) -> bool:
        """Is it the same throughout the launch?"""
        return self.algebra.is_uniform(closed)

    def polynomial(self, closed: Expr) -> Polynomial:
        """The same modulo 2^32."""
        found = self.algebra.polynomial(closed, bits=32)
        return with_values(found, self.equals) if self.equals else found

    def linear(self, closed: Expr) -> Linear | None:
        """Its base and strides, if only axes move it. They give its value wherever that fits."""
        if not closed.type.is_integer or closed.type.bits < 32 or self._has_high_bits(closed):
            return None
        if not (parts := self.algebra.split(self.polynomial(closed))):
            return None
        atoms = {self.polynomial(axis.counter): axis for axis in self.axes}
        if not parts[1].keys() <= atoms.keys():
            return None
        return Linear(parts[0], {atoms[atom]: stride for atom, stride in parts[1].items()})

    def _has_high_bits(self, closed: Expr) -> bool:
        """Could a 64-bit value differ from its polynomial by a multiple of 2^32?"""
        for node in subexpressions(closed) if closed.type.bits == 64 else ():
            if abs(int_value(node) or 0) > I32.max:
                return True
            widens = isinstance(node, Cast) and node.operand.type.bits == 32 < node.type.bits
            may_wrap = widens and node.type.is_integer and not self.is_fixed(node)
            if may_wrap and any(factor < 0 for factor, _ in terms(self.polynomial(node))):
                return True
        return False

    def along_one_axis(self, closed: Expr) -> tuple[Axis, int, Polynomial] | None:
        """The one axis that moves it, the positive constant stride, and the base."""
        if not (linear := self.linear(closed)) or len(linear.strides) != 1:
            return None
        ((axis, stride),) = linear.strides.items()
        step = as_number(stride) or 0
        return (axis, step, linear.base) if 0 < step < MARGIN else None

    def accesses(self) -> list[Access]:
        """The accesses to global memory."""
        return [a for a in find_accesses(self.body, Definitions()) if a.array.space is Space.GLOBAL]

    def pruned(self, body: Body) -> Body:
        """`body` without its dead code."""
        return remove_dead_code(replace(self.kernel, body=body)).body

    def spine(self) -> Iterator[tuple[Body, Stmt, Definitions]]:
        """The statements that hold all of a thread's stores, outermost first.

        Each comes with the code before it in its list, and with what is known there.
        """
        body, known = self.body, Definitions()
        while body and not _stores(body[:-1]):
            for stmt in body[:-1]:
                known.step(stmt)
            yield body[:-1], (last := body[-1]), known
            body = last.then if isinstance(last, If) and not last.otherwise else ()


_SMALL = range(-MARGIN + 1, MARGIN)


def _stores(body: Body) -> bool:
    return any(array.space is Space.GLOBAL for array in arrays_among(effects_of(body).writes))
