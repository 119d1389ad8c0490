"""Count the loops whose trip count is settled when they start, and close their induction variables.

    while (i < n) { A(i); i += s; }          =>   for (i' = i; i' < n; i' += s) A(i')
    do { A(p); p += n; } while (--left);     =>   for (k = 0; k < max(left, 1); k++) A(p + k * n)

A loop may have several tests, in its head or as exits. It stays as it is if one of them is no
limit, or if its variable may wrap around and go on.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, size
from fcuda_py.analyses.scalars.inductions import Iteration, exit_flags
from fcuda_py.analyses.scalars.loop_limits import Limit, Limits
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.scalars.wrapping_counters import stop_without_wrapping
from fcuda_py.analyses.symbolic.polynomials import (
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    plus,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import Code, all_of, binary, cast, const, int_value, negate, select, when
from fcuda_py.ir.effects import effects, effects_of, may_fault, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import FALSE, TRUE, Cast, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    distinct,
    find,
    map_bodies,
    map_expressions,
    placed,
    rename_variables,
    rewrite_expression,
    substitute,
    substitute_in,
)
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, While
from fcuda_py.ir.types import I32, I64, U64, Scalar
from fcuda_py.transforms.canonical.close_inductions import (
    Bounds,
    ClosedForms,
    cancels,
    index_variables,
)
from fcuda_py.transforms.canonical.float_bounds import as_integer_test, without_roundings
from fcuda_py.transforms.canonical.rotate_loops import rotated

_LONGEST_STOP = 8  # nodes: a longer formula gets a name
_SHORT_LOOP = 32  # iterations: it keeps its constant trip count, and other limits become a guard


def count_loops(kernel: Kernel) -> Kernel:
    """Turn each `While` whose tests are all limits into a `For`, innermost first."""
    algebra, indices = Algebra(Ranges(kernel), frozenset()), index_variables(kernel.body)

    def count(stmt: Stmt, known: Definitions) -> Stmt | Body:
        if not isinstance(stmt, While):
            return stmt
        try:
            return _LoopCounter(stmt, known, algebra, indices).counted()
        except Unknown:
            return stmt

    return replace(kernel, body=distinct(rewrite_known(without_roundings(kernel.body), count)))


class _LoopCounter:
    def __init__(
        self, loop: While, known: Definitions, algebra: Algebra, indices: frozenset[Var]
    ) -> None:
        self._flags = flags = exit_flags(loop)
        loop, self._after = rotated(loop, flags)
        lowered = dict.fromkeys(flags - effects_of(loop.body).writes, FALSE)
        self._loop = loop = replace(loop, body=substitute_in(loop.body, lowered))
        self._iteration = Iteration(loop.body, flags)
        self._known, self._algebra, self._ranges = known.copy(), algebra, algebra.ranges
        self._limits, self._before = Limits(loop, self._iteration, self._known, algebra), Code()
        self._indices = indices
        last = loop.body[-1] if loop.body else None
        ends_by_test = isinstance(last, Assign) and last.target in flags
        exiting = loop.body[:-1] if ends_by_test else loop.body
        # No iteration is cut short, so each moves every variable by a whole step.
        self._is_complete = flags.isdisjoint(effects_of(exiting).writes)

    def counted(self) -> Body:
        """The loop as a `For`, with the code around it. Raises `Unknown` if it is none."""
        loop, (entry, limits) = self._loop, self._tests()
        forms = ClosedForms(self._limits, self._known, self._algebra, self._indices)
        guards = self._guards(limits)
        bounds = forms.normalised(self._bounds([x for x in limits if x not in guards]))
        if size(bounds.stop) > _LONGEST_STOP:
            bounds = replace(bounds, stop=self._named_stop(bounds.stop, limits))
        finals = forms.after_loop(bounds, self._before) if self._is_complete and not guards else {}
        variable = limits[0].moving.variable
        counter = Var(variable.name if bounds.variable else "step", bounds.start.type)
        unwrapped = {limit.moving.variable for limit in limits if limit.moving.is_variable}
        values = forms.in_iteration(bounds, counter, unwrapped)
        running = {variable: replace(variable) for variable in values}
        current = {v: cast(value, v.type) for v, value in values.items()}
        guard = all_of(substitute(limit.test, current) for limit in guards)
        body = when(guard, *self._body(values, running))
        # A closed form may speak of what a variable held before the loop changed it.
        changed, stop = effects_of(body).writes, bounds.stop
        if any(uses(value) & changed for value in (*values.values(), *finals.values())):
            raise Unknown("a step depends on a variable that the loop changes")
        if uses(stop) & changed:
            stop = self._named_stop(stop, limits)
        before = *self._before, *(Assign(new, v) for v, new in running.items())
        after = tuple(
            Assign(v, select(self._limits.inductions[v].guard, finals.get(v, new), v))
            for v, new in running.items()
        )
        name, loc = f"{variable.name}_loop", loop.loc
        counted = For(counter, bounds.start, stop, bounds.step, body, name, loc=loc)
        return *when(entry, *placed(before, loc), counted, *placed(after, loc)), *self._after

    def _named_stop(self, stop: Expr, limits: Sequence[Limit]) -> Var:
        name = Var(f"{limits[0].moving.variable.name}_stop", stop.type)
        self._before.append(naming := Assign(name, stop))
        self._known.step(naming)
        return name

    def _body(self, values: Mapping[Var, Expr], running: Mapping[Var, Var]) -> Body:
        """The work on `running` copies of the variables, which start from their closed forms."""
        wide = {v: Var(v.name, x.type) for v, x in values.items() if x.type != v.type}
        starts = [Assign(new, values[v]) for v, new in wide.items()]
        starts += (Assign(running[v], cast(wide.get(v, x), v.type)) for v, x in values.items())
        work = rename_variables(_widened(self._loop.body, wide), running)
        return *placed(tuple(starts), self._loop.loc), *work

    def _tests(self) -> tuple[Expr, list[Limit]]:
        """What must hold for the loop to start at all, and the limits on it."""
        lowered, entry, tests = set(map(negate, self._flags)), [], list[tuple[Expr, bool]]()
        for test in conjuncts(self._loop.condition):
            if test in lowered or test == TRUE:
                entry.append(TRUE if self._known.close(test) == TRUE else test)
            elif self._iteration.is_invariant(test) and not (tests and may_fault(test)):
                entry.append(test)
            else:
                tests.append((test, False))
        tests += [(test, True) for test in self._iteration.tests]
        if self._iteration.has_other_exits or not tests:
            raise Unknown("data may end the loop")
        if any(may_fault(test) for test, _ in tests[1:]):
            raise Unknown("a bound cannot be evaluated ahead of the tests before it")
        waits = effects(self._loop).synchronises or find(self._loop.body, Atomic)
        if waits and any(is_late and reads_memory(test) for test, is_late in tests):
            raise Unknown("another thread may store a bound before it is first tested")
        return all_of(entry), [self._limit(*test, len(tests) == 1) for test in tests]

    def _limit(self, test: Expr, is_late: bool, is_only: bool) -> Limit:
        """The test as a limit, whose bound is loaded before the loop. Raises `Unknown` if none."""
        test = as_integer_test(test, self._limits, code := Code())
        limit = self._limits.of(test, is_only)
        if not limit or reads_memory(limit.moving.first):
            raise Unknown("a test is no limit")
        if reads_memory(limit.bound):
            limit = replace(limit, bound=code.let(f"{limit.moving.variable.name}_end", limit.bound))
        for stmt in code:
            self._before.append(stmt)
            self._known.step(stmt)
        return replace(limit, is_late=is_late)

    def _guards(self, limits: Sequence[Limit]) -> list[Limit]:
        """The limits that had better guard the body, where another gives a short, fixed loop."""

        def trips(limit: Limit) -> int | None:
            span, step = as_number(self._limits.span(limit)), int_value(limit.moving.step)
            return -(-span // step) if span is not None and step else None

        def stays_false(limit: Limit) -> bool:
            moving, (low, high) = limit.moving, self._limits.range(limit.moving.first)
            travel = most * (int_value(moving.step) or 1 << 64)
            values = Interval(low - travel, high) if moving.falls else Interval(low, high + travel)
            return moving.variable in uses(moving.first) and values.fits(moving.type)

        most = min((n for n in map(trips, limits) if n is not None), default=_SHORT_LOOP + 1)
        if len(limits) == 1 or most > _SHORT_LOOP or any(limit.is_late for limit in limits):
            return []
        others = [limit for limit in limits if trips(limit) is None]
        may_wrap = any(self._limits.may_wrap(x, False) for x in limits if x not in others)
        return others if all(map(stays_false, others)) and not may_wrap else []

    def _bounds(self, limits: Sequence[Limit]) -> Bounds:
        first, moving = limits[0], limits[0].moving
        if len(limits) > 1 or first.is_late:
            return self._from_spans(limits)
        if moving.is_variable:
            return self._counting_down(first) if moving.falls else self._counting_up(first)
        own, type = self._limits.progression(moving.variable), first.bound.type
        is_converted = moving.first == cast(moving.variable, type) and not moving.falls
        if is_converted and own and own.never_wraps and type.bits >= own.type.bits:
            stop = first.bound + int(first.is_inclusive)  # an `int` against an unsigned bound
            return Bounds(moving.first, stop, cast(moving.step, type), moving.variable)
        return self._from_spans(limits)

    # One test of one variable: the bounds stay as the source wrote them.

    def _counting_up(self, limit: Limit) -> Bounds:
        variable, step, bound = limit.moving.variable, limit.moving.step, limit.bound
        type = variable.type if variable.type.bits >= 32 else I32
        if self._limits.range(bound).fits(type):
            bound = cast(bound, type)  # the comparison's conversion changes nothing
        # `i <= INT_MAX` would never end, so the source cannot mean it, nor a still larger bound.
        stop: Expr | None = self._narrowed(bound + 1 if limit.is_inclusive else bound, type)
        if stop and type == variable.type and not type.signed:
            loop, known, ranges = self._loop, self._known, self._ranges
            stop = stop_without_wrapping(loop, variable, stop, step, known, ranges)
        elif self._limits.may_wrap(limit, True):
            stop = None
        if not stop:
            raise Unknown("the counter may wrap")
        return Bounds(cast(variable, type), stop, cast(step, type), variable)

    def _counting_down(self, limit: Limit) -> Bounds:
        first, step, bound = limit.moving.first, limit.moving.step, limit.bound
        if self._limits.may_wrap(limit, True):
            raise Unknown("the counter may wrap")
        (low, high), (least, most) = self._limits.range(first), self._limits.range(bound)
        longest = self._limits.range(step).high
        spans = Interval(low - most, high - least + limit.is_inclusive + longest - 1)
        every = Interval(min(low, least, spans.low), max(high, most, spans.high))
        type = next((t for t in (I32, I64) if every.fits(t)), U64)
        stop = cast(first, type) - cast(bound, type) + int(limit.is_inclusive)
        if type == U64 and spans.low < 0:
            stop = select(binary(limit.op, cast(first, bound.type), bound), stop, const(0, type))
        elif len(terms(span := self._limits.span(limit))) == 1 and self._type_for(span) == type:
            stop = self._expression(span)
        return Bounds(const(0, type), stop, cast(step, type), None, limit.moving.variable)

    # Any other tests: the bounds come from their spans.

    def _from_spans(self, limits: Sequence[Limit]) -> Bounds:
        if any(self._limits.may_wrap(limit, len(limits) == 1) for limit in limits):
            raise Unknown("a counter may wrap")
        limits = [limits[0], *(x for x in limits[1:] if not self._limits.outlasts(x, limits[0]))]
        moving, value = limits[0].moving, self._limits.value
        own = self._limits.progression(moving.variable)
        is_alike = own and not (own.falls or moving.falls) and value(own.step) == value(moving.step)
        is_exact = own and (own.never_wraps or (moving.is_variable and own.type.bits >= 32))
        variable = moving.variable if is_alike and is_exact else None
        start, step = value(variable) if variable else ZERO, moving.step
        stops = [plus(start, self._span_in_steps(limit, step)) for limit in limits]
        if variable and all(cancels(start, stop - start) for stop in stops):
            variable, start, stops = None, ZERO, [stop - start for stop in stops]
        least = plus(start, 1)  # a late test lets one iteration through
        interval = partial(self._algebra.interval, anywhere=True)
        highs = [
            max(interval(stop).high, interval(least).high if limit.is_late else 0)
            for stop, limit in zip(stops, limits, strict=True)
        ]
        reach = Interval(interval(start).low, min(highs) + self._limits.range(step).high - 1)
        if variable and (self._is_complete or reach.fits(variable.type)):
            type = variable.type  # the source takes the last step too
        else:
            type = self._holding(reach)
        first = cast(variable, type) if variable else const(0, type)

        def narrowed(stop: Polynomial) -> Expr:
            return self._narrowed(self._expression(stop), type, self._limits.range(first).low)

        ends = [
            binary("max", narrowed(stop), narrowed(least)) if limit.is_late else narrowed(stop)
            for stop, limit in zip(stops, limits, strict=True)
        ]
        # The source reaches a later test only if those before it hold.
        ends[1:] = (rewrite_expression(end, self._ranges.without_overflow) for end in ends[1:])
        return Bounds(first, reduce(partial(binary, "min"), ends), cast(step, type), variable)

    def _span_in_steps(self, limit: Limit, step: Expr) -> Polynomial:
        """How far a counter with this step gets before the limit ends the loop."""
        value, span = self._limits.value, self._limits.span(limit)
        if value(limit.moving.step) != value(step):
            if not (amount := int_value(limit.moving.step)):
                raise Unknown("two tests move by steps that have no known ratio")
            if amount > 1:
                ahead = binary("max", self._expression(plus(span, amount - 1)), 0)
                span = self._algebra.value(ahead / amount)
            span = product(span, value(step))
        return plus(span, value(step)) if limit.is_late else span

    def _type_for(self, polynomial: Polynomial) -> Scalar:
        """The first type in which no partial sum of the terms overflows."""
        parts = [self._algebra.interval(c * m, anywhere=True) for c, m in terms(polynomial)]
        if any(
            c < 0 and p.low == I32.min for (c, _), p in zip(terms(polynomial), parts, strict=True)
        ):
            return I64  # the term is worked out before its sign
        lows, highs = (min(p.low, 0) for p in parts), (max(p.high, 0) for p in parts)
        return self._holding(Interval(sum(lows), sum(highs)))

    def _holding(self, values: Interval) -> Scalar:
        if not (type := next((t for t in (I32, I64, U64) if values.fits(t)), None)):
            raise Unknown("a bound does not fit in 64 bits")
        return type

    def _expression(self, polynomial: Polynomial) -> Expr:
        return self._algebra.expression(polynomial, self._type_for(polynomial))

    def _narrowed(self, stop: Expr, type: Scalar, least_start: int | None = None) -> Expr:
        """A stop that the type holds, and that ends the loop at the same place."""
        low, high = self._ranges.of(self._known.close(stop))
        stop = binary("min", stop, type.max) if high > type.max else stop
        floor = type.min if least_start is None else least_start
        return cast(binary("max", stop, floor) if low < type.min else stop, type)


def _widened(body: Body, wide: dict[Var, Var]) -> Body:
    """Let the body read a `short` counter's `wide` value. At its update, that is struck off."""

    def in_node(expr: Expr) -> Expr:
        match expr:
            case Cast(Var() as variable, type) if variable in wide:
                return cast(wide[variable], type)
        return expr

    done: list[Stmt] = []
    for stmt in body:
        written = effects(stmt).writes
        if wide and (isinstance(stmt, If | Assign) or written.isdisjoint(wide)):
            stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))
            stmt = map_bodies(stmt, lambda inner: _widened(inner, wide))
        for variable in variables_among(written):
            wide.pop(variable, None)
        done.append(stmt)
    return tuple(done)
