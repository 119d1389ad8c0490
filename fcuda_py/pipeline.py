"""The ordered passes of each -O level."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Log, Remark
from fcuda_py.ir.expressions import THREAD_IDX
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.plans import Plan
from fcuda_py.transforms.adders import bind_adders
from fcuda_py.transforms.annotations import check_annotations, evaluate_sizes
from fcuda_py.transforms.barrier_check import check_barriers
from fcuda_py.transforms.barrier_removal import remove_barriers
from fcuda_py.transforms.binding import bind_memories
from fcuda_py.transforms.bursts import Room, make_bursts
from fcuda_py.transforms.choices import choose_after_loading
from fcuda_py.transforms.coalescing import coalesce_loops
from fcuda_py.transforms.coarsening import coarsen_threads
from fcuda_py.transforms.collectives import expand_collectives
from fcuda_py.transforms.colouring import share_arrays
from fcuda_py.transforms.cores import deal_blocks, replicate_cores
from fcuda_py.transforms.counted_loops import count_loops
from fcuda_py.transforms.decoupling import decouple_threads
from fcuda_py.transforms.exits import remove_exits
from fcuda_py.transforms.forwarding import forward_staged_data
from fcuda_py.transforms.grid_loops import add_grid_loops
from fcuda_py.transforms.hashes import wrap_hashes
from fcuda_py.transforms.inner_loops import interchange_loops, unroll_short_loops
from fcuda_py.transforms.lane_arrays import spread_private_arrays
from fcuda_py.transforms.launch import specialise_launch
from fcuda_py.transforms.launch_limits import limit_launch
from fcuda_py.transforms.lives import split_lives
from fcuda_py.transforms.lockstep import run_in_lockstep
from fcuda_py.transforms.masked_writes import apply_masks
from fcuda_py.transforms.masks import mask_divergent_control
from fcuda_py.transforms.merging import guard_absent_threads, merge_blocks
from fcuda_py.transforms.motion import move_transfers
from fcuda_py.transforms.narrowing import narrow_thread_loops
from fcuda_py.transforms.outlining import outline_tasks
from fcuda_py.transforms.overlap import overlap_transfers
from fcuda_py.transforms.partials import gather_updates
from fcuda_py.transforms.pipelining import pipeline_innermost_loops
from fcuda_py.transforms.ports import assign_ports
from fcuda_py.transforms.private_values import keep_private_values
from fcuda_py.transforms.regions import form_regions
from fcuda_py.transforms.requests import overlap_requests
from fcuda_py.transforms.residence import keep_atomics_on_chip
from fcuda_py.transforms.rotation import rotate_lanes
from fcuda_py.transforms.rounds import write_out_rounds
from fcuda_py.transforms.saturation import saturate_arithmetic
from fcuda_py.transforms.simplify import propagate, remove_dead_code, simplify
from fcuda_py.transforms.specialisation import Values, add_fallback, assume_values
from fcuda_py.transforms.split_statements import rejoin_statements, split_statements
from fcuda_py.transforms.stacking import stack_tiles
from fcuda_py.transforms.staging import stage_partitioned_copies
from fcuda_py.transforms.stencil import Budget, make_stencil_pipeline
from fcuda_py.transforms.stride_loops import unify_stride_loops
from fcuda_py.transforms.strip_mining import strip_mine
from fcuda_py.transforms.tables import cache_constants, hoist_loads
from fcuda_py.transforms.thread_loops import make_thread_loops
from fcuda_py.transforms.tree_sums import sum_as_trees
from fcuda_py.transforms.turns import meet_across_branches
from fcuda_py.transforms.unrolling import LaneBudget, unroll_threads
from fcuda_py.transforms.versioning import version_addresses
from fcuda_py.transforms.waiting import settle_waits
from fcuda_py.transforms.warp_order import keep_warp_order
from fcuda_py.transforms.webs import split_webs
from fcuda_py.transforms.wide_transfers import make_wide_transfers
from fcuda_py.transforms.widening import Widths, widen_ports


@dataclass(frozen=True)
class Step:
    """A pass with its settings. `then` are the clean-ups that it calls for."""

    name: str
    function: Callable[..., Kernel]
    settings: tuple[object, ...] = ()
    logs: bool = False
    then: tuple[Callable[[Kernel], Kernel], ...] = ()

    def run(self, kernel: Kernel, log: Log) -> Kernel:
        kernel = self.function(kernel, *self.settings, *[log] * self.logs)
        for clean_up in self.then:
            kernel = clean_up(kernel)
        return kernel


def _to_regions(assumed: Values, lockstep: bool = False) -> Iterator[Step]:
    """From one thread's code to a block's."""
    if assumed:
        yield Step("specialise", assume_values, (assumed,))
    # Before the check, since constants make conditions uniform.
    yield Step("launch", specialise_launch, then=(propagate, evaluate_sizes))
    yield Step("barrier-check", check_barriers, logs=True)  # while exits still show who is live
    yield Step("exits", remove_exits, then=(split_webs, simplify))
    yield Step("warp-order", keep_warp_order, logs=True)
    yield Step("waits", settle_waits, logs=True)
    yield Step("meetings", meet_across_branches, logs=True)
    tidy = specialise_launch, split_webs, simplify
    yield Step("collectives", expand_collectives, (lockstep,), then=tidy)
    yield Step("launch-limits", limit_launch)
    yield Step("counted-loops", count_loops, then=(split_webs, simplify))
    yield Step("hashes", wrap_hashes)  # after counting, or a counter would be one
    yield Step("saturation", saturate_arithmetic)  # once loops' counters have ranges
    yield Step("masks", mask_divergent_control)
    yield Step("regions", form_regions)
    yield Step("annotations", check_annotations, logs=True)


def _restructuring(plan: Plan, part: Part, dsps: int) -> Iterator[Step]:
    if plan.streamlined:
        yield Step("rounds", write_out_rounds, logs=True, then=(split_webs, simplify))
        yield Step("lives", split_lives, logs=True)
    if plan.forward:
        yield Step("forwarding", forward_staged_data, logs=True, then=(simplify,))
    if plan.merge:
        yield Step("merging", merge_blocks, (plan.merge,), logs=True)
    yield Step("stride-loops", unify_stride_loops, logs=True, then=(simplify,))
    yield Step("constants", cache_constants, (plan.tile, plan.direct), logs=True)
    # Before the bursts, since fused regions share tiles.
    in_order = not (plan.gapped or plan.streamlined)  # such a dependence would cost the lanes
    yield Step("barriers", remove_barriers, (plan.roomy, in_order), logs=True)
    yield Step("strips", strip_mine, (plan.strip, plan.strip_length), logs=True)
    yield Step("versions", version_addresses, logs=True)
    yield Step("split", split_statements, logs=True)
    room = Room(plan.tile, plan.direct, not plan.overlap, plan.port_bits > 0)
    yield Step("bursts", make_bursts, (room,), True, (rejoin_statements, simplify))
    if plan.port_bits:
        yield Step("stacking", stack_tiles)
    if plan.streamlined:
        yield Step("choices", choose_after_loading)
    yield Step("short-loops", unroll_short_loops, (part, dsps, plan.copies))
    if plan.interchange:  # after the bursts, whose tiles then serve all rounds of these loops
        yield Step("interchange", interchange_loops, logs=True)


def _to_memories(plan: Plan, options: Options) -> Iterator[Step]:
    part, lutram, cores = options.target, options.lutram_bytes, options.cores or 1
    dsps = options.dsps // cores
    yield from _to_regions(plan.assumed, plan.lockstep)
    if plan.decoupling:
        if plan.merge:
            yield Step("merging", merge_blocks, (plan.merge,), logs=True)
        yield Step("short-loops", unroll_short_loops, (part, dsps, plan.copies))
        yield Step("decoupling", decouple_threads, (plan.decoupling, part), logs=True)
        yield Step("binding", bind_memories, (lutram, options.uram or 0))
        return
    if plan.stencil:
        limits = Budget(
            part, options.luts, dsps, options.brams, lutram, plan.lanes, bool(options.unroll), cores
        )
        yield Step("forwarding", forward_staged_data, logs=True, then=(simplify,))
        yield Step("stencil", make_stencil_pipeline, (limits,), logs=True)
        yield Step("binding", bind_memories, (lutram, options.uram or 0))
        return
    if plan.optimise:
        yield from _restructuring(plan, part, dsps)
    yield Step("private-values", keep_private_values, (), True, (split_webs, remove_dead_code))
    if plan.optimise:
        yield Step("narrow", narrow_thread_loops, logs=True)  # once no variable outlives a region
        if plan.merge:
            yield Step("presence", guard_absent_threads)
        if plan.roomy and options.level == 2:
            yield Step("partials", gather_updates, (plan.lanes, options.fast_math), logs=True)
            yield Step("residence", keep_atomics_on_chip, logs=True)
        if plan.port_bits:
            banks = min(plan.banks, plan.tile_banks)
            widths = Widths(plan.lanes, banks, plan.port_bits, options.burst == "loop")
            yield Step("widening", widen_ports, (widths, part), logs=True)
        pinned = plan.coarsen or bool(options.unroll)
        style = plan.coarsen, plan.gapped, plan.across_blocks, plan.fabric
        budget = LaneBudget(plan.lanes, pinned, plan.banks, plan.tile_banks, dsps, *style)
        yield Step("unroll", unroll_threads, (budget, part), logs=True)
        if plan.coarsen or plan.lockstep:
            yield Step("lane-arrays", spread_private_arrays, (plan.coarsen,))
        if plan.roomy:
            yield Step("motion", move_transfers, logs=True)
    yield Step("grid", add_grid_loops)
    if plan.optimise:
        yield Step("tables", hoist_loads, (not plan.overlap,), logs=True)
        yield Step("masked-writes", apply_masks, (cores == 1 and not plan.overlap,))
    if cores > 1:
        yield Step("dealing", deal_blocks, (cores, part), logs=True)
    if plan.overlap:
        yield Step("overlap", overlap_transfers, (part,), logs=True)
    if plan.port_bits:
        yield Step("wide-transfers", make_wide_transfers)
    if plan.optimise:
        yield Step("staging", stage_partitioned_copies)
    if plan.share:  # last, when every array's life is final
        yield Step("colouring", share_arrays, (lutram > 0,), logs=True)
    yield Step("binding", bind_memories, (lutram, options.uram or 0))


def _to_loops(plan: Plan, options: Options) -> Iterator[Step]:
    yield Step("thread-loops", make_thread_loops, (plan.optimise,))
    if plan.optimise:
        yield Step("rotation", rotate_lanes)
    if plan.lockstep:
        yield Step("lockstep", run_in_lockstep, logs=True)
    if plan.coarsen:
        yield Step("coarsening", coarsen_threads, (plan.converge,), logs=True)
    if plan.optimise and options.fast_math:
        yield Step("tree-sums", sum_as_trees, logs=True)
    if plan.optimise and options.level == 2:
        yield Step("requests", overlap_requests, logs=True)
    if plan.streamlined:
        yield Step("coalescing", coalesce_loops)
    if plan.fabric:
        yield Step("adders", bind_adders, logs=True)
    yield Step("pipelining", pipeline_innermost_loops)


def _to_functions(plan: Plan, options: Options, fallback: Kernel | None) -> Iterator[Step]:
    if plan.assumed:
        yield Step("fallback", add_fallback, (plan.assumed, fallback), logs=True)
    yield Step("ports", assign_ports, (options.target, options.depths), logs=True)
    if plan.optimise:
        yield Step("outlining", outline_tasks)
    if plan.decoupling:
        yield Step("cores", replicate_cores, (plan.decoupling.copies, "pipeline"))
    elif (options.cores or 1) > 1:
        yield Step("cores", replicate_cores, (options.cores,))


def _steps(plan: Plan, options: Options, fallback: Kernel | None = None) -> list[Step]:
    ending = _to_functions(plan, options, fallback)
    return [*_to_memories(plan, options), *_to_loops(plan, options), *ending]


def fallback_options(options: Options) -> Options:
    """A fallback leaves all the LUTRAM and URAM to the design that it stands beside."""
    return replace(options, level=1, unroll=1, lutram=0, uram=0)


_EVERYTHING = Plan(
    forward=True,
    merge=(1, 1, 1),
    coarsen=True,
    lockstep=True,
    streamlined=True,
    port_bits=1,
    overlap=True,
    fabric=True,
    assumed=((THREAD_IDX[0], 0),),
)
PASS_NAMES = (
    "frontend",
    *(step.name for step in _steps(_EVERYTHING, Options(cores=2, fast_math=True))),
    "decoupling",
    "stencil",
)


@dataclass(frozen=True)
class Stage:
    """The kernel as a pass left it, with all that has been said up to there."""

    step: Step | None  # None for the front end
    kernel: Kernel
    log: Log
    continued: list[Stage] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return self.step.name if self.step else "frontend"


class Builder:
    """Builds one kernel's designs. Each starts from where an earlier one had the same steps."""

    def __init__(self, kernel: Kernel, log: Log) -> None:
        self.kernel, self._start = kernel, Stage(None, kernel, log.copy())
        self.latest = [self._start]  # the stages of the last design, as far as it got

    def regions(self, assumed: Values = ()) -> Kernel:
        return self._run(_to_regions(assumed))[-1].kernel

    def memories(self, plan: Plan, options: Options) -> Kernel:
        """As far as it takes to count the BRAM."""
        return self._run(_to_memories(plan, options))[-1].kernel

    def remarks(self, plan: Plan, options: Options) -> list[Remark]:
        return self._run(_to_memories(plan, options))[-1].log.remarks

    def history(self, plan: Plan, options: Options) -> list[Stage]:
        """The last stage is the finished design."""
        fallback = None
        if plan.fallback:
            spare = plan.fallback, fallback_options(options)
            fallback = self._run([*_to_memories(*spare), *_to_loops(*spare)])[-1].kernel
        return self._run(_steps(plan, options, fallback))

    def _run(self, steps: Iterable[Step]) -> list[Stage]:
        history = self.latest = [self._start]
        for step in steps:
            last = history[-1]
            if not (stage := next((s for s in last.continued if s.step == step), None)):
                log = last.log.copy()
                last.continued.append(stage := Stage(step, step.run(last.kernel, log), log))
            history.append(stage)
        return history
