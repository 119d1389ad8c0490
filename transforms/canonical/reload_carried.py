"""Load again what a loop carries in registers from an earlier iteration.

    below = u[at - plane]; here = u[at];
    for (z...) { above = u[at + plane]; A; below = here; here = above; at += plane; }
      =>   for (z...) { below = u[at - plane]; here = u[at]; above = u[at + plane]; A }

On a GPU that saves loads. Here a window does the same, and it needs to see the indices. An integer
that trails the counter, as in `previous = j`, gets its closed form in the same way.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, size
from fcuda_py.analyses.scalars.inductions import Iteration
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.ir.build import binary, cast, int_value, refold
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, effects_of, may_fault, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import Cast, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, placed, rewrite_expression, substitute
from fcuda_py.ir.statements import Assign, Body, For, Stmt
from fcuda_py.ir.types import I32
from fcuda_py.transforms.canonical.close_inductions import trip_count
from fcuda_py.transforms.common.tidy import tidied


def reload_carried(kernel: Kernel, log: Log) -> Kernel:
    """Give a formula to each variable that starts an iteration as the one before left it."""
    body = _Reloader(kernel, log).body(kernel.body, Definitions(), {})
    return tidied(kernel, body)


class _Reloader:
    def __init__(self, kernel: Kernel, log: Log) -> None:
        self._log, self._algebra = log, Algebra(Ranges(kernel), frozenset())
        # A later load must not see a store, not even one through another pointer.
        overwritten = {name for pair in kernel.in_place for name in pair}
        written = effects_of(kernel.body).writes
        self._steady = {
            array
            for name, array in kernel.buffers.items()
            if array.space is Space.GLOBAL and array not in written and name not in overwritten
            if not (array.may_alias or array.volatile)
        }

    def body(self, body: Body, known: Definitions, loaded: dict[Var, Expr]) -> Body:
        """`loaded` has the elements that variables hold, with their indices in closed form."""
        known, result = known.copy(), list[Stmt]()
        for stmt in body:
            changed = effects(stmt).writes
            kept = {v: e for v, e in loaded.items() if changed.isdisjoint({v, *uses(e)})}
            new = map_bodies(stmt, lambda b: self.body(b, known.inside(stmt), kept))  # noqa: B023
            parts = self._reloading(new, known, loaded) if isinstance(new, For) else (new,)
            if isinstance(stmt, Assign):
                value = loaded.get(stmt.value) if isinstance(stmt.value, Var) else stmt.value
                if value and self._is_element(value := known.close(value)):
                    kept |= {} if stmt.target in uses(value) else {stmt.target: value}
            loaded = kept
            for part in parts:
                known.step(part)
            result += parts
        return tuple(result)

    def _is_element(self, expr: Expr) -> bool:
        if isinstance(expr, Cast):
            return self._is_element(expr.operand)
        is_steady = isinstance(expr, Load) and expr.array in self._steady
        return is_steady and isinstance(expr, Load) and not reads_memory(expr.index[0])

    def _reloading(self, loop: For, known: Definitions, loaded: dict[Var, Expr]) -> Body:
        """The loop, with what it carries worked out anew in each iteration and after the last."""
        step = int_value(loop.step)
        if not step or may_fault(loop.start) or not loop.counter.type.signed:
            return (loop,)
        if not (formulas := dict(self._formulas(loop, known, loaded))):
            return (loop,)
        if any(map(reads_memory, formulas.values())):
            self._log.applied("reload", "values that this loop carries are loaded again", loop.loc)
        trips = trip_count(loop.start, loop.stop, step, known, self._algebra.ranges)
        beyond = loop.start + cast(trips, loop.counter.type) * step
        if step == 1:
            beyond = binary("max", loop.stop, loop.start)
        starts = placed(tuple(Assign(v, formula) for v, formula in formulas.items()), loop.loc)
        finals = (
            Assign(v, self._at(formula, {loop.counter: beyond})) for v, formula in formulas.items()
        )
        return replace(loop, body=starts + loop.body), *placed(tuple(finals), loop.loc)

    def _formulas(
        self, loop: For, known: Definitions, loaded: dict[Var, Expr]
    ) -> Iterator[tuple[Var, Expr]]:
        """What carried variables hold as an iteration starts, in terms of the counter."""
        pending = variables_among(effects(loop).writes & exposed(loop))
        if not pending or not effects(loop).writes.isdisjoint(uses(loop.start)):
            return

        def keeps(value: Expr) -> bool:
            is_number = not (value.type.is_float or may_fault(value))
            return is_number or isinstance(value, Var) or self._is_element(value)

        iteration, found = Iteration(loop.body, keeps=keeps), dict[Var, Expr]()
        earlier = {loop.counter: binary("-", loop.counter, loop.step)}
        while pending:
            ends = {v: substitute(iteration.formula(v), found) for v in pending}
            ready = [v for v in pending if iteration.is_invariant(ends[v])]
            if not ready:
                return
            for variable in ready:
                pending.remove(variable)
                formula = self._at(ends[variable], earlier)
                first = known.close(self._at(formula, {loop.counter: loop.start}))
                if self._are_equal(first, loaded.get(variable) or known.close(variable)):
                    found[variable] = formula
                    yield variable, formula

    def _are_equal(self, one: Expr, other: Expr) -> bool:
        match one, other:
            case Load(array, (index,)), Load(other_array, (other_index,)):
                return array is other_array and self._are_equal(index, other_index)
            case Cast(operand, type), Cast(other_operand, other_type) if reads_memory(one):
                return type == other_type and self._are_equal(operand, other_operand)
        if not one.type.is_integer or reads_memory(one) or reads_memory(other):
            return False
        return bool(self._algebra.value(one) == self._algebra.value(other))

    def _at(self, formula: Expr, values: dict[Var, Expr]) -> Expr:
        """The formula in another iteration, with the terms of its index collected."""

        def collected(expr: Expr) -> Expr:
            if not (isinstance(expr, Load) and (index := expr.index[0]).type == I32):
                return refold(expr)
            if not self._algebra.is_exact(index):
                return expr
            other = self._algebra.expression(self._algebra.polynomial(index), I32)
            return replace(expr, index=(min(index, other, key=size),))

        return rewrite_expression(substitute(formula, values), collected)
