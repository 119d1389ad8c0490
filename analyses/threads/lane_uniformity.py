"""What is uniform among threads that run in lockstep?

Each variable is *uniform*, or differs by the *thread*'s number alone, or by *data*. The kinds are
ordered, and a variable takes the highest among those that it is computed from and those of the
conditions that decide whether it changes. Kinds only rise, so passing over the code until nothing
changes ends.

This asks less than `uniformity` does: threads in lockstep share a loop's counter, and a load from
one address is one load, whatever other threads do to the element.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from fcuda_py.analyses.scalars.liveness import Live, exposed
from fcuda_py.analyses.threads.divergence import propagate
from fcuda_py.ir.effects import effects, variables_among
from fcuda_py.ir.expressions import Expr, Load, Symbol, Var
from fcuda_py.ir.rewrite import expressions, operands
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, While


class Divergence(IntEnum):
    UNIFORM = 0
    THREAD = 1
    DATA = 2


class LaneUniformity:
    """The kind of each variable in one lane's code. None may pass from one lane to the next."""

    def __init__(self, body: Body, lane: Var) -> None:
        self.varying: dict[Var, Divergence] = {lane: Divergence.THREAD}
        propagate(body, self._transfer)

    def of(self, expr: Expr) -> Divergence:
        """How the expression differs between lanes."""
        if isinstance(expr, Var):
            return self.varying.get(expr, Divergence.UNIFORM)
        kind = self._highest(operands(expr))
        return Divergence.DATA if kind and isinstance(expr, Load) else kind

    def of_head(self, stmt: Stmt) -> Divergence:
        """How the statement's own expressions, such as its condition, differ between lanes."""
        counter = [stmt.counter] if isinstance(stmt, For) else []
        return self._highest([*expressions(stmt), *counter])

    def _highest(self, exprs: Iterable[Expr]) -> Divergence:
        return max(map(self.of, exprs), default=Divergence.UNIFORM)

    def _transfer(self, stmt: Stmt, after: Live) -> bool:
        written, before = effects(stmt).writes, dict(self.varying)
        match stmt:
            case Assign():
                self._raise(written, self.of(stmt.value))
            case Atomic():
                self._raise(written, Divergence.DATA)
            case If() | For() | While():
                self._raise(written & (after | exposed(stmt)), self.of_head(stmt))
        if isinstance(stmt, For):
            self._raise([stmt.counter], self._highest([stmt.start, stmt.step]))
        return self.varying != before

    def _raise(self, symbols: Iterable[Symbol], kind: Divergence) -> None:
        self.varying |= {v: kind for v in variables_among(symbols) if self.of(v) < kind}
