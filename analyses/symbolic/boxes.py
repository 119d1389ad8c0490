"""Boxes around sets of points, with bounds that are worked out at run time.

Fetching a box is safe if the kernel itself touches its corners, since no address in it lies beyond
theirs, whatever the strides. A star has no such box, but each of its bars has one:

    . x .                       . x .
    x x x   =   x x x   and     . x .
    . x .                       . x .
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fcuda_py.analyses.symbolic.codegen import extreme, is_inhabited
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    fill,
    intersection,
    keep_only,
    renew_effort,
    shift,
    union,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.expressions import Expr

_MOST_PIECES = 8


@dataclass(frozen=True)
class Box:
    """Bounds along each dimension, outermost first. They mean nothing unless it `exists`."""

    firsts: tuple[Expr, ...]
    lasts: tuple[Expr, ...]
    exists: Expr


def box_around(sets: Polyhedra, points: Points, rank: int, given: Points | None = None) -> Box:
    """The least box that holds the points. It is asked about only when `given` has points."""
    renew_effort()
    return Box(
        tuple(extreme(sets, points, d, greatest=False) for d in range(rank)),
        tuple(extreme(sets, points, d, greatest=True) for d in range(rank)),
        is_inhabited(sets, points, given),
    )


def hull(points: Points, rank: int) -> Points:
    """All the points of the box."""
    return intersection(_sides(points, rank))


def has_its_corners(points: Points, rank: int) -> bool:
    """Does the set hold every corner of its box?"""
    renew_effort()
    ends = []
    for dimension, side in enumerate(_sides(points, rank)):
        up, down = (shift(side, [by * (d == dimension) for d in range(rank)]) for by in (1, -1))
        ends.append(side.subtract(up & down))
    return intersection(ends).is_subset(points)


def cornered_pieces(parts: Sequence[Points], rank: int) -> list[Points]:
    """A few subsets that have their corners, and whose boxes hold all the points."""
    whole = union(parts)
    if rank == 1 or has_its_corners(whole, rank):
        return [whole]
    pieces: list[Points] = []
    for points in (part for own in parts for part in _convex_parts(own, rank)):
        if any(points.is_subset(hull(piece, rank)) for piece in pieces):
            continue
        for position, piece in enumerate(pieces):
            if has_its_corners(joined := union([piece, points]), rank):
                pieces[position] = joined
                break
        else:
            if len(pieces) == _MOST_PIECES or not has_its_corners(points, rank):
                raise Unknown("the elements that it touches have too irregular an outline")
            pieces.append(points)
    return pieces


def _convex_parts(points: Points, rank: int) -> list[Points]:
    if has_its_corners(points, rank):
        return [points]
    return [part.to_set() for part in points.get_basic_sets()]


def _sides(points: Points, rank: int) -> list[Points]:
    return [fill(keep_only(points, [d]), d) for d in range(rank)]
