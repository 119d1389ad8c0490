"""The launch that pictures and cycle counts are for. The design itself serves every launch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from fcuda_py.driver.compile import Translation
from fcuda_py.ir.build import const
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM, Const, Dim3, Var
from fcuda_py.ir.kernel import Kernel, Record
from fcuda_py.tuning.default_launch import with_typical_launch

Origin: TypeAlias = Literal["given", "file", "assumed"]

_ASSUMED_MEMBER = 64  # of a struct, of which the tuner says nothing


@dataclass(frozen=True)
class Example:
    values: Mapping[Var, Const]  # the scalar parameters, `gridDim` and `blockDim`
    settings: Mapping[str, tuple[Const, Origin]]  # those that are ports, as `--arg` names them

    @property
    def block(self) -> Dim3:
        x, y, z = (int(self.values[size].value) for size in BLOCK_DIM)
        return x, y, z


def example_launch(
    translation: Translation, regions: Kernel, in_file: Mapping[str, int]
) -> Example:
    """The options come first, then the source's own launch, and then what the tuner assumes."""
    kernel, options = translation.source_kernel, translation.options
    given = {
        **options.arguments,
        **_sizes(GRID_DIM, options.grid),
        **_sizes(BLOCK_DIM, kernel.block),
    }
    x, y, z = (in_file.get(size.name, 0) for size in GRID_DIM)
    grid = options.grid or ((x, y, z) if x and y and z else None)
    typical = with_typical_launch(regions, replace(options, grid=grid, arguments={}))
    fits = math.prod(typical.block or ()) <= kernel.max_threads
    block = typical.block if fits else (kernel.max_threads, 1, 1)
    assumed = {**typical.arguments, **_sizes(GRID_DIM, typical.grid), **_sizes(BLOCK_DIM, block)}
    offers: dict[Origin, Mapping[str, object]] = {
        "given": given,
        "file": in_file,
        "assumed": assumed,
    }

    sources = {port.source for port in translation.kernel.ports}
    values: dict[Var, Const] = {}
    settings: dict[str, tuple[Const, Origin]] = {}
    for variable, name in _names(kernel).items():
        values[variable], origin = _first_usable(variable, name, offers, kernel)
        if name in sources or name != variable.name:
            settings[name] = values[variable], origin
    return Example(values, settings)


def _sizes(variables: tuple[Var, Var, Var], sizes: Dim3 | None) -> dict[str, object]:
    return {variable.name: size for variable, size in zip(variables, sizes or (), strict=False)}


def _names(kernel: Kernel) -> dict[Var, str]:
    names = {size: size.name for size in GRID_DIM + BLOCK_DIM}
    for port in kernel.ports:
        prefix = f"{port.source}." if isinstance(port.parameter, Record) else ""
        names |= {s: prefix + s.name for s in port.symbols if isinstance(s, Var)}
    return names


def _first_usable(
    variable: Var, name: str, offers: Mapping[Origin, Mapping[str, object]], kernel: Kernel
) -> tuple[Const, Origin]:
    promise = next((p for p in kernel.promises if p.variable is variable), None)
    for origin, offer in offers.items():
        value = _number(str(offer.get(name)), variable)
        if value is not None and (not promise or promise.allows(int(value))):
            return const(value, variable.type), origin
    fallback = 1 if variable.type.is_float else _ASSUMED_MEMBER
    return const(promise.high if promise else fallback, variable.type), "assumed"


def _number(text: str, variable: Var) -> int | float | None:
    text = {"true": "1", "false": "0"}.get(text, text)
    with suppress(ValueError):
        return float(text) if variable.type.is_float else int(text, 0)
    return None
