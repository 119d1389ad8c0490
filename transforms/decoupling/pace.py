"""How many steps does a thread take in a typical launch? This decides speed, never results."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

from fcuda_py.analyses.scalars.trip_counts import is_rolled, unrolled_copies
from fcuda_py.hardware.model.bursts import USUAL_READ_LATENCY, USUAL_WRITE_LATENCY
from fcuda_py.hardware.model.trip_counts import Control
from fcuda_py.hardware.operators import logic, operator
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import const
from fcuda_py.ir.effects import arrays_among, effects, effects_of, own_reads, own_writes
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    THREAD_IDX,
    Array,
    Binary,
    Const,
    Expr,
    Load,
    Select,
    Space,
    Symbol,
    Var,
)
from fcuda_py.ir.rewrite import bodies, expressions, loads, operands
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Store, While

_RAM_LATENCY = 2  # cycles


def accesses_in_a_step(body: Body, array: Array) -> tuple[int, int]:
    """The most loads and the most stores of `array`, if each rolled loop has one iteration."""

    def most(body: Body, own: Callable[[Stmt], int]) -> int:
        return sum(
            own(stmt) + unrolled_copies(stmt) * max((most(b, own) for b in bodies(stmt)), default=0)
            for stmt in body
            if array in effects(stmt).symbols
        )

    return (
        most(body, lambda stmt: sum(load.array is array for load in loads(stmt))),
        most(body, lambda stmt: isinstance(stmt, Store) and stmt.array is array),
    )


class Latencies:
    """The cycle in which each symbol gets its last value, in code without rolled loops."""

    def __init__(self, step: Body, part: Part) -> None:
        self._part = part
        self._ready: defaultdict[Symbol, float] = defaultdict(float)
        self._run(step, 0)

    def of(self, symbol: Symbol) -> int:
        return math.ceil(self._ready[symbol])

    def _run(self, body: Body, enabled: float) -> None:
        """Note when the body's results are ready, if its predicate is in cycle `enabled`."""
        for stmt in body:
            own = max((self._ready_at(expr, enabled) for expr in expressions(stmt)), default=0.0)
            if isinstance(stmt, Assign):
                self._ready[stmt.target] = own
            elif isinstance(stmt, Store):
                self._ready[stmt.array] = max(self._ready[stmt.array], max(own, enabled) + 1)
            elif isinstance(stmt, If):
                self._branch(stmt, own, max(own, enabled))
            else:
                for inner in bodies(stmt) * unrolled_copies(stmt):
                    self._run(inner, enabled)

    def _branch(self, branch: If, decided: float, enabled: float) -> None:
        before = self._ready.copy()
        self._run(branch.then, enabled)
        taken, self._ready = self._ready, before
        self._run(branch.otherwise, enabled)
        for symbol in effects(branch).writes:
            choice = logic("select", symbol.type.bits, self._part).delay
            self._ready[symbol] = max(self._ready[symbol], taken[symbol], decided) + choice

    def _ready_at(self, expr: Expr, enabled: float) -> float:
        """When the value is ready. Arithmetic is speculated: only memory waits for `enabled`."""
        if isinstance(expr, Var):
            return self._ready[expr]
        is_lazy = isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))
        times = [0.0]
        for operand in operands(expr):
            times.append(self._ready_at(operand, max(enabled, *times[:2]) if is_lazy else enabled))
        if not isinstance(expr, Load):
            hardware = operator(expr, self._part)
            return max(times) + hardware.latency + hardware.delay
        stored = self._ready[expr.array]
        if expr.array.space is Space.GLOBAL:
            written = stored and stored + USUAL_WRITE_LATENCY
            return max(*times, enabled, written) + USUAL_READ_LATENCY + 1
        return max(*times, stored) + _RAM_LATENCY


class Census:
    """Counts the first thread's steps and stores, as the estimator counts any loop's trips."""

    def __init__(self, body: Body, typical: Mapping[Var, Const]) -> None:
        first = {index: const(0, index.type) for index in THREAD_IDX + BLOCK_IDX}
        self._control = Control(body, {**typical, **first}, set(effects_of(body).symbols))
        self.stores: defaultdict[Array, int] = defaultdict(int)
        self._busiest: defaultdict[Array, int] = defaultdict(int)  # the steps with one access
        self.steps = 1 + self._further_steps(body, 1, 1)

    def period(self, array: Array) -> int:
        """Each access to the array is made in at most one of so many steps."""
        return max(self.steps // self._busiest[array], 1) if self._busiest[array] else 1

    def _further_steps(self, body: Body, times: int, iterations: int) -> int:
        """The steps that `body` adds. It runs so many `times`, in `iterations` of rolled loops."""
        control, steps = self._control, 0
        for stmt in body:
            before = dict(control.values)
            for array in arrays_among(own_reads(stmt) | own_writes(stmt)):
                tests = max(control.trips(stmt), 1) if isinstance(stmt, While) else 1
                self._busiest[array] = max(self._busiest[array], iterations * tests)
            if isinstance(stmt, Store):
                self.stores[stmt.array] += times
            elif isinstance(stmt, For | While):
                trips = max(control.trips(stmt), 1)
                control.enter(stmt, 0)
                inside = iterations * trips if is_rolled(stmt) else iterations
                inner = self._further_steps(stmt.body, times * trips, inside)
                steps += trips * (1 + inner) - 1 if is_rolled(stmt) else 0
            elif bodies(stmt):
                steps += max(self._further_steps(arm, times, iterations) for arm in bodies(stmt))
            control.values = before
            control.run((stmt,))
        return steps
