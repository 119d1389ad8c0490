"""Build in what is known of the launch: the block size, and values that are promised exactly.

    y[blockIdx.x * blockDim.x]   =>   y[blockIdx.x * 64]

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
    """Substitute the launch's constants, and fetch read-only device variables ahead."""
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
    """Read a variable in place of each element of a few constant settings in global memory."""
    accessed = effects_of(body)
    read_only = arrays_among(accessed.reads - accessed.writes)
    fetched: dict[Expr, Expr] = {}
    for array in read_only:
        if array.space is not Space.GLOBAL or not array.size or array.may_alias or array.volatile:
            continue
        elements = dict.fromkeys(e for stmt in walk(body) for e in loads(stmt) if e.array is array)
        if all(map(_has_constant_index, elements)) and len(elements) <= _MOST_SETTINGS:
            fetched |= {e: Fetched(f"{array.name}_value", e.type, element=e) for e in elements}
    return rewrite_expressions(body, lambda e: fetched.get(e, e) if type(e) is Load else e)


def _has_constant_index(element: Load) -> bool:
    index = int_value(element.index[0])
    return index is not None and 0 <= index < element.array.size
