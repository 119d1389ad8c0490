"""What does one iteration do to a loop's variables, and which of them are induction variables?

    p += n; j++; if (j >= m) { done = true; } else { p += 1; }

is run on symbols, along the path that goes on to the next iteration. There `p` ends as `p + n + 1`,
so its step is `n + 1`, and the path is taken if `j + 1 < m`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.closed_forms import size
from fcuda_py.ir.build import binary, cast, const, int_value, negate, refold
from fcuda_py.ir.effects import (
    effects,
    effects_of,
    may_fault,
    reads_memory,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import FALSE, TRUE, Binary, Cast, Const, Expr, Unary, Var
from fcuda_py.ir.rewrite import replace_statements, rewrite_expression
from fcuda_py.ir.statements import Assign, Body, If, Stmt, While
from fcuda_py.ir.types import BOOL, Scalar

_LARGEST_FORMULA = 100  # nodes


@dataclass(frozen=True)
class Induction:
    """Each iteration adds `step` to a variable, or takes it away, modulo the variable's type."""

    step: Expr
    falls: bool
    guard: Expr = (
        TRUE  # an invariant. Where it fails, the loop neither reads nor moves the variable
    )


def exit_flags(loop: While) -> frozenset[Var]:
    """The variables that its body sets to end it, as `remove_exits` does for a `break`."""
    negated = (test.operand for test in conjuncts(loop.condition) if isinstance(test, Unary))
    return frozenset(v for v in negated if isinstance(v, Var) and v in effects(loop).writes)


def leaves(arm: Body, flags: frozenset[Var]) -> bool:
    """Does the arm end by setting one of the flags?"""
    last = arm[-1] if arm else None
    return isinstance(last, Assign) and last.target in flags and last.value == TRUE


def is_skipped(stmt: Stmt, flags: frozenset[Var]) -> bool:
    """Does it do nothing once any of the flags is set?"""
    tests = set(conjuncts(stmt.condition)) if isinstance(stmt, If) and not stmt.otherwise else None
    return tests is not None and tests >= set(map(negate, flags))


def _is_integral(value: Expr) -> bool:
    return not (value.type.is_float or reads_memory(value))


class Iteration:
    """One run of a loop's body. All formulas are in the values with which it starts."""

    def __init__(
        self,
        body: Body,
        flags: frozenset[Var] = frozenset(),
        keeps: Callable[[Expr], bool] = _is_integral,
    ) -> None:
        self.values: dict[Var, Expr] = dict.fromkeys(flags, FALSE)  # at its end
        self.tests: list[Expr] = []  # that it passes on the way to the next iteration
        self.has_other_exits = False  # whose tests are not among those
        self.unknowns: set[Var] = set()  # stand for the values that have no formula
        self._flags, self._keeps = flags, keeps
        self._written = effects_of(body).writes
        self._run(body)

    def is_invariant(self, expr: Expr) -> bool:
        """Is it the same in every iteration?"""
        return self._written.isdisjoint(uses(expr)) and self.unknowns.isdisjoint(uses(expr))

    def formula(self, expr: Expr) -> Expr:
        """The value that `expr` has at the end."""
        return rewrite_expression(
            expr, lambda e: self.values.get(e, e) if isinstance(e, Var) else refold(e)
        )

    def inductions(self) -> dict[Var, Induction]:
        """The integers that move by the same step in each iteration."""
        integers = (v for v in variables_among(self.values) if v.type.is_integer)
        return {v: found for v in integers if (found := self._induction(v))}

    def guarded_inductions(self, loop: While) -> dict[Var, Induction]:
        """Those that the loop mentions only under one invariant `if`, such as `if (active)`."""
        found: dict[Var, Induction] = {}
        branches = [s for s in loop.body if isinstance(s, If) and not s.otherwise]
        for guard in dict.fromkeys(branch.condition for branch in branches):
            if self.is_invariant(guard) and not may_fault(guard):
                arms = {id(s): s.then for s in branches if s.condition == guard}
                others = effects_of(s for s in loop.body if id(s) not in arms)
                taken = Iteration(replace_statements(loop.body, arms), self._flags).inductions()
                seen = others.symbols | uses(loop.condition)
                found |= {v: replace(own, guard=guard) for v, own in taken.items() if v not in seen}
        return found

    def _run(self, body: Body) -> None:
        raised: frozenset[Var] = frozenset()
        for stmt in body:
            own = self._flags & effects(stmt).writes
            if own & raised and not is_skipped(stmt, own & raised):
                self.has_other_exits = True  # it may take an exit back
            raised |= own
            match stmt:
                case Assign(_, value) if own:
                    self.tests += conjuncts(negate(self.formula(value)))
                case Assign(target, value):
                    found = self.formula(value) if self._keeps(value) else None
                    is_short = found and size(found) <= _LARGEST_FORMULA
                    self.values[target] = found if found and is_short else self._unknown(target)
                case If():
                    self._branch(stmt)
                case _:
                    self.has_other_exits |= bool(own)
                    written = variables_among(effects(stmt).writes)
                    self.values |= {variable: self._unknown(variable) for variable in written}

    def _branch(self, branch: If) -> None:
        """Follow the arm that stays in the loop, or else keep what both arms agree on."""
        condition = self.formula(branch.condition)
        for arm, other, test in (
            (branch.then, branch.otherwise, condition),
            (branch.otherwise, branch.then, negate(condition)),
        ):
            if test == TRUE or leaves(other, self._flags):
                self.tests += [] if test == TRUE else conjuncts(test)
                self._run(arm)
                return
        self.has_other_exits |= not self._flags.isdisjoint(effects(branch).writes)
        before = self.values.copy()
        self._run(branch.then)
        after_then, self.values = self.values, before
        self._run(branch.otherwise)
        for variable in variables_among(effects(branch).writes):
            if after_then.get(variable) != self.values.get(variable):
                self.values[variable] = self._unknown(variable)

    def _unknown(self, variable: Var) -> Var:
        self.unknowns.add(unknown := replace(variable))
        return unknown

    def _induction(self, variable: Var) -> Induction | None:
        """The variable's step, if each iteration adds only invariants to it."""
        type, parts = variable.type, list(_addends(self.values[variable], variable))
        if parts[0][0] is not variable or len(parts) == 1:
            return None
        steps = parts[1:]
        if not all(self.is_invariant(step) and not may_fault(step) for step, _ in steps):
            return None
        is_signed = all(step.type.signed for step, _ in steps)
        wide = Scalar("int" if is_signed else "uint", max(type.bits, 32))
        if all(isinstance(step, Const) for step, _ in steps):
            total = sum(sign * (int_value(step) or 0) for step, sign in steps)
            amount = int(Scalar("int", type.bits).wrap(total))
            may_wrap = any(step.type.bits > wide.bits for step, _ in steps)  # as it is narrowed
            step = const(abs(amount), Scalar("uint", wide.bits) if may_wrap else wide)
            return Induction(step, amount < 0) if int_value(step) == abs(amount) > 0 else None
        first, direction = steps[0]

        def add(total: Expr, addend: tuple[Expr, int]) -> Expr:
            step, sign = addend
            return binary("+" if sign == direction else "-", cast(total, wide), cast(step, wide))

        return Induction(reduce(add, steps[1:], first), direction < 0)


def _addends(expr: Expr, variable: Var) -> Iterator[tuple[Expr, int]]:
    """`expr` as a sum with signs, modulo the variable's type. The term that reads it is first."""
    match expr:
        case Cast(operand, type) if BOOL not in (type, operand.type) and not operand.type.is_float:
            if type.bits >= variable.type.bits and type.is_integer:
                yield from _addends(operand, variable)
                return
        case Binary("+" | "-" as op, left, right):
            if op == "+" and variable not in uses(left):
                left, right = right, left
            yield from _addends(left, variable)
            yield right, 1 if op == "+" else -1
            return
    yield expr, 1
