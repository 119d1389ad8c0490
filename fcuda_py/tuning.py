"""Pick the plan whose design the estimator likes best, within the budgets.

Building and estimating a design takes about half a second, so this is no broad search. It starts
from the design that an expert would try first, shrinks that until it fits, and grows it while that
pays. Of designs that are equally fast, the smallest wins.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.backend.printer import print_design
from fcuda_py.decoupled_plans import decoupled_plans
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Threads, Transfer
from fcuda_py.options import Options
from fcuda_py.pipeline import Builder
from fcuda_py.plans import Plan, bram18, first_plan, fit
from fcuda_py.report import estimate_design
from fcuda_py.stencil_plans import GOOD_STENCIL, stencil_plans
from fcuda_py.transforms.binding import bram18_if_scaled
from fcuda_py.transforms.merging import nominal_block, obstacle_to_merging
from fcuda_py.transforms.words import power_of_two
from fcuda_py.typical import with_typical_launch

_TILE_BYTES = 16384  # enough to hide the wait for memory behind a 512-bit burst
_NEAR_BOUND = 0.82
_WORTH_GROWING = 0.9  # of the cycles
_EQUALLY_FAST = 1.03
_MEMCPY_MARGIN = 1.1  # users know `memcpy`, so it may be this much slower
_MOST_TRIALS = 6
_MOST_LINES = 3000  # estimated in all, which bounds the time for long kernels
_MOST_SHRINKS = 4
_WAIT = 100  # cycles for each tile, roughly, to wait for memory and to fill the pipelines
_FEWER_BANKS = 0.8  # of the speed, as a guess


@dataclass(frozen=True)
class Trial:
    plan: Plan
    estimate: Estimate
    cycles: int

    @property
    def share_of_bound(self) -> float:
        return max(self.estimate.bandwidth_bound or 0, self.estimate.dsp_bound or 0) / self.cycles


def choose_plan(builder: Builder, options: Options) -> Plan:
    if options.level == 2 and (best := _Tuner(builder, options).best()):
        return best.plan
    return fit(builder.kernel, options, lambda plan: builder.memories(plan, options))


class _Tuner:
    def __init__(self, builder: Builder, options: Options) -> None:
        self._builder, self._options, self._part = builder, options, options.target
        self._kernel = builder.regions()
        self._launch = with_typical_launch(self._kernel, options)
        self._bram = options.brams
        self._trials: dict[Plan, Trial | None] = {}
        self._lines = 0

    def best(self) -> Trial | None:
        if (trial := self._decoupled()) and self._options.decouple:
            return trial
        stencils = map(self._judge, filter(self._fits, stencil_plans(self._builder, self._options)))
        if (trial := next(filter(None, stencils), None)) and trial.share_of_bound >= GOOD_STENCIL:
            return trial
        for seed in self._seeds():
            if (trial := self._fitted(seed)) and trial.share_of_bound >= _NEAR_BOUND:
                break
        if (best := self._best()) and best.plan.overlap:
            self._trim(self._grown(best))
        if not (best := self._best()) or best.share_of_bound < _NEAR_BOUND / 4:
            self._try_framework()
        return self._best()

    def _decoupled(self) -> Trial | None:
        plans = (plan for plan in decoupled_plans(self._kernel, self._launch) if self._fits(plan))
        return next(filter(None, map(self._judge, plans)), None)

    def _seeds(self) -> Iterator[Plan]:
        """The designs to start from, the most promising first."""
        plan = replace(
            first_plan(self._options),
            forward=True,
            tile=1 << 16,
            strip=1 << 14,
            strip_length=16,
            streamlined=True,
            port_bits=0 if self._options.burst == "memcpy" else self._part.port_bits,
            overlap=True,
            share=False,
        )
        if plan.merge or obstacle_to_merging(self._kernel):
            yield plan
            return
        single = plan if self._kernel.block else replace(plan, merge=(1, 1, 1))
        design = self._builder.memories(single, self._options)
        tiles = [t.buffer.size * t.buffer.type.bytes for t in find(design.body, Transfer)]
        size, merge = max([*tiles, design.threads]), single.merge or (1, 1, 1)
        while size * math.prod(merge) < _TILE_BYTES * 0.75 and (more := self._larger(merge)):
            merge = more
        merged = replace(plan, merge=merge) if max(merge) > 1 else single
        # Merging can make an address non-affine, and so can forwarding.
        if self._in_place(merged) <= self._in_place(single):
            yield merged
        elif self._in_place(single):
            single = min(single, replace(single, forward=False), key=self._in_place)
        if self._in_place(merged) > self._in_place(single) or not self._best():
            yield single

    def _in_place(self, plan: Plan) -> int:
        remarks = self._builder.remarks(plan, self._options)
        return sum(remark.id == "burst" and not remark.applied for remark in remarks)

    def _larger(self, merge: Dim3) -> Dim3 | None:
        """Square tiles share most, but along an axis whose blocks are one thread nothing is."""
        grid, block = self._launch.grid or merge, nominal_block(self._kernel)
        axes = [a for a in range(3) if merge[a] < grid[a]]
        if not axes:
            return None
        return _scaled(merge, min(axes, key=lambda a: (block[a] == 1, merge[a], a)), 2)

    def _fitted(self, plan: Plan) -> Trial | None:
        for _ in range(_MOST_SHRINKS):
            fits = self._fits(plan)
            if fits and (trial := self._judge(plan)):
                return trial
            smaller = self._narrower(plan) if fits else self._with_less_memory(plan)
            if not smaller or self._is_spent():
                break
            plan = smaller
        return None

    def _with_less_memory(self, plan: Plan) -> Plan | None:
        """Smaller tiles or fewer banks, whichever should leave the design faster."""
        design = self._builder.memories(plan, self._options)
        merge = plan.merge or (1, 1, 1)
        halvings = 0 if self._options.coarsen_blocks else math.prod(merge).bit_length() - 1
        most = max(
            (math.prod(p.banks for p in own) for own in design.partitions.values()), default=1
        )
        least = plan.lanes if self._options.pins_lanes else 2
        caps = [plan.banks, *(1 << n for n in range(8) if least <= 1 << n < min(most, plan.banks))]

        def speed(choice: tuple[int, int]) -> tuple[float, int]:
            halved, cap = choice
            tile = design.threads >> halved
            cycles = tile / min(cap, plan.lanes) + _WAIT
            return tile / cycles * (1 if cap >= most else _FEWER_BANKS), cap

        choices = list(itertools.product(range(halvings + 1), caps))[1:]
        lutram = self._options.lutram_bytes
        fitting = [
            (h, c) for h, c in choices if bram18_if_scaled(design, 2**-h, c, lutram) <= self._bram
        ]
        if not fitting:
            return None
        halved, cap = max(fitting, key=speed)
        for _ in range(halved):
            merge = _scaled(merge, max(range(3), key=lambda a: (merge[a], a)), 0.5)
        return replace(
            plan,
            merge=merge if halved else plan.merge,
            banks=cap,
            lanes=min(plan.lanes, cap),
            port_bits=min(plan.port_bits, 32 * cap),
        )

    def _narrower(self, plan: Plan) -> Plan | None:
        if plan.lanes == 1 or self._options.pins_lanes:
            return None
        return replace(plan, lanes=plan.lanes // 2, port_bits=min(plan.port_bits, plan.lanes * 16))

    def _grown(self, trial: Trial) -> Trial:
        for grow in (self._more_lanes, self._larger_tiles):
            while trial.share_of_bound < _NEAR_BOUND and not self._is_spent():
                plan = grow(trial)
                better = plan and self._fits(plan) and self._judge(plan)
                if not better or better.cycles > _WORTH_GROWING * trial.cycles:
                    break
                trial = better
        return trial

    def _more_lanes(self, trial: Trial) -> Plan | None:
        plan = trial.plan
        room = self._options.dsps // max(trial.estimate.area.dsp, 1)
        design = self._builder.memories(plan, self._options)
        regions, row = find(design.body, Threads), (design.block or [design.threads])[0]
        widest = max((region.lanes for region in regions), default=0)
        if self._options.pins_lanes or room < 2 or not plan.lanes == widest < row:
            return None
        lanes = plan.lanes * (4 if room >= 4 > 16 * trial.share_of_bound else 2)
        return replace(plan, lanes=lanes, banks=max(plan.banks, lanes))

    def _larger_tiles(self, trial: Trial) -> Plan | None:
        merge = (
            trial.plan.merge and not self._options.coarsen_blocks and self._larger(trial.plan.merge)
        )
        return replace(trial.plan, merge=merge) if merge else None

    def _trim(self, trial: Trial) -> None:
        """Where memory is idle most of the time, try narrower ports."""
        needed = self._part.port_bits * (trial.estimate.bandwidth_bound or 0) // trial.cycles
        bits = power_of_two(2 * needed) if needed >= 24 or self._options.burst == "loop" else 0
        if bits < trial.plan.port_bits and self._fits(plan := replace(trial.plan, port_bits=bits)):
            self._judge(plan)

    def _try_framework(self) -> None:
        if self._options.burst != "loop" or not self._best():
            build = partial(self._builder.memories, options=self._options)
            with suppress(Refusal):
                self._judge(fit(self._builder.kernel, self._options, build))

    def _fits(self, plan: Plan) -> bool:
        return bram18(self._builder.memories(plan, self._options)) <= self._bram

    def _is_spent(self) -> bool:
        return len(self._trials) >= _MOST_TRIALS or self._lines > _MOST_LINES

    def _judge(self, plan: Plan) -> Trial | None:
        """None if the design's logic does not fit."""
        if plan not in self._trials:
            self._trials[plan] = None
            design = self._builder.history(plan, self._options)[-1].kernel
            listing = print_design(design, ())
            self._lines += len(listing.lines)
            with suppress(Refusal):  # such as a design too large to estimate
                found = estimate_design(design, listing, self._launch)
                area = found.area
                fits = area.dsp <= self._options.dsps and area.lut <= self._part.lut_budget
                if found.cycles and (fits or self._options.pins_lanes):
                    self._trials[plan] = Trial(plan, found, found.cycles)
        return self._trials[plan]

    def _best(self) -> Trial | None:
        trials = [trial for trial in self._trials.values() if trial]
        fewest = min((trial.cycles for trial in trials), default=0)
        plain = [t for t in trials if not t.plan.port_bits and t.cycles <= fewest * _MEMCPY_MARGIN]
        equals = plain or [trial for trial in trials if trial.cycles <= fewest * _EQUALLY_FAST]
        return min(equals, key=lambda trial: self._size(trial.estimate), default=None)

    def _size(self, estimate: Estimate) -> float:
        area, part = estimate.area, self._part
        return area.lut / part.lut + area.dsp / max(part.dsp, 1) + area.bram18 / max(part.bram18, 1)


def _scaled(merge: Dim3, axis: int, by: float) -> Dim3:
    x, y, z = (max(1, int(n * by)) if a == axis else n for a, n in enumerate(merge))
    return x, y, z
