"""Estimate the design of each plan once, and tell which of them is best."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from fcuda_py.evaluate.design import estimate_design, list_design
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import walk
from fcuda_py.options import Options
from fcuda_py.pipeline.passes import Builder, fallback_options
from fcuda_py.pipeline.plan import Plan, bram18
from fcuda_py.tuning.default_launch import with_typical_launch

_EQUALLY_FAST = 1.03
_MEMCPY_MARGIN = 1.1  # users know `memcpy`, so it may be this much slower
_MOST_TRIALS = 6
_MOST_STATEMENTS = 600
_MOST_LINES = 2000  # estimated in all, which bounds the time for long kernels


@dataclass(frozen=True)
class Trial:
    plan: Plan
    estimate: Estimate
    cycles: int

    @property
    def share_of_bound(self) -> float:
        return max(self.estimate.bandwidth_bound or 0, self.estimate.dsp_bound or 0) / self.cycles

    @property
    def share_of_threads(self) -> float:
        """Of the cycles. A nest that has become one loop has all its levels in its name."""
        loops = (loop for loop in self.estimate.loops if loop.interval and "threads" in loop.name)
        return sum(loop.cycles or 0 for loop in loops) / self.cycles


class Judge:
    """For the plans that are made from `start`."""

    def __init__(self, builder: Builder, options: Options, start: Plan) -> None:
        self.builder, self.options, self.start = builder, options, start
        self.kernel = builder.regions(start.assumed)
        self.launch = with_typical_launch(self.kernel, options)
        self.brams = options.brams
        if start.fallback:
            self.brams -= bram18(builder.memories(start.fallback, fallback_options(options)))
        self._trials: dict[Plan, Trial | None] = {}
        self._lines = 0

    @property
    def is_spent(self) -> bool:
        return len(self._trials) >= _MOST_TRIALS or self._lines > _MOST_LINES

    @property
    def is_long(self) -> bool:
        """Does each design take seconds to build? Then the first that fits will do."""
        return len(list(walk(self.kernel.body))) > _MOST_STATEMENTS

    def memories(self, plan: Plan) -> Kernel:
        return self.builder.memories(plan, self.options)

    def fits(self, plan: Plan) -> bool:
        return bram18(self.memories(plan)) <= self.brams

    def first_of(self, plans: Iterable[Plan]) -> Trial | None:
        """The first that is within all the budgets."""
        return next(filter(None, map(self.trial, filter(self.fits, plans))), None)

    def trial(self, plan: Plan) -> Trial | None:
        """None if the design's logic does not fit."""
        if plan not in self._trials:
            self._trials[plan], options = None, self.options
            design = self.builder.history(plan, options)[-1].kernel
            listing = list_design(design, options)
            self._lines += len(listing.lines)
            with suppress(Refusal):  # such as a design too large to estimate
                found = estimate_design(design, listing, self.launch)
                area = found.area
                fits = area.dsp <= options.dsps and area.lut <= options.luts
                if found.cycles and ((fits and not found.is_oversized) or options.pins_lanes):
                    self._trials[plan] = Trial(plan, found, found.cycles)
        return self._trials[plan]

    def best(self) -> Trial | None:
        """Of designs that are equally fast, the smallest."""
        trials = [trial for trial in self._trials.values() if trial]
        fewest = min((trial.cycles for trial in trials), default=0)
        plain = [t for t in trials if not t.plan.port_bits and t.cycles <= fewest * _MEMCPY_MARGIN]
        equals = plain or [trial for trial in trials if trial.cycles <= fewest * _EQUALLY_FAST]
        return min(equals, key=self._size, default=None)

    def tiled(self) -> Trial | None:
        """The fastest that loads, computes and stores tiles side by side."""
        trials = (trial for trial in self._trials.values() if trial and trial.plan.overlap)
        return min(trials, key=lambda trial: trial.cycles, default=None)

    def _size(self, trial: Trial) -> float:
        area, part = trial.estimate.area, self.options.target
        return area.lut / part.lut + area.dsp / max(part.dsp, 1) + area.bram18 / max(part.bram18, 1)
