"""An address as a place in an image: a base, plus a stride times a coordinate for each axis.

    (y + fy) * (w + 8) + 3 * x + c   =   0  +  (w + 8) * (y + fy)  +  1 * (3 * x + c)

The axes are the counters of a scan, outermost first. The last stride is 1, and the last coordinate
moves by `spread` elements with its axis. Any such reading of an address is right, since the sum is
the same. We take the one whose coordinates stay closest to the axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.delinearise import LinearIndex, in_strides, require_linear
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    number,
    product,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import const, int_value
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import Binary, Expr, Select, Var
from fcuda_py.ir.rewrite import rewrite_expression, subexpressions
from fcuda_py.ir.types import I32, I64

_LARGEST_ELEMENT = 8  # bytes


@dataclass(frozen=True)
class Lattice:
    """The elements that a scan passes through."""

    base: Polynomial
    strides: tuple[Polynomial, ...]
    spread: int
    divisor: int = 1  # of the row's share, where a pitch counts bytes: `(y * pitch) / 4 + x`

    @property
    def scales(self) -> list[int]:
        """How far each coordinate moves with its axis."""
        return [*(1 for _ in self.strides[:-1]), self.spread]


@dataclass(frozen=True)
class LatticePoint:
    """Where an access lies, relative to the scan's own element."""

    lattice: Lattice
    offsets: tuple[Polynomial, ...]  # of the coordinates, from those that the axes give


def slopes(index: Expr, axes: Sequence[Var], algebra: Algebra) -> list[Polynomial]:
    """How far the address moves with each axis. A clamped axis counts as the axis."""
    coefficients = _linear(_undivided(index, axes)[0], algebra).strides
    found = [coefficients.get(algebra.atom(axis), ZERO) for axis in axes]
    for atom, coefficient in coefficients.items():
        along = _axis_of(atom, axes, algebra)
        if along is not None and found[along] == ZERO:
            found[along] = coefficient
    return found


def place_of(index: Expr, axes: Sequence[Var], algebra: Algebra) -> LatticePoint:
    """Delinearise an index along the axes of a scan, or raise `Unknown`."""
    whole, division = _undivided(index, axes)
    place, polynomial = _place(whole, axes, algebra), algebra.polynomial
    if not division:
        return place
    rows = product(place.lattice.strides[0], algebra.atom(axes[0]) + place.offsets[0])
    is_summand = polynomial(index) - polynomial(division) == polynomial(whole) - rows
    if not (is_summand and polynomial(division.left) == rows):
        raise Unknown("its index is not a row plus a column")
    divisor, type = int_value(division.right) or 1, division.type
    # Were a pitch in bytes to wrap, neighbouring rows would not lie in one buffer.
    is_pitch = divisor <= _LARGEST_ELEMENT and (type.signed or type.bits == 64)
    if not (is_pitch or algebra.value(division.left) == rows):
        raise Unknown("its index divides a product that may wrap around")
    return replace(place, lattice=replace(place.lattice, divisor=divisor))


def _undivided(index: Expr, axes: Sequence[Var]) -> tuple[Expr, Binary | None]:
    """The index with a row's offset in bytes, and the division that made it one in elements."""
    divisions = (
        node
        for node in subexpressions(index)
        if isinstance(node, Binary) and node.op == "/" and (int_value(node.right) or 0) > 1
        if len(axes) == 2 and uses(node) & {*axes} == {axes[0]}
    )
    if (division := next(divisions, None)) is None:
        return index, None
    return rewrite_expression(index, lambda e: division.left if e == division else e), division


def _place(index: Expr, axes: Sequence[Var], algebra: Algebra) -> LatticePoint:
    """The index as a lattice, and offsets within it. Raises `Unknown` if it has none."""
    index = rewrite_expression(index, lambda node: _as_step(node, axes, algebra))
    *strides, last = slopes(index, axes, algebra)
    if (spread := as_number(last)) is None or spread < 1:
        raise Unknown("neighbouring threads do not touch it at neighbouring, rising addresses")
    strides.append(ONE)
    rest = algebra.polynomial(index)
    for axis, slope in zip(axes, (*strides[:-1], last), strict=True):
        rest -= product(slope, algebra.atom(axis))
    _, coefficients = algebra.split(rest) or (ZERO, {})
    steps, base = in_strides(_linear(index, algebra).base, strides)
    offsets = [number(step) for step in steps]
    for atom, coefficient in coefficients.items():
        along = _axis_of(atom, axes, algebra)
        usable = [stride if along in (a, None) else ZERO for a, stride in enumerate(strides)]
        steps, left_over = in_strides(coefficient, usable)
        if left_over != ZERO:
            raise Unknown("its index is not a row plus a column")
        offsets = [offset + step * atom for offset, step in zip(offsets, steps, strict=True)]
    return LatticePoint(Lattice(base, tuple(strides), spread), tuple(offsets))


def table_entry(index: Expr, algebra: Algebra) -> tuple[Polynomial, Polynomial]:
    """For an index that is the same along all axes: its uniform base, and the rest."""
    base = in_strides(_linear(index, algebra).base, [ONE])[1]
    return base, algebra.polynomial(index) - base


def _as_step(node: Expr, axes: Sequence[Var], algebra: Algebra) -> Expr:
    """`y == 0 ? i : i - w` is `i - w + w * (y == 0 ? 1 : 0)`."""
    if not (isinstance(node, Select) and node.type in (I32, I64)) or len(uses(node) & {*axes}) < 2:
        return node
    gap = algebra.polynomial(node.then) - algebra.polynomial(node.otherwise)
    taken = Select(node.condition, const(1, node.type), const(0, node.type))
    return node.otherwise + algebra.expression(gap, node.type) * taken


def _linear(index: Expr, algebra: Algebra) -> LinearIndex:
    if reads_memory(index):
        raise Unknown("its index depends on data")
    return require_linear(index, algebra)


def _axis_of(atom: Polynomial, axes: Sequence[Var], algebra: Algebra) -> int | None:
    """The axis of which the atom is a function."""
    along = [a for a, axis in enumerate(axes) if axis in uses(algebra.meaning(atom))]
    if len(along) > 1:
        raise Unknown("its index is not a row plus a column")
    return along[0] if along else None
