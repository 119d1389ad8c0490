"""Cuts a design into steps, as Vitis does, and schedules each of them.

A loop with no pragma is pipelined if it is innermost, or if all that it holds is short enough to
unroll. A pipeline takes in the loops around it while they hold no other loop. Neighbouring
pipelines and calls that share nothing run side by side.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import walk_live
from fcuda_py.hardware.model.arithmetic import counter, unknown
from fcuda_py.hardware.model.banking import split_for_throughput
from fcuda_py.hardware.model.bursts import find_traffic, flat_address, widened_bits
from fcuda_py.hardware.model.circuit import Circuit, Loop
from fcuda_py.hardware.model.elaborate import CannotUnroll, Target, Unroller, Variables, trip_count
from fcuda_py.hardware.model.pipelining import CannotFlatten, build_pipeline, lanes_of
from fcuda_py.hardware.model.scheduling import schedule
from fcuda_py.hardware.model.stages import find_stages
from fcuda_py.hardware.model.steps import (
    Block,
    Branch,
    Memcpy,
    Pipeline,
    Repeat,
    ScheduledDesign,
    Sequence,
    Step,
    Straight,
    all_steps,
)
from fcuda_py.hardware.model.values import ZERO, bare
from fcuda_py.ir.build import binary, const
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.effects import arrays_among, effects, effects_of, variables_among
from fcuda_py.ir.expressions import Array, Expr, Space, Var
from fcuda_py.ir.rewrite import bodies, find, walk
from fcuda_py.ir.statements import Assign, Body, Copy, Exit, For, If, Scope, Stmt, While

_AUTOMATIC_UNROLL = 64  # Vitis's `pipeline_loops`
_MOST_EXPANDED = 256  # copies of a loop that holds pipelines or calls


def schedule_module(target: Target) -> ScheduledDesign:
    """Cut the design into steps, and schedule the circuit of each."""
    module, planner = target.module, _StepBuilder(target)
    top = planner.function(module.top)
    asked = {
        step.circuit: step.asked if isinstance(step, Pipeline) else planner.asked(step.circuit)
        for step in all_steps(top)
        if isinstance(step, Straight | Pipeline)
    }
    storage = dict(module.storage)
    if module.flow != "vivado_hls":
        storage |= _automatic_partitions(top, storage)
    scheduled = {c: schedule(target, storage, c, wanted) for c, wanted in asked.items()}
    return ScheduledDesign(target, top, scheduled, storage, tuple(planner.defeated))


def _automatic_partitions(top: Sequence, given: dict[Array, Storage]) -> dict[Array, Storage]:
    steps = list(all_steps(top))
    copied = {a for s in steps if isinstance(s, Memcpy) for a in (s.copy.source, s.copy.target)}
    storage = dict(given)
    for step in steps:
        if isinstance(step, Pipeline) and isinstance(interval := step.asked.pipeline, int):
            for array, accesses in step.circuit.by_array.items():
                is_local = array.space in (Space.PRIVATE, Space.SHARED)
                if is_local and array not in copied and len(accesses) > 2:
                    kept = storage.get(array) or Storage()
                    storage[array] = split_for_throughput(accesses, kept, interval)
    return storage


class _StepBuilder:
    def __init__(self, target: Target) -> None:
        self._target, self._module = target, target.module
        self._variables: Variables = {}
        self._live_after = {id(stmt): live for stmt, live in walk_live((self._module.top,))}
        self._rolled: set[int] = set()  # the ids of what cannot be unrolled after all
        self._pipelined_functions: dict[Circuit, Schedule] = {}
        self.defeated: list[tuple[Stmt, Stmt]] = []

    def asked(self, circuit: Circuit) -> Schedule:
        return self._pipelined_functions.get(circuit) or Schedule()

    def function(self, scope: Scope) -> Sequence:
        callee = self._module.callees.get(scope.label)
        if callee and isinstance(callee.schedule.pipeline, int) and not find(scope.body, Copy):
            try:
                step = self._straight((scope,))
            except CannotUnroll as failure:
                self.defeated.append((scope, failure.loop))
            else:
                self._pipelined_functions[step.circuit] = callee.schedule
                return Sequence((step,), (0,))
        return self._sequence(scope.body, bool(callee and callee.schedule.dataflow))

    def _sequence(self, body: Body, dataflow: bool = False) -> Sequence:
        steps = tuple(self._steps(body, dataflow))
        return Sequence(steps, find_stages(self._module, steps), dataflow)

    def _steps(self, body: Body, dataflow: bool) -> Iterator[Step]:
        position = 0
        while position < len(body):
            end = position
            while end < len(body) and self._is_straight(body[end], dataflow):
                end += 1
            if end == position:
                yield from self._control(body[position], dataflow)
                position += 1
                continue
            try:
                yield self._straight(body[position:end])
                position = end
            except CannotUnroll as failure:
                self._rolled.add(id(failure.loop))
                self.defeated.append((failure.loop, failure.loop))

    def _is_straight(self, stmt: Stmt, dataflow: bool = False) -> bool:
        match stmt:
            case Copy():
                return False
            case For() | While() if stmt.schedule.unroll != "full" or id(stmt) in self._rolled:
                return False
            case Scope(label) if callee := self._module.callees.get(label):
                is_task = dataflow and bool(arrays_among(effects(stmt).symbols))
                if is_task or callee.schedule != Schedule():
                    return False
            case If() if any(a.space is Space.GLOBAL for a in arrays_among(effects(stmt).symbols)):
                return False  # only a path that is taken waits for the memory
        return all(self._is_straight(inner, dataflow) for body in bodies(stmt) for inner in body)

    def _straight(self, body: Body) -> Straight:
        unroller = Unroller(self._target, self._variables)
        unroller.run(body)
        self._variables = unroller.variables
        assigned = self._results(body)
        return Straight(body, unroller.finish([self._variables.get(v, ZERO) for v in assigned]))

    def _results(self, body: Body) -> list[Var]:
        """The variables that it assigns, and that are read afterwards."""
        acts = effects_of(body)
        live = acts.writes if acts.exits else self._live_after.get(id(body[-1]), acts.writes)
        return variables_among(acts.writes & live)

    def _control(self, stmt: Stmt, dataflow: bool) -> Iterator[Step]:
        match stmt:
            case Copy():
                yield self._memcpy(stmt)
            case If(condition, then, otherwise):
                known = self._scratch().value(condition).constant
                if known is not None:
                    yield from self._steps(then if known else otherwise, dataflow)
                    return
                before = dict(self._variables)
                taken = self._sequence(then)
                self._variables = before
                yield Branch(stmt, taken, self._sequence(otherwise))
                _forget(self._variables, stmt)
            case Scope(label):
                yield Block(stmt, self.function(stmt), self._module.callees.get(label))
                if label in effects_of(stmt.body).exits:
                    _forget(self._variables, stmt)
            case For() if copies := self._expanded(stmt):
                yield from self._steps(copies, dataflow)
            case For() | While():
                yield self._pipeline(stmt) or self._repeat(stmt)
                _forget(self._variables, stmt)

    def _scratch(self) -> Unroller:
        return Unroller(self._target, self._variables)

    def _memcpy(self, copy: Copy) -> Memcpy:
        value, widths = self._scratch().value, [8]
        for array, index in ((copy.source, copy.source_index), (copy.target, copy.target_index)):
            if array.space is Space.GLOBAL:
                start = flat_address(array, tuple(map(value, index)))
                widths.append(widened_bits(self._module, array, start, value(copy.count).constant))
        return Memcpy(copy, max(widths))

    def _expanded(self, loop: For) -> Body:
        """The copies of an unrolled loop that holds more than straight code."""
        trips = _trips(self._scratch(), loop) if loop.schedule.unroll == "full" else None
        return _copies(loop, loop.start, trips) if trips and trips <= _MOST_EXPANDED else ()

    def _repeat(self, loop: Loop) -> Repeat:
        trips = _trips(self._scratch(), loop)
        lanes = min(lanes_of(loop), trips or _MOST_EXPANDED)
        if isinstance(loop, For) and lanes > 1:
            first = Var(loop.counter.name, loop.counter.type)
            body, step = _copies(loop, first, lanes), binary("*", loop.step, lanes)
            loop = replace(loop, counter=first, step=step, body=body, schedule=_rolled(loop, lanes))
            trips = _trips(self._scratch(), loop)
        _forget(self._variables, loop)
        if isinstance(loop, For):
            scratch = self._scratch()
            done = bare(counter(trips))
            so_far = scratch.arithmetic.integer("*", done, scratch.value(loop.step), loop.step.type)
            self._variables[loop.counter] = scratch.value(loop.start).plus(so_far)
        return Repeat(loop, self._sequence(loop.body, loop.schedule.dataflow))

    def _pipeline(self, loop: Loop) -> Pipeline | None:
        nest = self._nest(loop)
        if not nest:
            return None
        try:
            circuit = build_pipeline(self._target, self._variables, nest, self._results((loop,)))
        except CannotFlatten:
            return None
        except CannotUnroll as failure:
            if len(nest) == 1 and isinstance(loop.schedule.pipeline, int):
                self.defeated.append((loop, failure.loop))
            return None
        traffic = find_traffic(self._module, circuit)
        if any(flow.is_burst and flow.levels < len(nest) for flow in traffic):
            return None  # each row has a request of its own, which stands between the loops
        asked = nest[-1].schedule
        if asked.pipeline is None:
            asked = replace(asked, pipeline=1, timing_first=True)
        return Pipeline(nest, circuit, asked)

    def _nest(self, loop: Loop) -> tuple[Loop, ...]:
        """The loops from this one down to a pipelined one, if they can be flattened."""
        asked = loop.schedule
        if asked.dataflow or asked.pipeline == "off":
            return ()
        if asked.pipeline or self._pipelines_by_itself(loop):
            return (loop,)
        others = [stmt for stmt in loop.body if not self._is_straight(stmt)]
        match others:
            case [For() as inner] if isinstance(loop, For) and lanes_of(loop) == 1:
                is_perfect = self._module.flow != "vivado_hls" or not any(
                    arrays_among(effects(stmt).symbols) for stmt in loop.body if stmt is not inner
                )
                may_merge = asked.flatten and inner.schedule.flatten and is_perfect
                if may_merge and not find(loop.body, Exit) and (rest := self._nest(inner)):
                    return (loop, *rest)
        return ()

    def _pipelines_by_itself(self, loop: Loop) -> bool:
        if self._module.flow == "vivado_hls":
            return False
        for stmt in walk(loop.body):
            callee = self._module.callees.get(stmt.label) if isinstance(stmt, Scope) else None
            if isinstance(stmt, Copy) or (callee and callee.schedule.dataflow):
                return False
        return _unrolled_size(self._scratch(), loop, False) <= _AUTOMATIC_UNROLL


def _unrolled_size(scratch: Unroller, stmt: Stmt, counts: bool = True) -> float:
    """The iterations that Vitis would have to unroll unasked."""
    if isinstance(stmt, Assign) and stmt.target.type.is_integer:
        scratch.run((stmt,))
    if not find((stmt,), For) and not find((stmt,), While):
        return 0
    trips = _trips(scratch, stmt)
    _forget(scratch.variables, stmt)
    size = sum(_unrolled_size(scratch, inner) for body in bodies(stmt) for inner in body)
    if counts and isinstance(stmt, For | While) and (size or stmt.schedule.unroll != "full"):
        is_directed = stmt.schedule.pipeline or stmt.schedule.dataflow
        return math.inf if trips is None or is_directed else trips * max(size, 1)
    return size


def _trips(scratch: Unroller, stmt: Stmt) -> int | None:
    if not isinstance(stmt, For):
        return None
    return trip_count(*map(scratch.value, (stmt.start, stmt.stop, stmt.step)))


def _forget(variables: Variables, stmt: Stmt) -> None:
    for variable in variables_among(effects(stmt).writes):
        variables[variable] = bare(unknown(variable.type))


def _copies(loop: For, first: Expr, count: int) -> Body:
    copies: list[Stmt] = []
    for copy in range(count):
        value = binary("+", first, binary("*", loop.step, const(copy, loop.step.type)))
        copies += (Assign(loop.counter, value), *loop.body)
    return tuple(copies)


def _rolled(loop: For, lanes: int) -> Schedule:
    stated = loop.schedule.trips
    trips = stated and (-(-stated[0] // lanes), -(-stated[1] // lanes))
    return replace(loop.schedule, unroll=1, trips=trips)
