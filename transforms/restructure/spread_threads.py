"""Give each result of a register tile a thread of its own.

    threads (16) { for (k) { s0 += a[k] * b[2*x]; s1 += a[k] * b[2*x + 1]; }  c[2*x] = s0; ... }
      =>   threads (32) { for (k) s += a[k] * b[x];  c[x] = s; }

A GPU kernel keeps several results in a thread to use each load several times. Our tiles and lanes
do that anyway, and better the more threads they can choose from. The code that leads to one store
is its *slice*. If all slices are one pattern, its counters and those of the threads become the axes
of a new block.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.addresses import TileAddress, address_of
from fcuda_py.analyses.memory.delinearise import require_linear
from fcuda_py.analyses.memory.own_rows import own_rows_apart
from fcuda_py.analyses.memory.tiles import Tile, is_one_to_one, member_at
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.preconditions import may_require, requiring
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.slices import slices_of
from fcuda_py.analyses.symbolic.patterns import (
    Digit,
    Patterns,
    Row,
    Sum,
    common_row,
    digits_of,
    polynomials,
    scaled,
)
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Polynomial, linear_in, number, terms
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, whole
from fcuda_py.analyses.threads.independence import what_ties_threads
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    arrays_among,
    effects_of,
    on_chip_arrays,
    own_writes,
    uses,
)
from fcuda_py.ir.expressions import BLOCK_IDX, GRID_DIM, THREAD_IDX, TRUE, Expr, Var
from fcuda_py.ir.kernel import Kernel, Merging
from fcuda_py.ir.rewrite import (
    find,
    map_expressions,
    rename_variables,
    rewrite,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import Atomic, Body, Collective, Print, Stmt, Store, While
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.regions.form_regions import form_regions
from fcuda_py.transforms.restructure.join_regions import thread_code

_MOST_THREADS = 1 << 16


def spread_threads(kernel: Kernel, log: Log, memory_ports: int) -> Kernel:
    """Make threads of the slices, and axes of the digits into which the source cuts `threadIdx`."""
    body = thread_code(kernel.body)
    is_ordered = any(isinstance(stmt, Atomic | Print | Collective) for stmt in walk(body))
    is_plain = not (is_ordered or on_chip_arrays(body))
    if not (kernel.block and is_plain) or kernel.merging or what_ties_threads(kernel.body):
        return kernel
    try:
        with bounded_effort():
            spread = _Spreader(replace(kernel, body=body)).spread(memory_ports)
    except Unknown as reason:
        if len(stores := find(body, Store)) > len({store.array for store in stores}):
            log.missed("spread", f"each thread keeps all its results: {reason}", kernel.loc)
        return kernel
    if spread.block == kernel.block:
        return kernel
    shape = " x ".join(str(side) for side in spread.block or () if side > 1)
    log.applied("spread", f"the block becomes {shape} threads, with one result each", kernel.loc)
    return spread


@dataclass(frozen=True)
class _Axis:
    """Digits that together step evenly through the results, the fastest first."""

    digits: tuple[Digit, ...]
    of_slices: tuple[bool, ...]  # which digits tell the slices of one thread apart

    @property
    def units(self) -> list[int]:
        """What each digit is worth, and then the axis's extent."""
        return [1, *itertools.accumulate((digit.extent for digit in self.digits), int.__mul__)]

    @property
    def reach(self) -> int:
        """How far apart the slices of one thread lie."""
        counts = zip(self.digits, self.units, self.of_slices, strict=False)
        return sum((digit.extent - 1) * unit for digit, unit, is_own in counts if is_own)


class _Spreader:
    def __init__(self, kernel: Kernel) -> None:
        """The kernel's body is one thread's code."""
        if find(kernel.body, While):
            raise Unknown("a loop cannot be counted")
        self._kernel, slices = kernel, slices_of(kernel.body)
        ranges, data = Ranges(replace(kernel, body=slices[0])), effects_of(kernel.body).writes
        self._patterns = Patterns(ranges, kernel.block or (1, 1, 1), data)
        self._address = range(0)  # the sums that make up a store's index
        variables = [_variables(each) for each in slices]
        if len({tuple(variable.type for variable in own) for own in variables}) > 1:
            raise Unknown("they are computed in different ways")
        names = [_common_variable(alike) for alike in zip(*variables, strict=True)]
        self._sums: list[list[Sum]] = [[] for _ in slices]
        self._outline, *others = (
            rename_variables(self._outlined(each, sums), dict(zip(own, names, strict=True)))
            for each, own, sums in zip(slices, variables, self._sums, strict=True)
        )
        by_thread = {tuple(each.own for each in sums) for sums in self._sums}
        if len(by_thread) > 1 or any(other != self._outline for other in others):
            raise Unknown("they are computed in different ways")

    def _outlined(self, body: Body, sums: list[Sum]) -> Body:
        def outline(stmt: Stmt) -> Stmt:
            if not isinstance(stmt, Store):
                return map_expressions(stmt, lambda expr: self._patterns.outline(expr, sums))
            first, index = len(sums), self._patterns.outline(stmt.index[0], sums)
            self._address = range(first, len(sums))
            return replace(stmt, index=(index,), value=self._patterns.outline(stmt.value, sums))

        return rewrite(body, outline)

    def spread(self, memory_ports: int) -> Kernel:
        """The kernel of the new block."""
        rows = self._patterns.rows(self._sums[0])
        digits = [(digit, False) for digit in digits_of(rows)]
        digits += [(digit, True) for digit in digits_of([*map(common_row, self._sums)])]
        axes = self._placed(self._axes(digits), rows[0])
        x, y, z = (axes[a].units[-1] if a in axes else 1 for a in range(3))
        if x * y * z > _MOST_THREADS:
            raise Unknown("they are too many")
        merging = Merging(self._kernel.block, GRID_DIM, {})
        body = self._filled(axes, rows[0])
        kernel = replace(self._kernel, body=body, block=(x, y, z), merging=merging)
        tests = _results_apart(kernel, axes) if len(self._sums) > 1 else []
        if not all(may_require(kernel, test, memory_ports) for test in tests):
            raise Unknown("two of them may go to one address")
        return form_regions(simplify(split_webs(requiring(kernel, *tests))))

    def _in_address(self, row: Row) -> Row:
        return {place: factor for place, factor in row.items() if place[0] in self._address}

    def _axes(self, digits: list[tuple[Digit, bool]]) -> list[_Axis]:
        """Chain the digits, each to the one whose step in the address goes on where it ends."""
        steps = [self._in_address(digit.step) for digit, _ in digits]
        if not all(steps) or any(steps.count(step) > 1 for step in steps):
            raise Unknown("several threads have one address")
        ends = [scaled(step, digit.extent) for step, (digit, _) in zip(steps, digits, strict=True)]
        following = {n: steps.index(end) for n, end in enumerate(ends) if end in steps}
        if len(set(following.values())) < len(following):
            raise Unknown("several threads have one address")
        axes = []
        for first in sorted(set(range(len(digits))) - set(following.values())):
            chain = [first]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            axes.append(
                _Axis(tuple(digits[n][0] for n in chain), tuple(digits[n][1] for n in chain))
            )
        if len(axes) > len(THREAD_IDX):
            raise Unknown("they lie along more than three axes")
        return axes

    def _placed(self, axes: list[_Axis], origin: Row) -> dict[int, _Axis]:
        """Make x, y and z of the axes: each that of the blocks that continue it, if any do."""
        count, algebra = len(self._sums[0]), self._patterns.algebra
        starts = polynomials(count, [(self._in_address(origin), ONE)])
        placed: dict[int, _Axis] = {}
        for axis, (home, block) in itertools.product(axes, enumerate(BLOCK_IDX)):
            ends = polynomials(
                count, [(self._in_address(axis.digits[0].step), number(axis.units[-1]))]
            )
            slopes = [linear_in(start, algebra.polynomial(block))[0] for start in starts]
            if slopes == ends and axis not in placed.values():
                placed.setdefault(home, axis)
        free = (home for home in range(len(THREAD_IDX)) if home not in placed)
        return placed | dict(zip(free, [a for a in axes if a not in placed.values()], strict=False))

    def _filled(self, axes: dict[int, _Axis], origin: Row) -> Body:
        """The outline, with its sums in terms of the new axes."""
        polynomial = self._patterns.algebra.polynomial
        parts, meanings = [(origin, ONE)], dict[Var, Expr]()
        for home, axis in axes.items():
            thread, first = cast(THREAD_IDX[home], I32), axis.digits[0].step
            steps = list(zip(axis.digits, axis.units, strict=False))
            is_even = [
                all(digit.step.get(place) == unit * first[place] for digit, unit in steps)
                for place in first
            ]
            even = dict(itertools.compress(first.items(), is_even))
            meanings[variable := Var("axis", I32)] = thread
            parts.append((even, polynomial(variable)))
            for digit, unit in steps:
                meanings[variable := Var("digit", I32)] = thread / unit % digit.extent
                uneven = {place: n for place, n in digit.step.items() if place not in even}
                parts.append((uneven, polynomial(variable)))
        are_exact = [all(s.is_exact for s in alike) for alike in zip(*self._sums, strict=True)]
        values = iter(zip(polynomials(len(are_exact), parts), are_exact, strict=True))
        body = rewrite(
            self._outline, lambda s: map_expressions(s, lambda e: self._patterns.filled(e, values))
        )
        return substitute_in(body, meanings)


def _variables(body: Body) -> list[Var]:
    """Those that it assigns, in the order of the text."""
    assigned = (symbol for stmt in walk(body) for symbol in own_writes(stmt))
    return list(dict.fromkeys(symbol for symbol in assigned if isinstance(symbol, Var)))


def _common_variable(alike: tuple[Var, ...]) -> Var:
    """One variable for all the slices, without the number of the element that it stood for."""
    first = alike[0]
    is_numbered = len({variable.name for variable in alike}) > 1
    return replace(first, name=first.name.rstrip("0123456789_") or "sum") if is_numbered else first


def _results_apart(kernel: Kernel, axes: dict[int, _Axis]) -> list[Expr]:
    """Tests that the slices of a thread never meet in memory, where their order would matter."""
    sets, accesses = Polyhedra(kernel), defaultdict(list)
    sets.algebra.varying |= {*THREAD_IDX, *effects_of(kernel.body).writes}
    for access in find_accesses(kernel.body, Definitions()):
        accesses[access.array].append(access)
    tests = []
    for array in arrays_among(effects_of(kernel.body).writes):
        (store,) = (access for access in accesses[array] if access.writes)
        alike = (access for a in (array, *kernel.in_place_with(array)) for access in accesses[a])
        places = {sets.algebra.polynomial(access.index[0]) for access in alike}
        if len(places) > 1 or store.context.spans:
            raise Unknown("one may depend on another")
        tests.append(_stores_apart(store, axes, sets))
    return tests


def _stores_apart(store: Access, axes: dict[int, _Axis], sets: Polyhedra) -> Expr:
    algebra, address = sets.algebra, address_of(store, sets.algebra)
    strides = require_linear(store.index[0], algebra).strides
    threads = {home: algebra.polynomial(THREAD_IDX[home]) for home in axes}
    if strides.keys() != set(threads.values()):
        raise Unknown("two of them may go to one address")
    # Two slices that met would also meet one place further on, until they belong to two threads.
    all_store = all(uses(guard).isdisjoint(algebra.varying) for guard in store.context.guards)
    if all_store and not any(axis.of_slices[-1] for axis in axes.values()):
        return TRUE
    is_by_axis = all(len(terms(coordinate)) <= 1 for coordinate in address.coordinates)
    if is_by_axis and is_one_to_one(Tile([member_at(store, address, sets)]), sets):
        return TRUE
    steps: tuple[Polynomial, ...] = tuple(strides[thread] for thread in threads.values())
    corners = [0] * len(axes), [axis.reach for axis in axes.values()]
    ends = [TileAddress(ZERO, steps, tuple(map(number, corner))) for corner in corners]
    return own_rows_apart(ends, whole([axis.units[-1] for axis in axes.values()]), algebra)
