"""`fcuda explore`: the designs that trade cycles against resources best, each with its flags."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from fcuda_py.cli.arguments import add_translation_options, at_least, flags_of, options_from
from fcuda_py.cli.tables import columns
from fcuda_py.driver.compile import load_program
from fcuda_py.explain.pictures.front import Dot, draw_front
from fcuda_py.frontend.source import load_source
from fcuda_py.ir.diagnostics import Log, Refusal, printable
from fcuda_py.options import Options
from fcuda_py.options.settings import apply_settings
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.support.files import refuse_to_overwrite, write_files
from fcuda_py.support.recursion import with_deep_stack
from fcuda_py.tuning.exploration import Explorer, Point, pareto_front

_BAR = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translation_options(parser)
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the designs as JSON")
    add("--plot", type=Path, metavar="OUT.svg", help="draw cycles against LUTs")
    add("--seconds", type=at_least(1), default=45, metavar="N",
        help="start no further design after this long (default: 45)")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    refuse_to_overwrite([arguments.file], filter(None, [arguments.plot]))
    return with_deep_stack(lambda: _explore(arguments))


def _explore(arguments: argparse.Namespace) -> int:
    given, log = options_from(arguments), Log()
    try:
        program = load_program(load_source(arguments.file), given, log)
        read = program.kernel(given.kernel, given.shared_bytes)
        kernel, options = apply_settings(read, given, log)
    finally:
        for warning in log.warnings:
            print(warning, file=sys.stderr)
    explorer = Explorer(PassManager(kernel, log), options)
    if not (front := pareto_front(_points(explorer, arguments.seconds))):
        raise Refusal("budget", "no design that was tried is within the budgets", kernel.loc)
    launch, part = explorer.launch, options.target
    title = f"{kernel.name} on {part.name} at {part.clock_mhz:g} MHz (estimates, not synthesis)"
    if arguments.plot:
        dots = [Dot(point.cycles, point.estimate.area.lut, _own_flags(point)) for point in front]
        write_files({arguments.plot: f"{draw_front(title, dots)}\n"})
    if arguments.json:
        designs = [_as_data(point, given) for point in front]
        used = {"grid": launch.grid, "block": launch.block, "arguments": launch.arguments}
        data = {"schema": 1, "kernel": kernel.name, "launch": used, "designs": designs}
        print(json.dumps(data, indent=2))
    else:
        used_flags = flags_of({"grid": launch.grid, "arguments": launch.arguments})
        lines = title, f"Launch: {shlex.join(used_flags)}", "", *_table(front)
        print("\n".join(map(printable, lines)))
    return 0


def _points(explorer: Explorer, seconds: int) -> Iterator[Point]:
    choices, deadline = explorer.choices(), time.monotonic() + seconds
    for done, choice in enumerate(choices):
        if time.monotonic() > deadline:
            _show("")
            print(f"--seconds ran out after {done} of {len(choices)} designs", file=sys.stderr)
            return
        filled = _BAR * done // len(choices)
        _show(f"[{'#' * filled:.<{_BAR}}] {done}/{len(choices)} {' '.join(flags_of(choice))}")
        if point := explorer.point(choice):
            yield point
    _show("")


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{progress}", end="", file=sys.stderr, flush=True)


def _own_flags(point: Point) -> str:
    return " ".join(flags_of(point.choice)) or "(as given)"


def _as_data(point: Point, given: Options) -> dict[str, object]:
    options, plain = vars(replace(given, **point.choice)), vars(Options())
    flags = flags_of({name: value for name, value in options.items() if value != plain[name]})
    return {"flags": flags, "cycles": point.cycles, **asdict(point.estimate.area)}


def _table(front: list[Point]) -> Iterator[str]:
    rows = [["", "cycles", "BRAM18", "URAM", "DSP", "LUT", "FF", "add these flags"]]
    for number, point in enumerate(front, 1):
        area = point.estimate.area
        figures = number, point.cycles, area.bram18, area.uram, area.dsp, area.lut, area.ff
        rows.append([*(f"{figure:,}" for figure in figures), _own_flags(point)])
    return columns(rows, ">>>>>>><")
