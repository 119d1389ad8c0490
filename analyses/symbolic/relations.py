"""Relations between sets of points, and conditions, which are sets of the parameters alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from typing import TypeAlias

import islpy as isl

from fcuda_py.analyses.symbolic.sets import Points, bounds, pinned

Relation: TypeAlias = isl.Map
Condition: TypeAlias = isl.Set


def as_relation(pairs: Points, rank: int) -> Relation:
    """Each point is so many coordinates of a source, and then those of a target."""
    kinds = isl.dim_type
    return isl.Map.from_range(pairs).move_dims(kinds.in_, 0, kinds.out, 0, rank)


@cache
def rearrangement(rank: int, picks: tuple[int | tuple[int], ...]) -> Relation:
    """The relation to a tuple of constants, and of coordinates, whose numbers are in brackets."""
    names = [f"c{d}" for d in range(rank)]
    targets = [names[pick[0]] if isinstance(pick, tuple) else str(pick) for pick in picks]
    return isl.Map(f"{{ [{', '.join(names)}] -> [{', '.join(targets)}] }}")


def targets(relation: Relation, points: Points) -> Points:
    """All to which the relation leads from the points."""
    return points.apply(relation).coalesce()


def sources(relation: Relation, points: Points) -> Points:
    """All from which the relation leads to the points."""
    return points.apply(relation.reverse()).coalesce()


def earlier(points: Points, shared: int) -> Points:
    """All that comes before a point in lexicographic order, with the same first coordinates."""
    return points.apply(_earlier(points.dim(isl.dim_type.set), shared))


@cache
def _earlier(rank: int, shared: int) -> Relation:
    """Relates a time to the earlier ones that agree with it in the first `shared` places."""
    order = isl.Map.lex_gt(isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, rank))
    for d in range(shared):
        order = order.equate(isl.dim_type.in_, d, isl.dim_type.out, d)
    return order.coalesce()


def latest(points: Points) -> Points:
    """The last point in lexicographic order."""
    return points.lexmax()


def condition_of(points: Points) -> Condition:
    """When it has a point."""
    return points.params().coalesce()


def restricted(points: Points, condition: Condition) -> Points:
    """The points, where the condition holds."""
    return points.intersect_params(condition).coalesce()


def unless(points: Points, conditions: Sequence[Condition]) -> Points:
    """The points, where none of the conditions holds."""
    return reduce(restricted, (condition.complement() for condition in conditions), points)


def plainest(parts: Sequence[Condition]) -> Condition:
    """When one of them holds, without divisions if they only tell the parts apart."""
    exact = reduce(isl.Set.union, parts).coalesce()
    if exact.n_basic_set() < 2 and not exact.involves_locals():
        return exact
    convex = closure(exact)
    if (holes := convex.subtract(exact)).is_empty():
        return convex
    guesses = convex.subtract(closure(holes)), exact.remove_divs()
    simple = (guess for guess in guesses if guess.is_equal(exact))
    return next(simple, exact).compute_divs().coalesce()


def closure(condition: Condition) -> Condition:
    """A convex condition without divisions that holds wherever this one does."""
    return _all_of(_bounds_of(condition), condition)


def for_some(condition: Condition, names: Sequence[str]) -> Condition:
    """When it holds for any values at all of these parameters."""
    for name in names:
        if (position := condition.find_dim_by_name(isl.dim_type.param, name)) >= 0:
            condition = condition.project_out(isl.dim_type.param, position, 1)
    return condition.coalesce()


def given(condition: Condition, context: Condition) -> Condition:
    """A simpler condition that is the same wherever `context` holds."""
    own, others = condition & context, context.subtract(condition)
    for inside, outside in (own, others), (others, own):
        needed = _bounds_of(inside)
        if _all_of(needed, inside).is_disjoint(outside):
            for bound in [*needed]:
                rest = [other for other in needed if other is not bound]
                needed = rest if _all_of(rest, inside).is_disjoint(outside) else needed
            found = _all_of(needed, inside)
            return found if inside is own else found.complement()
    return condition.gist(context).compute_divs().coalesce()


def _bounds_of(condition: Condition) -> list[Condition]:
    """Those of its parts' constraints without a division that hold for all of it."""
    found: dict[str, Condition] = {}
    for part in condition.remove_divs().get_basic_sets():
        for constraint in part.get_constraints():
            sides = [
                constraint.get_aff(),
                *([-constraint.get_aff()] if constraint.is_equality() else []),
            ]
            for side in sides:
                half = isl.PwAff.from_aff(side).nonneg_set().params()
                found.setdefault(str(half), half)
    return [half for half in found.values() if condition.is_subset(half)]


def _all_of(conditions: Sequence[Condition], like: Condition) -> Condition:
    return reduce(isl.Set.intersect, conditions, isl.Set.universe(like.get_space()))


def few_values(points: Points, most: int) -> list[tuple[int, ...]] | None:
    """All that the points are for any parameters, in order, unless there are more than `most`."""
    rest, found, kind = pinned(points, {}), list[tuple[int, ...]](), isl.dim_type.set
    if not all(bounds(rest, d) for d in range(rest.dim(kind))):
        return None
    while not rest.is_empty():
        if len(found) == most:
            return None
        point = rest.sample_point()  # `lexmin` would eliminate existentials, which can take minutes
        values = (point.get_coordinate_val(kind, d) for d in range(rest.dim(kind)))
        found.append(tuple(value.to_python() for value in values))
        rest = rest.subtract(isl.Set.from_point(point))
    return sorted(found)
