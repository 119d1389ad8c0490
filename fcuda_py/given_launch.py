"""Hold `--arg` and `--grid` against the kernel, so that a slip does not tune for something else."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fcuda_py.analyses.ranges import MAX_GRID
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.expressions import GRID_DIM, Array, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options

_INTO_BUFFER = re.compile(r"\s*(?P<name>[A-Za-z_][\w.:\[\]]*)\s*(?P<step>[-+]\s*\d+)?\s*")
_TRUTH = {"true": 1, "false": 0}


def check_launch(kernel: Kernel, options: Options, log: Log) -> Options:
    """In the result, each scalar parameter's value is a plain number."""
    grid = dict(zip(GRID_DIM, options.grid or (), strict=False))
    if any(size > most for size, most in zip(grid.values(), MAX_GRID, strict=False)):
        raise Refusal("launch", f"CUDA allows a grid of up to {','.join(map(str, MAX_GRID))}")
    values: dict[Var, int | float] = {**grid}
    arguments = dict(options.arguments)
    parameters = {port.source: port.parameter for port in kernel.ports}
    for name, text in arguments.items():
        parameter = parameters.get(name)
        if text.startswith("@"):
            if not Path(text[1:]).exists():
                raise _refusal(f"cannot read '{text[1:]}' for '{name}': there is no such file")
        elif isinstance(parameter, Var):
            values[parameter] = _number(name, text, parameter, kernel.enumerators.get(name, {}))
            arguments[name] = str(values[parameter])
        elif isinstance(parameter, Array) and not parameter.size and not _is_pointer(text):
            raise _refusal(f"'{name}' is a buffer: give an array, as in --arg {name}=@{name}.npy")
        if not takes_argument(kernel, name):
            known = ", ".join(parameters) or "none"
            raise _refusal(f"the kernel has no argument '{name}'; it has: {known}")
        if _root(name) in map(_root, kernel.built_in):
            log.warn(
                "argument", f"--arg {name} has no effect on the design, which has no such port"
            )
    for promise in kernel.promises:
        if not promise.allows(value := int(values.get(promise.variable, promise.low))):
            raise _refusal(f"{promise.variable.name}={value} is outside the range promised for it")
    return replace(options, arguments=arguments)


def _is_pointer(text: str) -> bool:
    return text in ("null", "zeros") or bool(_INTO_BUFFER.fullmatch(text))


def takes_argument(kernel: Kernel, name: str) -> bool:
    """Of a struct's members only `verify` knows all, since the IR has just those that are used."""
    structs = [port.source for port in kernel.ports if not isinstance(port.parameter, Var)]
    whole = [port.source for port in kernel.ports]
    return _root(name) in map(_root, [*(structs if "." in name else whole), *kernel.built_in])


def _root(name: str) -> str:
    return name.partition(".")[0].partition("[")[0].rpartition("::")[2]


def _number(name: str, text: str, parameter: Var, enumerators: Mapping[str, int]) -> int | float:
    type, text = parameter.type, text.strip()
    with suppress(ValueError):
        if type.is_float:
            return float(text if text.endswith("inf") else text.removesuffix("f"))
        named = {**_TRUTH, **enumerators}.get(text.rpartition("::")[2])
        value = int(text, 10 if text.isdecimal() else 0) if named is None else named
        if not type.min <= value <= type.max:
            raise _refusal(f"{value} does not fit in '{name}', which is {type}")
        return value
    raise _refusal(f"'{name}' takes {' or '.join(enumerators) or type}, not '{text}'")


def _refusal(message: str) -> Refusal:
    return Refusal("argument", message)
