"""Builds the nodes for operations, after the folding and sharing that Vitis does first."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

from fcuda_py.hardware.model.values import ONE, ZERO, Node, Terms, Value, bare, number, width
from fcuda_py.hardware.operators import (
    WIRE,
    Operator,
    integer_operator,
    logic,
    multiplier,
    shifts_and_adds,
)
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import binary, const, int_value
from fcuda_py.ir.expressions import COMPARISONS, BinaryOp
from fcuda_py.ir.types import BOOL, I32, Scalar

_Bounds = tuple[int, int]
_Partial = tuple[int, Value]  # a balanced tree, and the number of its leaves


_MOST_TERMS = 16
_COUNTER = Operator("counter")


def unknown(type: Scalar, varies: int = 0) -> Node:
    """A value that comes from elsewhere."""
    node = Node(WIRE, (), type.bits, type.min, type.max)
    node.varies = varies
    return node


def counter(trips: int | None, varies: int = 0) -> Node:
    """The number of a loop's iteration, from 0."""
    node = Node(_COUNTER, (), I32.bits, 0, I32.max if trips is None else max(trips - 1, 0))
    node.varies = varies
    return node


class Arithmetic:
    """Makes the nodes of one circuit. An operation that is asked for twice is built once."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.oldest = unknown(BOOL).serial  # older nodes belong to other circuits
        self.equalities: dict[Node, Value] = {}  # each `==`, and what is then zero
        self._built: dict[Hashable, Node] = {}
        self._results: dict[Hashable, Value] = {}
        self._chains: dict[Value, tuple[str, tuple[_Partial, ...]]] = {}

    def apply(
        self,
        job: Hashable,
        operator: Operator,
        operands: Sequence[Value],
        type: Scalar,
        bounds: _Bounds | None = None,
    ) -> Value:
        key = (job, *operands)
        if (node := self._built.get(key)) is None:
            low, high = bounds if bounds and _fits(bounds, type) else (type.min, type.max)
            bits = type.bits if type.is_float else width(low, high)
            node = self._built[key] = Node(operator, self.nodes(operands), bits, low, high)
        return bare(node)

    def nodes(self, values: Sequence[Value]) -> tuple[Node, ...]:
        return tuple([self.node(value) for value in values if value.terms])

    def node(self, value: Value) -> Node:
        """The adders that compute a sum. What changes least often is added up first."""
        terms, offset = value
        if len(terms) == 1 and terms[0][1] == 1 and not offset:
            return terms[0][0]
        if (node := self._built.get(value)) is None:
            low, high = value.bounds()
            bits = min(width(low, high), max(32, *[node.bits for node, _ in terms]))
            operator, parts = self._split_sum(value, bits)
            node = self._built[value] = Node(operator, self.nodes(parts), bits, low, high)
        return node

    def _split_sum(self, value: Value, bits: int) -> tuple[Operator, list[Value]]:
        terms, offset = value
        if offset:
            fills_low_bits = 0 < offset < value.spacing & -value.spacing
            return WIRE if fills_low_bits else logic("add", bits, self.part), [Value(terms)]
        if len(terms) == 1:
            ((node, factor),) = terms
            # Outside pipelines, a multiple of a counter becomes a counter of its own.
            adders = 1 if node.operator is _COUNTER and not node.varies else shifts_and_adds(factor)
            if adders is None:
                odd = factor // (factor & -factor)
                return multiplier(node.bits, width(odd, odd), bits, self.part), [bare(node)]
            return logic("add", bits, self.part) if adders else WIRE, [bare(node)]
        for goes_last in (_is_register, _varies):
            last: Terms = tuple([term for term in terms if goes_last(term[0])])
            if 0 < len(last) < len(terms):
                rest = tuple([term for term in terms if not goes_last(term[0])])
                return logic("add", bits, self.part), [Value(rest), Value(last)]
        return logic("add", bits, self.part, len(terms)), [Value((term,)) for term in terms]

    def integer(self, op: BinaryOp, left: Value, right: Value, type: Scalar) -> Value:
        """`left op right`, where both are integers of this type."""
        key = op, left, right, type  # unrolled copies ask for the same again and again
        if (result := self._results.get(key)) is None:
            result = self._results[key] = self._integer(op, left, right, type)
        return result

    def _integer(self, op: BinaryOp, left: Value, right: Value, type: Scalar) -> Value:
        if not (left.terms or right.terms):
            folded = binary(op, const(left.offset, type), const(right.offset, type))
            return number(int_value(folded) or 0)
        if op in ("+", "-", "*"):
            return self._ring(op, _signed(left, type), _signed(right, type), type)
        if op in COMPARISONS:
            return self._compare(op, left, right, type)
        if not right.terms and (simpler := self._by_constant(op, left, right.offset, type)):
            return simpler
        (a, b), (c, d) = left.bounds(), right.bounds()
        bounds = None
        if op in ("min", "max"):
            low, high = left.minus(right).bounds()
            if (low >= 0 or high <= 0) and (type.signed or min(a, c) >= 0):
                return left if (high <= 0) == (op == "min") else right
            bounds = (min(a, c), min(b, d)) if op == "min" else (max(a, c), max(b, d))
        elif op == "&" and max(a, c) >= 0:
            bounds = 0, d if a < 0 else b if c < 0 else min(b, d)
        elif min(a, c) >= 0 and op in ("/", ">>", "%"):
            bounds = 0, {"/": b // max(c, 1), ">>": b >> min(c, 64), "%": d - 1}[op]
        bits = min(type.bits, max(width(a, b), width(c, d))) if op != "<<" else type.bits
        operator = integer_operator(op, bits, right.constant, self.part)
        return self.apply(op, operator, (left, right), type, bounds)

    def _ring(self, op: BinaryOp, left: Value, right: Value, type: Scalar) -> Value:
        if op != "*":
            total = left.plus(right) if op == "+" else left.minus(right)
            return self._shortened(total) if len(total.terms) > _MOST_TERMS else total
        if not (left.terms and right.terms):
            return left.times(right.offset) if left.terms else right.times(left.offset)
        (a, b), (c, d) = left.bounds(), right.bounds()
        corners = a * c, a * d, b * c, b * d
        operator = multiplier(width(a, b), width(c, d), type.bits, self.part)
        return self.apply(op, operator, (left, right), type, (min(corners), max(corners)))

    def _shortened(self, total: Value) -> Value:
        """A long sum as one node, whose adders later sums reuse. Accumulators still go in last."""
        carried = Value(tuple(term for term in total.terms if _is_register(term[0])))
        if len(carried.terms) > _MOST_TERMS // 2:
            return bare(self.node(total))
        return bare(self.node(total.minus(carried))).plus(carried)

    def _by_constant(self, op: BinaryOp, left: Value, right: int, type: Scalar) -> Value | None:
        if op in ("<<", ">>") and 0 <= right < type.bits:
            if op == "<<":
                return left.times(1 << right)
            return self._divide("/", left, 1 << right, type)
        if op == "&" and right >= 0 and (right + 1).bit_count() == 1:
            return self._divide("%", left, right + 1, type)
        if op in ("/", "%") and right > 0:
            return self._divide(op, left, right, type)
        if op in ("|", "^") and 0 <= right < left.spacing & -left.spacing:
            low_bits = left.offset % (left.spacing & -left.spacing)
            changed = low_bits | right if op == "|" else low_bits ^ right
            return left.plus(number(changed - low_bits))
        return None

    def _divide(self, op: BinaryOp, value: Value, divisor: int, type: Scalar) -> Value | None:
        """Take out the terms that the divisor divides, and any factor that the rest shares."""
        whole = tuple([(node, f // divisor) for node, f in value.terms if f % divisor == 0])
        rest = Value(tuple([term for term in value.terms if term[1] % divisor]), value.offset)
        low, high = rest.bounds()
        if low // divisor == high // divisor:
            quotient = low // divisor
            return Value(whole, quotient) if op == "/" else rest.plus(number(-quotient * divisor))
        common = math.gcd(rest.spacing, divisor)
        smaller = divisor // common
        reduced = Value(tuple([(n, f // common) for n, f in rest.terms]), rest.offset // common)
        low, high = reduced.bounds()
        operator = WIRE
        if smaller.bit_count() > 1 and _is_counter(reduced):  # it wraps a counter of its own
            operator = logic("add", width(low, high), self.part)
        elif smaller.bit_count() > 1:
            operator = integer_operator(op, min(width(low, high), type.bits), smaller, self.part)
        bounds = (low // smaller, high // smaller) if op == "/" else (0, smaller - 1)
        result = self.apply(op, operator, (reduced, number(smaller)), type, bounds)
        if op == "/":
            return result.plus(Value(whole))
        return result.times(common).plus(number(rest.offset % common))

    def _compare(self, op: BinaryOp, left: Value, right: Value, type: Scalar) -> Value:
        if op in (">", "<="):
            return self._compare("<" if op == ">" else ">=", right, left, type)
        if op in (">=", "!="):
            return self.negate(self._compare("<" if op == ">=" else "==", left, right, type))
        difference = left.minus(right)
        if op == "==" and (not difference.terms or not difference.may_be_zero()):
            return number(int(difference == ZERO))
        (a, b), (c, d) = left.bounds(), right.bounds()
        if op == "<" and (type.signed or min(a, c) >= 0):
            low, high = difference.bounds()
            if high < 0 or low >= 0:
                return number(int(high < 0))
        bits = min(type.bits, max(width(a, b), width(c, d)))
        result = self.apply(op, logic("compare", bits, self.part), (left, right), BOOL)
        if op == "==":
            self.equalities[result.terms[0][0]] = difference
        return result

    def negate(self, condition: Value) -> Value:
        if not condition.terms:
            return ZERO if condition.offset else ONE
        return self.apply("!", WIRE, (condition,), BOOL)

    def select(self, condition: Value, then: Value, otherwise: Value, type: Scalar) -> Value:
        if not condition.terms or then == otherwise:
            return then if condition.offset else otherwise
        (a, b), (c, d) = then.bounds(), otherwise.bounds()
        bounds = min(a, c), max(b, d)
        bits = type.bits if type.is_float else min(type.bits, width(*bounds))
        operator = logic("select", bits, self.part)
        return self.apply("?", operator, (condition, then, otherwise), type, bounds)

    def convert(self, value: Value, type: Scalar) -> Value:
        """An integer as another type of integer."""
        if not value.terms:
            return number(int(type.wrap(value.offset)))
        if _fits(value.bounds(), type):
            return value
        if type == BOOL:
            return self._compare("!=", value, ZERO, Scalar("int", 64))
        if type.bits >= 32 and all(node.bits <= 64 for node, _ in value.terms):
            return value
        return self.apply(type, WIRE, (value,), type)

    def balanced(
        self, op: str, operator: Operator, left: Value, right: Value, type: Scalar
    ) -> Value:
        """`left op right` for an associative `op`: a chain becomes one tree.

        Vitis gives a running sum no place near the root, so its recurrence spans the whole depth.
        """
        if self._chains.get(left, ("",))[0] != op and self._chains.get(right, ("",))[0] == op:
            left, right = right, left
        chain = self._chains.get(left)
        trees = chain[1] if chain and chain[0] == op else ((1, left),)
        leaves, tree = 1, right
        while trees and trees[-1][0] == leaves:
            tree = self.apply(op, operator, (trees[-1][1], tree), type)
            leaves, trees = 2 * leaves, trees[:-1]
        trees = (*trees, (leaves, tree))
        for _, earlier in reversed(trees[:-1]):
            tree = self.apply(op, operator, (earlier, tree), type)
        self._chains[tree] = op, trees
        return tree


def _fits(bounds: _Bounds, type: Scalar) -> bool:
    return type.min <= bounds[0] and bounds[1] <= type.max


def _signed(value: Value, type: Scalar) -> Value:
    """Adding 0xFFFFFFFF is subtracting 1."""
    if not value.terms and value.offset >> type.bits - 1 == 1:
        return number(value.offset - (1 << type.bits))
    return value


def _is_register(node: Node) -> bool:
    return node.varies < 0 and not node.inputs and node.operator is WIRE


def _is_counter(value: Value) -> bool:
    return len(value.terms) == 1 and value.terms[0][0].operator is _COUNTER and value.spacing == 1


def _varies(node: Node) -> bool:
    return node.varies != 0
