"""Plans for kernels whose threads each run a long reduction: products, convolutions, distances.

Their tiles, strips, lanes and unrolling compete for the same memories, so that no one of them can
be grown by itself. All combinations are ranked by `contraction_costs` instead.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from fcuda_py.analyses.memory.contractions import Contraction, find_contraction
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, Dim3, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import walk
from fcuda_py.pipeline import passes
from fcuda_py.pipeline.plan import Banks, Lanes, TiledPlan
from fcuda_py.transforms.restructure.coarsen_blocks import nominal_block, obstacle_to_merging
from fcuda_py.tuning.contraction_costs import Design, Spread, Tiling, work_of
from fcuda_py.tuning.default_launch import launch_values
from fcuda_py.tuning.problem import Problem
from fcuda_py.tuning.tiles import double_buffered

_MERGES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_STRIPS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_LANES = (1, 2, 4, 8, 16, 32, 64)
_JAMS = (2, 3, 4, 6, 8)
_COPIES = (1, 2, 3, 4, 8, 16, 32)
_PORT_BITS = (512, 128, 32)
_MOST_STATEMENTS = 400  # in the unrolled loops of a thread
_MOST_THREADS = 1 << 16
_LARGEST_TILE = 1 << 16  # elements
_LUTS_OF_PORTS = 12_000  # for each operand
_SHARES = (1, 0.75, 0.5, 0.25)  # of the budgets, for when the model is too hopeful
_PRICE_OF_WIDTH = 0.03  # twice the operators must save this share of the cycles
_MOST_RANKED = 6000  # designs for each share


def contraction_plans(problem: Problem) -> Iterator[TiledPlan]:
    """The best plan within the budgets, and then within less and less of them."""
    options = problem.options
    if options.pins_lanes or options.coarsen_blocks or options.burst == "memcpy":
        return
    usual = double_buffered(problem.start, options.target.port_bits)
    kernel = problem.manager.before(passes.COARSEN_BLOCKS, replace(usual, merge=(1, 1, 1)), options)
    contraction = find_contraction(kernel, launch_values(problem.kernel, problem.launch))
    if contraction and not obstacle_to_merging(kernel):
        search = _Search(problem, kernel, contraction)
        plans = (search.plan(design, usual) for share in _SHARES if (design := search.best(share)))
        yield from (plan for plan, _ in itertools.groupby(plans))


class _Search:
    """Branch and bound over the spreads and the tilings."""

    def __init__(self, problem: Problem, kernel: Kernel, contraction: Contraction) -> None:
        self._problem, self._contraction, self._part = problem, contraction, problem.options.target
        self._block = nominal_block(kernel)
        self._grid = problem.launch.grid or (1, 1, 1)
        # Blocks that do not form a larger one line up along the last thread axis, if that is free.
        self._stacking = sorted(contraction.stacking - {2}) if self._block[2] == 1 else []
        self._tilings = sorted(self._all_tilings(), key=lambda tiling: -tiling.threads)
        self._spreads = sorted(self._all_spreads(), key=lambda spread: -spread.width)

    def _merges(self) -> Iterator[tuple[Dim3, dict[Var, int]]]:
        """Each way to merge blocks, with the sides of the merged block."""
        growing, block = self._contraction.growing, self._block
        for stacked in (None, *self._stacking):
            free = growing if stacked is None else growing - {2} | {stacked}
            factors = [
                [n for n in _MERGES if n == 1 or (a in free and n < 2 * self._grid[a])]
                for a in range(3)
            ]
            for x, y, z in itertools.product(*factors):
                merge = x, y, z
                sides = {
                    THREAD_IDX[a]: block[a] * (merge[a] if a in growing else 1) for a in range(3)
                }
                if stacked is not None:
                    sides[BLOCK_IDX[stacked]] = merge[stacked]
                is_new = stacked is None or merge[stacked] > 1
                if is_new and math.prod(sides.values()) <= _MOST_THREADS and min(merge) <= 2:
                    yield merge, {a: n for a, n in sides.items() if n > 1 and self._matters(a)}

    def _matters(self, axis: Var) -> bool:
        return any(operand.moves_with(axis) for operand in self._contraction.operands)

    def _all_tilings(self) -> Iterator[Tiling]:
        nest, options = self._contraction.nest, self._problem.options
        capacity = self._problem.brams * 512 + options.lutram_bytes // 4
        cuts = [(-1, 1), *itertools.product(range(len(nest)), _STRIPS)]
        cuts = [
            (level, strip)
            for level, strip in cuts
            if all(inner.most_trips <= _LARGEST_TILE for inner in nest[level + 1 :])
            if level < 0 or strip < min(2 * nest[level].trips, nest[level].most_trips)
        ]
        for merge, sides in self._merges():
            blocks = math.prod(-(-n // factor) for n, factor in zip(self._grid, merge, strict=True))
            for level, strip in cuts:
                tiling = Tiling(self._contraction, self._part, merge, sides, blocks, level, strip)
                if tiling.threads < capacity and tiling.threads + 2 * tiling.largest <= capacity:
                    yield tiling

    def _all_spreads(self) -> Iterator[Spread]:
        contraction, body = self._contraction, self._contraction.nest[-1].loop.body
        axes = list(dict.fromkeys(axis for tiling in self._tilings for axis in tiling.sides))
        inner = itertools.accumulate((n.most_trips for n in contraction.nest[::-1]), int.__mul__)
        most = min(_MOST_STATEMENTS // len(list(walk(body))), 2 * _COPIES[-1])
        counts = {1, *(n * k for n in (1, *inner) for k in _COPIES if n * k <= most)}
        for fabric in (False, True):
            work = work_of(body, contraction.kept, self._part, fabric)
            for axis, lanes, copies in itertools.product(axes, _LANES, sorted(counts)):
                jams = itertools.product((other for other in axes if other is not axis), _JAMS)
                for jam in (None, *(jams if lanes > 4 else ())):
                    yield Spread(axis, lanes, jam, copies, fabric, work)

    def _fits(self, spread: Spread, share: float) -> bool:
        options, work = self._problem.options, spread.work
        luts = spread.width * work.luts + _LUTS_OF_PORTS * len(self._contraction.operands)
        return (
            spread.width * work.dsps <= share * options.core_dsps and luts <= share * options.luts
        )

    def best(self, share: float) -> Design | None:
        """The fastest design within that share of the budgets."""
        options, nest = self._problem.options, self._contraction.nest
        trips = math.prod(level.trips for level in nest)
        best, least, ranked = None, math.inf, 0
        for spread in (spread for spread in self._spreads if self._fits(spread, share)):
            price = 1 + _PRICE_OF_WIDTH * (math.log2(spread.width) + spread.fabric / 2)
            for tiling in self._tilings:
                bound = max(tiling.blocks * tiling.threads * trips / spread.width, tiling.traffic)
                if bound * price >= least or not _divides(spread, tiling):
                    continue
                for bits in (bits for bits in _PORT_BITS if bits <= self._part.port_bits):
                    design, ranked = Design(tiling, spread, bits), ranked + 1
                    if (cost := design.cycles() * price) >= least:
                        break
                    if design.bram18(options.lutram_bytes) <= share * self._problem.brams:
                        best, least = design, cost
                        break
            if ranked > _MOST_RANKED and best:
                break
        return best

    def plan(self, design: Design, usual: TiledPlan) -> TiledPlan:
        """The plan from which the passes make that design."""
        tiling, spread = design.tiling, design.spread
        axis = _home(spread.axis)
        jam = spread.jam and (_home(spread.jam[0]) or axis, spread.jam[1])
        lanes = Lanes(spread.lanes, axis=axis, jam=jam, fabric_adders=spread.fabric)
        tiles = replace(usual.tiles, largest_strip=tiling.largest, port_bits=design.port_bits)
        return replace(
            usual,
            merge=tiling.merge,
            tiles=replace(tiles, longest_strip=tiling.strip if tiling.level >= 0 else _STRIPS[-1]),
            lanes=lanes,
            banks=Banks(Banks.per_tile),
            loops=replace(usual.loops, most_copies=spread.copies, in_groups=True),
        )


def _home(axis: Var) -> int:
    """The thread axis of the merged block along which it lies."""
    return THREAD_IDX.index(axis) if axis in THREAD_IDX else 2


def _divides(spread: Spread, tiling: Tiling) -> bool:
    """Does the spread fill the merged block and the strip?"""
    side, jam = tiling.sides.get(spread.axis, 1), spread.jam
    if side % spread.lanes or (jam and tiling.sides.get(jam[0], 1) % jam[1]):
        return False
    return spread.copies <= tiling.iterations
