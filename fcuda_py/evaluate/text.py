"""From HLS C++ text to its estimate."""

from __future__ import annotations

from collections.abc import Mapping

from fcuda_py.frontend.hls import Reading, read_design
from fcuda_py.hardware.estimate import Estimate, estimate_plan
from fcuda_py.hardware.model.controller import schedule_module
from fcuda_py.hardware.model.elaborate import Target
from fcuda_py.hardware.model.steps import ScheduledDesign
from fcuda_py.hardware.parts import Part, find_part
from fcuda_py.hardware.rules import lint
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.support.recursion import with_deep_stack


def schedule_text(
    source: Source, top: str | None, part: Part, reading: Reading | None, fast_math: bool = False
) -> ScheduledDesign:
    """Read HLS C++ and schedule it for a part."""

    def work() -> ScheduledDesign:
        return schedule_module(
            Target(read_design(source, top, reading or Reading()), part, fast_math)
        )

    return with_deep_stack(work)


def estimate_text(
    source: Source,
    top: str | None,
    part: Part,
    clock: float | None,
    arguments: Mapping[str, int | float],
    reading: Reading | None = None,
    *,
    fast_math: bool = False,
    trips: Mapping[str, int] | None = None,
) -> Estimate:
    """Estimate HLS C++ at `clock` MHz, for these values of the top function's scalar ports."""
    plan = schedule_text(source, top, part.at_clock(clock), reading, fast_math)
    return with_deep_stack(lambda: estimate_plan(plan, arguments, trips))


def lint_text(
    source: Source, top: str | None, reading: Reading | None = None, part: Part | None = None
) -> list[Diagnostic]:
    """Find what Vitis would reject or ignore. Raises `Refusal` if the text cannot be read."""
    plan = schedule_text(source, top, part or find_part(Options.part), reading)
    return with_deep_stack(lambda: lint(plan))
