"""Between which two numbers does an index lie, by the assignments and the tests that lead to it?

`Ranges` knows closed forms. This follows the control flow instead, so it also bounds data that is
clamped or guarded, and a variable that a loop sets to its counter:

    b = x[i];  if (b >= 64) b = 63;  if (b >= 0) bins[b] += 1        b lies from 0 to 63
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TypeAlias

from fcuda_py.analyses.memory.accesses import conjuncts
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.ir.build import const, negate
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import Array, Binary, Call, Cast, Const, Expr, Load, Select, Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, loads, map_operands
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Store, While

_Facts: TypeAlias = dict[Expr, Interval]  # of variables, and of whatever else was compared

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


def index_intervals(kernel: Kernel, arrays: Collection[Array]) -> dict[Array, Interval]:
    """The hull of the indices of each of these flat arrays that the kernel touches."""
    flow = _Flow(kernel, arrays)
    flow.run(kernel.body, {})
    return flow.indices


def _hull(a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), max(a.high, b.high))


def _joined(a: _Facts, b: _Facts) -> _Facts:
    """What holds whichever of two ways was taken."""
    return {key: _hull(a[key], b[key]) for key in a if key in b}


def _without(facts: _Facts, changed: Collection[Symbol]) -> _Facts:
    return {key: values for key, values in facts.items() if uses(key).isdisjoint(changed)}


class _Flow:
    """An abstract interpreter over intervals."""

    def __init__(self, kernel: Kernel, arrays: Collection[Array]) -> None:
        self._ranges, self._arrays = Ranges(kernel), arrays
        self._written = frozenset(a for a in effects_of(kernel.body).writes if isinstance(a, Array))
        self.indices: dict[Array, Interval] = {}

    def run(self, body: Body, facts: _Facts) -> _Facts:
        """The facts after `body`, given those before it."""
        for stmt in body:
            facts = (
                self._loop(stmt, facts)
                if isinstance(stmt, For | While)
                else self._step(stmt, facts)
            )
        return facts

    def _step(self, stmt: Stmt, facts: _Facts) -> _Facts:
        self._note_accesses(stmt, facts)
        match stmt:
            case Assign(target, value) if target.type.is_integer:
                return _without(facts, [target]) | {target: self._of(value, facts)}
            case If(condition, then, otherwise):
                taken = self.run(then, self._given(condition, facts))
                return _joined(taken, self.run(otherwise, self._given(negate(condition), facts)))
        if inner := bodies(stmt):
            return self.run(inner[0], facts)
        return _without(facts, effects(stmt).writes)

    def _loop(self, loop: For | While, facts: _Facts) -> _Facts:
        """The facts at the loop's head. One that still grows after the first round is dropped."""
        counted: _Facts = {}
        if isinstance(loop, For):
            low, stop = self._of(loop.start, facts).low, self._of(loop.stop, facts).high
            counted[loop.counter] = Interval(low, max(low, stop - 1))
            facts = _without(facts, [loop.counter])

        def after_a_round(head: _Facts) -> _Facts:
            self._note_accesses(loop, head)
            inside = head | counted if isinstance(loop, For) else self._given(loop.condition, head)
            return _joined(head, self.run(loop.body, inside))

        head, later = facts, after_a_round(facts)
        if later != head:
            head = later
            while (later := after_a_round(head)) != head:
                head = {key: values for key, values in head.items() if later.get(key) == values}
        return head

    def _note_accesses(self, stmt: Stmt, facts: _Facts) -> None:
        accesses: list[Load | Store] = [*loads(stmt), *([stmt] if isinstance(stmt, Store) else ())]
        for access in (access for access in accesses if access.array in self._arrays):
            values = self._of(access.index[0], facts)
            self.indices[access.array] = _hull(values, self.indices.get(access.array, values))

    def _given(self, condition: Expr, facts: _Facts) -> _Facts:
        """The facts where the condition holds."""
        facts = dict(facts)
        for test in conjuncts(condition):
            if isinstance(test, Binary) and test.op in _MIRRORED and test.left.type.is_integer:
                self._narrow(test.left, test.op, self._of(test.right, facts), facts)
                self._narrow(test.right, _MIRRORED[test.op], self._of(test.left, facts), facts)
        return facts

    def _narrow(self, expr: Expr, op: str, other: Interval, facts: _Facts) -> None:
        """Add to the facts that `expr op other`."""
        if isinstance(expr, Const) or not self._written.isdisjoint(arrays_among(uses(expr))):
            return
        low, high = self._of(expr, facts)
        if op in ("<", "<=", "=="):
            high = min(high, other.high - (op == "<"))
        if op in (">", ">=", "=="):
            low = max(low, other.low + (op == ">"))
        if low > high:  # nobody gets here, so any facts will do
            return
        facts[expr] = values = Interval(low, high)
        if isinstance(expr, Cast) and expr.operand.type.is_integer:  # as in `(unsigned)b < n`
            inner = expr.operand
            if inner.type.bits <= expr.type.bits and values.fits(inner.type):
                self._narrow(inner, "==", values, facts)

    def _of(self, expr: Expr, facts: _Facts) -> Interval:
        return self._ranges.of_index(self._clamped(expr, facts))

    def _clamped(self, expr: Expr, facts: _Facts) -> Expr:
        """The same value, with clamps that change nothing but tell `Ranges` the facts."""
        values = facts.get(expr)
        if not values and isinstance(expr, Select) and expr.type.is_integer:
            then = self._of(expr.then, self._given(expr.condition, facts))
            values = _hull(
                then, self._of(expr.otherwise, self._given(negate(expr.condition), facts))
            )
        if not values:
            if isinstance(expr, Call) and expr.function.startswith("fcuda_rem_"):
                expr = Binary("%", *expr.arguments)  # the same, for the positive divisors that tell
            return map_operands(expr, lambda operand: self._clamped(operand, facts))
        low, high = (const(end, expr.type) for end in values)
        return Binary("min", Binary("max", expr, low), high)
