"""Give each web of a variable its own symbol.

A web is a set of assignments and the reads that they can reach. People reuse one name for
unrelated values, and a later pass should not judge one of them by the other:

    i = threadIdx.x; use(i); for (i = 0; ...)   =>   i = threadIdx.x; use(i); for (i' = 0; ...)

Every assignment gets a fresh symbol, and symbols are united again where paths join while the
variable is live.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import Live, live_inside, with_liveness
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.ir.effects import effects, in_order, variables_among
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, map_expressions, rename_variables, substitute
from fcuda_py.ir.statements import Assign, Body, Collective, Declare, For, If, Stmt, While


def split_webs(kernel: Kernel) -> Kernel:
    """Rename variables so that each has one web."""
    splitter = _Splitter()
    body = splitter.body(kernel.body, frozenset())
    oldest: dict[Var, Var] = {}
    for variable in in_order(splitter.joined):
        if variable not in oldest:
            oldest |= dict.fromkeys(reachable([variable], splitter.joined), variable)
    return replace(kernel, body=rename_variables(body, oldest))


class _Splitter:
    def __init__(self) -> None:
        self.joined: defaultdict[Var, set[Var]] = defaultdict(set)
        self._current: dict[Var, Var] = {}

    def body(self, body: Body, after: Live) -> Body:
        return tuple([self._statement(stmt, live) for stmt, live in with_liveness(body, after)])

    def _statement(self, stmt: Stmt, after: Live) -> Stmt:
        inside = live_inside(stmt, after)
        before = {v: self._current.get(v, v) for v in variables_among(effects(stmt).writes)}
        renamed = map_expressions(stmt, lambda expr: substitute(expr, self._current))
        match renamed:
            case Assign(target=target) | Collective(target=target):
                return replace(renamed, target=self._fresh(target))
            case Declare(symbol=Var() as variable):
                return replace(renamed, symbol=self._fresh(variable))
            case If(_, then, otherwise):
                then = self.body(then, inside)
                after_then = {v: self._current.get(v, v) for v in before}
                self._current |= before
                otherwise = self.body(otherwise, inside)
                self._join(after_then, inside)
                return replace(renamed, then=then, otherwise=otherwise)
        renamed = map_bodies(renamed, lambda inner: self.body(inner, inside))
        if isinstance(stmt, For | While):
            self._join(before, inside)
        return renamed

    def _fresh(self, variable: Var) -> Var:
        self._current[variable] = replace(variable)
        return self._current[variable]

    def _join(self, other: dict[Var, Var], live: Live) -> None:
        for variable, version in other.items():
            if variable in live:
                self.joined[version].add(current := self._current.get(variable, variable))
                self.joined[current].add(version)
