"""Sets of integer points: the threads and iterations that reach a place, and what they touch.

Conditions and indices are written out as isl constraints, with uniform values as parameters.
A division, a `min` or a `?:` gets a variable of its own with constraints that define it.
So does arithmetic that may wrap, with one case for each time that it may have gone round.
Whatever is not affine is left out, which makes a set too large and is reported as *inexact*.
isl runs under a limit on its operations, and running out is `Unknown` too.

Outside this folder, sets are used only through its functions.
"""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from typing import TypeAlias

import islpy as isl

from fcuda_py.analyses.memory.accesses import ControlContext, Span
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.symbolic.clamps import NEAR, clamped
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    plus,
    terms,
    with_values,
)
from fcuda_py.analyses.threads.axes import block_sizes, presence
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast, const, int_value, negate
from fcuda_py.ir.expressions import (
    COMPARISONS,
    THREAD_IDX,
    Binary,
    Cast,
    Const,
    Expr,
    Select,
    Unary,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.types import BOOL, I32, Scalar

Points: TypeAlias = isl.Set

_MOST_OPERATIONS = 400_000
_FEW_EXISTENTIALS = 2
_MOST_FOR_ELIMINATION = 20_000
_INTRICATE = "its conditions are too intricate to analyse"
_LARGEST_FACTOR = 1 << 16  # with more, the value is likelier a hash that wraps than an index
_MOST_SPLITS = 16  # of comparisons into cases, for one place
_ISL_LOCK = threading.RLock()  # isl's one context must not be used by two threads at once
_LOWER = "z < c or (z = c and y < b) or (z = c and y = b and x < a)"
_RISING = isl.Map(f"{{ [z, y, x] -> [c, b, a] : {_LOWER} }}")


@contextmanager
def bounded_effort() -> Iterator[None]:
    """Limit isl's operations within the block, and raise `Unknown` if they run out."""
    with _ISL_LOCK:
        context = isl.DEFAULT_CONTEXT
        context.reset_operations()
        context.set_max_operations(_MOST_OPERATIONS)
        try:
            yield
        except isl.Error as error:
            raise Unknown(_INTRICATE) from error
        finally:
            context.set_max_operations(0)


def _if_tractable(points: Points) -> Points:
    """The set, unless its existential variables are hard to eliminate.

    Most questions begin by eliminating them, and there isl's numbers can grow until the usual limit
    on operations means minutes. So it is tried first, under a much lower one.
    """
    hidden = max((part.dim(isl.dim_type.div) for part in points.get_basic_sets()), default=0)
    if hidden > _FEW_EXISTENTIALS:
        with _ISL_LOCK:
            context = isl.DEFAULT_CONTEXT
            usual = context.get_max_operations()
            context.reset_operations()
            context.set_max_operations(_MOST_FOR_ELIMINATION)
            try:
                points.compute_divs()
            except isl.Error as error:
                raise Unknown(_INTRICATE) from error
            finally:
                context.reset_operations()
                context.set_max_operations(usual)
    return points


def renew_effort() -> None:
    """Within `bounded_effort`: allow as much again, for the next of a bounded number of steps."""
    isl.DEFAULT_CONTEXT.reset_operations()


def whole(shape: Sequence[int]) -> Points:
    """Every index of an array."""
    return isl.Set(f"{{ [{', '.join(f'0:{extent - 1}' for extent in shape)}] }}")


def union(parts: Sequence[Points]) -> Points:
    """The points of any of one or more sets."""
    return reduce(isl.Set.union, parts).coalesce()


def intersection(parts: Sequence[Points]) -> Points:
    """The points of all of one or more sets."""
    return reduce(isl.Set.intersect, parts).coalesce()


def without(points: Points, parts: Sequence[Points]) -> Points:
    """The points that are in none of the parts."""
    return points.subtract(union(parts)).coalesce() if parts else points


def convex_parts(points: Points) -> list[Points]:
    """Disjoint sets that make it up, each of which one nest of loops can visit."""
    return [isl.Set.from_basic_set(part) for part in points.make_disjoint().get_basic_sets()]


def is_empty(points: Points) -> bool:
    """Has it no point, for any values of the parameters?"""
    return points.is_empty()


def covers(parts: Sequence[Points], points: Points) -> bool:
    """Is each of the points in one of the parts?"""
    return points.is_subset(union(parts)) if parts else points.is_empty()


def is_strided(points: Points) -> bool:
    """Does it take a division to say which points belong to it?"""
    return points.involves_locals()


def where_inhabited(points: Points, other: Points) -> Points:
    """`points`, for those values of the parameters for which it meets `other`."""
    return points.intersect_params((points & other).params()).coalesce()


def ends_within(points: Points, other: Points, dimension: int, slack: int) -> bool:
    """Does it always reach to within `slack` of the greatest coordinate of `other`?"""
    close = points.dim_max(dimension).add_constant_val(slack).ge_set(other.dim_max(dimension))
    return other.params().is_subset(close)


def extended(points: Points, ranges: Sequence[Interval | None]) -> Points:
    """`points` with further dimensions, each within its range, or free."""
    more = [f"{r.low}:{r.high}" if r else f"o{d}" for d, r in enumerate(ranges)]
    return points.flat_product(isl.Set(f"{{ [{', '.join(more)}] }}"))


def displaced(points: Points, scales: Sequence[int]) -> Points:
    """Each point is a position and then offsets: the offsets plus the scaled position."""
    offsets = [f"o{d}" for d in range(len(scales))]
    axes = [f"a{d}" for d in range(points.dim(isl.dim_type.set) - len(scales))]
    sums = [f"{scale} * a{d} + o{d}" if scale else f"o{d}" for d, scale in enumerate(scales)]
    moved = isl.Map(f"{{ [{', '.join(axes + offsets)}] -> [{', '.join(sums)}] }}")
    return points.apply(moved).coalesce()


def meeting_threads(first: Points, second: Points) -> tuple[tuple[int, ...], ...] | None:
    """Two threads that share an element, the first one the higher if that can be.

    Each point is a thread, as `Polyhedra.thread` gives it, and then an element.
    """
    index = ", ".join(f"e{d}" for d in range(first.dim(isl.dim_type.set) - len(THREAD_IDX)))
    unpack = isl.Map(f"{{ [z, y, x, {index}] -> [[z, y, x] -> [{index}]] }}")
    meetings = first.apply(unpack).unwrap().apply_range(second.apply(unpack).unwrap().reverse())
    for order in (_RISING.reverse(), _RISING):
        if not (pairs := meetings & order).is_empty():
            z, y, x, c, b, a = _coordinates(pairs.wrap().flatten().sample_point(), 6)
            return (z, y, x), (c, b, a)
    return None


def bounds(points: Points, dimension: int) -> Interval | None:
    """Constant bounds that hold for all values of the parameters."""
    low, high = points.dim_min_val(dimension), points.dim_max_val(dimension)
    return Interval(low.to_python(), high.to_python()) if low.is_int() and high.is_int() else None


def stride(points: Points, dimension: int) -> tuple[int, int]:
    """The largest step, with its offset, that reaches all the values along a dimension."""
    rank = points.dim(isl.dim_type.set)
    values = points.project_out(isl.dim_type.param, 0, points.dim(isl.dim_type.param))
    values = values.project_out(isl.dim_type.set, dimension + 1, rank - dimension - 1)
    values = values.project_out(isl.dim_type.set, 0, dimension)
    if not (extent := bounds(values, 0)):
        return 1, 0
    step = max(values.get_stride(0).to_python(), 1)
    return step, extent.low % step


def pinned(points: Points, values: Mapping[str, int]) -> Points:
    """The set where parameters have these values, and the others any."""
    kind = isl.dim_type.param
    for name, value in values.items():
        points = points.fix_val(kind, points.find_dim_by_name(kind, name), isl.Val(str(value)))
    return points.project_out(kind, 0, points.dim(kind))


def listed(points: Points, most: int) -> list[tuple[int, ...]]:
    """Every point of a `pinned` set, in order."""
    found: list[isl.Point] = []
    with bounded_effort():
        if not points.is_bounded() or points.count_val().to_python() > most:
            raise Unknown("it touches too many elements to list")
    with _ISL_LOCK:
        points.foreach_point(found.append)
        rank = points.dim(isl.dim_type.set)
        return sorted(_coordinates(point, rank) for point in found)


def _coordinates(point: isl.Point, rank: int) -> tuple[int, ...]:
    return tuple(point.get_coordinate_val(isl.dim_type.set, d).to_python() for d in range(rank))


def parameters_of(points: Points) -> list[str]:
    """The names of the set's parameters."""
    return list(map(str, points.get_var_names(isl.dim_type.param)))


def differences(points: Points) -> Points:
    """All vectors from one point to another."""
    return isl.Map.from_domain_and_range(points, points).deltas()


def fill(points: Points, dimension: int) -> Points:
    """`points` with the gaps closed along one dimension."""
    names = [f"c{d}" for d in range(points.dim(isl.dim_type.set))]
    moved = ", ".join("moved" if d == dimension else name for d, name in enumerate(names))
    up, down = (
        f"{{ [{', '.join(names)}] -> [{moved}] : moved {op} c{dimension} }}" for op in (">=", "<=")
    )
    return (points.apply(isl.Map(up)) & points.apply(isl.Map(down))).coalesce()


def keep_only(points: Points, dimensions: Sequence[int]) -> Points:
    """`points` with no constraints but on these dimensions."""
    for dimension in set(range(points.dim(isl.dim_type.set))) - set(dimensions):
        points = points.eliminate(isl.dim_type.set, dimension, 1)
    return points


def agree_along(first: Points, second: Points, dimensions: Sequence[int]) -> bool:
    """Are the two the same, as far as these dimensions tell?"""
    return keep_only(first, dimensions).is_equal(keep_only(second, dimensions))


def shift(points: Points, by: Sequence[int]) -> Points:
    """`points`, moved by a constant vector."""
    names = [f"c{d}" for d in range(len(by))]
    moved = [f"{name} + {amount}" for name, amount in zip(names, by, strict=True)]
    return points.apply(isl.Map(f"{{ [{', '.join(names)}] -> [{', '.join(moved)}] }}"))


class Polyhedra:
    """Builds the sets of one kernel whose regions are formed. They all share its parameters."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))
        self.parameters: dict[str, Polynomial] = {}  # each is a monomial of uniform atoms
        self._names: dict[Polynomial, str] = {}
        self._system = cache(partial(_Constraints, self))  # the accesses of one place share it
        self.parse = cache(isl.Set)  # and many accesses touch the same points

    def parameter(self, monomial: Polynomial) -> str:
        """isl's name for a uniform monomial."""
        name = self._names.setdefault(monomial, f"p{len(self._names)}")
        self.parameters[name] = monomial
        return name

    def facts(self, names: Sequence[str]) -> str:
        """What is known of the parameters anyway."""
        facts = ["true"]
        for name in names:
            low, high = self.algebra.interval(self.parameters[name], anywhere=True)
            if low > -_LARGEST_FACTOR:
                facts.append(f"{name} >= {low}")
            if high < _LARGEST_FACTOR - 2 or high == low:
                facts.append(f"{name} <= {high}")
        return " and ".join(facts)

    def facts_about(self, points: Points) -> Points:
        """The `facts` of a set's parameters, as a set."""
        names = parameters_of(points)
        return isl.Set(f"[{', '.join(names)}] -> {{ : {self.facts(names)} }}")

    def without_facts(self, points: Points) -> Points:
        """The same set, given the `facts`, with fewer constraints to read."""
        return points.gist_params(self.facts_about(points)).coalesce()

    def image(
        self, context: ControlContext, values: Sequence[Polynomial | None]
    ) -> tuple[Points, bool]:
        """The tuples of `values` whenever the place is reached, and whether that is exact.

        A value that is None may be anything. One that is not affine raises `Unknown`.
        """
        system = self._system(context).fork()
        outputs = [f"c{d}" for d in range(len(values))]
        for output, value in zip(outputs, values, strict=True):
            if value is not None:
                system.constraints.append(f"{output} = {system.affine(value)}")
        return system.points(outputs), system.exact

    def at_least(self, rank: int, dimension: int, bound: Polynomial) -> Points:
        """The points whose coordinate is no less than a uniform value."""
        system = self._system(ControlContext()).fork()
        system.constraints.append(f"c{dimension} >= {system.affine(clamped(bound, self.algebra))}")
        return system.points([f"c{d}" for d in range(rank)])

    def is_affine(self, context: ControlContext, value: Polynomial) -> bool:
        """Can `image` take this value at that place?"""
        try:
            self._system(context).fork().affine(value)
        except Unknown:
            return False
        return True

    def thread(self) -> list[Polynomial]:
        """The thread's indices, slowest first: so lexicographic order is that of the loops."""
        return [self.algebra.polynomial(index) for index in reversed(THREAD_IDX)]


class _Constraints:
    """The constraints on one execution of a place."""

    def __init__(self, sets: Polyhedra, context: ControlContext) -> None:
        self._sets, self._algebra = sets, sets.algebra
        self._variables: dict[Expr, str] = {}
        self._parameters: dict[str, None] = {}
        self._splits = 0
        self.constraints: list[str] = []
        self.exact = context.certain
        for index, size in zip(THREAD_IDX, block_sizes(sets.kernel), strict=True):
            self.constraints.append(f"0 <= {self._declare(index)} < {self._value(size)}")
        for span in context.spans:
            self._loop(span)
        for guard in (*presence(sets.kernel).values(), *context.guards):
            try:
                self.constraints.append(self._condition(guard))
            except Unknown:
                self.exact = False

    def fork(self) -> _Constraints:
        """A copy, to which constraints can be added."""
        twin = copy.copy(self)
        twin._variables, twin._parameters = dict(self._variables), dict(self._parameters)
        twin.constraints = list(self.constraints)
        return twin

    def points(self, outputs: list[str]) -> Points:
        """The values of the outputs that satisfy the constraints."""
        names = list(self._parameters)
        dimensions = ", ".join([*outputs, *self._variables.values()])
        constraints = " and ".join(f"({c})" for c in [self._sets.facts(names), *self.constraints])
        points = self._sets.parse(f"[{', '.join(names)}] -> {{ [{dimensions}] : {constraints} }}")
        points = points.project_out(isl.dim_type.set, len(outputs), len(self._variables))
        return _if_tractable(points).coalesce()

    def _declare(self, expr: Expr) -> str:
        return self._variables.setdefault(expr, f"v{len(self._variables)}")

    def _loop(self, span: Span) -> None:
        counter, step = self._declare(span.counter), int_value(span.step)
        try:
            constraints = [
                self._compare(span.counter, ">=", span.start),
                self._compare(span.counter, "<", span.stop),
            ]
            if step and step > 1:
                constraints.append(f"({counter} - {self._value(span.start)}) mod {step} = 0")
        except Unknown:
            low, high = self._algebra.ranges.of(span.counter)
            constraints, step = [f"{low} <= {counter} <= {high}"], None
        self.constraints += constraints
        self.exact &= step is not None

    def affine(self, polynomial: Polynomial) -> str:
        """The polynomial as isl's text. Raises `Unknown` if it is not affine."""
        if (parts := self._algebra.split(polynomial)) is None:
            raise Unknown("its index multiplies two values that differ between threads")
        base, coefficients = parts
        summands = ["0"]
        for coefficient, monomial in terms(base):
            if monomial == ONE:
                summands.append(str(coefficient))
            else:
                self._parameters[name := self._sets.parameter(monomial)] = None
                summands.append(f"{_small_factor(coefficient)} * {name}")
        for atom, factor in coefficients.items():
            step = _small_factor(as_number(factor))
            summands.append(f"{step} * {self._atom(self._algebra.meaning(atom))}")
        return f"({' + '.join(summands)})"

    def _value(self, expr: Expr) -> str:
        return self.affine(self._algebra.value(expr))

    def _atom(self, expr: Expr) -> str:
        if expr in self._variables:
            return self._variables[expr]
        match expr:
            case Binary("&" | ">>" | "/" | "%" as op, left, Const(value=int(amount))):
                return self._division(op, left, amount)
        cases = self._cases(expr)
        if self._algebra.ranges.of_index(expr).magnitude < NEAR:
            cases = [(condition, clamped(value, self._algebra)) for condition, value in cases]
        return self._choice(expr, [(condition, self.affine(value)) for condition, value in cases])

    def _choice(self, key: Expr, cases: Sequence[tuple[str, str]]) -> str:
        """A new variable that has the value of whichever case holds."""
        name = self._declare(key)
        self.constraints.append(" or ".join(f"(({c}) and {name} = {value})" for c, value in cases))
        return name

    def _cases(self, expr: Expr) -> list[tuple[str, Polynomial]]:
        """The polynomials that an atom can be, each with its condition."""
        value = self._algebra.value
        match expr:
            case Cast(operand) if operand.type == BOOL:
                condition, then, otherwise = self._condition(operand), ONE, ZERO
            case Select(test, left, right) if expr.type.is_integer:
                condition, then, otherwise = self._condition(test), value(left), value(right)
            case Binary("min" | "max" as op, left, right):
                condition = self._compare(left, "<=" if op == "min" else ">=", right)
                then, otherwise = value(left), value(right)
            case _ if laps := self._algebra.laps(expr):
                return [(self._within(lap, expr.type), lap) for lap in laps]
            case _:
                raise Unknown("its index is not an affine function of the thread")
        return [(condition, then), (f"not ({condition})", otherwise)]

    def _within(self, polynomial: Polynomial, type: Scalar) -> str:
        low, high = self._algebra.interval(polynomial)
        tests = ["true"]
        if low < type.min:
            tests.append(self._sign(polynomial - type.min, ">="))
        if high > type.max:
            tests.append(self._sign(polynomial - type.max, "<="))
        return " and ".join(f"({test})" for test in tests)

    def _division(self, op: str, left: Expr, amount: int) -> str:
        algebra, cleared = self._algebra, int(Scalar("int", left.type.bits).wrap(-amount))
        never_negative = not left.type.signed or algebra.interval(algebra.value(left)).low >= 0
        if op == "%" and amount > 0 and amount.bit_count() == 1 and never_negative:
            op, amount = "&", amount - 1
        if op == "&" and 0 <= amount < I32.max and (amount + 1).bit_count() == 1:
            return f"({self.affine(self._low_bits(left))} mod {amount + 1})"
        if op == "&" and cleared > 0 and cleared.bit_count() == 1:
            return f"({cleared} * floor({self._value(left)} / {cleared}))"
        if op == ">>" and 0 <= amount < 31:
            return f"floor({self._value(left)} / {1 << amount})"
        if op not in ("/", "%") or amount <= 0:
            raise Unknown("its index is not an affine function of the thread")
        value = self._value(left)
        quotient = f"floor({value} / {amount})"
        if not never_negative:  # C rounds toward zero
            cases = [(f"{value} >= 0", quotient), (f"{value} < 0", f"ceil({value} / {amount})")]
            quotient = self._choice(Binary("/", left, const(amount, left.type)), cases)
        return quotient if op == "/" else f"({value} - {amount} * {quotient})"

    def _low_bits(self, expr: Expr) -> Polynomial:
        """The same modulo 2^32, with no parameter that takes 64 bits."""
        polynomial = self._algebra.polynomial(expr)
        base, _ = self._algebra.split(polynomial) or (ZERO, {})
        if self._algebra.interval(base).magnitude < NEAR:
            return polynomial
        return plus(polynomial - base, self._algebra.wrapped(base, I32))

    def _compare(self, left: Expr, op: str, right: Expr) -> str:
        return self._sign(self._algebra.value(left) - self._algebra.value(right), op)

    def _sign(self, polynomial: Polynomial, op: str) -> str:
        """`polynomial op 0`. Each case of a varying 64-bit atom is clamped by itself."""
        algebra = self._algebra
        for atom in algebra.atoms(polynomial):
            meaning = algebra.meaning(atom)
            if self._has_wide_cases(meaning) and self._splits < _MOST_SPLITS:
                self._splits += 1
                return " or ".join(
                    f"(({test}) and ({self._sign(with_values(polynomial, {atom: value}), op)}))"
                    for test, value in self._cases(meaning)
                )
        return f"{self.affine(clamped(polynomial, algebra))} {'=' if op == '==' else op} 0"

    def _has_wide_cases(self, expr: Expr) -> bool:
        algebra = self._algebra
        if algebra.is_uniform(expr) or algebra.ranges.of_index(expr).magnitude < NEAR:
            return False
        chooses = isinstance(expr, Select) or (
            isinstance(expr, Binary) and expr.op in ("min", "max")
        )
        return chooses or bool(algebra.laps(expr))

    def _condition(self, expr: Expr) -> str:
        algebra = self._algebra
        match expr:
            case Const(value):
                return "true" if value else "false"
            case Unary("!", operand):
                return f"not ({self._condition(operand)})"
            case Binary("&&" | "||" as op, left, right):
                word = "and" if op == "&&" else "or"
                return f"({self._condition(left)}) {word} ({self._condition(right)})"
            case Binary(op, left, right) if op in COMPARISONS and left.type.is_integer:
                is_wide = all(algebra.ranges.of(side).magnitude >= NEAR for side in (left, right))
                if not (is_wide and algebra.is_uniform(expr)):
                    return self._compare(left, op, right)
        if not algebra.is_uniform(expr):
            raise Unknown("it depends on data")
        if isinstance(expr, Binary) and expr.op in ("!=", ">=", ">") and expr.left.type.is_integer:
            return f"not ({self._condition(negate(expr))})"  # both arms of a test share its atom
        return f"{self.affine(algebra.atom(cast(expr, I32)))} >= 1"


def _small_factor(factor: int | None) -> int:
    if factor is None or abs(factor) > _LARGEST_FACTOR:
        raise Unknown("its index is not an affine function of the thread")
    return factor
