"""From HLS C++ text to what Vitis would reject or ignore in it."""

from __future__ import annotations

from fcuda_py.estimation import schedule_text
from fcuda_py.frontend.hls import Reading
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
    plan = schedule_text(source, top, part or find_part(Options.part), reading)
    return with_deep_stack(lambda: lint(plan))
