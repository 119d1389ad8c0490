"""From HLS C++ text to its estimate."""

from __future__ import annotations

from collections.abc import Mapping

from fcuda_py.frontend.hls import Reading, read_design
from fcuda_py.hardware.estimate import Estimate, estimate
from fcuda_py.hardware.model.unrolling import Target
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.source import Source
from fcuda_py.stack import with_deep_stack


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
    """`clock` is in MHz, and `arguments` are the values of the top function's scalar ports."""

    def work() -> Estimate:
        design = read_design(source, top, reading or Reading())
        return estimate(Target(design, part.at_clock(clock), fast_math), arguments, trips)

    return with_deep_stack(work)
