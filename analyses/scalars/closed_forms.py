"""Which formula does a variable hold here?

This is "available expressions" by one forward walk. After `i = a + b`, the formula stays known
until `i`, `a` or `b` is assigned again. A loop forgets at its start whatever it assigns anywhere,
so nothing needs iterating. Formulas never read memory.

Substituting known formulas into one another gives an index's *closed form*, in terms of the
thread, loop counters and values that stay put. Every analysis of addresses starts from that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from fcuda_py.ir.build import refold
from fcuda_py.ir.effects import effects, reads_memory, remembered, uses, variables_among
from fcuda_py.ir.expressions import Expr, Symbol, Var
from fcuda_py.ir.rewrite import bodies, map_bodies, operands, rewrite_expression
from fcuda_py.ir.statements import Assign, Atomic, Body, For, Stmt, Threads, While

_LARGEST_FORMULA = 300  # nodes; `x += x * x` in a chain would double the size at each step


@remembered
def size(expr: Expr) -> int:
    return 1 + sum([size(operand) for operand in operands(expr)])


@remembered
def _variables(expr: Expr) -> list[Var]:
    return variables_among(uses(expr))


@remembered
def _closed_forms(expr: Expr) -> dict[tuple[int, ...], tuple[Expr, object]]:
    """By the identities of the formulas that went in, which are kept alive beside the result.

    Every pass walks the same long chains of definitions again, and changes few of them.
    """
    return {}


@dataclass
class Definitions:
    keeps: Callable[[Expr], bool] = lambda value: not value.type.is_float
    closes: bool = True  # whether formulas are substituted into later ones
    formulas: dict[Var, Expr] = field(default_factory=dict)
    # The variables whose formula has mentioned a symbol so far, in any copy.
    _users: dict[Symbol, set[Var]] = field(default_factory=dict)

    def close(self, expr: Expr) -> Expr:
        if isinstance(expr, Var):
            return self.formulas.get(expr, expr)
        if self.formulas.keys().isdisjoint(uses(expr)):
            return expr
        inputs = [*map(self.formulas.get, _variables(expr))]
        key, earlier = tuple(map(id, inputs)), _closed_forms(expr)
        if key not in earlier:
            earlier[key] = rewrite_expression(expr, self._known), inputs
        return earlier[key][0]

    def _known(self, node: Expr) -> Expr:
        return self.formulas.get(node, node) if isinstance(node, Var) else refold(node)

    def copy(self) -> Definitions:
        return Definitions(self.keeps, self.closes, self.formulas.copy(), self._users)

    def inside(self, stmt: Stmt) -> Definitions:
        """What is known at the start of the statement's bodies, each time that they run."""
        known = self.copy()
        if isinstance(stmt, For | While):
            known._forget(effects(stmt).writes)
        if isinstance(stmt, For):
            known._forget([stmt.counter])
        return known

    def step(self, stmt: Stmt) -> None:
        """Move past `stmt`."""
        if isinstance(stmt, Threads | Atomic):
            for inner in stmt.body:
                self.step(inner)
        elif isinstance(stmt, Assign):
            value = self.close(stmt.value) if self.closes else stmt.value
            self._forget([stmt.target])
            usable = not reads_memory(value) and stmt.target not in uses(value)
            if usable and size(value) <= _LARGEST_FORMULA and self.keeps(value):
                self.formulas[stmt.target] = value
                for symbol in uses(value):
                    self._users.setdefault(symbol, set()).add(stmt.target)
        else:
            self._forget(effects(stmt).writes)

    def _forget(self, symbols: Iterable[Symbol]) -> None:
        for symbol in symbols:
            if isinstance(symbol, Var):
                self.formulas.pop(symbol, None)
            if users := self._users.get(symbol):
                for user in self.formulas.keys() & users:
                    if symbol in uses(self.formulas[user]):
                        del self.formulas[user]


def walk_known(body: Body, known: Definitions | None = None) -> Iterator[tuple[Stmt, Definitions]]:
    """Like `walk`, with what is known before each statement. Copy that to keep it."""
    known = known.copy() if known else Definitions()
    for stmt in body:
        yield stmt, known
        for inner in bodies(stmt):
            yield from walk_known(inner, known.inside(stmt))
        known.step(stmt)


def rewrite_known(
    body: Body, change: Callable[[Stmt, Definitions], Stmt | Body], known: Definitions | None = None
) -> Body:
    """Like `rewrite`, and `change` learns what is known before each statement."""
    here = known.copy() if known else Definitions()
    result: list[Stmt] = []
    for stmt in body:
        new = change(_rewrite_inside(stmt, change, here), here)
        for part in new if isinstance(new, tuple) else (new,):
            result.append(part)
            here.step(part)
    return tuple(result)


def _rewrite_inside(
    stmt: Stmt, change: Callable[[Stmt, Definitions], Stmt | Body], known: Definitions
) -> Stmt:
    return map_bodies(stmt, lambda inner: rewrite_known(inner, change, known.inside(stmt)))
