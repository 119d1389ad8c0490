"""On which conditions may the lanes of one warp diverge?

Divergence spreads from `threadIdx` by data and control dependence, and stops at a vote, a broadcast
and a formula such as `threadIdx.x / 32`. Formulas are evaluated for each lane of two blocks.
"""

from __future__ import annotations

from functools import cache

from fcuda_py.analyses.cooperation.interpreter import Launch, Thread
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.analyses.threads.divergence import divergence_sources, propagate
from fcuda_py.ir.effects import effects, effects_of, uses, variables_among
from fcuda_py.ir.expressions import THREAD_IDX, WARP_SIZE, Binary, Const, Expr, Load
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, operands
from fcuda_py.ir.statements import Assign, Atomic, Collective, If, Stmt, While

_BLOCKS = 2
_NARROW_BLOCK = (8, 8, 1)  # where the launch decides, a warp may span rows
_LANE_BITS = 5


class WarpUniformity:
    """What may differ between the lanes of a warp, in code without exits."""

    def __init__(self, kernel: Kernel) -> None:
        symbols, launches = effects_of(kernel.body).symbols, [Launch.of(kernel, _BLOCKS, None)]
        if not kernel.block and THREAD_IDX[1] in symbols:
            launches.append(Launch(_NARROW_BLOCK, {}))
        self._warps = [
            [Thread(each, block, rank) for rank in range(each.threads)[first : first + WARP_SIZE]]
            for each in launches
            for block in range(_BLOCKS)
            for first in range(0, each.threads, WARP_SIZE)
        ]
        self._fully_sampled = frozenset(THREAD_IDX if kernel.block else ())
        self._agrees = cache(self._agrees_in_sample)
        self._closed: dict[int, list[Expr]] = {}  # a statement's own expressions, by its `id`
        for stmt, before in walk_known(kernel.body):
            known = before.inside(stmt) if isinstance(stmt, While) else before
            self._closed[id(stmt)] = [known.close(expr) for expr in expressions(stmt)]
        self._varying = divergence_sources(symbols)
        propagate(kernel.body, self._transfer)

    def condition(self, control: If | While) -> Expr:
        """The closed form of the statement's condition."""
        return self._closed[id(control)][0]

    def diverges(self, stmt: Stmt) -> bool:
        """May the lanes differ in the statement's condition or result?"""
        varies = map(self._varies, self._closed[id(stmt)])
        match stmt:
            case Collective(op="shuffle"):
                return next(varies) and next(varies)  # the value, and the source lane
            case Collective(op="ballot"):
                return self._varies(self._closed[id(stmt)][-1])  # the mask
            case Assign() | If() | While():
                return next(varies)
        return isinstance(stmt, Atomic)

    def _transfer(self, stmt: Stmt, after: Live) -> bool:
        written = effects(stmt).writes - self._varying
        new = variables_among(written & after if isinstance(stmt, If | While) else written)
        if changed := bool(new) and self.diverges(stmt):
            self._varying.update(new)
        return changed

    def _varies(self, expr: Expr) -> bool:
        if not uses(expr).isdisjoint(THREAD_IDX):
            # Two blocks say nothing of `i < 1000` in a later one, but they do show an alignment.
            probe = expr if uses(expr) <= self._fully_sampled else _deciding_bits(expr)
            if probe and self._agrees(probe):
                return False
        symbol = expr.array if isinstance(expr, Load) else expr
        return symbol in self._varying or any(map(self._varies, operands(expr)))

    def _agrees_in_sample(self, expr: Expr) -> bool:
        warps = ({lane.evaluate(expr) for lane in warp} for warp in self._warps)
        return all(len(values) == 1 and values.pop().known for values in warps)


def _deciding_bits(expr: Expr) -> Expr | None:
    """`x >> 5`, if `expr` depends on nothing else, as `x / 64` and `x < 96` do."""
    match expr:
        case Binary(op, left, Const(int(number))) if left.type.is_integer:
            bound = number + 1 if op in ("<=", ">") else number
            is_aligned = op in ("/", "&", "<", "<=", ">", ">=") and bound % WARP_SIZE == 0
            if is_aligned or (op == ">>" and number >= _LANE_BITS):
                return left >> _LANE_BITS
    return None
