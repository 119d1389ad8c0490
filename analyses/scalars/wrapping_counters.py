"""Can a loop's unsigned counter step over its bound, wrap around, and go on?

    for (unsigned h = seed; h < 0xf0000000; h += 0x9e3779b9)   does, and ends later

Most loops cannot, for one of three reasons: the bound leaves room for a step, they would then never
end, or the counter would index far outside a buffer before it wraps.
"""

from __future__ import annotations

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.ir.build import binary, int_value
from fcuda_py.ir.effects import effects
from fcuda_py.ir.expressions import Expr, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For, While

_LARGEST_BUFFER = 1 << 31  # elements


def stop_without_wrapping(
    loop: While, counter: Var, stop: Expr, step: Expr, known: Definitions, ranges: Ranges
) -> Expr | None:
    """`stop`, lowered if the buffers show that the counter stays below it. None if it may wrap.

    The loop runs while `counter < stop`, and its last statement adds the positive `step`.
    """
    start, step = known.close(counter), known.close(step)
    longest, last = ranges.of_index(step).high, ranges.of(known.close(stop)).high - 1
    if last + longest <= counter.type.max:
        return stop
    # A power of two comes back to the same values, and 64 bits take too long to get through.
    if ranges.power_of_two(step) or ranges.most_travel(step) <= 1 << counter.type.bits:
        return stop
    inner = {inner.counter for inner in find(loop.body, For)}
    algebra = Algebra(ranges, effects(loop).writes | inner)
    strides = (_stride(a, counter, algebra) for a in find_accesses(loop.body, known.inside(loop)))
    if not any(0 < stride * longest <= _LARGEST_BUFFER for stride in strides):
        return None
    end = ranges.of(start).high + _LARGEST_BUFFER
    return binary("min", stop, end) if end <= last else stop


def _stride(access: Access, counter: Var, algebra: Algebra) -> int:
    """The elements by which an access of every iteration moves with the counter, or else 0."""
    context = access.context
    if context.guards or not context.certain:
        return 0
    for span in context.spans:
        start, stop = int_value(span.start), int_value(span.stop)
        if start is None or stop is None or start >= stop:
            return 0
    _, factors = algebra.split(algebra.polynomial(access.index[-1])) or (None, {})
    moving = factors.keys() - {algebra.polynomial(span.counter) for span in context.spans}
    own = algebra.polynomial(counter)
    return abs(as_number(factors[own]) or 0) if moving == {own} else 0
