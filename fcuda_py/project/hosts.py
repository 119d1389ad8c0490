"""What launches a design: an XRT program for Alveo cards, a PYNQ driver for Zynq boards."""

from __future__ import annotations

import keyword
from collections.abc import Iterator, Mapping

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.kernel import Record
from fcuda_py.project.component import Argument, Component
from fcuda_py.project.templating import call, fill
from fcuda_py.project.test_bench import allowances, checked_buffers, size_member

_TAKEN_IN_PYTHON = ("np", "dim3", "self")


def host_files(places: Mapping[Component, str], part: Part) -> dict[str, str]:
    if part.kind == "zynq":
        return {
            "driver.py": fill(
                "driver.py",
                methods="\n".join(map(_python_launch, places)),
                tests="\n".join(_python_test(c, place) for c, place in places.items()),
            )
        }

    def includes(suffix: str) -> str:
        return "\n".join(f'#include "../{place}{c.top}{suffix}"' for c, place in places.items())

    return {
        "host/fpga.h": fill("fpga.h"),
        "host/launch.h": fill(
            "launch.h", includes=includes(".h"), functions="\n\n".join(map(_launch, places))
        ),
        "host/main.cpp": fill(
            "main.cpp",
            includes=includes("_test.h"),
            functions="\n\n".join(_test(c, place) for c, place in places.items()),
            tests=" & ".join(f"run_{c.top}_test(board)" for c in places),
        ),
    }


def _launch(component: Component) -> str:
    top, arguments = component.top, component.arguments
    formals = [f"{'Buffer &' if a.is_buffer else a.type + ' '}{a.name}" for a in arguments.values()]
    actuals = [
        arguments[port.source].name if port.source in arguments else size_member(port.source)
        for port in component.ports.values()
    ]
    kernel = component.translation.kernel
    guard = f"    block.require_at_most({kernel.max_threads});"
    if kernel.block:
        guard = "    block.require({}, {}, {});".format(*kernel.block)
    head = call(
        f"inline void launch_{top}", ["Board &board", "Dim3 grid", "Dim3 block", *formals], " {"
    )
    return "\n".join([head, guard, call("    board.run", [f'"{top}"', *actuals], ";"), "}"])


def _test(component: Component, place: str) -> str:
    top, arguments = component.top, component.arguments.values()
    buffers = [argument.name for argument in arguments if argument.is_buffer]
    actuals = [f"{a.name}_buffer" if a.is_buffer else f"test.{a.name}" for a in arguments]
    sizes = [f"{{test.{name}.x, test.{name}.y, test.{name}.z}}" for name in ("grid", "block")]
    return "\n".join(
        [
            f"static bool run_{top}_test(fpga::Board &board) {{",
            f'    fcuda_test::{top}_test test("{place}data");',
            *(
                f"    fpga::Buffer {b}_buffer(test.{b}.as<char>(), test.{b}.bytes);"
                for b in buffers
            ),
            call(f"    fpga::launch_{top}", ["board", *sizes, *actuals], ";"),
            *(f"    {b}_buffer.read(test.{b}.as<char>());" for b in buffers),
            "    return test.check();",
            "}",
        ]
    )


def _python_name(name: str) -> str:
    return f"{name}_arg" if keyword.iskeyword(name) or name in _TAKEN_IN_PYTHON else name


def _python_launch(component: Component) -> str:
    names = [_python_name(argument.name) for argument in component.arguments.values()]
    block = component.translation.kernel.block
    lines = [
        "",
        call(f"    def launch_{component.top}", ["self", "grid", "block", *names], ":"),
        f"        grid, block = dim3(grid), dim3(block{f', required={block}' if block else ''})",
        f'        self.run("{component.top}", {{',
        *(f'            "{port}": {value},' for port, value in _python_ports(component)),
        "        })",
    ]
    return "\n".join(lines)


def _python_ports(component: Component) -> Iterator[tuple[str, str]]:
    for name, port in component.ports.items():
        if not (argument := component.arguments.get(port.source)):
            yield name, f"np.uint32({size_member(port.source)})"
        elif isinstance(argument.parameter, Var):
            yield name, f"np.{_dtype(argument)}({_python_name(argument.name)})"
        else:
            wrapper = "bytes({})" if isinstance(argument.parameter, Record) else "{}"
            yield name, wrapper.format(_python_name(argument.name))


def _dtype(argument: Argument) -> str:
    if isinstance(argument.parameter, Var):
        return str(argument.parameter.type).replace("bool", "bool_")
    return "uint8"


def _python_test(component: Component, place: str) -> str:
    launch = component.sample.launch
    actuals = [
        f'data.load("{a.name}", np.{_dtype(a)}){"[0]" * isinstance(a.parameter, Var)}'
        for a in component.arguments.values()
    ]
    lines = [
        f'    data = TestData("{place}data")',
        call(
            f"    board.launch_{component.top}", [str(launch.grid), str(launch.block), *actuals], ""
        ),
    ]
    for buffer in checked_buffers(component):
        size = component.signature.buffers[buffer.source].element.size
        unordered = ["unordered=True"] * component.latitudes[buffer.source].unordered
        fields = [
            str((f.type_name, f.offset, f.count, *errors))
            for f, *errors in allowances(component, buffer)
        ]
        lines.append(
            call(
                "    passed &= data.check", [f'"{buffer.name}"', str(size), *fields, *unordered], ""
            )
        )
    return "\n".join(lines)
