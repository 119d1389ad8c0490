"""`fcuda translate`"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from fcuda_py.backend.printer import show
from fcuda_py.cli.arguments import add_translation_options, options_from
from fcuda_py.compiler import Translation, compile_kernel, load_program
from fcuda_py.files import write_files
from fcuda_py.frontend import Program
from fcuda_py.frontend.decoding import load_source
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.pipeline import PASS_NAMES
from fcuda_py.report import summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translation_options(parser)
    add = parser.add_argument_group("output").add_argument
    # fmt: off
    add("-o", dest="output", metavar="OUT.cpp",
        help="default: <top>.cpp here; - is standard output; with --all, a folder")
    add("--report", type=Path, metavar="R.json", help="write ports, remarks and estimates as JSON")
    add("--all", action="store_true", help="translate every kernel, each with its report")
    add("--remarks", action="store_true", help="print every remark, not only the summary")
    add("--dump-after", action="append", default=[], choices=(*PASS_NAMES, "all"), metavar="PASS",
        help=f"print the IR after a pass: {', '.join(PASS_NAMES)}, or all")
    # fmt: on


def run(arguments: argparse.Namespace) -> int:
    if arguments.all and (arguments.kernel or arguments.report or arguments.output == "-"):
        arguments.parser.error("--all goes with neither --kernel, --report nor -o -")
    options, log = options_from(arguments), Log()
    try:
        program = load_program(load_source(arguments.file), options, log)
    finally:
        _print_warnings(log)
    if arguments.all:
        return _translate_all(program, options, arguments)
    translation = _translate(program, options, log, arguments)
    output = arguments.output or f"{translation.top}.cpp"
    _deliver(translation, output, arguments.report, arguments)
    return 0


def _translate(
    program: Program, options: Options, log: Log, arguments: argparse.Namespace
) -> Translation:
    def dump(name: str, kernel: Kernel) -> None:
        if name in arguments.dump_after or "all" in arguments.dump_after:
            print(f"// after {name}\n{show(kernel.body)}", file=sys.stderr)

    shown = len(log.warnings)
    try:
        return compile_kernel(program, options, log, dump if arguments.dump_after else None)
    finally:
        _print_warnings(Log(log.warnings[shown:]))


def _translate_all(program: Program, options: Options, arguments: argparse.Namespace) -> int:
    folder, names = Path(arguments.output or "."), program.kernels()
    if not names:
        program.kernel(None, None)  # refuses, and says why there is none
    written: set[str] = set()
    for name in names:
        try:
            translation = _translate(program, replace(options, kernel=name), Log(), arguments)
            stem = translation.top
            while stem in written:
                stem += "_"
            _make_folder(folder)
            _deliver(translation, str(folder / f"{stem}.cpp"), folder / f"{stem}.json", arguments)
            written.add(stem)
        except Refusal as refusal:
            print(refusal, file=sys.stderr)
    print(f"{len(written)} of {len(names)} kernels translated", file=sys.stderr)
    return int(len(written) < len(names))


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal("output", f"cannot make the folder '{folder}': {error.strerror}") from None


def _deliver(
    translation: Translation, output: str, report: Path | None, arguments: argparse.Namespace
) -> None:
    files = [] if output == "-" else [(Path(output), translation.code)]
    if report:
        files.append((report, json.dumps(translation.report, indent=2) + "\n"))
    paths = [path.resolve() for path, _ in files if not path.is_char_device()]
    if Path(arguments.file).resolve() in paths:
        raise Refusal("output", f"the output would overwrite '{arguments.file}': choose another -o")
    if len(set(paths)) < len(paths):
        raise Refusal("output", "-o and --report name the same file")
    write_files(dict(files))
    if output == "-":
        sys.stdout.write(translation.code)
    if arguments.remarks:
        print(*translation.log.remarks, sep="\n", file=sys.stderr)
    print(
        summarise(translation.kernel, translation.options, translation.log, output), file=sys.stderr
    )


def _print_warnings(log: Log) -> None:
    for warning in log.warnings:
        print(warning, file=sys.stderr)
