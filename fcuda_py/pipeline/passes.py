"""The ordered passes of each -O level."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.diagnostics import Log, Remark
from fcuda_py.ir.expressions import THREAD_IDX
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.pipeline.plan import Plan
from fcuda_py.transforms.atomics.keep_atomics_on_chip import keep_atomics_on_chip
from fcuda_py.transforms.atomics.privatise_atomics import privatise_atomics
from fcuda_py.transforms.axi.legalise_memcpy import legalise_memcpy
from fcuda_py.transforms.axi.lower_transfers import lower_transfers
from fcuda_py.transforms.buffers.isolate_accesses import isolate_accesses, rejoin_statements
from fcuda_py.transforms.buffers.split_select_loads import split_select_loads
from fcuda_py.transforms.buffers.stack_tiles import stack_tiles
from fcuda_py.transforms.buffers.tile_accesses import Room, tile_accesses
from fcuda_py.transforms.canonical.assume_values import Values, assume_values
from fcuda_py.transforms.canonical.check_barriers import check_barriers
from fcuda_py.transforms.canonical.count_loops import count_loops
from fcuda_py.transforms.canonical.keep_warp_order import keep_warp_order
from fcuda_py.transforms.canonical.limit_launch import limit_launch
from fcuda_py.transforms.canonical.lower_collectives import lower_collectives
from fcuda_py.transforms.canonical.lower_waits import lower_waits
from fcuda_py.transforms.canonical.reconverge_warps import reconverge_warps
from fcuda_py.transforms.canonical.remove_exits import remove_exits
from fcuda_py.transforms.canonical.saturate_arithmetic import saturate_arithmetic
from fcuda_py.transforms.canonical.specialise_launch import specialise_launch
from fcuda_py.transforms.canonical.wrap_hashes import wrap_hashes
from fcuda_py.transforms.common.simplify import propagate, remove_dead_code, simplify
from fcuda_py.transforms.common.split_webs import split_webs
from fcuda_py.transforms.decoupling.decouple_threads import decouple_threads
from fcuda_py.transforms.functions.add_fallback import add_fallback
from fcuda_py.transforms.functions.assign_ports import assign_ports
from fcuda_py.transforms.functions.outline_tasks import outline_tasks
from fcuda_py.transforms.functions.replicate_cores import replicate_cores
from fcuda_py.transforms.grid.add_grid_loops import add_grid_loops
from fcuda_py.transforms.grid.deal_blocks import deal_blocks
from fcuda_py.transforms.grid.double_buffer import double_buffer
from fcuda_py.transforms.grid.hoist_loads import hoist_loads
from fcuda_py.transforms.grid.mask_stores import mask_stores
from fcuda_py.transforms.grid.move_transfers import move_transfers
from fcuda_py.transforms.lanes.expand_private_arrays import expand_private_arrays
from fcuda_py.transforms.lanes.vectorise_threads import LaneBudget, vectorise_threads
from fcuda_py.transforms.lanes.widen_ports import Widths, widen_ports
from fcuda_py.transforms.pipelines.bind_adders import bind_adders
from fcuda_py.transforms.pipelines.coarsen_threads import coarsen_threads
from fcuda_py.transforms.pipelines.flatten_pipelines import flatten_pipelines
from fcuda_py.transforms.pipelines.make_thread_loops import make_thread_loops
from fcuda_py.transforms.pipelines.overlap_requests import overlap_requests
from fcuda_py.transforms.pipelines.pipeline_loops import pipeline_loops
from fcuda_py.transforms.pipelines.reassociate_sums import reassociate_sums
from fcuda_py.transforms.pipelines.route_banks import route_banks
from fcuda_py.transforms.pipelines.run_in_lockstep import run_in_lockstep
from fcuda_py.transforms.regions.check_annotations import check_annotations, evaluate_sizes
from fcuda_py.transforms.regions.form_regions import form_regions
from fcuda_py.transforms.regions.predicate_barriers import predicate_barriers
from fcuda_py.transforms.restructure.cache_constants import cache_constants
from fcuda_py.transforms.restructure.coarsen_blocks import coarsen_blocks
from fcuda_py.transforms.restructure.forward_shared import forward_shared
from fcuda_py.transforms.restructure.remove_barriers import remove_barriers
from fcuda_py.transforms.restructure.split_live_ranges import split_live_ranges
from fcuda_py.transforms.restructure.strip_mine import strip_mine
from fcuda_py.transforms.restructure.unify_stride_loops import unify_stride_loops
from fcuda_py.transforms.restructure.unroll_barrier_loops import unroll_barrier_loops
from fcuda_py.transforms.restructure.version_addresses import version_addresses
from fcuda_py.transforms.stencil.sizing import Budget
from fcuda_py.transforms.stencil.stream_stencil import stream_stencil
from fcuda_py.transforms.storage.bind_storage import bind_storage
from fcuda_py.transforms.storage.share_memories import share_memories
from fcuda_py.transforms.threads.expand_scalars import expand_scalars
from fcuda_py.transforms.threads.guard_absent_threads import guard_absent_threads
from fcuda_py.transforms.threads.interchange_loops import interchange_loops
from fcuda_py.transforms.threads.tighten_bounds import tighten_bounds
from fcuda_py.transforms.threads.unroll_short_loops import unroll_short_loops


@dataclass(frozen=True)
class Step:
    """A pass with its settings. `then` are the clean-ups that it calls for."""

    name: str
    function: Callable[..., Kernel | tuple[Kernel, object]]
    settings: tuple[object, ...] = ()
    logs: bool = False
    then: tuple[Callable[[Kernel], Kernel], ...] = ()

    def run(self, kernel: Kernel, log: Log) -> tuple[Kernel, object]:
        result = self.function(kernel, *[log] * self.logs, *self.settings)
        kernel, fact = result if isinstance(result, tuple) else (result, None)
        for clean_up in self.then:
            kernel = clean_up(kernel)
        return kernel, fact


def _to_regions(assumed: Values, lockstep: bool = False) -> Iterator[Step]:
    """From one thread's code to a block's."""
    if assumed:
        yield Step("specialise", assume_values, (assumed,))
    # Before the check, since constants make conditions uniform.
    yield Step("launch", specialise_launch, then=(propagate, evaluate_sizes))
    yield Step("barrier-check", check_barriers, logs=True)  # while exits still show who is live
    yield Step("exits", remove_exits, then=(split_webs, simplify))
    yield Step("warp-order", keep_warp_order, logs=True)
    yield Step("waits", lower_waits, logs=True)
    yield Step("meetings", reconverge_warps, logs=True)
    tidy = specialise_launch, split_webs, simplify
    yield Step("collectives", lower_collectives, (lockstep,), then=tidy)
    yield Step("launch-limits", limit_launch)
    yield Step("counted-loops", count_loops, then=(split_webs, simplify))
    yield Step("hashes", wrap_hashes)  # after counting, or a counter would be one
    yield Step("saturation", saturate_arithmetic)  # once loops' counters have ranges
    yield Step("masks", predicate_barriers)
    yield Step("regions", form_regions)
    yield Step("annotations", check_annotations, logs=True)


def _restructuring(plan: Plan, part: Part, dsps: int) -> Iterator[Step]:
    if plan.streamlined:
        yield Step("rounds", unroll_barrier_loops, logs=True, then=(split_webs, simplify))
        yield Step("lives", split_live_ranges, logs=True)
    if plan.forward:
        yield Step("forwarding", forward_shared, logs=True, then=(simplify,))
    if plan.merge:
        yield Step("merging", coarsen_blocks, (plan.merge,), logs=True)
    yield Step("stride-loops", unify_stride_loops, logs=True, then=(simplify,))
    yield Step("constants", cache_constants, (plan.tile, plan.direct), logs=True)
    # Before the bursts, since fused regions share tiles.
    in_order = not (plan.gapped or plan.streamlined)  # such a dependence would cost the lanes
    yield Step("barriers", remove_barriers, (plan.roomy, in_order), logs=True)
    yield Step("strips", strip_mine, (plan.strip, plan.strip_length), logs=True)
    yield Step("versions", version_addresses, logs=True)
    yield Step("split", isolate_accesses, logs=True)
    room = Room(plan.tile, plan.direct, not plan.overlap, plan.port_bits > 0)
    yield Step("bursts", tile_accesses, (room,), True, (rejoin_statements, simplify))
    if plan.port_bits:
        yield Step("stacking", stack_tiles)
    if plan.streamlined:
        yield Step("choices", split_select_loads)
    yield Step("short-loops", unroll_short_loops, (part, dsps, plan.copies))
    if plan.interchange:  # after the bursts, whose tiles then serve all rounds of these loops
        yield Step("interchange", interchange_loops, logs=True)


def _to_memories(plan: Plan, options: Options) -> Iterator[Step]:
    part, lutram, cores = options.target, options.lutram_bytes, options.cores or 1
    dsps = options.dsps // cores
    yield from _to_regions(plan.assumed, plan.lockstep)
    if plan.decoupling:
        if plan.merge:
            yield Step("merging", coarsen_blocks, (plan.merge,), logs=True)
        yield Step("short-loops", unroll_short_loops, (part, dsps, plan.copies))
        yield Step("decoupling", decouple_threads, (plan.decoupling, part), logs=True)
        yield Step("binding", bind_storage, (lutram, options.uram or 0))
        return
    if plan.stencil:
        limits = Budget(
            part, options.luts, dsps, options.brams, lutram, plan.lanes, bool(options.unroll), cores
        )
        yield Step("forwarding", forward_shared, logs=True, then=(simplify,))
        yield Step("stencil", stream_stencil, (limits,), logs=True)
        yield Step("binding", bind_storage, (lutram, options.uram or 0))
        return
    if plan.optimise:
        yield from _restructuring(plan, part, dsps)
    yield Step("private-values", expand_scalars, (), True, (split_webs, remove_dead_code))
    if plan.optimise:
        yield Step("narrow", tighten_bounds, logs=True)  # once no variable outlives a region
        if plan.merge:
            yield Step("presence", guard_absent_threads)
        if plan.roomy and options.level == 2:
            yield Step("partials", privatise_atomics, (plan.lanes, options.fast_math), logs=True)
            yield Step("residence", keep_atomics_on_chip, logs=True)
        if plan.port_bits:
            banks = min(plan.banks, plan.tile_banks)
            widths = Widths(plan.lanes, banks, plan.port_bits, options.burst == "loop")
            yield Step("widening", widen_ports, (widths, part), logs=True)
        pinned = plan.coarsen or bool(options.unroll)
        style = plan.coarsen, plan.gapped, plan.across_blocks, plan.fabric
        budget = LaneBudget(plan.lanes, pinned, plan.banks, plan.tile_banks, dsps, *style)
        yield Step("unroll", vectorise_threads, (budget, part), logs=True)
        if plan.coarsen or plan.lockstep:
            yield Step("lane-arrays", expand_private_arrays, (plan.coarsen,))
        if plan.roomy:
            yield Step("motion", move_transfers, logs=True)
    yield Step("grid", add_grid_loops)
    if plan.optimise:
        yield Step("tables", hoist_loads, (not plan.overlap,), logs=True)
        yield Step("masked-writes", mask_stores, (cores == 1 and not plan.overlap,))
    if cores > 1:
        yield Step("dealing", deal_blocks, (cores, part), logs=True)
    if plan.overlap:
        yield Step("overlap", double_buffer, (part,), logs=True)
    if plan.port_bits:
        yield Step("wide-transfers", lower_transfers)
    if plan.optimise:
        yield Step("staging", legalise_memcpy)
    if plan.share:  # last, when every array's life is final
        yield Step("colouring", share_memories, (lutram > 0,), logs=True)
    yield Step("binding", bind_storage, (lutram, options.uram or 0))


def _to_loops(plan: Plan, options: Options) -> Iterator[Step]:
    yield Step("thread-loops", make_thread_loops, (plan.optimise,))
    if plan.optimise:
        yield Step("rotation", route_banks)
    if plan.lockstep:
        yield Step("lockstep", run_in_lockstep, logs=True)
    if plan.coarsen:
        yield Step("coarsening", coarsen_threads, (plan.converge,), logs=True)
    if plan.optimise and options.fast_math:
        yield Step("tree-sums", reassociate_sums, logs=True)
    if plan.optimise and options.level == 2:
        yield Step("requests", overlap_requests, logs=True)
    if plan.streamlined:
        yield Step("coalescing", flatten_pipelines)
    if plan.fabric:
        yield Step("adders", bind_adders, logs=True)
    yield Step("pipelining", pipeline_loops)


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
                last.continued.append(stage := Stage(step, step.run(last.kernel, log)[0], log))
            history.append(stage)
        return history
