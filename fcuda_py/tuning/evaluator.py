"""Estimate the design of each plan once, and tell which of them is best."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fcuda_py.evaluate.design import estimate_design, list_design
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.rewrite import walk
from fcuda_py.options import Options
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import Plan, StencilPlan, TiledPlan
from fcuda_py.tuning.problem import Problem

_EQUALLY_FAST = 1.03
_MEMCPY_MARGIN = 1.1  # users know `memcpy`, so it may be this much slower
_MOST_TRIALS = 6
_MOST_STATEMENTS = 600
_MOST_LINES = 2000  # estimated in all, which bounds the time for long kernels

Kind = TypeVar("Kind", bound=Plan, covariant=True)
AnyKind = TypeVar("AnyKind", bound=Plan)


@dataclass(frozen=True)
class Trial(Generic[Kind]):
    """A plan whose design fits the budgets, with its estimate."""

    plan: Kind
    estimate: Estimate
    cycles: int
    share_of_threads: float  # of the cycles, spent in pipelined thread loops

    @property
    def share_of_bound(self) -> float:
        """The design's speed, as a share of what bandwidth and DSPs allow."""
        return max(self.estimate.bandwidth_bound or 0, self.estimate.dsp_bound or 0) / self.cycles


class Evaluator(Problem):
    """Tries plans that are made from `start`, and keeps count of the effort spent."""

    def __init__(self, manager: PassManager, options: Options, start: TiledPlan, log: Log) -> None:
        super().__init__(manager, options, start)
        self.log = log
        self._trials: dict[Plan, Trial[Any] | None] = {}
        self._lines = 0

    @property
    def is_spent(self) -> bool:
        return len(self._trials) >= _MOST_TRIALS or self._lines > _MOST_LINES

    @property
    def is_long(self) -> bool:
        """Does each design take seconds to build? Then the first that fits will do."""
        return len(list(walk(self.kernel.body))) > _MOST_STATEMENTS

    def first_of(self, plans: Iterable[Plan]) -> Trial[Plan] | None:
        """The trial of the first plan that is within all the budgets."""
        return next(filter(None, map(self.trial, filter(self.fits, plans))), None)

    def trial(self, plan: AnyKind) -> Trial[AnyKind] | None:
        """Estimate a plan's design, once. None if its logic does not fit, or it has no estimate."""
        if plan not in self._trials:
            self._trials[plan] = self._estimated(plan)
        return self._trials[plan]

    def _estimated(self, plan: Plan) -> Trial[Plan] | None:
        options = self.options
        design = self.manager.history(plan, options)[-1].kernel
        listing = list_design(design, options)
        self._lines += len(listing.lines)
        try:
            found = estimate_design(design, listing, self.launch)
        except Refusal as refusal:
            self._report_dropped(refusal.diagnostic.message)
            return None
        if found.missing:
            self._report_dropped(f"its cycles depend on '{found.missing}'")
        fits = found.area.dsp <= options.dsps and found.area.lut <= options.luts
        if not (found.cycles and ((fits and not found.is_oversized) or options.pins_lanes)):
            return None
        loops = (p for p in found.loops if p.interval and listing.lines[p.line - 1].runs_threads)
        return Trial(plan, found, found.cycles, sum(p.cycles or 0 for p in loops) / found.cycles)

    def _report_dropped(self, reason: str) -> None:
        message = f"the tuner passed over a design that it cannot estimate: {reason}"
        self.log.missed("estimate", message, self.kernel.loc)

    def best(self) -> Trial[Plan] | None:
        """The fastest trial or, of several that are about as fast, the smallest."""
        trials = [trial for trial in self._trials.values() if trial]
        fewest = min((trial.cycles for trial in trials), default=0)
        plain = [
            t for t in trials if not _has_wide_ports(t.plan) and t.cycles <= fewest * _MEMCPY_MARGIN
        ]
        equals = plain or [trial for trial in trials if trial.cycles <= fewest * _EQUALLY_FAST]
        return min(equals, key=self._share_of_part, default=None)

    def tiled(self) -> Trial[TiledPlan] | None:
        """The fastest trial that loads, computes and stores tiles side by side."""
        trials = (t for t in self._trials.values() if t and _is_double_buffered(t.plan))
        return min(trials, key=lambda trial: trial.cycles, default=None)

    def _share_of_part(self, trial: Trial[Plan]) -> float:
        area, part = trial.estimate.area, self.options.target
        return area.lut / part.lut + area.dsp / max(part.dsp, 1) + area.bram18 / max(part.bram18, 1)


def _has_wide_ports(plan: Plan) -> bool:
    return (
        plan.tiles.port_bits > 0 if isinstance(plan, TiledPlan) else isinstance(plan, StencilPlan)
    )


def _is_double_buffered(plan: Plan) -> bool:
    return isinstance(plan, TiledPlan) and plan.tiles.double_buffered
