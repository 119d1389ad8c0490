"""`fcuda lint`: what Vitis would reject or ignore in HLS C++."""

from __future__ import annotations

import argparse
import sys
from collections import Counter

from fcuda_py.cli.hls_options import add_design_options, part_from, reading_from
from fcuda_py.evaluate.text import lint_text
from fcuda_py.frontend.source import load_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_design_options(parser)


def run(arguments: argparse.Namespace) -> int:
    source = load_source(arguments.file)
    found = lint_text(source, arguments.top, reading_from(arguments), part_from(arguments))
    for diagnostic in found:
        print(diagnostic, file=sys.stderr)
    counts = Counter(diagnostic.severity for diagnostic in found)
    totals = [_count(counts[severity], severity) for severity in ("error", "warning", "remark")]
    print(", ".join(totals) if found else "no findings")
    return 1 if counts["error"] else 0


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
