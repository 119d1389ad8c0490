"""An address as plane, row and column, whichever thread works it out.

    w * 16 * by + 16 * bx + w * ty + tx + 1   =   w * (16 * by + ty)  +  (16 * bx + tx + 1)

The strides are read off all the accesses to an array. Any reading is right, as the sum is the same.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from fcuda_py.analyses.memory.delinearise import require_linear
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    degree,
    number,
    primitive,
    product,
    terms,
)
from fcuda_py.ir.expressions import Expr

_SHORTEST_ROW = 32  # a smaller constant stride steps along a row


def array_strides(
    indices: Iterable[Expr], coarse: Collection[Expr], algebra: Algebra
) -> list[Polynomial]:
    """The array's strides, the largest first and 1 last. `coarse` indices step by many rows."""
    found = {ONE: None}
    for index in indices:
        for atom, stride in require_linear(index, algebra).strides.items():
            if (size := as_number(stride)) is None:
                found[primitive(stride)[1]] = None
            elif abs(size) >= _SHORTEST_ROW and algebra.meaning(atom) not in coarse:
                found[number(abs(size))] = None
    return sorted(found, key=lambda stride: (degree(stride), as_number(stride) or 0), reverse=True)


def coordinates(address: Polynomial, strides: Sequence[Polynomial]) -> list[Polynomial]:
    """How many of each stride make up the address."""
    found = []
    for stride in strides:
        found.append(quotient(address, stride))
        address -= product(found[-1], stride)
    return found


def quotient(amount: Polynomial, stride: Polynomial) -> Polynomial:
    """The terms that are multiples of the stride's leading one, divided by that."""
    factor, leading = max(terms(stride), key=lambda term: degree(term[1]))
    total = ZERO
    for coefficient, monomial in terms(amount):
        if monomial == leading == ONE:
            total += round(coefficient / factor)
        elif coefficient % factor == 0 and (monomial / leading).is_polynomial():
            total += coefficient // factor * monomial / leading
    return total
