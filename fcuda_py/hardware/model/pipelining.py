"""Which loops Vitis pipelines, which it flattens into one, and the circuit that then results."""

from __future__ import annotations

from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.hardware.model.arithmetic import counter, unknown
from fcuda_py.hardware.model.circuit import Circuit, Level, Loop, Register
from fcuda_py.hardware.model.elaborate import CannotUnroll, Target, Unroller, Variables, trip_count
from fcuda_py.hardware.model.values import ALWAYS, ONE, Node, Value, bare
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    reads_memory,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import Binary, Expr, Space, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Body, Copy, For, While
from fcuda_py.ir.types import BOOL


class CannotFlatten(Exception):
    """An inner loop's trip count changes with an outer loop."""


def split_around(loop: Loop, inner: Loop) -> tuple[Body, Body]:
    """What the loop does before and after the loop directly inside it."""
    position = next(i for i, stmt in enumerate(loop.body) if stmt is inner)
    return loop.body[:position], loop.body[position + 1 :]


def lanes_of(loop: Loop) -> int:
    """The factor by which the loop is unrolled in part, or 1."""
    return loop.schedule.unroll if isinstance(loop.schedule.unroll, int) else 1


def inductions(loop: Loop) -> dict[Var, Expr]:
    """The variables to which each iteration adds the same amount, and that amount."""
    found = {}
    copies = {s.target: s.value for s in loop.body if isinstance(s, Assign)}  # as `*p++` makes
    written = effects(loop).writes | ({loop.counter} if isinstance(loop, For) else set())
    for position, stmt in enumerate(loop.body):
        match stmt:
            case Assign(target, Binary("+", Var() as left, step)) if (
                target in (left, copies.get(left)) and step.type.is_integer
            ):
                others = effects_of(loop.body[:position] + loop.body[position + 1 :])
                is_fixed = written.isdisjoint(uses(step)) and not reads_memory(step)
                if is_fixed and target not in others.writes:
                    found[target] = step
    return found


def build_pipeline(
    target: Target, variables: Variables, nest: tuple[Loop, ...], results: list[Var]
) -> Circuit:
    """One iteration of the loops in `nest`, outermost first, flattened into one pipeline."""
    if copies := find(nest[-1].body, Copy):
        raise CannotUnroll(copies[0])
    return _PipelineBuilder(target, variables, nest).build(results)


class _PipelineBuilder(Unroller):
    def __init__(self, target: Target, variables: Variables, nest: tuple[Loop, ...]) -> None:
        super().__init__(target, variables)
        self._nest = nest
        self._inherited: dict[Var, Node] = {}

    def build(self, results: list[Var]) -> Circuit:
        outermost = self._nest[0]
        written = self.accesses.changing = effects(outermost).writes
        counted = inductions(outermost)
        for variable in variables_among(written & exposed(outermost) - counted.keys()):
            self.variables[variable] = bare(self._register(variable))
        self._level(0)
        if isinstance(outermost, While):
            self.circuit.exit_tests += self.arithmetic.nodes([self.value(outermost.condition)])
        for variable, before in self._inherited.items():
            if (after := self.variables.get(variable)) and after.terms:
                self.circuit.registers.append(
                    Register(variable, before, self.arithmetic.node(after))
                )
        return self.finish(self.variables.get(variable, ONE) for variable in results)

    def _register(self, variable: Var) -> Node:
        node = self._inherited[variable] = unknown(variable.type, varies=ALWAYS)
        return node

    def _level(self, depth: int) -> None:
        loop, lanes = self._nest[depth], lanes_of(self._nest[depth])
        start = step = ONE
        trips = None
        if isinstance(loop, For):
            start, stop, step = self.value(loop.start), self.value(loop.stop), self.value(loop.step)
            trips = trip_count(start, stop, step)
            if depth and (stop.minus(start).varies or step.varies):
                raise CannotFlatten
        is_ragged = lanes > 1 and (trips is None or trips % lanes > 0)
        if depth and is_ragged:  # the copies' exit tests give the loop several ways out
            raise CannotFlatten
        lanes = min(lanes, trips or lanes)
        trips = None if trips is None else -(-trips // lanes)
        iteration = counter(trips, 1 << depth)
        self.circuit.levels.append(Level(loop, iteration, trips))
        done = bare(iteration).times(lanes)
        for variable, amount in inductions(loop).items():
            if variable not in self._inherited:
                so_far = self.arithmetic.integer("*", done, self.value(amount), variable.type)
                self.variables[variable] = self.value(variable).plus(so_far)
        if isinstance(loop, For):
            start = start.plus(self.arithmetic.integer("*", done, step, loop.counter.type))
        for lane in range(lanes):
            if isinstance(loop, For):
                self.variables[loop.counter] = start.plus(step.times(lane))
                if lane and is_ragged:
                    self._stop_unless(self.value(Binary("<", loop.counter, loop.stop)))
            if loop is not self._nest[-1]:
                self._around(loop, depth)
            elif not self.run_copy(loop):
                break

    def _stop_unless(self, condition: Value) -> None:
        if condition.terms:
            self.guard = ((self.arithmetic.node(condition), True),)

    def _around(self, loop: Loop, depth: int) -> None:
        """The statements around the inner loop run in its first and its last iteration."""
        inner = self._nest[depth + 1]
        before, after = split_around(loop, inner)
        self.accesses.starts_row = True
        self._at_one_end(before)
        self.accesses.starts_row = False
        counted = inductions(inner)
        is_off_chip = any(a.space is Space.GLOBAL for a in arrays_among(effects(inner).symbols))
        if is_off_chip and not self._inherited.keys().isdisjoint(counted):
            raise CannotFlatten  # a pointer that runs on from row to row gives a burst for each
        for variable in variables_among(effects(inner).writes & exposed(inner) - counted.keys()):
            # A running sum is its first value at the start of a row, and the register after that.
            first = self.value(variable)
            later = bare(self._inherited.get(variable) or self._register(variable))
            self.variables[variable] = self.arithmetic.select(
                self._row_end(), first, later, variable.type
            )
        self._level(depth + 1)
        self.accesses.ends_row = True
        self._at_one_end(after)
        self.accesses.ends_row = False

    def _at_one_end(self, body: Body) -> None:
        outer = self.guard
        self.guard = (*outer, (self.arithmetic.node(self._row_end()), True))
        self.run(body)
        self.guard = outer

    def _row_end(self) -> Value:
        return bare(unknown(BOOL, varies=ALWAYS))
