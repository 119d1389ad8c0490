"""Turn an offset in bytes into the indices of an array.

The GPU adds offsets in 64 bits. We add them in 32 unless the user wrote a 64-bit one: whatever
wraps on the way, a sum that ends within a buffer of fewer than 2^31 elements is the same.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from fcuda_py.frontend.memory.addresses import Block, Leaf, Offset, Term, signed_value
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Const, Expr
from fcuda_py.ir.types import I32, I64, Scalar


def index_of(terms: Sequence[Term], unit: int, type: Scalar | None = None) -> Expr:
    """The sum of the terms in steps of `unit` bytes, of which it is known to be a multiple."""
    varying = [term for term in terms if not isinstance(term.index, Const)]
    constant = sum(signed_value(t.index) * t.stride for t in terms if isinstance(t.index, Const))
    type = type or _sum_type(varying, constant // unit)
    whole = [(t.index, t.stride // unit) for t in varying if t.stride % unit == 0]
    parts = [term for term in varying if term.stride % unit]
    if not parts:
        return _linear(whole, constant // unit, type)
    # Such as a pitch in bytes. Only the sum of these terms need divide.
    small, signed = math.gcd(unit, constant, *(t.stride for t in parts)), signed_type(parts)
    rest = _linear([(t.index, t.stride // small) for t in parts], constant // small, signed)
    return _linear([(build.binary("/", rest, unit // small), 1), *whole], 0, type)


def signed_type(terms: Sequence[Term]) -> Scalar:
    return I64 if any(map(is_wide, terms)) else I32


def is_wide(term: Term) -> bool:
    if isinstance(term.index, Const):
        return abs(signed_value(term.index)) > I32.max
    return term.index.type.bits > 32


def _sum_type(varying: Sequence[Term], constant: int) -> Scalar:
    if abs(constant) > I32.max:
        return I64
    types = {term.index.type for term in varying}
    forwards = constant >= 0 and all(term.stride > 0 for term in varying)
    return types.pop() if len(types) == 1 and forwards else signed_type(varying)


def _linear(scaled: Sequence[tuple[Expr, int]], constant: int, type: Scalar) -> Expr:
    total: Expr = build.const(0, type)
    for index, factor in scaled:
        product = build.binary("*", build.const(abs(factor), type), build.cast(index, type))
        total = build.binary("+" if factor > 0 else "-", total, product)
    return build.binary("+", total, constant)


def locate(block: Block, offset: Offset) -> tuple[Leaf, tuple[Expr, ...]] | None:
    """The leaf that starts at `offset`, and its indices. None if that is not certain."""
    constant = offset.constant
    found = None if constant is None else _leaf_holding(block, constant)
    if found or offset.punned or offset.member not in block.leaf_at:
        return found
    leaf = block.leaf_at[offset.member]
    shares: list[list[Term]] = [[] for _ in leaf.dimensions]
    for term in offset.terms:
        if (position := _dimension_of(term, leaf)) is None:
            return None
        shares[position].append(term)
    return leaf, tuple(index_of(s, d.stride) for s, d in zip(shares, leaf.dimensions, strict=True))


def _dimension_of(term: Term, leaf: Leaf) -> int | None:
    if not term.bounded:  # a pointer may walk past the end of a row, but not of the whole array
        return 0 if leaf.dimensions and term.stride % leaf.dimensions[0].stride == 0 else None
    fitting = [i for i, dimension in enumerate(leaf.dimensions) if dimension.stride == term.stride]
    return max(fitting, key=lambda i: leaf.dimensions[i].length, default=None)


def _leaf_holding(block: Block, byte: int) -> tuple[Leaf, tuple[Expr, ...]] | None:
    for leaf in (block.leaf_at[byte],) if byte in block.leaf_at else block.leaves:
        rest, indices = byte - leaf.offset, []
        for dimension in leaf.dimensions:
            index, rest = divmod(rest, dimension.stride)
            indices.append(index)
        if rest == 0 and all(0 <= i < n for i, n in zip(indices, leaf.shape, strict=True)):
            return leaf, tuple(map(build.const, indices))
    return None
