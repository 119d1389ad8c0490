"""Values in a circuit: nodes, and sums of nodes.

An integer stays a sum of multiples of nodes for as long as it can. So `(16 * i + 3) % 16` folds
to 3, two addresses compare by subtraction, and a long sum becomes one balanced tree. Like Vitis,
we take it that index arithmetic does not wrap.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from fcuda_py.hardware.operators import Operator

ALWAYS = -1  # as `Node.varies`: it may change with every iteration, in no known pattern

_serials = itertools.count()


class Node:
    """One operator and its result. A node is always younger than its inputs."""

    __slots__ = ("bits", "high", "inputs", "low", "operator", "serial", "varies")

    def __init__(
        self, operator: Operator, inputs: tuple[Node, ...], bits: int, low: int, high: int
    ) -> None:
        self.serial = next(_serials)
        self.operator = operator
        self.inputs = inputs
        self.bits = bits
        self.low, self.high = low, high
        self.varies = 0  # a bit for each loop of the pipeline whose counter it depends on
        for node in inputs:
            self.varies |= node.varies


Terms: TypeAlias = tuple[tuple[Node, int], ...]


class Value(NamedTuple):
    """`offset` plus each node times its factor, oldest node first. A float is one bare node."""

    terms: Terms
    offset: int = 0

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset

    @property
    def varies(self) -> int:
        levels = 0
        for node, _ in self.terms:
            levels |= node.varies
        return levels

    @property
    def spacing(self) -> int:
        """Every value that it takes is `offset` plus a multiple of this."""
        return math.gcd(*[factor for _, factor in self.terms])

    def bounds(self) -> tuple[int, int]:
        low = high = self.offset
        for node, factor in self.terms:
            low += factor * (node.low if factor > 0 else node.high)
            high += factor * (node.high if factor > 0 else node.low)
        return low, high

    def factor(self, node: Node) -> int:
        return next((factor for term, factor in self.terms if term is node), 0)

    def may_be_zero(self) -> bool:
        if not self.terms:
            return self.offset == 0
        low, high = self.bounds()
        return low <= 0 <= high and self.offset % self.spacing == 0

    def plus(self, other: Value) -> Value:
        offset = self.offset + other.offset
        if not (self.terms and other.terms):
            return Value(self.terms or other.terms, offset)
        if self.terms[-1][0].serial < other.terms[0][0].serial:
            return Value(self.terms + other.terms, offset)
        factors = dict(self.terms)
        for node, factor in other.terms:
            factors[node] = factors.get(node, 0) + factor
        terms = sorted((term for term in factors.items() if term[1]), key=lambda t: t[0].serial)
        return Value(tuple(terms), offset)

    def minus(self, other: Value) -> Value:
        if self.terms == other.terms:
            return Value((), self.offset - other.offset)
        return self.plus(other.times(-1))

    def times(self, factor: int) -> Value:
        if factor == 0:
            return ZERO
        return Value(tuple([(node, f * factor) for node, f in self.terms]), self.offset * factor)


ZERO, ONE = Value((), 0), Value((), 1)


def number(value: int) -> Value:
    return Value((), value)


def bare(node: Node) -> Value:
    """The value that is just this node."""
    return Value(((node, 1),))


def width(low: int, high: int) -> int:
    """The bits that hold every integer from `low` to `high`."""
    if low >= 0:
        return max(high.bit_length(), 1)
    return max(high.bit_length(), (~low).bit_length()) + 1


def ancestors(nodes: Iterable[Node], oldest: int) -> list[Node]:
    """The nodes and all that they depend on, from the serial `oldest` on, oldest first."""
    pending = [node for node in nodes if node.serial >= oldest]
    found = set(pending)
    while pending:
        for node in pending.pop().inputs:
            if node.serial >= oldest and node not in found:
                found.add(node)
                pending.append(node)
    return sorted(found, key=lambda node: node.serial)
