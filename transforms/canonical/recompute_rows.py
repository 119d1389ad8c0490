"""Compute again what one pass over a row leaves in memory only for the next to read back.

    for (i) y[i] = exp(x[i]);  for (i) sum += y[i];  for (i) y[i] = y[i] / sum
      =>   for (i) sum += exp(x[i]);  for (i) y[i] = exp(x[i]) / sum

Arithmetic is cheaper than a trip through memory, and an array that is only written can be stored
while the next rows are computed. A shared or private array that only staged a row goes altogether.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.phases import Phase, program_of, row_algebra
from fcuda_py.analyses.scalars.closed_forms import size
from fcuda_py.analyses.symbolic.polynomials import as_number, linear_in
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import cast
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, uses
from fcuda_py.ir.expressions import THREAD_IDX, Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    expressions,
    map_bodies,
    map_expressions,
    replace_statements,
    rewrite_expression,
    substitute,
)
from fcuda_py.ir.statements import Assign, Body, Declare, For, If, Stmt, Store

_LARGEST_VALUE = 60  # expression nodes


def recompute_rows(kernel: Kernel, log: Log) -> Kernel:
    """Forward each array whose every element is used by one iteration of several like loops."""
    for array in arrays_among(effects_of(kernel.body).reads & effects_of(kernel.body).writes):
        try:
            loops = _Forwarder(array, kernel).loops()
        except Unknown:  # no remark is owed: the array stays as the source has it
            continue
        message = f"what a pass leaves in '{array.name}' is computed again, and not read back"
        log.applied("recompute", message, next(iter(loops.values())).loc)
        kernel = replace(kernel, body=replace_statements(kernel.body, loops))
    return kernel


class _Forwarder:
    """Follows the value of one element through the loops. Raises `Unknown` if it cannot."""

    def __init__(self, array: Array, kernel: Kernel) -> None:
        self._array, self._algebra = array, row_algebra(kernel)
        phases = program_of(kernel, self._algebra).phases
        self._in_place_with = kernel.in_place_with
        places = [n for n, phase in enumerate(phases) if self._is_used_by(phase.stmt)]
        self._users = [phases[n] for n in places]
        if len(places) < 2 or array.may_alias or array.volatile:
            raise Unknown("it is not passed from loop to loop")
        self._later = [
            effects_of(p.stmt for p in phases[n : places[-1] + 1]).writes for n in places
        ]
        self._written = effects_of(phase.stmt for phase in phases).writes
        self._stored_early = self._stored_before_last_read(phases[: places[-1] + 1]) - {array}
        self._counter = Var("iteration", self._loop(self._users[0]).counter.type)
        self._value: Expr | None = None  # of the element, in terms of that counter
        self._stores: list[Store] = []

    def _stored_before_last_read(self, phases: list[Phase]) -> set[Array]:
        *earlier, last = phases
        accesses = find_accesses((last.stmt,), last.known)
        reads = [n for n, access in enumerate(accesses) if access.array is self._array]
        stored = {access.array for access in accesses[: max(reads, default=0)] if access.writes}
        return stored | set(arrays_among(effects_of(phase.stmt for phase in earlier).writes))

    def _is_used_by(self, stmt: Stmt) -> bool:
        return self._array in effects(stmt).symbols and not isinstance(stmt, Declare)

    def _loop(self, phase: Phase) -> For:
        if not isinstance(phase.stmt, For) or effects(phase.stmt).synchronises:
            raise Unknown("it is used outside the loops")
        return phase.stmt

    def loops(self) -> dict[int, Stmt]:
        """The new loops, by the `id` of the old."""
        self._check_alike()
        loops: dict[int, Stmt] = {}
        for phase, changing in zip(self._users, self._later, strict=True):
            loop = self._loop(phase)
            body = self._body(loop.body, {loop.counter: self._counter}, loop.counter, changing)
            loops[id(loop)] = replace(loop, body=body)
        # Of a global array, the last store can be seen afterwards.
        dead = self._stores[:-1] if self._array.space is Space.GLOBAL else self._stores
        gone: dict[int, Stmt | Body] = dict.fromkeys(map(id, dead), ())
        return {key: replace_statements((loop,), gone)[0] for key, loop in loops.items()}

    def _check_alike(self) -> None:
        """Each access must be to the iteration's own element, after a store that is sure."""
        array, algebra = self._array, self._algebra
        forms, accesses = set[object](), list[tuple[Access, set[Expr]]]()
        for phase in self._users:
            loop = self._loop(phase)
            if loop.counter.type != self._counter.type:
                raise Unknown("its loops differ")
            named: dict[Var, Expr] = {loop.counter: self._counter}
            bounds = tuple(map(phase.known.close, expressions(loop)))
            for access in (a for a in find_accesses((loop,), phase.known) if a.array is array):
                context, (*rows, column) = (
                    access.context,
                    (substitute(i, named) for i in access.index),
                )
                guards = {substitute(guard, named) for guard in context.guards}
                needed = (*bounds, *rows, column, *(guards if access.writes else ()))
                inputs = frozenset[Symbol]().union(*map(uses, needed)) - set(THREAD_IDX)
                is_plain = context.certain and not context.atomic
                if not (
                    is_plain and inputs.isdisjoint(algebra.varying) and not arrays_among(inputs)
                ):
                    raise Unknown("data decides which element is meant")
                if access.writes and len(context.spans) > 1:
                    raise Unknown("an inner loop writes it")
                index = algebra.polynomial(column)
                step, rest = linear_in(index, algebra.polynomial(self._counter))
                if not as_number(step) or self._counter in algebra.inputs(rest):
                    raise Unknown("iterations may share an element")
                forms.add((phase.guards, phase.in_lap, bounds, tuple(rows), index))
                accesses.append((access, guards))
        first, sure = accesses[0]
        if len(forms) > 1 or not first.writes:
            raise Unknown("its loops differ")
        if any(guards != sure if a.writes else not guards >= sure for a, guards in accesses):
            raise Unknown("an element may be read that was not written")
        # An input may be the same buffer as a result, so it cannot be read after that is stored.
        if array.space is Space.GLOBAL and not accesses[-1][0].writes:
            raise Unknown("it is a result, which later passes read")

    def _body(
        self, body: Body, values: dict[Var, Expr], counter: Var, changing: frozenset[Symbol]
    ) -> Body:
        """Replace the array's loads. `values` are the formulas of the iteration's variables."""

        def in_node(node: Expr) -> Expr:
            if not (isinstance(node, Load) and node.array is self._array):
                return node
            if self._value is None:
                raise Unknown("what was stored cannot be computed again")
            return substitute(self._value, {self._counter: cast(counter, self._counter.type)})

        def formula(expr: Expr) -> Expr | None:
            value = substitute(expr, values)
            arrays = arrays_among(uses(value))
            is_steady = all(map(self._is_constant, arrays)) and changing.isdisjoint(uses(value))
            return value if is_steady and size(value) <= _LARGEST_VALUE else None

        result: list[Stmt] = []
        for stmt in body:
            written = effects(stmt).writes
            stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))
            inner = values if isinstance(stmt, If) else _without(values, written)
            stmt = map_bodies(
                stmt, partial(self._body, values=inner, counter=counter, changing=changing)
            )
            if isinstance(stmt, Store) and stmt.array is self._array:
                self._value = formula(stmt.value)
                self._stores.append(stmt)
            value = formula(stmt.value) if isinstance(stmt, Assign) else None
            values = _without(values, written)
            if isinstance(stmt, Assign) and value is not None:
                values[stmt.target] = value
            result.append(stmt)
        return tuple(result)

    def _is_constant(self, array: Array) -> bool:
        """Is it an input that nothing changes before its last use here, even in place?"""
        is_input = array.space in (Space.GLOBAL, Space.ROM) and array not in self._written
        if self._in_place_with(array) & self._stored_early:
            return False
        return is_input and not (array.may_alias or array.volatile)


def _without(values: dict[Var, Expr], written: frozenset[Symbol]) -> dict[Var, Expr]:
    return {variable: value for variable, value in values.items() if variable not in written}
