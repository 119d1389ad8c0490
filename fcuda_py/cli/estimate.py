"""`fcuda estimate`: the cycles and resources of HLS C++, ours or anyone's."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict

from fcuda_py.cli.arguments import add_argument_option, assignment, at_least
from fcuda_py.cli.hls_options import add_design_options, part_from, reading_from
from fcuda_py.cli.tables import columns
from fcuda_py.evaluate.text import estimate_text
from fcuda_py.frontend.source import load_source
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Refusal, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_design_options(parser)
    add_argument_option(parser)
    parser.add_argument(
        "--trips",
        action="append",
        type=_trip_count,
        metavar="LOOP=N",
        help="the trip count of a loop that depends on data; LOOP is its label or its line",
    )
    parser.add_argument(
        "--fast-math", action="store_true", help="Vitis may reorder floating-point sums"
    )
    parser.add_argument("--json", action="store_true", help="print the estimate as JSON")


def run(arguments: argparse.Namespace) -> int:
    part = part_from(arguments)
    given = arguments.arguments or ()
    values = {name: _number(name, text) for name, text in given if not text.startswith("@")}
    estimate = estimate_text(
        load_source(arguments.file),
        arguments.top,
        part,
        None,
        values,
        reading_from(arguments),
        fast_math=arguments.fast_math,
        trips=dict(arguments.trips or ()),
    )
    if arguments.json:
        print(json.dumps(estimate.as_dict(), indent=2))
    else:
        print("\n".join(map(printable, _describe(estimate, part))))
    return 0


def _trip_count(text: str) -> tuple[str, int]:
    loop, count = assignment(text)
    return loop, at_least(0)(count)


def _number(name: str, text: str) -> int | float:
    for parse in (int, lambda digits: int(digits, 0), float):
        try:
            return parse(text)
        except ValueError:
            continue
    raise Refusal("argument", f"'{name}' takes a number, not '{text}'")


def _describe(estimate: Estimate, part: Part) -> Iterator[str]:
    yield f"Estimate for {part.name} at {part.clock_mhz:g} MHz (not a synthesis result)"
    yield ""
    yield from columns(_summary(estimate, part), "<<")
    if estimate.loops:
        rows = [("loop", "line", "II", "depth", "iterations", "cycles", "limited by")]
        for loop in estimate.loops:
            figures = loop.line, loop.interval, loop.depth, loop.iterations, loop.cycles
            line, interval, depth, iterations, cycles = map(_figure, figures)
            rows.append((loop.name, line, interval, depth, iterations, cycles, loop.bottleneck))
        yield ""
        yield from columns(rows, "<>>>>><")
    if estimate.assumptions:
        yield ""
        yield from estimate.assumptions


def _summary(estimate: Estimate, part: Part) -> list[tuple[str, str]]:
    if estimate.cycles is None:
        rows = [("cycles", f"unknown: give --arg {estimate.missing}=VALUE")]
    else:
        milliseconds = estimate.cycles * part.period_ns / 1e6
        bounds = f"{_figure(estimate.bandwidth_bound)} cycles by bandwidth"
        caveat = ", if each trip count is as assumed below" if estimate.assumed_trips else ""
        rows = [
            ("cycles", f"{estimate.cycles:,} ({milliseconds:.3g} ms){caveat}"),
            ("bottleneck", estimate.bottleneck or "-"),
            ("bounds", f"{bounds}, {_figure(estimate.dsp_bound)} by DSPs"),
        ]
    for name, used in asdict(estimate.area).items():
        available = getattr(part, name)
        remark = ", which is too many" if used > available else ""
        rows.append((name.upper(), f"{used:,} of {available:,}{remark}"))
    return rows


def _figure(number: float | None) -> str:
    return "-" if number is None else f"{number:,}".removesuffix(".0")
