"""Which designs of decoupled work-items are worth trying, and why the chosen design is not one."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.pipeline.plan import DecoupledPlan, Plan, first_plan
from fcuda_py.transforms.decoupling.decouple_threads import (
    Decoupling,
    has_divergent_loops,
    most_engines,
    obstacle_to_decoupling,
    unhindered_engines,
)
from fcuda_py.transforms.decoupling.work_items import Lanes
from fcuda_py.tuning.default_launch import launch_values

_MOST_UNASKED = 4  # each takes a set of the part's memory ports, which other kernels may want


def decoupled_plans(kernel: Kernel, launch: Options) -> Iterator[DecoupledPlan]:
    """The plans to try for a kernel whose regions are formed, the fastest first."""
    part = launch.target
    if (_pins_tiles(launch) and not launch.decouple) or obstacle_to_decoupling(kernel, part):
        return
    most, cores = most_engines(kernel, part)[0], launch.core_count
    cores = cores if cores * (launch.decouple or 1) <= most else 1
    unasked = max(1, min(_MOST_UNASKED, unhindered_engines(kernel, part) // cores))
    counts = range(min(launch.decouple or unasked, most // cores), 0, -1)
    choices = [(count, buffered) for count in counts for buffered in (True, False)]
    if not launch.decouple:  # a pipeline fewer costs less than stores that make no bursts
        choices.sort(key=lambda choice: not choice[1])
    typical = tuple(launch_values(kernel, launch).items())
    pinned = first_plan(launch)
    asked = pinned.lanes
    lanes = Lanes(asked.count, asked.gapped, asked.converge) if asked.coarsened else Lanes()
    merge = pinned.merge if kernel.block else None
    for count, buffered in choices:
        yield DecoupledPlan(Decoupling(count, cores, typical, lanes, buffered), merge)


def _pins_tiles(options: Options) -> bool:
    return bool(options.pins_lanes or options.coarsen_blocks or options.burst in ("memcpy", "loop"))


def advise_on_decoupling(kernel: Kernel, plan: Plan, options: Options, log: Log) -> None:
    """Say why the design has no decoupled threads, or fewer pipelines than were asked for."""
    wanted, cores = options.decouple, options.core_count
    if isinstance(plan, DecoupledPlan):
        choice = plan.decoupling
        most, limit = most_engines(kernel, options.target)
        if choice.cores < cores:
            log.missed("cores", f"one core: {limit}", kernel.loc)
        if wanted and choice.engines < wanted:
            reason = limit if choice.engines == most else "no more fit the budgets"
            message = f"--decouple {wanted} is lowered to {choice.engines}: {reason}"
            log.warn("decouple", message, kernel.loc)
    elif wanted or (has_divergent_loops(kernel) and not _pins_tiles(options)):
        otherwise = "no such design fits the budgets" + ("" if wanted else " and is faster")
        reason = obstacle_to_decoupling(kernel, options.target) or otherwise
        log.missed("decouple", f"the threads are not decoupled: {reason}", kernel.loc)
