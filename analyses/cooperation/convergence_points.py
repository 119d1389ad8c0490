"""Where may the lanes of a warp meet from different places in the code?

Since sm_70, warp operations with one mask wait for one another wherever they stand, so the two
sides of a branch can exchange values. That takes a condition on which a warp may disagree, and
masks on both sides that may be equal. The code must be free of exits.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from fcuda_py.analyses.cooperation.sample_launch import Guess, Launch, Thread
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.scalars.liveness import walk_live
from fcuda_py.ir.build import int_value
from fcuda_py.ir.effects import effects, has_collective, uses, variables_among
from fcuda_py.ir.expressions import THREAD_IDX, WARP_SIZE, Expr, Load, Space, Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, find, operands, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, Collective, If, Stmt, While

_BLOCKS = 2
_NARROW_BLOCK = (8, 8, 1)  # where the launch decides, a warp may span rows


class Meetings:
    def __init__(self, kernel: Kernel) -> None:
        self._lanes = _Lanes(kernel)

    def span(self, body: Body) -> range:
        """The statements of `body` from the first to the last that is part of such a meeting."""
        branches = [
            (position, stmt)
            for position, stmt in enumerate(body)
            if isinstance(stmt, If) and has_collective(stmt) and self._lanes.disagree(stmt)
        ]
        ends = [n for n, branch in branches if _may_meet(branch.then, branch.otherwise)]
        for (m, first), (n, second) in itertools.pairwise(branches):
            is_other_side = self._lanes.condition(first) != self._lanes.condition(second)
            if is_other_side and _may_meet((first,), (second,)):
                ends += m, n
        return range(min(ends), max(ends) + 1) if ends else range(0)


def _may_meet(first: Body, second: Body) -> bool:
    pairs = itertools.product(set(_masks(first)), set(_masks(second)))
    return any(a is None or b is None or a == b for a, b in pairs)


def _masks(side: Body) -> Iterator[int | None]:
    """None may be any. A mask that `__activemask` gives on this side names no lane of the other."""
    operations = [stmt for stmt in find(side, Collective) if stmt.op != "count"]
    masks = [int_value(stmt.mask) for stmt in operations]
    asks = any(s.op == "ballot" and int_value(s.mask) == 0 for s in operations)
    return (mask for mask in masks if mask != 0 and not (asks and mask is None))


class _Lanes:
    """What may differ between the lanes of one warp. Formulas of the launch are tried out."""

    def __init__(self, kernel: Kernel) -> None:
        launch = Launch.of(kernel, _BLOCKS, None)
        launches = [launch]
        if not kernel.block and any(_reads_rows(stmt) for stmt in walk(kernel.body)):
            launches.append(Launch(_NARROW_BLOCK, {}))
        self._warps = [
            [Thread(each, block, rank) for rank in range(each.threads)[first : first + WARP_SIZE]]
            for each in launches
            for block in range(_BLOCKS)
            for first in range(0, each.threads, WARP_SIZE)
        ]
        self._tried: dict[Expr, bool | None] = {}
        self._closed = {
            id(stmt): [_at_head(stmt, known).close(expr) for expr in expressions(stmt)]
            for stmt, known in walk_known(kernel.body)
        }
        self._differing: set[Symbol] = set(THREAD_IDX)
        statements, before = list(walk_live(kernel.body)), 0
        while before < len(self._differing):
            before = len(self._differing)
            for stmt, after in statements:
                if self._spreads(stmt):
                    written = effects(stmt).writes
                    is_control = isinstance(stmt, If | While)
                    self._differing.update(
                        variables_among(written & after if is_control else written)
                    )

    def condition(self, branch: If) -> Expr:
        return self._closed[id(branch)][0]

    def disagree(self, branch: If) -> bool:
        return self._differs(self.condition(branch))

    def _spreads(self, stmt: Stmt) -> bool:
        closed = self._closed[id(stmt)]
        match stmt:
            case Collective(op="shuffle"):
                value, lane, _ = closed
                return self._differs(value) and self._differs(lane)
            case Collective(op="ballot"):
                return self._differs(closed[-1])
            case Assign() | If() | While():
                return self._differs(closed[0])
        return isinstance(stmt, Atomic)

    def _differs(self, expr: Expr) -> bool:
        if isinstance(expr, Load) and expr.array.space is Space.PRIVATE:
            return True
        if not uses(expr).isdisjoint(THREAD_IDX) and (found := self._try(expr)) is not None:
            return found
        return expr in self._differing or any(map(self._differs, operands(expr)))

    def _try(self, expr: Expr) -> bool | None:
        """Does it differ in some warp? None if that takes more than the launch to tell."""
        if expr not in self._tried:
            self._tried[expr] = None
            if not isinstance(self._warps[0][0].value(expr), Guess):
                values = ([lane.value(expr) for lane in warp] for warp in self._warps)
                self._tried[expr] = any(
                    len(set(warp)) > 1 or any(isinstance(value, Guess) for value in warp)
                    for warp in values
                )
        return self._tried[expr]


def _at_head(stmt: Stmt, known: Definitions) -> Definitions:
    return known.inside(stmt) if isinstance(stmt, While) else known


def _reads_rows(stmt: Stmt) -> bool:
    return any(THREAD_IDX[1] in uses(expr) for expr in expressions(stmt))
