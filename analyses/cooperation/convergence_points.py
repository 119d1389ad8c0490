"""Where may the lanes of a warp reconverge from different places in the code?

Since sm_70, warp operations with one mask wait for one another wherever they stand: in the two arms
of a branch, in two branches or loops, or in two iterations. That takes divergent control, and masks
that may be equal. The code must be free of exits.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from fcuda_py.analyses.threads.warp_uniformity import WarpUniformity
from fcuda_py.ir.build import int_value
from fcuda_py.ir.effects import effects, has_collective, uses
from fcuda_py.ir.rewrite import bodies, find
from fcuda_py.ir.statements import Body, Collective, If, Stmt, While


def reconvergence_span(body: Body, warp: WarpUniformity) -> range:
    """The positions in `body` from the first to the last statement with such an operation."""
    ends = [n for n, stmt in enumerate(body) if _reconverges_within(stmt, warp)]
    controls = [(n, c) for n, stmt in enumerate(body) for c in _divergent_controls((stmt,), warp)]
    for (m, first), (n, second) in itertools.combinations(controls, 2):
        may_split_lanes = m != n and warp.condition(first) != warp.condition(second)
        if may_split_lanes and _may_share_mask((first,), (second,)):
            ends += m, n
    return range(min(ends), max(ends) + 1) if ends else range(0)


def _divergent_controls(body: Body, warp: WarpUniformity) -> Iterator[If | While]:
    """The outermost divergent branches and loops that hold a warp operation."""
    for stmt in filter(has_collective, body):
        if isinstance(stmt, If | While) and warp.diverges(stmt):
            yield stmt
        else:
            yield from (c for inner in bodies(stmt) for c in _divergent_controls(inner, warp))


def _reconverges_within(stmt: Stmt, warp: WarpUniformity) -> bool:
    """May lanes exchange values between its two arms, or between two of its iterations?"""
    if isinstance(stmt, If):
        return _may_share_mask(stmt.then, stmt.otherwise) and warp.diverges(stmt)
    branches = filter(warp.diverges, find([stmt], If))
    variant = (b for b in branches if uses(warp.condition(b)) & effects(stmt).writes)
    return any(_exchanges(branch.then) != _exchanges(branch.otherwise) for branch in variant)


def _exchanges(arm: Body) -> int:
    """How many shuffles and votes have a constant mask, which cannot follow the condition."""
    masks = (s.mask for s in find(arm, Collective) if s.op in ("shuffle", "ballot"))
    return len([mask for mask in masks if int_value(mask)])


def _may_share_mask(first: Body, second: Body) -> bool:
    pairs = itertools.product(set(_masks(first)), set(_masks(second)))
    return any(a is None or b is None or a == b for a, b in pairs)


def _masks(arm: Body) -> Iterator[int | None]:
    """The masks that may name lanes outside `arm`, unlike `__activemask`'s. None may be any."""
    operations = [stmt for stmt in find(arm, Collective) if stmt.op != "count"]
    masks = [int_value(stmt.mask) for stmt in operations]
    has_activemask = any(s.op == "ballot" and int_value(s.mask) == 0 for s in operations)
    return (mask for mask in masks if mask != 0 and not (has_activemask and mask is None))
