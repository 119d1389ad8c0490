"""Is a load guarded by a test of its own index, as a texture's is?

    i = y * width + x;  v = i >= 0 && i < count ? a[i] : 0

Such a test is not affine in `y` and `x`, so no set of points describes it. But it only cuts the
ends off the runs that a tile fetches, which the transfer can do by itself.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.ir.build import cast
from fcuda_py.ir.effects import may_fault
from fcuda_py.ir.expressions import Binary, Expr
from fcuda_py.ir.types import I32, I64


class Clip(NamedTuple):
    """The indices from `first` to just below `end`, both as int64. None leaves a side open."""

    first: Expr | None = None
    end: Expr | None = None


def without_clip(access: Access, sets: Polyhedra) -> tuple[Access, Clip]:
    """The load less its tests of its own index, and what those let through."""
    (index,), algebra, context = access.index, sets.algebra, access.context
    if access.writes or index.type != I32 or sets.is_affine(context, algebra.polynomial(index)):
        return access, Clip()
    clip, guards = Clip(), []
    for guard in context.guards:
        match guard:
            case Binary(op, left, right) if (
                left == index and algebra.is_uniform(right) and not may_fault(right)
            ):
                bound = cast(right, I64) + (1 if op in (">", "<=") else 0)
                if op in (">", ">=") and not clip.first:
                    clip = clip._replace(first=bound)
                    continue
                if op in ("<", "<=") and not clip.end:
                    clip = clip._replace(end=bound)
                    continue
        guards.append(guard)
    if clip == Clip():
        return access, clip
    return replace(access, context=replace(context, guards=tuple(guards))), clip
