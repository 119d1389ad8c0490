"""Run each phase of a group of blocks as one pipeline, with its global accesses as streams.

    threads { s[z][t] = x[i] }  for (step) threads { ... }  threads { y[i] = s[z][t] }
      =>   dataflow { locate_x;  load_x;  compute;  store_y }

Each region takes the sweep that needs the fewest cycles: lanes across threads, lanes across blocks,
or one lane. Every task runs the loops over the grid, and the control around the regions, by itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.scalars.liveness import Live, rewrite_live
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.hardware.parts import Part
from fcuda_py.hardware.storage_costs import bram18_by_array
from fcuda_py.ir.build import cast, ceiling, combine, const, distance, int_value, unrolled, when
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.directives import Dependence, Schedule
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    may_fault,
    on_chip_arrays,
    own_reads,
    uses,
)
from fcuda_py.ir.expressions import GRID_DIM, THREAD_IDX, Array, Expr, Fetched, Load, Space, Var
from fcuda_py.ir.kernel import Kernel, Port
from fcuda_py.ir.rewrite import (
    distinct,
    expressions,
    find,
    outside_regions,
    placed,
    replace_statements,
    rewrite,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Barrier,
    Body,
    Dataflow,
    Declare,
    For,
    If,
    Receive,
    Send,
    Stmt,
    Store,
    Task,
    Threads,
    While,
)
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.axi.words import word_of
from fcuda_py.transforms.batching.banked_arrays import (
    BankedArray,
    Demand,
    Vector,
    demand_of,
    in_one_lane,
    without_chosen_indices,
)
from fcuda_py.transforms.batching.movers import Mover, mover_for
from fcuda_py.transforms.batching.streams import Site, Visit, check_order, find_sites
from fcuda_py.transforms.batching.sweeps import MEMBERS, Sweep, pipeline
from fcuda_py.transforms.common.iteration_space import block_axes, loops_over
from fcuda_py.transforms.common.simplify import without_dead_assignments
from fcuda_py.transforms.storage.bind_storage import bind_storage

_MOST_LANES = 32  # the marks of a vector fit an unsigned int
_MOST_COPIES = 9  # of a shared array: enough for a window of 3 x 3


@dataclass(frozen=True)
class _Phase:
    """A region, and how it runs."""

    region: Threads
    body: Body
    known: Definitions
    sweep: Sweep
    demand: Demand
    sites: list[Site]

    def cycles(self, copies: int) -> int:
        return self.sweep.vectors * self.demand.interval(copies)


@dataclass(frozen=True)
class BatchBudget:
    """What a batched design may take."""

    part: Part
    lanes: int
    brams: int
    lutram_bytes: int
    uram: int


def stream_phases(kernel: Kernel, log: Log, budget: BatchBudget) -> Kernel:
    """Build the tasks, with as many copies of the shared arrays as help and fit."""
    try:
        _check_control(kernel.body)
        return _fitted(kernel, budget).design(log)
    except Unknown as reason:
        raise Refusal("batching", f"blocks do not run in groups: {reason}", kernel.loc) from None


def _fitted(kernel: Kernel, budget: BatchBudget) -> _Builder:
    """The builder with the most copies of an array that fit, or with one."""
    ranges = Ranges(kernel)
    algebra = Algebra(ranges, frozenset(THREAD_IDX))
    touched = arrays_among(effects_of(kernel.body).symbols)
    widest = max((a.type.bytes for a in touched if a.space is Space.GLOBAL), default=1)
    most = min(budget.lanes, budget.part.port_bits // 8 // widest, _MOST_LANES)
    lanes = 1 << max(most.bit_length() - 1, 0)
    choices = [
        list(_sweeps(region, known.copy(), kernel, lanes, algebra))
        for region, known in walk_known(kernel.body)
        if isinstance(region, Threads)
    ]
    reads = max((phase.demand.interval(1) for own in choices for phase in own), default=1)
    for copies in range(min(reads, _MOST_COPIES), 0, -1):
        phases = [min(own, key=partial(_Phase.cycles, copies=copies)) for own in choices]
        builder = _Builder(kernel, phases, copies, budget, algebra)
        if builder.fits:
            break
    return builder


def _sweeps(
    region: Threads, known: Definitions, kernel: Kernel, lanes: int, algebra: Algebra
) -> Iterator[_Phase]:
    """The ways in which the region can run. One lane always can."""
    is_shared = all(a.space is Space.SHARED for a in on_chip_arrays(region.body))
    for across, count in ((0, lanes), (MEMBERS, lanes), (0, 1)) if is_shared else [(0, 1)]:
        sweep = Sweep.of(region, kernel, algebra.ranges, across, count)
        body = when(sweep.exists, *region.body)
        if across == 0 and sweep.lanes > 1:
            body = without_chosen_indices(body, known)
        sites = find_sites(replace(region, body=body), known)
        is_fed = not (sites and across)  # a stream's vectors lie along x
        if is_fed and (demand := demand_of(body, known, sweep, algebra)):
            yield _Phase(region, body, known, sweep, demand, sites)


class _Builder:
    def __init__(
        self,
        kernel: Kernel,
        phases: list[_Phase],
        copies: int,
        budget: BatchBudget,
        algebra: Algebra,
    ) -> None:
        self._kernel, self._phases, self._copies = kernel, phases, copies
        self._budget, self._algebra = budget, algebra
        check_order(list(self._visits()), algebra)
        shared = (a for a in on_chip_arrays(kernel.body) if a.space is Space.SHARED)
        self._arrays = {array: self._banked(array) for array in shared}
        counts = _visit_counts(kernel)
        self._movers = {
            site: mover_for(site, phase.sweep, algebra, counts.get(id(phase.region)))
            for phase in phases
            for site in phase.sites
        }
        self._memories, self.fits = self._declared()

    def _declared(self) -> tuple[Body, bool]:
        """The shared arrays' memories, and whether they fit. The smallest go to LUTRAM first."""
        budget = self._budget
        memories = [(copy, array) for array in self._arrays.values() for copy in array.copies]
        by_size = sorted((copy for copy, _ in memories), key=lambda a: a.size * a.type.bytes)
        movers = (
            s for m in self._movers.values() for b in (m.channels, *m.tasks.values()) for s in b
        )
        others = [stmt for stmt in find(movers, Declare) if isinstance(stmt.symbol, Array)]
        tried = []
        for count in range(len(by_size) + 1):
            own = tuple(
                array.declaration(copy, copy in by_size[:count]) for copy, array in memories
            )
            bare = _with_partitions(replace(self._kernel, body=(*others, *own)))
            brams = sum(
                bram18_by_array(bind_storage(bare, budget.lutram_bytes, budget.uram)).values()
            )
            tried.append((brams, own))
            if brams <= budget.brams or brams > tried[0][0]:
                break
        brams, own = min(tried, key=lambda pair: pair[0])
        return own, brams <= budget.brams

    def _visits(self) -> Iterator[Visit]:
        loops = [stmt for stmt in walk(self._kernel.body) if isinstance(stmt, For | While)]
        around = {id(r): id(loop) for loop in reversed(loops) for r in find(loop.body, Threads)}
        for number, phase in enumerate(self._phases):
            yield from (Visit(site, number, around.get(id(phase.region))) for site in phase.sites)

    def _banked(self, array: Array) -> BankedArray:
        """Memories with as many banks and copies as the phases that use the array can keep busy."""
        users = [phase for phase in self._phases if array in effects(phase.region).symbols]
        copies = (
            -(
                -sum(place.array is array for place in p.demand.reads)
                // p.demand.interval(self._copies)
            )
            for p in users
        )
        skewed = any(phase.sweep.across == MEMBERS and phase.sweep.lanes > 1 for phase in users)
        return BankedArray(array, max(p.sweep.lanes for p in users), max(1, *copies), skewed)

    def design(self, log: Log) -> Kernel:
        kernel, movers = self._kernel, self._movers
        tasks: dict[bool, list[Task]] = {False: [], True: []}
        for phase, site in ((p, site) for p in self._phases for site in p.sites):
            loc = site.statements[0].loc
            for name, code in movers[site].tasks.items():
                body = placed(code, loc)
                if name not in movers[site].whole:
                    body = self._for_each_group({id(phase.region): body}, Assert)
                tasks[site.writes].append(Task(name, without_dead_assignments(body), loc=loc))
        body = self._for_each_group({id(p.region): self._compute(p) for p in self._phases})
        compute = Task(
            "compute", (*self._memories, *without_dead_assignments(body)), loc=kernel.loc
        )
        channels = (channel for mover in movers.values() for channel in mover.channels)
        body = distinct((Dataflow((*channels, *tasks[False], compute, *tasks[True]), "phases"),))
        ports = self._ports()
        self._report(log)
        return _with_partitions(replace(kernel, body=body, ports=ports))

    def _for_each_group(self, code: Mapping[int, Body], *dropped: type[Stmt]) -> Body:
        """The grid's loops around the block's control, with `code` for some of the regions."""
        kernel = self._kernel
        assert kernel.merging

        def control(stmt: Stmt) -> Stmt | Body:
            is_memory = isinstance(stmt, Declare) and isinstance(stmt.symbol, Array)
            if is_memory or isinstance(stmt, (Barrier, *dropped)):
                return ()
            if isinstance(stmt, For | While):  # which keeps it apart from the pipeline inside
                return replace(stmt, schedule=replace(stmt.schedule, pipeline="off", unroll=1))
            return stmt

        marks = {id(p.region): Task("", (), loc=p.region.loc) for p in self._phases}
        body = rewrite(replace_statements(kernel.body, marks), control)
        body = replace_statements(body, {id(m): code.get(key, ()) for key, m in marks.items()})
        members, _ = kernel.merging.present[MEMBERS]
        return loops_over(block_axes(kernel), (members, *rewrite_live(body, _unless_idle)))

    def _compute(self, phase: _Phase) -> Body:
        """The phase's pipeline."""
        sweep, lane, coordinates = phase.sweep, Var("lane", I32), phase.sweep.coordinates()
        receive, send, accesses = _vector_accesses(phase.sites, self._movers, sweep, lane)
        body = replace_statements(phase.body, accesses)
        if sweep.lanes == 1:
            body = in_one_lane(body, self._arrays)
            body = substitute_in(body, sweep.thread(coordinates, const(0)) | {lane: const(0)})
        else:
            vector = Vector(sweep, coordinates, lane, self._arrays, self._algebra)
            body = vector.on_registers(body, phase.known, phase.demand)
            body = substitute_in(body, sweep.thread(coordinates, lane))
            body = *vector.before, unrolled(lane, sweep.lanes, body), *vector.after
        # No thread depends on another within a region.
        acts = effects_of(body)
        updated = (a for a in arrays_among(acts.reads & acts.writes) if a.space is Space.SHARED)
        schedule = Schedule(
            phase.demand.interval(self._copies),
            dependences=tuple(map(Dependence, updated)),
            flatten=False,
            flushes=bool(phase.sites),
        )
        levels = sweep.loops(coordinates, is_exact=not phase.sites)
        name = "across_blocks" if sweep.across == MEMBERS else "threads"
        setup, flat = pipeline(levels, (*receive, *body, *send), name, schedule)
        return *setup, replace(flat, over="threads", loc=phase.region.loc)

    def _ports(self) -> tuple[Port, ...]:
        """A port for each site, in place of its buffer's own."""
        read = effects_of(self._kernel.body).reads
        fetched = {v.element.array for v in read if isinstance(v, Fetched)}
        ports: list[Port] = []
        for port in self._kernel.ports:
            own = [mover for site, mover in self._movers.items() if site.array is port.parameter]
            if not own or port.parameter in fetched:
                ports.append(port)
            ports += (replace(port, parameter=m.port, interface=m.adapter) for m in own)
        if (
            sum(isinstance(port.parameter, Array) for port in ports)
            > self._budget.part.memory_ports
        ):
            raise Unknown("the part has fewer memory ports than the kernel has accesses")
        return tuple(ports)

    def _report(self, log: Log) -> None:
        assert self._kernel.block
        members = self._kernel.block[MEMBERS]
        log.applied("batching", f"each phase runs for {members} blocks at once", self._kernel.loc)
        for phase in self._phases:
            what = "blocks" if phase.sweep.across == MEMBERS else "threads"
            if phase.sweep.lanes > 1:
                log.applied(
                    "unroll", f"{phase.sweep.lanes} {what} run side by side", phase.region.loc
                )
            for site in phase.sites:
                message = f"'{site.array.name}' is streamed by a task of its own"
                log.applied("streams", message, site.statements[0].loc)


def _check_control(body: Body) -> None:
    """Raise `Unknown` unless every task can follow the control around the regions."""
    for stmt in walk(outside_regions(body)):
        tables = (a for a in arrays_among(own_reads(stmt)) if a.space is not Space.ARGUMENT)
        if isinstance(stmt, Store) or any(tables):
            raise Unknown("data, or the block, decides how often it comes to a barrier or a loop")


def _visit_counts(kernel: Kernel) -> dict[int, Expr]:
    """How often the launch comes to a region, by its `id`, where only counted loops lie around."""
    given = {symbol for port in kernel.ports for symbol in port.symbols} | set(GRID_DIM)
    groups = combine("*", const(1, I64), *(axis.stop for axis in block_axes(kernel)))
    counts: dict[int, Expr] = {}

    def within(body: Body, known: Definitions, visits: Expr) -> None:
        for stmt in body:
            if isinstance(stmt, Threads):
                counts[id(stmt)] = visits
            elif isinstance(stmt, For):
                start, stop, step = bounds = [known.close(e) for e in expressions(stmt)]
                is_settled = all(uses(e) <= given and not may_fault(e) for e in bounds)
                if is_settled and stop.type.bits == I32.bits and (by := int_value(step)):
                    trips = ceiling(cast(distance(start, stop), I64), by)
                    within(stmt.body, known.inside(stmt), visits * trips)
            known.step(stmt)

    within(kernel.body, Definitions(), groups)
    return counts


def _unless_idle(stmt: Stmt, after: Live) -> Stmt | Body:
    """Drop a `while` that only counts, where the task has no region in it."""
    is_bare = all(isinstance(s, Assign | Declare | For | If | While) for s in walk([stmt]))
    is_idle = isinstance(stmt, While) and is_bare and after.isdisjoint(effects(stmt).writes)
    return () if is_idle else stmt


def _with_partitions(kernel: Kernel) -> Kernel:
    """The kernel, with the banks that its declarations state."""
    declared = ((d.symbol, d.storage.partitions) for d in find(kernel.body, Declare))
    return replace(kernel, partitions={a: p for a, p in declared if isinstance(a, Array) and p})


def _vector_accesses(
    sites: list[Site], movers: Mapping[Site, Mover], sweep: Sweep, lane: Var
) -> tuple[Body, Body, dict[int, Stmt | Body]]:
    """The code before and after a vector's lanes, and what takes the place of each access."""
    before: list[Stmt] = []
    after: list[Stmt] = []
    accesses: dict[int, Stmt | Body] = {}
    for site in sites:
        fifo, i = movers[site].vectors, Var("lane", I32)
        word = word_of(fifo, f"{site.array.name}_vector")
        before.append(Declare(word))
        if site.writes:
            before.append(unrolled(i, fifo.word, (Store(word, (i,), const(0, word.type)),), "idle"))
            after.append(Send(fifo, word))
        else:
            before.append(Receive(word, fifo))
        for stmt in site.statements:
            if isinstance(stmt, Store):
                mark = Store(word, (lane + sweep.lanes,), const(1, word.type), loc=stmt.loc)
                accesses[id(stmt)] = Store(word, (lane,), stmt.value, loc=stmt.loc), mark
            elif isinstance(stmt, Assign):
                own = lane if fifo.word > 1 else const(0)
                accesses[id(stmt)] = replace(stmt, value=Load(word, (own,)))
    return tuple(before), tuple(after), accesses
