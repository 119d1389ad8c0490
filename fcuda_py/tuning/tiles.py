"""The search among designs that load, compute and store tiles side by side.

It starts from tiles that hide the wait for memory and from one lane for each element of a word,
shrinks that design until it fits, and grows it while that pays.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from fcuda_py.ir.build import power_of_two
from fcuda_py.ir.effects import has_collective
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For, Threads, Transfer
from fcuda_py.pipeline.plan import Plan
from fcuda_py.transforms.canonical.lower_collectives import suits_lockstep
from fcuda_py.transforms.restructure.coarsen_blocks import nominal_block, obstacle_to_merging
from fcuda_py.transforms.storage.bind_storage import bram18_if_scaled
from fcuda_py.tuning.trials import Judge, Trial

_TILE_BYTES = 16384  # enough to hide the wait for memory behind a 512-bit burst
_NEAR_BOUND = 0.82
_WORTH_GROWING = 0.9  # of the cycles
_COMPUTE_BOUND = 0.5  # of the cycles, spent in thread loops
_OUT_OF_REACH = 4  # times the cycles of a design of another kind
_MOST_SHRINKS = 4
_MOST_LANES = 256
_LARGE_LUTS = 80_000  # beside which narrower ports save next to nothing
_WAIT = 100  # cycles for each tile, roughly, to wait for memory and to fill the pipelines
_FEWER_BANKS = 0.8  # of the speed, as a guess


def as_tiled(plan: Plan, port_bits: int) -> Plan:
    """With all that goes with overlapped tiles."""
    plan = replace(plan, tile=1 << 16, strip=1 << 14, strip_length=16, port_bits=port_bits)
    return replace(plan, forward=True, streamlined=True, overlap=True, share=False)


class TileSearch:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._options, self._kernel = judge, judge.options, judge.kernel

    def begin(self) -> None:
        for seed in self._seeds():
            self._fitted(seed)

    def improve(self) -> None:
        tiled, best = self._judge.tiled(), self._judge.best()
        if (
            tiled
            and best
            and tiled.cycles < _OUT_OF_REACH * best.cycles
            and not self._judge.is_long
        ):
            self._trim(self._grown(tiled))

    def _seeds(self) -> Iterator[Plan]:
        """The designs to start from, the most promising first."""
        port_bits = 0 if self._options.burst == "memcpy" else self._options.target.port_bits
        plan = as_tiled(self._judge.start, port_bits)
        if suits_lockstep(self._judge.builder.kernel) and not self._options.pins_lanes:
            yield from self._merged_or_not(replace(plan, lockstep=True))
        if not self._judge.tiled():
            yield from self._merged_or_not(plan)

    def _merged_or_not(self, plan: Plan) -> Iterator[Plan]:
        if plan.merge or obstacle_to_merging(self._kernel):
            yield plan
            return
        single = plan if self._kernel.block else replace(plan, merge=(1, 1, 1))
        design = self._judge.memories(single)
        grid = [loop for loop in find(design.body, For) if loop.over == "blocks"]
        tiles = [t.buffer.size * t.buffer.type.bytes for t in find(grid, Transfer)]
        size, merge = max([*tiles, design.threads]), single.merge or (1, 1, 1)
        while size * math.prod(merge) < _TILE_BYTES * 0.75 and (more := self._larger(merge)):
            merge = more
        merged = replace(plan, merge=merge) if max(merge) > 1 else single
        # Lanes gather their atomics in tables, which the blocks' copies of an array can outgrow.
        while max(merge) > 1 and self._gathered(merged) < self._gathered(single):
            merge = _halved(_halved(merge))
            merged = replace(plan, merge=merge) if max(merge) > 1 else single
        # Merging can make an address non-affine, and so can forwarding.
        if self._in_place(merged) <= self._in_place(single):
            yield merged
        elif self._in_place(single):
            single = min(single, replace(single, forward=False), key=self._in_place)
        is_wanted = not (self._judge.tiled() or self._judge.is_spent or self._judge.is_long)
        if self._in_place(merged) > self._in_place(single) or is_wanted:
            yield single

    def _in_place(self, plan: Plan) -> int:
        remarks = self._judge.builder.remarks(plan, self._options)
        return sum(remark.id == "burst" and not remark.applied for remark in remarks)

    def _gathered(self, plan: Plan) -> int:
        remarks = self._judge.builder.remarks(plan, self._options)
        return sum(remark.id == "atomics" and remark.applied for remark in remarks)

    def _larger(self, merge: Dim3, choice: int = 0) -> Dim3 | None:
        """Square tiles share most, but along an axis whose blocks are one thread nothing is."""
        grid, block = self._judge.launch.grid or merge, nominal_block(self._kernel)
        axes = [a for a in range(3) if merge[a] < grid[a]]
        axes.sort(key=lambda a: (block[a] == 1, merge[a], a))
        return _scaled(merge, axes[choice], 2) if choice < len(axes) else None

    def _fitted(self, plan: Plan) -> Trial | None:
        for _ in range(_MOST_SHRINKS):
            fits = self._judge.fits(plan)
            if fits and (trial := self._judge.trial(plan)):
                return trial
            smaller = self._narrower(plan) if fits else self._with_less_memory(plan)
            if not smaller or self._judge.is_spent:
                break
            if not fits and (rival := self._half_fed(plan, smaller)):
                self._judge.trial(rival)
            plan = smaller
        return None

    def _half_fed(self, plan: Plan, smaller: Plan) -> Plan | None:
        """If `smaller` gives up much, a plan whose tiles have banks for only half of the lanes.

        Each bank of a tile costs two memories, and of several regions only some will wait for it.
        """
        merge, kept = plan.merge or (1, 1, 1), math.prod(smaller.merge or (1,))
        is_costly = smaller.lanes < plan.lanes or 4 * kept <= math.prod(merge)
        if not is_costly or self._options.pins_lanes or len(self._regions(plan)) == 1:
            return None
        while math.prod(merge) > 2 * kept:
            merge = _halved(merge)
        rival = replace(plan, merge=plan.merge and merge, tile_banks=max(plan.lanes // 2, 1))
        return rival if self._judge.fits(rival) else None

    def _with_less_memory(self, plan: Plan) -> Plan | None:
        """Smaller tiles or fewer banks, whichever should leave the design faster."""
        design = self._judge.memories(plan)
        tiles = (design.partitions.get(t.buffer, ()) for t in find(design.body, Transfer))
        crowded = any(plan.lanes < math.prod(p.banks for p in t) <= plan.tile_banks for t in tiles)
        if crowded and self._judge.fits(fed := replace(plan, tile_banks=plan.lanes)):
            return fed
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
            (h, c)
            for h, c in choices
            if bram18_if_scaled(design, 2**-h, c, lutram) <= self._judge.brams
        ]
        if not fitting:
            return None
        halved, cap = max(fitting, key=speed)
        for _ in range(halved):
            merge = _halved(merge)
        plan = replace(plan, merge=merge if halved else plan.merge)
        if plan.lanes <= cap < most:  # the kernel's own arrays may need their banks, and no BRAM
            fed = replace(plan, tile_banks=min(plan.tile_banks, cap))
            if self._judge.fits(fed):
                return fed
        return replace(plan, banks=cap, lanes=min(plan.lanes, cap))

    def _narrower(self, plan: Plan) -> Plan | None:
        if plan.lanes == 1 or plan.lockstep or self._options.pins_lanes:
            return None
        return replace(plan, lanes=plan.lanes // 2, port_bits=min(plan.port_bits, plan.lanes * 16))

    def _grown(self, trial: Trial) -> Trial:
        for grow in (self._across_blocks, self._more_lanes):
            trial = self._while_it_pays(grow, trial)
        larger = self._while_it_pays(partial(self._larger_tiles, choice=0), trial)
        if larger is not trial or trial.share_of_threads > _COMPUTE_BOUND:
            return larger
        return self._while_it_pays(partial(self._larger_tiles, choice=1), trial)  # for other rows

    def _while_it_pays(self, grow: Callable[[Trial], Plan | None], trial: Trial) -> Trial:
        while trial.share_of_bound < _NEAR_BOUND and not self._judge.is_spent:
            plan = grow(trial)
            better = plan and self._judge.fits(plan) and self._judge.trial(plan)
            if not better or better.cycles > _WORTH_GROWING * trial.cycles:
                break
            trial = better
        return trial

    def _across_blocks(self, trial: Trial) -> Plan | None:
        """Where a block's own threads queue for the banks, those of different blocks will not."""
        plan = replace(trial.plan, across_blocks=True)
        regions = self._regions(trial.plan)
        queues = any(region.interval > 1 or region.lanes == 1 for region in regions)
        if self._options.pins_lanes or not (plan.merge and queues) or trial.plan == plan:
            return None
        if trial.share_of_threads < _COMPUTE_BOUND or trial.share_of_bound > _NEAR_BOUND / 4:
            return None
        pairs = zip(regions, self._regions(plan), strict=True)
        gains = any(new.lanes / new.interval > old.lanes / old.interval for old, new in pairs)
        return plan if gains else None

    def _regions(self, plan: Plan) -> list[Threads]:
        return find(self._judge.memories(plan).body, Threads)

    def _more_lanes(self, trial: Trial) -> Plan | None:
        plan = trial.plan
        room = self._options.dsps // max(trial.estimate.area.dsp, 1)
        design = self._judge.memories(plan)
        regions, row = find(design.body, Threads), (design.block or [design.threads])[0]
        widest = max((r.lanes for r in regions if not has_collective(r)), default=0)
        if self._options.pins_lanes or not plan.lanes == widest < min(row, _MOST_LANES):
            return None
        if trial.share_of_threads < _COMPUTE_BOUND:
            return None
        if 2 * trial.estimate.logic.lut > self._options.luts:
            return None
        if room < 2:
            plan = replace(plan, lanes=2 * plan.lanes, banks=2 * plan.banks, fabric=True)
            return plan if max(region.lanes for region in self._regions(plan)) > widest else None
        room = min(room, self._options.luts // max(trial.estimate.logic.lut, 1))
        lanes = min(plan.lanes * (4 if room >= 4 > 16 * trial.share_of_bound else 2), _MOST_LANES)
        wider = replace(plan, lanes=lanes, banks=max(plan.banks, lanes))
        if self._judge.fits(wider) or len(regions) == 1:
            return wider
        return replace(wider, tile_banks=min(plan.tile_banks, plan.lanes))

    def _larger_tiles(self, trial: Trial, choice: int) -> Plan | None:
        if not trial.plan.merge or self._options.coarsen_blocks:
            return None
        merge = self._larger(trial.plan.merge, choice)
        return replace(trial.plan, merge=merge) if merge else None

    def _trim(self, trial: Trial) -> None:
        """Where memory is idle most of the time, try narrower ports."""
        needed = (
            self._options.target.port_bits * (trial.estimate.bandwidth_bound or 0) // trial.cycles
        )
        bits = power_of_two(2 * needed) if needed >= 24 or self._options.burst == "loop" else 0
        plan = replace(trial.plan, port_bits=bits)
        matters = not bits or trial.estimate.area.lut < _LARGE_LUTS
        if matters and 2 * bits < trial.plan.port_bits and self._judge.fits(plan):
            self._judge.trial(plan)


def _halved(merge: Dim3) -> Dim3:
    return _scaled(merge, max(range(3), key=lambda a: (merge[a], a)), 0.5)


def _scaled(merge: Dim3, axis: int, by: float) -> Dim3:
    x, y, z = (max(1, int(n * by)) if a == axis else n for a, n in enumerate(merge))
    return x, y, z
