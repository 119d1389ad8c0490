"""The graph of operations that gives one element of a result, with choices by where it lies.

    x % 16 < 15 ? a[x + 1] + c : a[x + 1] + c   =>   a[x + 1] + c
    z > 0 ? a[z - 1] + c : a[z] + c             =>   (z > 0 ? a[z - 1] : a[z]) + c

Equal nodes are one, and a choice sinks below the operations that its cases have in common, so
that the hardware has them once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fcuda_py.analyses.symbolic.codegen import is_inhabited
from fcuda_py.analyses.symbolic.relations import Condition, closure, for_some, given, plainest
from fcuda_py.analyses.symbolic.sets import (
    Polyhedra,
    covers,
    intersection,
    is_empty,
    is_strided,
    renew_effort,
    without,
)
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import Code, const, refold, select
from fcuda_py.ir.effects import may_fault, uses
from fcuda_py.ir.expressions import Cast, Expr, Load, Var
from fcuda_py.ir.rewrite import map_operands
from fcuda_py.ir.statements import Assign

_MOST_CHOICES = 1000  # that are simplified


@dataclass(frozen=True, eq=False)
class Operation:
    """`form` with these nodes for its operands, or `form` itself if there are none."""

    form: Expr
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """The node whose condition holds. Where none does, any will do."""

    cases: tuple[Case, ...]


Node: TypeAlias = Operation | Choice
Case: TypeAlias = tuple[Condition, Node]


def _name_after(node: Node) -> str:
    """A name for its value, from the first array that it is a mere copy of."""
    if isinstance(node, Choice):
        return _name_after(node.cases[0][1])
    if isinstance(node.form, Cast) and node.operands:
        return _name_after(node.operands[0])
    return f"{node.form.array.name}_tap" if isinstance(node.form, Load) else "value"


class ValueGraph:
    """Makes nodes, and in the end the code for them."""

    def __init__(self, sets: Polyhedra) -> None:
        self._sets, self._work = sets, 0
        self._operations: dict[tuple[Expr, tuple[Node, ...]], Operation] = {}
        self._choices: defaultdict[tuple[Node, ...], list[Choice]] = defaultdict(list)
        # For a load or a division: where the source executes it, and so where we may.
        self._safe: defaultdict[Node, list[Condition]] = defaultdict(list)
        self.names: dict[Node, str] = {}

    def operation(self, expr: Expr, operands: Sequence[Node] = ()) -> Operation:
        """The node for the outermost operation of `expr`, or with no operands for all of it."""
        form = map_operands(expr, lambda operand: const(0, operand.type)) if operands else expr
        key = form, tuple(operands)
        return self._operations.setdefault(key, Operation(*key))

    def guarded(self, expr: Expr, operands: Sequence[Node], safe: Condition) -> Operation:
        """Like `operation`, for one that may go wrong where it is not `safe`."""
        self._safe[node := self.operation(expr, operands)].append(safe)
        return node

    def choice(self, cases: Iterable[Case], otherwise: Expr) -> Node:
        """The simplest node for a choice among cases that exclude one another."""
        flat: defaultdict[Node, list[Condition]] = defaultdict(list)
        for condition, node in cases:
            for inner, leaf in node.cases if isinstance(node, Choice) else [(condition, node)]:
                if not is_empty(both := intersection([condition, inner])):
                    flat[leaf].append(both)
        if len(flat) < 2:
            return next(iter(flat), self.operation(otherwise))
        self._work += 1
        if self._work > _MOST_CHOICES:
            raise Unknown("what a thread computes depends too much on its place")
        renew_effort()
        alike: defaultdict[Expr | Node, list[Case]] = defaultdict(list)
        for node, parts in flat.items():
            merges = isinstance(node, Operation) and node.operands and node not in self._safe
            key = node.form if isinstance(node, Operation) and merges else node
            alike[key].append((plainest(parts), node))
        merged = [self._merged(group) for group in alike.values()]
        return merged[0][1] if len(merged) == 1 else self._interned(Choice(tuple(merged)))

    def _merged(self, cases: Sequence[Case]) -> Case:
        """One operation on choices, for a choice among operations of one form."""
        if len(cases) == 1:
            return cases[0]
        conditions = [condition for condition, _ in cases]
        nodes = [node for _, node in cases if isinstance(node, Operation)]
        columns = zip(*(node.operands for node in nodes), strict=True)
        operands = [
            self.choice(zip(conditions, column, strict=True), nodes[0].form)
            if len(set(column)) > 1
            else column[0]
            for column in columns
        ]
        merged = self.operation(nodes[0].form, operands)
        if nodes[0] in self.names:
            self.names.setdefault(merged, self.names[nodes[0]])
        return plainest(conditions), merged

    def _interned(self, choice: Choice) -> Choice:
        others = self._choices[tuple(node for _, node in choice.cases)]
        for other in others:
            if all(
                covers([a], b) for (a, _), (b, _) in zip(other.cases, choice.cases, strict=True)
            ):
                return other
        others.append(choice)
        return choice

    def test(self, condition: Condition, context: Condition) -> Expr:
        """Whether the condition holds, for a place where `context` does."""
        renew_effort()
        return is_inhabited(self._sets, given(condition, context))

    def ragged_launches(self, context: Condition, axes: Sequence[str]) -> list[Condition]:
        """The launches in which a load is missing at the edge of inner blocks too.

        That is so where only a block's halo is tested against a size, and the grid exceeds it.
        """
        found: list[Condition] = []
        for node in self._safe:
            renew_effort()
            self._safe[node] = [safe := plainest(self._safe[node])]
            if is_strided(safe) and not is_empty(holes := without(context, [safe, *found])):
                launches = for_some(intersection([closure(holes), safe, context]), axes)
                if not covers(found, launches):
                    found = [plainest([*found, launches])]
        if covers(found, context):
            raise Unknown("what a thread reads depends on its place in the block")
        return found

    def code(
        self, roots: Sequence[Node], context: Condition, axes: Iterable[Var]
    ) -> tuple[Code, Code, list[Expr]]:
        """What runs once, what runs for each element in `context`, and the values of the roots."""
        once, each, values, varying = Code(), Code(), dict[Node, Expr](), set(axes)
        guards: dict[Node, tuple[Expr, Expr]] = {}  # the test, and the value where it fails

        def value(node: Node) -> Expr:
            if node not in values:
                expr = chosen(node) if isinstance(node, Choice) else computed(node)
                is_fixed = varying.isdisjoint(uses(expr)) and not may_fault(expr)
                name = _name_after(node)
                variable = Var(self.names.get(node, name), expr.type, node not in self.names)
                if is_fixed and not (isinstance(node, Choice) or node.operands):
                    values[node] = expr
                else:
                    (once if is_fixed else each).append(Assign(variable, expr))
                    varying.update(() if is_fixed else [variable])
                    values[node] = variable
            return values[node]

        def computed(node: Operation) -> Expr:
            inputs = iter([value(operand) for operand in node.operands])
            expr = map_operands(node.form, lambda _: next(inputs)) if node.operands else node.form
            if node not in self._safe:
                return refold(expr)
            guards[node] = self.test(plainest(self._safe[node]), context), const(0, expr.type)
            return select(guards[node][0], expr, guards[node][1])

        def chosen(node: Choice) -> Expr:
            *cases, (rest, last) = sorted(node.cases, key=lambda case: case[1] not in self._safe)
            result = value(last)
            for condition, case in reversed(cases):
                rest = plainest([condition, rest])
                test = self.test(condition, intersection([rest, context]))
                own = value(case)  # a guarded load may be this very choice already
                result = own if guards.get(case) == (test, result) else select(test, own, result)
            return result

        return once, each, [value(root) for root in roots]
