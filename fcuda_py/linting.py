"""From HLS C++ text to what Vitis would reject or ignore in it."""

from __future__ import annotations

from fcuda_py.frontend.hls import Reading, read_design
from fcuda_py.hardware.model.unrolling import Target
from fcuda_py.hardware.parts import Part, find_part
from fcuda_py.hardware.rules import lint
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.stack import with_deep_stack


def lint_text(
    source: Source, top: str | None, reading: Reading | None = None, part: Part | None = None
) -> list[Diagnostic]:
    """Raises `Refusal` if the text cannot be read."""

    def work() -> list[Diagnostic]:
        design = read_design(source, top, reading or Reading())
        return lint(Target(design, part or find_part(Options.part)))

    return with_deep_stack(work)
