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
from typing import TypeAlias

from fcuda_py.analyses.memory.residence import count_direct_accesses, count_table_updates
from fcuda_py.hardware.storage_costs import bram18_if_scaled
from fcuda_py.ir.build import power_of_two
from fcuda_py.ir.effects import has_collective
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For, Threads, Transfer
from fcuda_py.pipeline.plan import Banks, LiveRanges, Loops, TiledPlan, Tiles
from fcuda_py.transforms.canonical.lower_collectives import can_run_in_lockstep
from fcuda_py.transforms.restructure.coarsen_blocks import nominal_block, obstacle_to_merging
from fcuda_py.tuning.choices import SWITCHES
from fcuda_py.tuning.evaluator import Evaluator, Trial

_ENOUGH_BYTES = 12288  # in a tile, to hide the wait for memory behind a 512-bit burst
_NEAR_BOUND = 0.82
_WORTH_GROWING = 0.9  # of the cycles
_COMPUTE_BOUND = 0.5  # of the cycles, spent in thread loops
_OUT_OF_REACH = 4  # times the cycles of a design of another kind
_MOST_SHRINKS = 4
_MOST_LANES = 256
_LARGE_LUTS = 80_000  # beside which narrower ports save next to nothing
_WAIT = 100  # cycles for each tile, roughly, to wait for memory and to fill the pipelines
_FEWER_BANKS = 0.8  # of the speed, as a guess
_FAR_FROM_BOUND = 1 / 4  # below which the lanes are quadrupled at once
_WORTH_REGROUPING = _NEAR_BOUND / 4  # below which lanes across blocks are tried
_PORT_BITS_PER_LANE = 32
_LEAST_WIDE_BITS = 24  # needed in a cycle, below which `memcpy` will do
_BANK_CAPS = (1, 2, 4, 8, 16, 32, 64, 128)
_LARGE_TILES = Tiles(
    1 << 16, 1 << 14, 16, double_buffered=True, forward_shared=True, split_selects=True
)

_Trial: TypeAlias = Trial[TiledPlan]


def double_buffered(plan: TiledPlan, port_bits: int) -> TiledPlan:
    """The plan with double buffers, and all the choices that go with them."""
    return replace(
        plan,
        tiles=replace(_LARGE_TILES, port_bits=port_bits),
        loops=Loops(unroll_around_barriers=True, fuse_in_order=False, flatten=True),
        live_ranges=LiveRanges(share_memories=False),
    )


class TileSearch:
    """Proposes tiled plans to an evaluator, which keeps the results."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._options, self._kernel = evaluator.options, evaluator.kernel

    def begin(self) -> None:
        """Find a first tiled design that fits."""
        for seed in self._seeds():
            self._fitted(seed)

    def improve(self) -> None:
        """Grow the best tiled design, unless one of another kind is out of its reach."""
        tiled, best = self._evaluator.tiled(), self._evaluator.best()
        if (
            tiled
            and best
            and tiled.cycles < _OUT_OF_REACH * best.cycles
            and not self._evaluator.is_long
        ):
            self._try_narrower_ports(self._grown(tiled))

    def _seeds(self) -> Iterator[TiledPlan]:
        """The designs to start from, the most promising first."""
        port_bits = 0 if self._options.burst == "memcpy" else self._options.target.port_bits
        plan = double_buffered(self._evaluator.start, port_bits)
        for switch in SWITCHES:
            for variant in switch(self._evaluator, plan):
                yield from self._merged_or_not(variant)
        variants = self._evaluator.tiled()
        if can_run_in_lockstep(self._evaluator.manager.kernel) and not self._options.pins_lanes:
            yield from self._merged_or_not(replace(plan, lanes=replace(plan.lanes, lockstep=True)))
        if self._evaluator.tiled() is variants:
            yield from self._merged_or_not(plan)

    def _merged_or_not(self, plan: TiledPlan) -> Iterator[TiledPlan]:
        """The plan with blocks merged into large tiles, and without if merging does harm."""
        if plan.merge or obstacle_to_merging(self._kernel):
            yield plan
            return
        single = plan if self._kernel.block else replace(plan, merge=(1, 1, 1))
        design = self._evaluator.memories(single)
        grid = [loop for loop in find(design.body, For) if loop.over == "blocks"]
        tiles = [t.buffer.size * t.buffer.type.bytes for t in find(grid, Transfer)]
        size, merge = max([*tiles, design.threads]), single.merge or (1, 1, 1)
        while size * math.prod(merge) < _ENOUGH_BYTES and (more := self._larger(merge)):
            merge = more
        merged = replace(plan, merge=merge) if max(merge) > 1 else single
        # Lanes gather their atomics in tables, which the blocks' copies of an array can outgrow.
        while max(merge) > 1 and self._table_updates(merged) < self._table_updates(single):
            merge = _halved(_halved(merge))
            merged = replace(plan, merge=merge) if max(merge) > 1 else single
        # Merging can make an address non-affine, and so can forwarding.
        if self._direct_accesses(merged) <= self._direct_accesses(single):
            yield merged
        elif self._direct_accesses(single):
            unforwarded = replace(single, tiles=replace(single.tiles, forward_shared=False))
            single = min(single, unforwarded, key=self._direct_accesses)
        is_wanted = not (
            self._evaluator.tiled() or self._evaluator.is_spent or self._evaluator.is_long
        )
        if self._direct_accesses(merged) > self._direct_accesses(single) or is_wanted:
            yield single

    def _direct_accesses(self, plan: TiledPlan) -> int:
        return count_direct_accesses(self._evaluator.manager.block_program(plan, self._options))

    def _table_updates(self, plan: TiledPlan) -> int:
        return count_table_updates(self._evaluator.manager.block_program(plan, self._options))

    def _larger(self, merge: Dim3, choice: int = 0) -> Dim3 | None:
        """Double the merge on the shortest axis with threads: square tiles share most."""
        grid, block = self._evaluator.launch.grid or merge, nominal_block(self._kernel)
        axes = [a for a in range(3) if merge[a] < grid[a]]
        axes.sort(key=lambda a: (block[a] == 1, merge[a], a))
        return _scaled(merge, axes[choice], 2) if choice < len(axes) else None

    def _fitted(self, plan: TiledPlan) -> _Trial | None:
        """Shrink a plan until its design fits."""
        for _ in range(_MOST_SHRINKS):
            fits = self._evaluator.fits(plan)
            if fits and (trial := self._evaluator.trial(plan)):
                return trial
            smaller = self._narrower(plan) if fits else self._with_less_memory(plan)
            if not smaller or self._evaluator.is_spent:
                break
            if not fits and (rival := self._with_half_the_banks(plan, smaller)):
                self._evaluator.trial(rival)
            plan = smaller
        return None

    def _with_half_the_banks(self, plan: TiledPlan, smaller: TiledPlan) -> TiledPlan | None:
        """If `smaller` gives up much, a plan whose tiles have banks for only half of the lanes.

        Each bank of a tile costs two memories, and of several regions only some will wait for it.
        """
        merge, kept = plan.merge or (1, 1, 1), math.prod(smaller.merge or (1,))
        is_costly = smaller.lanes.count < plan.lanes.count or 4 * kept <= math.prod(merge)
        if not is_costly or self._options.pins_lanes or len(self._regions(plan)) == 1:
            return None
        while math.prod(merge) > 2 * kept:
            merge = _halved(merge)
        rival = replace(plan, merge=plan.merge and merge)
        rival = rival.with_tile_banks(max(plan.lanes.count // 2, 1))
        return rival if self._evaluator.fits(rival) else None

    def _with_less_memory(self, plan: TiledPlan) -> TiledPlan | None:
        """Smaller tiles or fewer banks, whichever should leave the design faster."""
        design, lanes, banks = self._evaluator.memories(plan), plan.lanes.count, plan.banks
        tiles = (design.partitions.get(t.buffer, ()) for t in find(design.body, Transfer))
        crowded = any(lanes < math.prod(p.banks for p in t) <= banks.per_tile for t in tiles)
        if crowded and self._evaluator.fits(fed := plan.with_tile_banks(lanes)):
            return fed
        merge = plan.merge or (1, 1, 1)
        halvings = 0 if self._options.coarsen_blocks else math.prod(merge).bit_length() - 1
        most = max(
            (math.prod(p.banks for p in own) for own in design.partitions.values()), default=1
        )
        least = lanes if self._options.pins_lanes else 2
        caps = [
            banks.per_array,
            *(n for n in _BANK_CAPS if least <= n < min(most, banks.per_array)),
        ]

        def speed(choice: tuple[int, int]) -> tuple[float, int]:
            halved, cap = choice
            tile = design.threads >> halved
            cycles = tile / min(cap, lanes) + _WAIT
            return tile / cycles * (1 if cap >= most else _FEWER_BANKS), cap

        choices = list(itertools.product(range(halvings + 1), caps))[1:]
        lutram = self._options.lutram_bytes
        fitting = [
            (h, c)
            for h, c in choices
            if bram18_if_scaled(design, 2**-h, c, lutram) <= self._evaluator.brams
        ]
        if not fitting:
            return None
        halved, cap = max(fitting, key=speed)
        for _ in range(halved):
            merge = _halved(merge)
        plan = replace(plan, merge=merge if halved else plan.merge)
        if lanes <= cap < most:  # the kernel's own arrays may need their banks, and no BRAM
            fed = plan.with_tile_banks(min(banks.per_tile, cap))
            if self._evaluator.fits(fed):
                return fed
        return replace(plan, banks=Banks(cap, banks.per_tile)).with_lanes(min(lanes, cap))

    def _narrower(self, plan: TiledPlan) -> TiledPlan | None:
        if plan.lanes.count == 1 or plan.lanes.lockstep or self._options.pins_lanes:
            return None
        lanes = plan.lanes.count // 2
        bits = min(plan.tiles.port_bits, lanes * _PORT_BITS_PER_LANE)
        return plan.with_lanes(lanes).with_port_bits(bits)

    def _grown(self, trial: _Trial) -> _Trial:
        for grow in (self._across_blocks, self._more_lanes):
            trial = self._while_it_pays(grow, trial)
        larger = self._while_it_pays(partial(self._larger_tiles, choice=0), trial)
        if larger is not trial or trial.share_of_threads > _COMPUTE_BOUND:
            return larger
        return self._while_it_pays(partial(self._larger_tiles, choice=1), trial)  # for other rows

    def _while_it_pays(self, grow: Callable[[_Trial], TiledPlan | None], trial: _Trial) -> _Trial:
        while trial.share_of_bound < _NEAR_BOUND and not self._evaluator.is_spent:
            plan = grow(trial)
            better = plan and self._evaluator.fits(plan) and self._evaluator.trial(plan)
            if not better or better.cycles > _WORTH_GROWING * trial.cycles:
                break
            trial = better
        return trial

    def _across_blocks(self, trial: _Trial) -> TiledPlan | None:
        """Give each lane another block, if a block's own threads queue for the banks."""
        plan = replace(trial.plan, lanes=replace(trial.plan.lanes, across_blocks=True))
        regions = self._regions(trial.plan)
        queues = any(region.interval > 1 or region.lanes == 1 for region in regions)
        if self._options.pins_lanes or not (plan.merge and queues) or trial.plan == plan:
            return None
        if trial.share_of_threads < _COMPUTE_BOUND or trial.share_of_bound > _WORTH_REGROUPING:
            return None
        pairs = zip(regions, self._regions(plan), strict=True)
        gains = any(new.lanes / new.interval > old.lanes / old.interval for old, new in pairs)
        return plan if gains else None

    def _regions(self, plan: TiledPlan) -> list[Threads]:
        return find(self._evaluator.memories(plan).body, Threads)

    def _more_lanes(self, trial: _Trial) -> TiledPlan | None:
        plan, lanes, banks = trial.plan, trial.plan.lanes.count, trial.plan.banks
        room = self._options.dsps // max(trial.estimate.area.dsp, 1)
        design = self._evaluator.memories(plan)
        regions, row = find(design.body, Threads), (design.block or [design.threads])[0]
        widest = max((r.lanes for r in regions if not has_collective(r)), default=0)
        if self._options.pins_lanes or not lanes == widest < min(row, _MOST_LANES):
            return None
        if trial.share_of_threads < _COMPUTE_BOUND:
            return None
        if 2 * trial.estimate.logic.lut > self._options.luts:
            return None
        if room < 2:
            plan = replace(plan, lanes=replace(plan.lanes, count=2 * lanes, fabric_adders=True))
            plan = replace(plan, banks=Banks(2 * banks.per_array, banks.per_tile))
            return plan if max(region.lanes for region in self._regions(plan)) > widest else None
        room = min(room, self._options.luts // max(trial.estimate.logic.lut, 1))
        factor = 4 if room >= 4 and trial.share_of_bound < _FAR_FROM_BOUND else 2
        more = min(lanes * factor, _MOST_LANES)
        wider = replace(
            plan.with_lanes(more), banks=Banks(max(banks.per_array, more), banks.per_tile)
        )
        if self._evaluator.fits(wider) or len(regions) == 1:
            return wider
        return wider.with_tile_banks(min(banks.per_tile, lanes))

    def _larger_tiles(self, trial: _Trial, choice: int) -> TiledPlan | None:
        if not trial.plan.merge or self._options.coarsen_blocks:
            return None
        merge = self._larger(trial.plan.merge, choice)
        return replace(trial.plan, merge=merge) if merge else None

    def _try_narrower_ports(self, trial: _Trial) -> None:
        """Where memory is idle most of the time, try narrower ports."""
        needed = (
            self._options.target.port_bits * (trial.estimate.bandwidth_bound or 0) // trial.cycles
        )
        is_wide = needed >= _LEAST_WIDE_BITS or self._options.burst == "loop"
        bits = power_of_two(2 * needed) if is_wide else 0
        plan = trial.plan.with_port_bits(bits)
        matters = not bits or trial.estimate.area.lut < _LARGE_LUTS
        if matters and 2 * bits < trial.plan.tiles.port_bits and self._evaluator.fits(plan):
            self._evaluator.trial(plan)


def _halved(merge: Dim3) -> Dim3:
    return _scaled(merge, max(range(3), key=lambda a: (merge[a], a)), 0.5)


def _scaled(merge: Dim3, axis: int, by: float) -> Dim3:
    x, y, z = (max(1, int(n * by)) if a == axis else n for a, n in enumerate(merge))
    return x, y, z
