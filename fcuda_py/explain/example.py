"""The launch that pictures and cycle counts are for. The design itself serves every launch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fcuda_py.compiler import Translation
from fcuda_py.ir.build import const
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, GRID_DIM, THREAD_IDX, Const, Dim3, Var
from fcuda_py.ir.kernel import Kernel, Record

Origin: TypeAlias = Literal["given", "file", "assumed"]

_ASSUMED_SIZE = 1024  # for an integer, and for the threads along an axis of the grid
_ASSUMED_BLOCKS = ((256, 1, 1), (16, 16, 1), (8, 8, 4))  # by the last axis that the kernel reads


@dataclass(frozen=True)
class Example:
    values: Mapping[Var, Const]  # the scalar parameters, `gridDim` and `blockDim`
    settings: Mapping[str, tuple[Const, Origin]]  # those that are ports, as `--arg` names them

    @property
    def block(self) -> Dim3:
        x, y, z = (int(self.values[size].value) for size in BLOCK_DIM)
        return x, y, z


def example_launch(translation: Translation, in_file: Mapping[str, int]) -> Example:
    """`in_file` are the constants of the source's own launch, which the options override."""
    kernel, options = translation.source_kernel, translation.options
    given = dict(options.arguments)
    for variables, sizes in ((GRID_DIM, options.grid), (BLOCK_DIM, kernel.block)):
        given |= {v.name: str(size) for v, size in zip(variables, sizes or (), strict=False)}
    promises = {promise.variable: promise for promise in kernel.promises}
    sources = {port.source for port in translation.kernel.ports}
    members = {
        symbol: f"{port.source}.{symbol.name}"
        for port in kernel.ports
        if isinstance(port.parameter, Record)
        for symbol in port.symbols
    }
    values: dict[Var, Const] = {}
    settings: dict[str, tuple[Const, Origin]] = {}
    for variable, assumed in _assumptions(kernel, values):
        name = members.get(variable, variable.name)
        origin: Origin = "given"
        if (value := _number(given.get(name, ""), variable)) is None:
            origin, value = "file" if name in in_file else "assumed", in_file.get(name, assumed)
            if (promise := promises.get(variable)) and not promise.low <= value <= promise.high:
                origin, value = "assumed", promise.high
        values[variable] = const(value, variable.type)
        if name in sources or variable in members:
            settings[name] = values[variable], origin
    return Example(values, settings)


def _assumptions(kernel: Kernel, settled: Mapping[Var, Const]) -> Iterator[tuple[Var, int]]:
    read = effects_of(kernel.body).reads
    last_axis = max([axis for axis in range(3) if THREAD_IDX[axis] in read], default=0)
    block = _ASSUMED_BLOCKS[last_axis]
    if block[0] * block[1] * block[2] > kernel.max_threads:
        block = kernel.max_threads, 1, 1
    yield from zip(BLOCK_DIM, block, strict=True)
    for size, index, threads in zip(GRID_DIM, BLOCK_IDX, BLOCK_DIM, strict=True):
        yield size, _ASSUMED_SIZE // int(settled[threads].value) if index in read else 1
    for symbol in (symbol for port in kernel.ports for symbol in port.symbols):
        if isinstance(symbol, Var):
            yield symbol, 1 if symbol.type.is_float else min(_ASSUMED_SIZE, symbol.type.max)


def _number(text: str, variable: Var) -> int | float | None:
    text = {"true": "1", "false": "0"}.get(text, text)
    with suppress(ValueError):
        return float(text) if variable.type.is_float else int(text, 0)
    return None
