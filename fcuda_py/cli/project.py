"""`fcuda project`"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from fcuda_py.backend.printer import top_name
from fcuda_py.cli.arguments import (
    add_test_options,
    add_translation_options,
    assignment,
    dim3,
    kernels_among,
    options_from,
    wants_several,
)
from fcuda_py.driver.compile import compile_source, load_program
from fcuda_py.frontend.source import load_source
from fcuda_py.ir.diagnostics import Log, Refusal, printable
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.options.launch import takes_argument
from fcuda_py.project.component import make_component
from fcuda_py.project.writer import write_project
from fcuda_py.support.recursion import with_deep_stack
from fcuda_py.verify.rig import Rig

_SIZES = {"gridDim": "grid", "blockDim": "block"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translation_options(parser, several=True)
    group = parser.add_argument_group("project")
    add = group.add_argument
    # fmt: off
    add("-o", dest="folder", type=Path, required=True, metavar="DIR", help="the project's folder")
    add("--all", action="store_true",
        help="every kernel of the file; --arg KERNEL/n=5, KERNEL/gridDim=4,4 and "
             "KERNEL/blockDim=64 are for one of them")
    add("--bank", action="append", default=[], type=assignment, metavar="NAME=BANKS",
        help="where a buffer lies, such as x=HBM[0:3] or y=DDR[1]")
    add_test_options(group)
    add("--force", action="store_true", help="overwrite files that you changed")
    # fmt: on


def run(arguments: argparse.Namespace) -> int:
    several = wants_several(arguments)
    source, options = load_source(arguments.file), options_from(arguments)
    components = []
    for own in list(_each_kernel(source, options, arguments)) if several else [options]:
        rig = Rig(source, compile_source(source, own))
        for warning in rig.translation.warnings:
            print(warning, file=sys.stderr)
        try:
            launch = rig.launch(None, arguments.run_block)
            components.append(make_component(rig, launch, own.arguments, arguments.seed))
        except Refusal:
            if several:
                print(f"in the test of {rig.translation.top}:", file=sys.stderr)
            raise
    banks = dict(arguments.bank)
    for note in write_project(arguments.folder, components, banks, force=arguments.force):
        print(printable(f"warning: {note}"), file=sys.stderr)
    tops = ", ".join(component.top for component in components)
    print(printable(f"{tops} -> {arguments.folder}: start there with `make sim`"), file=sys.stderr)
    return 0


def _each_kernel(
    source: Source, options: Options, arguments: argparse.Namespace
) -> Iterator[Options]:
    """The options for each kernel, with those arguments that concern it."""
    program = load_program(source, options, Log())
    unused = dict(options.arguments)
    names: list[str | None] = [*kernels_among(program.kernels(), arguments)]
    for name in names or [None]:  # without a kernel, it refuses and says why
        kernel = with_deep_stack(partial(program.kernel, name, options.shared_bytes))
        prefix = f"{top_name(kernel.name)}/"
        shared = [key for key in options.arguments if takes_argument(kernel, key)]
        keys = [*shared, *(key for key in options.arguments if key.startswith(prefix))]
        own = {key.removeprefix(prefix): options.arguments[key] for key in keys}
        unused = {key: value for key, value in unused.items() if key not in keys}
        try:
            sizes = {field: dim3(own.pop(key)) for key, field in _SIZES.items() if key in own}
        except argparse.ArgumentTypeError as error:
            raise Refusal("argument", str(error)) from None
        yield replace(options, kernel=name, arguments=own, **sizes)  # type: ignore[arg-type]
    if unused:
        raise Refusal("argument", f"no kernel has an argument '{next(iter(unused))}'")
