"""Build in what is known of the launch: the block size, and values that are promised exactly.

A device variable that only holds settings is fetched once, and is then as good as a parameter.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import const, int_value
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Expr, Fetched, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import loads, rewrite_expressions, substitute_in, walk
from fcuda_py.ir.statements import Body

_MOST_SETTINGS = 16  # in one variable; more are a table, which comes in one burst


def specialise_launch(kernel: Kernel) -> Kernel:
    values: dict[Var, Expr] = {}
    for axis, size in enumerate(kernel.block or ()):
        values[BLOCK_DIM[axis]] = const(size, BLOCK_DIM[axis].type)
        if size == 1:
            values[THREAD_IDX[axis]] = const(0, THREAD_IDX[axis].type)
    for promise in kernel.promises:
        if promise.low == promise.high:
            values[promise.variable] = const(promise.low, promise.variable.type)
    return replace(kernel, body=_with_settings_fetched(substitute_in(kernel.body, values)))


def _with_settings_fetched(body: Body) -> Body:
    acts = effects_of(body)
    variables = [
        a for a in arrays_among(acts.reads - acts.writes) if a.space is Space.GLOBAL and a.size
    ]
    fetched: dict[Expr, Expr] = {}
    for array in (array for array in variables if not (array.may_alias or array.volatile)):
        elements = dict.fromkeys(e for stmt in walk(body) for e in loads(stmt) if e.array is array)
        are_fixed = all(_is_fixed(e) for e in elements)
        if are_fixed and len(elements) <= _MOST_SETTINGS:
            fetched |= {e: Fetched(f"{array.name}_value", e.type, element=e) for e in elements}

    def held(expr: Expr) -> Expr:
        return fetched.get(expr, expr) if isinstance(expr, Load) else expr

    return rewrite_expressions(body, held) if fetched else body


def _is_fixed(element: Load) -> bool:
    index = int_value(element.index[0])
    return index is not None and 0 <= index < element.array.size
