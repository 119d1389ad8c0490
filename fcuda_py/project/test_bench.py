"""A component's C++ and data: the design, its header, and a test bench that checks itself."""

from __future__ import annotations

import json
from collections.abc import Iterator

from fcuda_py.backend.statements import word_type
from fcuda_py.ir.expressions import Array
from fcuda_py.project.component import Argument, Component
from fcuda_py.project.templating import call, fill
from fcuda_py.verify.compare import allowance
from fcuda_py.verify.layout import Leaf

_VALUES_SHOWN = 8


def component_files(component: Component) -> dict[str, str | bytes]:
    top, translation, launch = component.top, component.translation, component.sample.launch
    members = [_member(component, argument) for argument in component.arguments.values()]
    test = fill(
        "test.h",
        top=top,
        grid=", ".join(map(str, launch.grid)),
        block=", ".join(map(str, launch.block)),
        members="\n".join(f"    {member}" for member in members),
        checks="\n".join(_checks(component)),
    )
    return {
        f"{top}.cpp": translation.code,
        f"{top}.h": _header(top, translation.prototype),
        f"{top}_test.h": test,
        f"{top}_tb.cpp": fill(
            "tb.cpp", top=top, call=call(f"    ::{top}", _actuals(component), ";")
        ),
        "fcuda_testing.h": fill("fcuda_testing.h"),
        "report.json": json.dumps(translation.report, indent=2) + "\n",
        **dict(_data(component)),
    }


def _header(top: str, prototype: str) -> str:
    """The host program needs only the structs, and so none of the vendor's headers."""
    before, linkage, function = prototype.rstrip().rpartition("#ifdef __cplusplus")
    lines = before.splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#include"))
    structs = "".join(line for line in lines if not line.startswith("#include"))
    return fill("design.h", top=top, structs=structs, prototype=includes + linkage + function)


def size_member(source: str) -> str:
    """`gridDim.x` is `grid.x` in the generated C++."""
    return source.replace("Dim", "")


def checked_buffers(component: Component) -> list[Argument]:
    buffers = (argument for argument in component.arguments.values() if argument.is_buffer)
    return [buffer for buffer in buffers if not component.latitudes[buffer.source].open]


def allowances(component: Component, buffer: Argument) -> Iterator[tuple[Leaf, float, float]]:
    """Each leaf of an element, with the relative and the absolute error that it may have."""
    element = component.signature.buffers[buffer.source].element
    expected, latitude = (
        component.sample.expected[buffer.source],
        component.latitudes[buffer.source],
    )
    for leaf in element.leaves:
        numbers = leaf.numbers(element.view(expected, leaf))
        relative, absolute = allowance(leaf, numbers, latitude.tolerance)
        yield leaf, float(f"{relative:.3g}"), float(f"{absolute:.3g}")


def _data(component: Component) -> Iterator[tuple[str, bytes]]:
    sample = component.sample
    for argument in component.arguments.values():
        yield f"data/{argument.name}.in.bin", sample.inputs[argument.source].tobytes()
    for buffer in checked_buffers(component):
        yield f"data/{buffer.name}.expected.bin", sample.expected[buffer.source].tobytes()


def _member(component: Component, argument: Argument) -> str:
    name, type = argument.name, argument.type
    if argument.is_buffer:
        return f'Buffer {name} = data.buffer("{name}");'
    declaration = f'{type} {name} = data.value<{type}>("{name}");'
    if not (element := component.signature.parameters.get(argument.source)):
        return declaration
    memory = component.sample.inputs[argument.source]
    values = [
        str(v) for leaf in element.leaves for v in leaf.numbers(element.view(memory, leaf))[0]
    ]
    values[_VALUES_SHOWN:] = ["..."] * (len(values) > _VALUES_SHOWN)
    return f"{declaration}  // {', '.join(values)}"


def _actuals(component: Component) -> Iterator[str]:
    for port in component.ports.values():
        if not (argument := component.arguments.get(port.source)):
            yield f"test.{size_member(port.source)}"
        elif isinstance(port.parameter, Array):
            yield f"test.{argument.name}.as<{word_type(port.parameter)}>()"
        else:
            yield f"test.{argument.name}"


def _checks(component: Component) -> Iterator[str]:
    for buffer in checked_buffers(component):
        fields = [
            f"{{Type::{f.type_name.upper()}, {f.offset}, {f.count}, {relative:g}, {absolute:g}}}"
            for f, relative, absolute in allowances(component, buffer)
        ]
        size = component.signature.buffers[buffer.source].element.size
        method = "check_unordered" if component.latitudes[buffer.source].unordered else "check"
        words = f"{size}, {{{'|'.join(fields)}}}".split("|")
        yield call(f"        data.{method}", [buffer.name, *words], ";")
