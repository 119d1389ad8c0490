"""Give an array that no one window can hold several, each with a port of its own.

    a[2 * y * w + x] + a[(2 * y + 1) * w + x]   =>   a[2 * y * w + x] + a'[(2 * y + 1) * w + x]
    a[(y + 1) % h * w + x]    =>   y + 1 < h ? a[(y + 1) * w + x] : a'[(y + 1 - h) * w + x]

`a'` is a second name for the same buffer. That serves rows with a stride, planes of a structure of
arrays, and periodic borders, where the second window reads only the row at the far side.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.analyses.memory.accesses import Access, ControlContext, Span, contexts
from fcuda_py.analyses.memory.lattices import Lattice, place_of, slopes, table_entry
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.preconditions import may_require, requiring
from fcuda_py.analyses.scalars.ranges import Interval
from fcuda_py.analyses.symbolic.polynomials import ZERO, Polynomial, as_number, product
from fcuda_py.analyses.symbolic.sets import (
    bounded_effort,
    bounds,
    intersection,
    is_empty,
    renew_effort,
    whole,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, binary, cast, const, negate, select, within
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import COMPARISONS, Array, Binary, Call, Expr, Load, Select, Space, Var
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import (
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    rewrite_expression,
    subexpressions,
)
from fcuda_py.ir.statements import Body, If, Stmt, Store
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.common.iteration_space import loops_over
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.stencil.grid_to_nest import Nest
from fcuda_py.transforms.stencil.unroll import unroll_loops

_NEAR_ROWS, _NEAR_COLUMNS = 16, 128  # offsets that differ by more get windows of their own
_MOST_SPLITS = 4  # of one index into cases
_LAPS = range(-2, 4)  # the quotients that are tried for a remainder
# With a shorter one a neighbour may lie several periods away, and with a longer one a sum may wrap.
_USUAL_PERIODS = 16, 1 << 28


@dataclass(frozen=True)
class _Place:
    """Where an access lies: in a lattice, or in a table that starts at some base."""

    frame: Lattice | Polynomial
    reach: tuple[Interval, ...] = ()

    def is_near(self, other: _Place) -> bool:
        """Would one window hold both?"""
        if self.frame != other.frame:
            return False
        pairs = zip(self.reach, other.reach, strict=True)
        sizes = [max(a.high, b.high) - min(a.low, b.low) for a, b in pairs]
        return max(sizes[:-1], default=0) < _NEAR_ROWS and max(sizes, default=0) < _NEAR_COLUMNS


def separate_windows(
    kernel: Kernel, nest: Nest, outer: Sequence[Span], inner: Sequence[Span], spare_ports: int
) -> tuple[Kernel, Nest]:
    """The kernel with further ports, and the nest that uses them. Raises `Unknown` if none helps.

    `spare_ports` are those for the design and its fallback together, or 0 if it can have none.
    """
    with bounded_effort():
        separator = _Separator(kernel, nest, outer, inner, spare_ports)
        separator.unroll()
        separator.split_indices()
        separator.rename()
    if separator.nest is nest:
        raise Unknown("no array has several windows")
    return separator.kernel, separator.nest


class _Separator:
    def __init__(
        self, kernel: Kernel, nest: Nest, outer: Sequence[Span], inner: Sequence[Span], ports: int
    ) -> None:
        self.kernel, self._outer, self._inner, self._ports = kernel, outer, inner, ports
        self._axes = [axis.counter for axis in inner]
        self._analyse(nest)

    def _analyse(self, nest: Nest) -> None:
        """Go on with this nest, and find where each of its global accesses lies."""
        accesses, self._sets = nest.accesses(self.kernel, self._outer, self._inner)
        self._accesses = [a for a in accesses if a.array.space is Space.GLOBAL]
        self._places = {a: self._place(a.index[0], a.context) for a in self._accesses}
        self.nest = nest

    def _continue_with(self, body: Body) -> None:
        self._analyse(replace(self.nest, body=simplify(replace(self.kernel, body=body)).body))

    def _place(self, index: Expr, context: ControlContext) -> _Place | None:
        """Where the index lies, if that is within a window's size."""
        renew_effort()
        try:
            if uses(index).isdisjoint(self._axes):
                return _Place(table_entry(index, self._sets.algebra)[0])
            point = place_of(index, self._axes, self._sets.algebra)
            offsets = self._sets.image(context, point.offsets)[0]
        except Unknown:
            return None
        reach = [
            Interval(0, 0) if is_empty(offsets) else bounds(offsets, d)
            for d in range(len(self._axes))
        ]
        place = _Place(point.lattice, tuple(filter(None, reach)))
        return place if all(reach) and place.is_near(place) else None

    def unroll(self) -> None:
        """Write out the loops that take an access from one window to another."""
        counters = {
            span.counter
            for access, place in self._places.items()
            for span in access.context.spans[len(self._axes) :]
            if not place and span.counter in uses(access.index[0])
        }
        if counters:
            self._continue_with(unroll_loops(self.nest.body, counters))

    def split_indices(self) -> None:
        """Turn each load that jumps at a border into a choice of loads."""
        astray = [access for access, place in self._places.items() if not place]
        if not astray:
            return
        if any(access.writes for access in astray):
            raise Unknown("a store lies in no window")
        nest = loops_over(self._inner, self.nest.body)
        places = {id(s): (at, known.copy()) for s, at, known in contexts(nest, self.nest.known())}
        wanted = {id(access.stmt) for access in astray}

        def in_body(body: Body) -> Body:
            return tuple(map_bodies(in_statement(stmt), in_body) for stmt in body)

        def in_statement(stmt: Stmt) -> Stmt:
            if id(stmt) not in wanted:
                return stmt
            return map_expressions(stmt, partial(self._with_choices, *places[id(stmt)]))

        earlier, body = len(self.kernel.preconditions), in_body(self.nest.body)
        if tests := self.kernel.preconditions[earlier:]:  # true anyway, but isl must know it
            body = (If(all_of(tests), body, loc=body[0].loc),)
        self._continue_with(body)

    def _with_choices(self, context: ControlContext, known: Definitions, expr: Expr) -> Expr:
        match expr:
            case Select(test, then, otherwise):
                holds = known.close(test)
                return Select(
                    self._with_choices(context, known, test),
                    self._with_choices(context.under(holds), known, then),
                    self._with_choices(context.under(negate(holds)), known, otherwise),
                )
            case Load(array, (index,)) if array.space is Space.GLOBAL:
                if not self._place(index := known.close(index), context):
                    return self._choice(expr, index, context, _MOST_SPLITS)
        return map_operands(expr, partial(self._with_choices, context, known))

    def _choice(self, load: Load, index: Expr, context: ControlContext, splits: int) -> Expr:
        """The load at this index, as a choice among loads that each lie in a window."""
        index = rewrite_expression(index, _plain_remainder)
        jumps = (node for node in subexpressions(index) if self._may_jump(node))
        if (jump := next(jumps, None)) is None:
            index = self._moving_with_axes(index, context)
        if splits < _MOST_SPLITS and self._place(index, context):
            return replace(load, index=(index,))
        if jump is None or not splits:
            raise Unknown(f"'{load.array.name}' is read at no fixed distance from the thread")
        while inside := [n for n in subexpressions(jump) if n is not jump and self._may_jump(n)]:
            jump = inside[0]
        choice = None
        for test, value in reversed(self._cases(jump, context)):
            own = rewrite_expression(index, partial(_replaced, jump, value))
            loaded = self._choice(load, own, self._context(context, test), splits - 1)
            choice = select(test, loaded, choice or loaded)
        return choice or const(0, load.type)

    def _may_jump(self, node: Expr) -> bool:
        if uses(node).isdisjoint(self._axes) or not node.type.is_integer:
            return False
        is_binary = isinstance(node, Binary) and node.op in ("%", "&", "min", "max")
        return is_binary or isinstance(node, Select)

    def _context(self, context: ControlContext, test: Expr) -> ControlContext:
        return context.under(all_of([*self.kernel.preconditions, test]))

    def _can_hold(self, context: ControlContext, test: Expr) -> bool:
        renew_effort()
        return not is_empty(self._sets.image(self._context(context, test), [ZERO])[0])

    def _cases(self, jump: Expr, context: ControlContext) -> list[tuple[Expr, Expr]]:
        """The values that it can take there, each with a test that excludes the others."""
        cases: list[tuple[Expr, Expr]] = []
        match jump:
            case Select(test, then, otherwise):
                cases = [(test, then), (negate(test), otherwise)]
            case Binary("min" | "max" as op, left, right):
                test = binary("<=" if op == "min" else ">=", left, right)
                cases = [(test, left), (negate(test), right)]
            case Binary("%" | "&") if self._sets.algebra.is_uniform(jump.right):
                return self._laps(jump, context)
            case _:
                raise Unknown("its index is not a row plus a column")
        return [case for case in cases if self._can_hold(context, case[0])]

    def _laps(self, remainder: Binary, context: ControlContext) -> list[tuple[Expr, Expr]]:
        """`a % n` as `a`, `a - n` and so on, where `a` stays within a few periods."""
        value, period = remainder.left, remainder.right
        if remainder.op == "&":
            period += 1
            if not self._sets.algebra.ranges.power_of_two(period):
                raise Unknown("its index is not a row plus a column")
        if value.type.bits > 32:
            raise Unknown("its index is not a row plus a column")
        algebra, cases = self._sets.algebra, []
        unwrapped, length = algebra.polynomial(value), cast(period, I64)
        if unwrapped != algebra.value(value):  # within a few short periods the two agree
            self._require(within(period, *_USUAL_PERIODS))
        wide = algebra.expression(unwrapped, I64)
        for lap in (lap for lap in _LAPS if lap >= 0 or value.type.signed):
            low, high = binary(">=", wide, length * lap), binary("<", wide, length * (lap + 1))
            if remainder.op == "%" and value.type.signed and lap <= 0:  # C rounds toward zero
                low = binary(">", wide, length * (lap - 1))
                high = binary("<=", wide, length * lap) if lap else high
            cases.append((all_of([low, high]), value - period * lap))
        for last_try in (False, True):
            found = [case for case in cases if self._can_hold(context, case[0])]
            is_complete = not self._can_hold(context, all_of(negate(test) for test, _ in found))
            if is_complete and len(found) <= 2:
                return found
            if not last_try:
                self._require(within(period, *_USUAL_PERIODS))
        raise Unknown("its index may go round more than once")

    def _require(self, test: Expr) -> None:
        if not may_require(self.kernel, test, self._ports):
            raise Unknown("only the launch can tell where it is touched")
        self.kernel = requiring(self.kernel, test)

    def _moving_with_axes(self, index: Expr, context: ControlContext) -> Expr:
        """`0` where `x == w - 1` is `x - w + 1`, which lies a fixed distance from the thread."""
        algebra = self._sets.algebra
        own = slopes(index, self._axes, algebra)
        usual = next(self._usual_slopes(), own)
        for axis, slope, wanted in zip(self._axes, own, usual, strict=True):
            if slope == ZERO and (zero := self._zero_along(axis, context)) is not None:
                index += algebra.wrapping(product(wanted, zero), index.type)
        return index

    def _usual_slopes(self) -> Iterator[list[Polynomial]]:
        stores = (access for access in self._accesses if access.writes and uses(access.index[0]))
        return (slopes(store.index[0], self._axes, self._sets.algebra) for store in stores)

    def _zero_along(self, axis: Var, context: ControlContext) -> Polynomial | None:
        """The axis minus the one value that the guards leave it, if they do."""
        algebra = self._sets.algebra
        for test in (node for guard in context.guards for node in subexpressions(guard)):
            if isinstance(test, Binary) and test.op in COMPARISONS and test.left.type.is_integer:
                gap = algebra.value(test.left) - algebra.value(test.right)
                _, moving = algebra.split(gap) or (ZERO, {})
                if [*moving] == [algebra.atom(axis)] and as_number(*moving.values()) in (1, -1):
                    found = bounds(self._sets.image(context, [gap])[0], 0)
                    if found and found.low == found.high:
                        return product(gap - found.low, *moving.values())
        return None

    def rename(self) -> None:
        """Give each cluster of an array's accesses, after the first, an array of its own."""
        clusters: dict[Array, list[tuple[_Place, Array]]] = {}
        names: dict[tuple[Array, Expr], Array] = {}
        for access, place in self._places.items():
            if not place:
                raise Unknown(f"'{access.array.name}' lies in no window")
            own = clusters.setdefault(access.array, [(place, access.array)])
            if not any(place.is_near(first) for first, _ in own):
                own.append((place, replace(access.array, name=f"{access.array.name}_{len(own)}")))
            twin = next(array for first, array in own if place.is_near(first))
            names.setdefault((access.array, access.index[0]), twin)
        sources = {port.parameter: port.source for port in self.kernel.ports}
        twins = [Port(sources[a], twin) for a, own in clusters.items() for _, twin in own[1:]]
        if not twins:
            return
        for a, b in itertools.combinations(self._accesses, 2):
            is_parted = names[a.array, a.index[0]] is not names[b.array, b.index[0]]
            if a.array is b.array and (a.writes or b.writes) and is_parted:
                self._check_apart(a, b)

        def renamed(stmt: Stmt, known: Definitions) -> Stmt:
            def in_load(expr: Expr) -> Expr:
                if isinstance(expr, Load) and expr.array in clusters:
                    return replace(expr, array=names[expr.array, known.close(expr.index[0])])
                return map_operands(expr, in_load)

            if isinstance(stmt, Store) and stmt.array in clusters:
                stmt = replace(stmt, array=names[stmt.array, known.close(stmt.index[0])])
            return map_expressions(stmt, in_load)

        body = rewrite_known(self.nest.body, renamed, self.nest.known())
        self.kernel = replace(self.kernel, ports=(*self.kernel.ports, *twins))
        self.nest = replace(self.nest, body=body)

    def _check_apart(self, a: Access, b: Access) -> None:
        """See that one thread's two accesses never meet, since two ports keep no order."""
        algebra, rank = self._sets.algebra, len(self._axes)
        gap = algebra.polynomial(a.index[0]) - algebra.polynomial(b.index[0])
        distance = algebra.wrapping(gap, I32)
        repeats = any(
            uses(x.index[0]) & {s.counter for s in x.context.spans[rank:]} for x in (a, b)
        )
        if self.nest.own_loops or repeats or not algebra.is_uniform(distance):
            raise Unknown(f"a thread may touch an element of '{a.array.name}' through two windows")
        renew_effort()
        gaps = self._sets.image(a.context, [gap])[0]
        is_exact = algebra.is_exact(a.index[0]) and algebra.is_exact(b.index[0])
        if not (is_exact and is_empty(intersection([gaps, whole([1])]))):
            self._require(binary("!=", distance, 0))


def _plain_remainder(node: Expr) -> Expr:
    """`%` for the helper that guards it against a divisor of -1, which no period is."""
    is_helper = isinstance(node, Call) and node.function.startswith("fcuda_rem_")
    return Binary("%", *operands(node)) if is_helper else node


def _replaced(old: Expr, new: Expr, node: Expr) -> Expr:
    return new if node == old else node
