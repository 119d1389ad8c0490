"""The order in which `-O0` and `-O1` give up speed, until the design is within `--bram`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from fcuda_py.hardware.storage_costs import bram18_by_array
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Transfer
from fcuda_py.options import Options
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import LiveRanges, PlainPlan, Plan, Strategy, bram18, first_plan

_SMALLER_STRIPS = (1024, 256)
_SHORT_RANGES = LiveRanges(rename=False, atomics_on_chip=False, move_transfers=False)


def fit(manager: PassManager, options: Options, bram: int | None = None) -> Plan:
    """The first plan whose design is within `bram`, or by default within `--bram`."""
    kernel, build = manager.kernel, partial(manager.memories, options=options)
    bram = options.bram if bram is None else bram
    smallest: Kernel | None = None
    for plan in _ladder(kernel, options, build):
        design = build(plan)
        if bram is None or bram18(design) <= bram:
            return plan
        smallest = min(design, smallest or design, key=bram18)  # of equals, the barest
    assert smallest
    needs = sorted(((-n, array.name) for array, n in bram18_by_array(smallest).items() if n))
    raise Refusal(
        "bram-budget",
        f"--bram {bram} is too little: the least that works is --bram {bram18(smallest)}",
        kernel.loc,
        "needed by " + ", ".join(f"'{name}' ({-n})" for n, name in needs),
    )


def _ladder(kernel: Kernel, options: Options, build: Callable[[Plan], Kernel]) -> Iterator[Plan]:
    """Plans from the fastest to the smallest, each of which gives up one more thing."""
    plain = PlainPlan()
    if options.level > 0:
        yield from _optimised(kernel, options, build)
        plain = plain.without("all optimisations")
    else:
        yield plain
    yield replace(plain, share_memories=True)


def _optimised(kernel: Kernel, options: Options, build: Callable[[Plan], Kernel]) -> Iterator[Plan]:
    yield (plan := first_plan(options))
    yield (plan := replace(plan, live_ranges=_SHORT_RANGES).without("early loads and late stores"))
    for strip in _SMALLER_STRIPS:
        shorter = replace(plan, tiles=replace(plan.tiles, largest_strip=strip))
        if bram18(build(shorter)) < bram18(build(plan)):
            yield (plan := shorter.without("long strips"))
    while plan.lanes.count > 1 and not options.pins_lanes:
        yield (plan := plan.with_lanes(plan.lanes.count // 2).without("lanes"))
    yield (plan := replace(plan, banks=replace(plan.banks, per_array=1)).without("partitions"))
    for array in _largest_buffers_first(kernel, build(plan)):
        yield (plan := plan.with_strategy(array, Strategy.DIRECT).without("some bursts"))
    plan = replace(plan, loops=replace(plan.loops, interchange=False))
    yield plan.without("loop interchange")
    first = first_plan(options)  # small banks may need no BRAM at all
    yield replace(plan, lanes=first.lanes, banks=first.banks, given_up=("bursts",))


def _largest_buffers_first(kernel: Kernel, design: Kernel) -> list[Array]:
    sizes: Counter[Array] = Counter()
    for transfer in find(design.body, Transfer):
        sizes[transfer.array] += transfer.buffer.size * transfer.buffer.type.bytes
    arrays = [a for a in arrays_among(effects_of(kernel.body).symbols) if a.space is Space.GLOBAL]
    return sorted((array for array in arrays if sizes[array]), key=lambda array: -sizes[array])
