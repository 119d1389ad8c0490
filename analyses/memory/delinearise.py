"""How does each axis move an index, and which rows and columns does a flat index stand for?

    (top + ty) * n + 2 * tx + 1   =   (top * n + 1)  +  n * ty  +  2 * tx

That is a base, plus a stride times each value that varies. Base and strides are uniform, but need
not be constants. Tiles, windows, index bounds and banks all start from this form.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    degree,
    factor_of,
    from_terms,
    number,
    product,
    terms,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import Expr, Var


@dataclass(frozen=True)
class LinearIndex:
    """An index as `base`, plus each atom that varies times its stride."""

    base: Polynomial
    strides: Mapping[Polynomial, Polynomial]
    algebra: Algebra

    def along(self, axis: Var) -> dict[Polynomial, Polynomial]:
        """The strides of the atoms that are functions of `axis`, such as `min(axis, n)`."""
        return {a: s for a, s in self.strides.items() if axis in uses(self.algebra.meaning(a))}

    def has_unit_stride(self, axis: Var) -> bool:
        """Is its element the next one in the next thread along `axis`?"""
        return self.along(axis) == {self.algebra.polynomial(axis): ONE}

    def constant_strides(self) -> dict[Expr, int] | None:
        """Each value that varies with its stride, or None if the launch decides a stride."""
        known = {a: n for a, s in self.strides.items() if (n := as_number(s)) is not None}
        return (
            {self.algebra.meaning(a): n for a, n in known.items()}
            if len(known) == len(self.strides)
            else None
        )


def linear_index(index: Expr, algebra: Algebra) -> LinearIndex | None:
    """The index's base and strides, or None if it multiplies two values that vary."""
    parts = algebra.split(algebra.polynomial(index))
    return LinearIndex(*parts, algebra) if parts else None


def require_linear(index: Expr, algebra: Algebra) -> LinearIndex:
    """Like `linear_index`, but raises `Unknown` with the reason."""
    if linear := linear_index(index, algebra):
        return linear
    raise Unknown("its index multiplies two values that differ between threads")


def constant_steps(
    index: Polynomial, axes: Sequence[Var], algebra: Algebra
) -> tuple[list[int], Polynomial]:
    """The constant factor of each axis, and the other terms, which need not be linear."""
    atoms = [algebra.polynomial(axis) for axis in axes]
    rest = from_terms(term for term in terms(index) if term[1] not in atoms)
    return [factor_of(index, atom) for atom in atoms], rest


def in_strides(amount: Polynomial, strides: Sequence[Polynomial]) -> tuple[list[int], Polynomial]:
    """The whole strides that come nearest to `amount`, and what is left over.

    A half is always rounded the same way, so that rows -1 and 1 of every second agree.
    """
    steps = []
    for stride in strides:
        factor, leading = max(terms(stride), key=lambda term: degree(term[1]), default=(1, ZERO))
        steps.append(math.ceil(factor_of(amount, leading) / factor - 1 / 2))
        amount -= product(number(steps[-1]), stride)
    return steps, amount


def row_and_column(index: Expr, length: int, algebra: Algebra) -> tuple[Polynomial, ...] | None:
    """A flat index in rows of that length, or None if its column could leave the row."""
    whole = algebra.polynomial(index)
    row = from_terms((c // length, m) for c, m in terms(whole) if m != ONE and c % length == 0)
    low, high = algebra.interval(whole - length * row)
    if low // length != high // length or not algebra.is_exact(index):
        return None
    row += low // length
    return row, whole - length * row
