"""Recognise the loops whose trip count is settled when they start.

    while (i < n) { A(i); i += s; }    =>   for (i' = i; i' < n; i' += s) A(i')
    while (i > n) { A(i); i -= 1; }    =>   for (k = 0; k < i - n; k++) A(i - k)

A copy of the induction variable goes on counting, in case it is read after the loop.
A loop whose variable may wrap around and go on stays as it is.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.scalars.wrapping_counters import stop_without_wrapping
from fcuda_py.ir.build import binary, cast, const, int_value, select
from fcuda_py.ir.effects import effects_of, reads_memory, uses
from fcuda_py.ir.expressions import Binary, BinaryOp, Cast, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rename_variables
from fcuda_py.ir.statements import Assign, Body, For, Stmt, While
from fcuda_py.ir.types import I64, U64

_MIRRORED: dict[BinaryOp, BinaryOp] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def count_loops(kernel: Kernel) -> Kernel:
    """Turn each `While` with a basic induction variable and an invariant bound into a `For`."""
    ranges = Ranges(kernel)

    def count(stmt: Stmt, known: Definitions) -> Stmt | Body:
        return (isinstance(stmt, While) and _LoopMatcher(stmt, known, ranges).counted()) or stmt

    return replace(kernel, body=rewrite_known(kernel.body, count))


def _uncast(expr: Expr, bits: int) -> Expr:
    """`expr` without the integer conversions that keep its low `bits`."""
    while isinstance(expr, Cast) and expr.operand.type.is_integer and expr.type.is_integer:
        if min(expr.type.bits, expr.operand.type.bits) < bits:
            break
        expr = expr.operand
    return expr


class _LoopMatcher:
    def __init__(self, loop: While, known: Definitions, ranges: Ranges) -> None:
        self._loop, self._known, self._ranges = loop, known, ranges

    def _range(self, expr: Expr) -> Interval:
        return self._ranges.of_index(self._known.close(expr))

    def _is_stride(self, step: Expr) -> bool:
        """Is the step small enough for an `int` not to overflow, as in `i += blockDim.x`?"""
        return self._ranges.most_travel(self._known.close(step)) <= 1 << 64

    def counted(self) -> Body | None:
        """The loop as a `For`, if it ends by stepping the variable that its condition compares."""
        loop, test = self._loop, self._loop.condition
        if not (loop.body and isinstance(update := loop.body[-1], Assign)):
            return None
        variable, bits = update.target, update.target.type.bits
        change = _uncast(update.value, bits)
        if not (isinstance(test, Binary) and test.op in _MIRRORED and isinstance(change, Binary)):
            return None
        op, compared, bound = test.op, test.left, test.right
        if _uncast(bound, bits) is variable:
            op, compared, bound = _MIRRORED[op], bound, compared
        base, step = change.left, change.right
        if change.op == "+" and _uncast(step, bits) is variable:
            base, step = step, base
        is_invariant = effects_of(loop.body).writes.isdisjoint(uses(bound) | uses(step))
        if not (
            _uncast(base, bits) is variable
            and compared == cast(variable, compared.type)
            and compared.type.is_integer
            and compared.type.bits >= bits
            and variable.type.is_integer
            and bits >= 32
            and variable not in effects_of(loop.body[:-1]).writes
            and is_invariant
            and not reads_memory(step)
            and self._range(step).low > 0
            and self._range(step).fits(variable.type)
        ):
            return None
        if variable.type.signed and not (change.type.signed or self._is_stride(step)):
            return None
        if change.op == "+" and op in ("<", "<="):
            return self._counting_up(variable, op, bound, step)
        if change.op == "-" and op in (">", ">=") and compared is variable and variable.type.signed:
            return self._counting_down(variable, op, bound, step)
        return None

    def _counting_up(self, variable: Var, op: BinaryOp, bound: Expr, step: Expr) -> Body | None:
        type = variable.type
        compares_values = self._range(variable).fits(bound.type)
        if compares_values and self._range(bound).fits(type):
            bound = cast(bound, type)  # the comparison's conversion changes nothing
        # `i <= INT_MAX` would never end, so the source cannot mean it.
        stop = bound + 1 if op == "<=" else bound
        if compares_values and stop.type.max > type.max:  # nor can it mean a still larger bound
            low, high = self._ranges.of(self._known.close(stop))
            stop = binary("min", stop, type.max) if high > type.max else stop
            stop = cast(binary("max", stop, type.min) if low < type.min else stop, type)
        if not type.signed:
            known, ranges = self._known, self._ranges
            if not (safe := stop_without_wrapping(self._loop, variable, stop, step, known, ranges)):
                return None
            stop = safe
        counter = Var(variable.name, stop.type)
        start, step = cast(variable, stop.type), cast(step, stop.type)
        return self._as_for(variable, counter, start, stop, step, cast(counter, type))

    def _counting_down(self, variable: Var, op: BinaryOp, bound: Expr, step: Expr) -> Body | None:
        if (amount := int_value(step)) is None:
            return None
        first, name = Var(f"{variable.name}_first", variable.type), f"{variable.name}_down"
        (low, high), (least, most) = self._range(variable), self._range(bound)
        spans = Interval(low - most, high - least + amount)
        type = next((t for t in (variable.type, I64) if spans.fits(t)), U64)
        span = cast(first, type) - cast(bound, type)
        stop = span + 1 if op == ">=" else span
        if type == U64:
            stop = select(binary(op, first, bound), stop, const(0, type))
        counter = Var(name, type)
        furthest = min(spans.high - amount, self._ranges.most_travel(step))
        within = variable.type if furthest <= variable.type.max else type
        value = cast(cast(first, within) - cast(counter, within), variable.type)
        loop = self._as_for(variable, counter, const(0, type), stop, cast(step, type), value)
        return Assign(first, variable, loc=self._loop.loc), *loop

    def _as_for(
        self, variable: Var, counter: Var, start: Expr, stop: Expr, step: Expr, value: Expr
    ) -> Body:
        """Build the `For`, in which `variable` has `value` in terms of `counter`."""
        loop = self._loop
        before: Body = ()
        if reads_memory(stop):
            end = Var(f"{variable.name}_end", stop.type)
            before, stop = (Assign(end, stop, loc=loop.loc),), end
        current, final, loc = replace(variable), replace(variable), loop.loc
        body = (
            Assign(current, value, loc=loc),
            *rename_variables(loop.body[:-1], {variable: current}),
            *rename_variables(loop.body[-1:], {variable: final}),
        )
        counted = For(counter, start, stop, step, body, f"{variable.name}_loop", loc=loc)
        return *before, Assign(final, variable, loc=loc), counted, Assign(variable, final, loc=loc)
