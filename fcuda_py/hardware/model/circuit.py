"""A circuit: the operations of one pipeline iteration, or of one stretch of straight code."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from fcuda_py.hardware.model.values import Node, Value, ancestors
from fcuda_py.ir.expressions import Array, Var
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import For, While

Loop: TypeAlias = For | While
Guard: TypeAlias = tuple[tuple[Node, bool], ...]  # the conditions on the way to a statement
Index: TypeAlias = tuple[Value, ...]

MANY_COPIES = 4096  # of loop bodies in one circuit: synthesis then takes hours, or gives up
MOST_COPIES = 1 << 14  # that are built here


@dataclass(eq=False)
class MemoryOp:
    """A load or a store in a circuit."""

    array: Array
    index: Index
    node: Node
    is_store: bool
    guard: Guard
    loc: Loc
    starts_row: bool = False  # it stands before the inner loop of a flattened nest
    ends_row: bool = False  # it stands after that loop
    banks: dict[object, tuple[range, ...]] = field(default_factory=dict)  # see `banks_of`


@dataclass(frozen=True)
class Asked:
    """A request on an `hls::burst_maxi`, in its words."""

    array: Array
    is_store: bool
    first: Value
    count: Value


@dataclass(frozen=True)
class Level:
    """One of the loops that a pipeline runs through. `iteration` counts 0, 1, 2, ..."""

    loop: Loop
    iteration: Node
    trips: int | None


@dataclass(frozen=True)
class Register:
    """A variable that one iteration leaves to the next."""

    variable: Var
    before: Node
    after: Node


@dataclass(eq=False)
class Circuit:
    oldest: int  # the serial from which nodes are its own
    levels: list[Level] = field(default_factory=list)  # outermost first; none for straight code
    accesses: list[MemoryOp] = field(default_factory=list)
    requests: list[Asked] = field(default_factory=list)
    registers: list[Register] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)
    equalities: dict[Node, Value] = field(default_factory=dict)
    exits_early: bool = False
    exit_tests: list[Node] = field(default_factory=list)  # decide whether an iteration follows
    copies: int = 0  # of loop bodies

    @property
    def complete(self) -> bool:
        """Was it small enough to unroll to the end?"""
        return self.copies < MOST_COPIES

    @cached_property
    def nodes(self) -> list[Node]:
        """What remains once dead code is gone, inputs first."""
        return ancestors(
            [*self.results, *self.exit_tests, *[r.after for r in self.registers]], self.oldest
        )

    @cached_property
    def by_array(self) -> dict[Array, list[MemoryOp]]:
        live = set(self.nodes)
        found: dict[Array, list[MemoryOp]] = {}
        for access in self.accesses:
            if access.node in live:
                found.setdefault(access.array, []).append(access)
        return found

    def is_hoisted(self, node: Node) -> bool:
        """Is it computed once, before the pipeline starts?"""
        return bool(self.levels) and not node.varies


def exclude_each_other(first: Guard, second: Guard) -> bool:
    """Do the guards lead to opposite sides of one branch?"""
    for (node, wanted), (other, also) in zip(first, second, strict=False):
        if node is not other or wanted != also:
            return node is other
    return False
