"""The XRT library that launches designs on an Alveo card, and a program that tests them with it."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Mapping
from itertools import islice, repeat

from fcuda_py.ir.contract import Buffer, PortSource, Range
from fcuda_py.project.component import Argument, Component
from fcuda_py.project.templating import call, fill
from fcuda_py.project.test_bench import size_member
from fcuda_py.verify.layout import Element

_MOST_SCALARS = 16  # of a struct, that the library compares with the kernel's
_DIGITS_IN_A_LINE = 80
_literal = json.dumps  # C++ spells our strings and truth values as JSON does


def host_files(places: Mapping[Component, str]) -> dict[str, str]:
    def includes(suffix: str) -> str:
        return "\n".join(f'#include "../{place}{c.top}{suffix}"' for c, place in places.items())

    variables = {a.variable: a for c in places for a in c.arguments.values() if a.variable}
    return {
        "host/fpga.h": fill("fpga.h"),
        "host/fpga_buffer.h": fill("fpga_buffer.h"),
        "host/fpga_types.h": fill("fpga_types.h", most_scalars=_MOST_SCALARS),
        "host/launch.h": fill(
            "launch.h",
            includes=includes(".h"),
            variables="\n".join(_variable(name, argument) for name, argument in variables.items()),
            functions="\n\n".join(map(_launch, places)),
        ),
        "host/main.cpp": fill(
            "main.cpp",
            includes=includes("_test.h"),
            functions="\n\n".join(_test(c, place) for c, place in places.items()),
            tests=" & ".join(f"run_{c.top}_test(board)" for c in places),
        ),
    }


def _variable(name: str, argument: Argument) -> str:
    assert argument.terms
    digits = bytes.fromhex(argument.terms.initial or "").rstrip(b"\0").hex()
    initial = "\n            ".join(map(_literal, textwrap.wrap(digits, _DIGITS_IN_A_LINE) or [""]))
    if argument.terms.external:
        initial = "nullptr"
    return (
        f"    if (name == {_literal(name)})\n"
        f"        return board.variable(name, {_type(argument.element)}, {argument.terms.size},\n"
        f"            {initial});"
    )


def _type(element: Element) -> str:
    """As an initialiser of fpga::Type."""
    if element.opaque or not element.leaves:
        return "{}"
    scalars = (name for leaf in element.leaves for name in repeat(leaf.type_name, leaf.count))
    names = ", ".join(map(_literal, islice(scalars, _MOST_SCALARS)))
    is_struct = any(leaf.path or leaf.count > 1 for leaf in element.leaves)
    return f"{{{element.size}, {{{names}}}, {_literal(is_struct)}}}"


def _launch(component: Component) -> str:
    """The function, and an overload for callers who do not say how much shared memory they need."""
    function, arguments = f"launch_{component.top}", component.arguments.values()
    sizes = ["Board &board", "Dim3 grid", "Dim3 block"]
    formals = [
        f"{'Pointer' if a.terms else a.type} {a.name}{' = {}' if a in component.optional else ''}"
        for a in arguments
    ]
    body = [
        f'    Launch launch(board, "{component.top}", grid, block);',
        *(call(f"    launch.{method}", words, ";") for method, words in _contract(component)),
        call("    launch.run", _actuals(component), ";"),
    ]
    head = call(f"inline void {function}", [*sizes, *formals], " {")
    if component.translation.contract.shared_bytes is None:
        return "\n".join([head, *body, "}"])
    full = call(f"inline void {function}", [*sizes, "SharedBytes shared_bytes", *formals], " {")
    passed = ["board", "grid", "block", "SharedBytes(0)", *(a.name for a in arguments)]
    return "\n".join([full, *body, "}", "", head, call(f"    fpga::{function}", passed, ";"), "}"])


def _contract(component: Component) -> Iterator[tuple[str, list[str]]]:
    """The contract as calls of fpga::Launch's methods."""
    contract, arguments = component.translation.contract, component.arguments
    if contract.block:
        yield "require_block", ["{{{}, {}, {}}}".format(*contract.block)]
    else:
        yield "require_block_at_most", [str(contract.max_block_threads)]
    for what, count, most in (
        ("blocks along x", "grid.x", contract.max_blocks_x),
        ("threads along x", "1.0 * grid.x * block.x", contract.max_threads_x),
        ("blocks", "grid.count()", contract.max_blocks),
        ("threads", "grid.count() * block.count()", contract.max_threads),
    ):
        if most is not None:
            yield "require_at_most", [_literal(what), count, str(most)]
    if contract.shared_bytes is not None:
        yield "require_shared_bytes", ["shared_bytes", str(contract.shared_bytes)]
    for promised in contract.ranges:
        holder = arguments.get(promised.source)
        yield _range(promised, holder.name if holder else size_member(promised.source))
    for argument in arguments.values():
        if argument.terms:
            words = [argument.name, _terms(argument.terms, argument.element, contract.index_limit)]
            if argument.variable:
                words.append(f"fpga::variable(board, {_literal(argument.variable)})")
            yield "declare", words
    for pair in contract.overlaps:
        names = [arguments[pair.first].name, arguments[pair.second].name]
        yield "require_apart", [*names, _literal(pair.allowed == "equal")]


def _range(promised: Range, holder: str) -> tuple[str, list[str]]:
    bits = 8 * promised.size
    least = -(1 << bits - 1) if promised.signed else 0
    bounds = max(promised.low, least), min(promised.high, least + (1 << bits) - 1)
    type = f"std::{'int' if promised.signed else 'uint'}{bits}_t"
    words = [_literal(promised.name), f"&{holder}", str(promised.offset), *map(_integer, bounds)]
    return f"require_range<{type}>", [*words, _literal(promised.power_of_two)]


def _integer(value: int) -> str:
    if value == -(2**63):
        return "INT64_MIN"
    return f"{value}u" if value >= 2**63 else str(value)


def _terms(terms: Buffer, element: Element, index_limit: int) -> str:
    """As an initialiser of fpga::Terms."""
    use = "WRITE" if terms.written else "READ" if terms.read else "NONE"
    limit = min(index_limit * terms.element_bytes, 2**64 - 1)
    return f"{{{_literal(terms.name)}, {_type(element)}, Use::{use}, {terms.alignment}, {limit}u}}"


def _actuals(component: Component) -> Iterator[str]:
    forms = {"value": "{}", "address": "launch.address({})", "length": "std::uint64_t({}.bytes)"}
    for port in component.ports.values():
        kind, source = PortSource.parse(port.source)
        argument = component.arguments.get(source)
        yield forms[kind].format(argument.name) if argument else size_member(source)


def _test(component: Component, place: str) -> str:
    top, buffers = component.top, component.allocations.values()
    actuals = [_test_actual(component, argument) for argument in component.arguments.values()]
    sizes = [f"{{test.{name}.x, test.{name}.y, test.{name}.z}}" for name in ("grid", "block")]
    memory = {name: f'test.data.buffer("{name}")' for name in buffers}
    return "\n".join(
        [
            f"static bool run_{top}_test(fpga::Board &board) {{",
            f'    fcuda_test::{top}_test test("{place}data");',
            *(f"    fpga::Buffer {b}_buffer({m}.data, {m}.bytes);" for b, m in memory.items()),
            call(f"    fpga::launch_{top}", ["board", *sizes, *actuals], ";"),
            *(f"    {b}_buffer.read({m}.data);" for b, m in memory.items()),
            "    return test.check();",
            "}",
        ]
    )


def _test_actual(component: Component, argument: Argument) -> str:
    if not argument.terms:
        return f"test.{argument.name}"
    if not (view := component.view(argument)):
        return "nullptr"
    if view.stop is None:
        return f"{view.file}_buffer + {view.start}" if view.start else f"{view.file}_buffer"
    return f"{view.file}_buffer.view({view.start}, {view.stop - view.start})"
