"""Make an axis of a loop that is all of a thread's work, if its iterations are independent.

    for (x < w) for (j = x; j < n; j++) A(x, j)          =>   for (x < w) for (j < n) if (j >= x) A
    for (x < threads) for (i = x; i < n; i += threads) A   =>   for (i < n) A

Freedom from races says nothing of one thread's iterations. So `demand_independence` proves, once
the addresses are in their final axes, that two of them never share an element that is written.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    Polynomial,
    as_number,
    degree,
    number,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, binary, cast, combine, const, int_value, sum_of, when
from fcuda_py.ir.effects import ALIASED, effects, effects_of, uses
from fcuda_py.ir.expressions import Array, Expr, Space
from fcuda_py.ir.rewrite import expressions, replace_statements, walk
from fcuda_py.ir.statements import Assign, For, While
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.space.axes import MARGIN, Axis, IterationSpace

_MAY_MEET = "two iterations may share an element of '{}'"


def fold_loop(space: IterationSpace) -> bool:
    """Make an axis of the loop that holds all the stores. Returns whether there was one."""
    for before, stmt, known in space.spine():
        if any(isinstance(inner, For | While) for inner in walk(before)):
            return False  # every point would repeat it
        if isinstance(stmt, For) and stmt.counter.type.bits >= 32 and not _carries(stmt):
            return _fold_strides(space, stmt, known) or _fold_range(space, stmt, known)
    return False


def _carries(loop: For) -> bool:
    """May an iteration pass a value on, other than at a global address that can be compared?"""
    carried, written = effects(loop).writes & exposed(loop), effects(loop).writes
    is_global = (isinstance(s, Array) and s.space is Space.GLOBAL for s in carried)
    return ALIASED in written or not all(is_global)


def _fold_strides(space: IterationSpace, loop: For, known: Definitions) -> bool:
    """If an axis's threads share the loop's iterations out, put those in that axis's place."""
    start, stop, step = map(known.close, expressions(loop))
    if not (
        space.is_fixed(stop) and space.is_fixed(step) and (found := space.along_one_axis(start))
    ):
        return False
    threads, stride, base = found
    is_dealt = space.polynomial(step) == product(number(stride), space.polynomial(threads.extent))
    if not is_dealt or (loop.counter.type.bits == 64 and as_number(base) is None):
        return False
    others = space.pruned(replace_statements(space.body, {id(loop): loop.body}))
    if threads.counter in effects_of(others).reads:
        return False
    first = space.algebra.wrapping(base, I32)
    space.demand_even(threads)
    space.demand_no_wrap(threads, stride, first)
    _add_axis(space, loop, first, stop, stride, [], [threads])
    space.steps.append(("the iterations that threads share out become an axis", loop))
    return True


def _fold_range(space: IterationSpace, loop: For, known: Definitions) -> bool:
    """Add an axis for the loop. Where a bound follows another axis, a guard cuts the triangle."""
    start, stop, step = map(known.close, expressions(loop))
    if not (stride := int_value(step)) or stride >= MARGIN:
        return False
    guards: list[Expr] = []
    if not space.is_fixed(start):
        if stride > 1 or not _follows_axis(space, start):
            return False
        start, guards = const(0), [binary(">=", loop.counter, loop.start)]
    if not space.is_fixed(stop):
        if not (found := _follows_axis(space, stop)):
            return False
        stop, guards = (
            sum_of(found[0].extent, found[1] - 1),
            [*guards, binary("<", loop.counter, loop.stop)],
        )
    if start.type.bits == 64:
        space.demand(binary("==", cast(cast(start, I32), start.type), start))
    _add_axis(space, loop, cast(start, I32), stop, stride, guards, [])
    space.steps.append(("this loop becomes an axis", loop))
    return True


def _follows_axis(space: IterationSpace, bound: Expr) -> tuple[Axis, int] | None:
    """The axis and the small offset whose sum is this bound, which is then never negative."""
    match space.along_one_axis(bound):
        case (axis, 1, base) if (offset := as_number(base)) is not None and 0 <= offset < MARGIN:
            return axis, offset
    return None


def _add_axis(
    space: IterationSpace,
    loop: For,
    first: Expr,
    stop: Expr,
    stride: int,
    guards: list[Expr],
    replaced: list[Axis],
) -> None:
    space.demand(binary(">=", first, 0))
    extent = space.count(first, stop, stride)
    counter = space.new_counter(loop.counter.name, extent)
    value = Assign(
        loop.counter, cast(sum_of(counter * stride, first), loop.counter.type), loc=loop.loc
    )
    body = replace_statements(space.body, {id(loop): (value, *when(all_of(guards), *loop.body))})
    space.exchange(
        replaced, [Axis(counter, extent, is_loop=True, is_tight=True)], space.pruned(body)
    )


def demand_independence(space: IterationSpace) -> None:
    """Demand that the iterations of one thread keep apart, or raise `Unknown` if they may not."""
    accesses = space.accesses()
    for array in dict.fromkeys(access.array for access in accesses if access.writes):
        own = [access for access in accesses if access.array is array]
        if not (_demand_alike(space, own) or _demand_permuted(space, own)):
            raise Unknown(_MAY_MEET.format(array.name))


def _demand_alike(space: IterationSpace, accesses: list[Access]) -> bool:
    """The case of indices that differ by constants, and that each loop moves by a stride."""
    first, *others = (space.polynomial(access.index[0]) for access in accesses)
    offsets = [0, *(as_number(other - first) for other in others)]
    if None in offsets or not (parts := space.algebra.split(first)):
        return False
    strides, loops = parts[1], [axis for axis in space.axes if axis.is_loop]
    digits = [(strides.pop(space.polynomial(axis.counter), None), axis.extent) for axis in loops]
    changing = space.algebra.varying - {axis.counter for axis in space.axes if not axis.is_loop}
    for meaning in map(space.algebra.meaning, strides):
        if any(symbol in changing or isinstance(symbol, Array) for symbol in uses(meaning)):
            return False
    moving = [(stride, extent) for stride, extent in digits if stride is not None]
    known = [offset for offset in offsets if offset is not None]
    return len(moving) == len(loops) and _demand_radix(space, moving, max(known) - min(known))


def _demand_permuted(space: IterationSpace, accesses: list[Access]) -> bool:
    """The case of one array of rows whose axes change places, as in `a[i][j]` and `a[j][i]`."""
    forms = [form for access in accesses if (form := space.linear(access.index[0]))]
    places = [{stride: axis for axis, stride in form.strides.items()} for form in forms]
    if len(forms) < len(accesses) or any(
        form.base != forms[0].base
        or place.keys() != places[0].keys()
        or len(place) < len(form.strides)
        for form, place in zip(forms, places, strict=True)
    ):
        return False
    for mine, theirs in combinations_with_replacement(places, 2):
        if not _is_one_iteration(space.axes, [(mine[stride], theirs[stride]) for stride in mine]):
            return False
    extents = ((s, dict.fromkeys(place[s].extent for place in places)) for s in places[0])
    return _demand_radix(space, [(stride, combine("max", *own)) for stride, own in extents], 0)


def _is_one_iteration(axes: Sequence[Axis], equal: list[tuple[Axis, Axis]]) -> bool:
    """Are two points of one thread the same, if each pair names equal coordinates of the two?"""
    same = equal + [(axis, axis) for axis in axes if not axis.is_loop]
    links: dict[tuple[int, Axis], set[tuple[int, Axis]]] = {}
    for mine, theirs in same:
        links.setdefault((0, mine), set()).add((1, theirs))
        links.setdefault((1, theirs), set()).add((0, mine))
    return all((1, axis) in reachable([(0, axis)], links) for axis in axes)


def _demand_radix(space: IterationSpace, digits: list[tuple[Polynomial, Expr]], width: int) -> bool:
    """Demand that each stride steps over all that the smaller ones and `width` reach.

    Returns False if constants show that one does not.
    """
    rising = [(-stride if terms(stride)[0][0] < 0 else stride, extent) for stride, extent in digits]
    rising.sort(key=lambda digit: stride_size(digit[0]))
    reach: Expr = const(width, I64)
    dense: Polynomial | None = None if width else ONE  # the stride that would leave no gap
    for stride, extent in rising:
        step = cast(space.algebra.wrapping(stride, I32), I64)
        if stride != dense:
            if not space.algebra.ranges.of(test := binary(">", step, reach)).high:
                return False
            space.demand(test)
        dense = product(stride, space.polynomial(extent)) if stride == dense else None
        reach += step * (cast(extent, I64) - 1)
    if dense is None:  # otherwise the index is the number of a point
        space.demand(binary("<=", reach, I32.max))
    return True


def stride_size(stride: Polynomial) -> tuple[int, int]:
    """A guess at how strides compare: one with more run-time factors is the larger."""
    return degree(stride), max((abs(factor) for factor, _ in terms(stride)), default=0)
