"""A region as one pipeline: the sweeps that it can take, and the code for one of them.

for (each vector) { receive its loads;  read the banks;  lanes;  write the banks;  send its stores }
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.ir.build import Code, const, registers, unrolled, when
from fcuda_py.ir.directives import Dependence, Schedule
from fcuda_py.ir.effects import arrays_among, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import replace_statements, substitute_in
from fcuda_py.ir.statements import Assign, Body, Declare, Receive, Send, Stmt, Store, Threads
from fcuda_py.ir.types import I32
from fcuda_py.transforms.axi.words import word_of
from fcuda_py.transforms.batching.banked_arrays import (
    BankedArray,
    Demand,
    Vector,
    demand_of,
    with_own_accesses,
)
from fcuda_py.transforms.batching.streams import Pattern, Stream, find_sites, streams_of
from fcuda_py.transforms.batching.strides import without_chosen_indices
from fcuda_py.transforms.batching.sweeps import MEMBERS, Sweep, pipeline

_ROTATION = 1.2  # times the cycles: lanes across blocks cost logic at each access to a skewed array


@dataclass(frozen=True)
class Phase:
    """A region, and how it runs."""

    region: Threads
    body: Body
    known: Definitions
    sweep: Sweep
    demand: Demand
    streams: list[Stream]

    def interval(self, copies: int) -> int:
        """The cycles for each vector, if each shared array may have so many copies."""
        return max([self.demand.interval(copies), *(stream.pieces for stream in self.streams)])

    def cost(self, copies: int) -> float:
        cycles = self.sweep.vectors * self.interval(copies)
        return cycles * _ROTATION if self.sweep.across == MEMBERS else cycles


def phases_for(
    region: Threads,
    known: Definitions,
    kernel: Kernel,
    lanes: int,
    word: int,
    apart: frozenset[Array],
    algebra: Algebra,
) -> Iterator[Phase]:
    """The ways in which the region can run. A stream's vectors lie along x, and fit a `word`."""
    ways = [(0, lanes), (MEMBERS, lanes), (0, 1)]
    if any(array.space is Space.GLOBAL for array in arrays_among(effects_of(region.body).symbols)):
        ways = [(0, min(lanes, word)), (0, 1)]
    if any(array.space is not Space.SHARED for array in on_chip_arrays(region.body)):
        ways = [(0, 1)]
    for across, count in ways:
        sweep = Sweep.of(region, kernel, algebra.ranges, across, count)
        body = when(sweep.exists, *region.body)
        if across == 0 and sweep.lanes > 1:
            body = without_chosen_indices(body, known, Space.SHARED)
        demand = demand_of(body, known, sweep, apart, algebra)
        streams = streams_of(find_sites(body, known), sweep, algebra)
        # Lanes that take turns at an array are worth having only for their bursts.
        has_bursts = any(stream.pattern is Pattern.RUN for stream in streams)
        if has_bursts or not demand.is_serial:
            yield Phase(region, body, known, sweep, demand, streams)
        if has_bursts:
            return


def indexed_by_block(
    region: Threads, known: Definitions, kernel: Kernel, algebra: Algebra
) -> set[Array]:
    """The shared arrays of which the same thread of two blocks may use different elements."""
    sweep = Sweep.of(region, kernel, algebra.ranges, MEMBERS, kernel.threads)
    return demand_of(region.body, known, sweep, frozenset(), algebra).irregular


def phase_pipeline(
    phase: Phase,
    copies: int,
    arrays: dict[Array, BankedArray],
    fifos: Mapping[Stream, Array],
    algebra: Algebra,
) -> Body:
    """The phase's loop, on these memories and FIFOs."""
    sweep, lane, coordinates = phase.sweep, Var("lane", I32), phase.sweep.coordinates()
    ends = _StreamEnds(sweep.lanes, lane)
    for stream in phase.streams:
        ends.add(stream, fifos[stream])
    body = replace_statements(phase.body, ends.accesses)
    irregular = {array: arrays[array] for array in phase.demand.irregular}
    body = with_own_accesses(body, phase.known, irregular)
    if sweep.lanes == 1:
        body = substitute_in(body, sweep.thread(coordinates, const(0)) | {lane: const(0)})
    else:
        vector = Vector(sweep, coordinates, lane, arrays, algebra)
        body = vector.on_registers(body, phase.known, phase.demand)
        body = substitute_in(body, sweep.thread(coordinates, lane))
        body = *vector.before, unrolled(lane, sweep.lanes, body), *vector.after
    # No thread depends on another within a region.
    acts = effects_of(body)
    updated = (a for a in arrays_among(acts.reads & acts.writes) if a.space is Space.SHARED)
    schedule = Schedule(
        phase.interval(copies),
        dependences=tuple(map(Dependence, updated)),
        flatten=False,
        flushes=bool(phase.streams),
    )
    levels = sweep.loops(coordinates, is_exact=not phase.streams)
    name = "across_blocks" if sweep.across == MEMBERS else "threads"
    setup, flat = pipeline(levels, (*ends.before, *body, *ends.after), name, schedule)
    return *setup, replace(flat, over="threads", loc=phase.region.loc)


class _StreamEnds:
    """The code before and after a vector's lanes, and what stands in for each global access."""

    def __init__(self, lanes: int, lane: Var) -> None:
        self._lanes, self._lane = lanes, lane
        self.before, self.after = Code(), Code()
        self.accesses: dict[int, Stmt | Body] = {}

    def add(self, stream: Stream, fifo: Array) -> None:
        values = self._stored(stream, fifo) if stream.site.writes else self._loaded(stream, fifo)
        for offset, site in stream.fields.items():
            own = self._lane * stream.pieces + offset if values.size > 1 else const(0)
            for stmt in site.statements:
                if isinstance(stmt, Assign):
                    self.accesses[id(stmt)] = replace(stmt, value=Load(values, (own,)))
                elif isinstance(stmt, Store):
                    mark = Store(
                        values, (own + values.size // 2,), const(1, fifo.type), loc=stmt.loc
                    )
                    self.accesses[id(stmt)] = Store(values, (own,), stmt.value, loc=stmt.loc), mark

    def _registers(self, stream: Stream, fifo: Array) -> Array:
        """What holds the whole vector."""
        name = f"{stream.site.array.name}_vector"
        values, declaration = registers(name, fifo.type, (stream.pieces * fifo.word,))
        if stream.pieces == 1:
            declaration = Declare(values := word_of(fifo, name))
        self.before.append(declaration)
        return values

    def _each_element(self, count: int, target: Array, at: int, source: Array, start: int) -> Stmt:
        i = Var("i", I32)
        return unrolled(i, count, (Store(target, (i + at,), Load(source, (i + start,))),), "copy")

    def _loaded(self, stream: Stream, fifo: Array) -> Array:
        values = self._registers(stream, fifo)
        if stream.pieces == 1:
            self.before.append(Receive(values, fifo))
            return values
        for start in range(0, values.size, fifo.word):
            piece = word_of(fifo, "piece")
            keep = self._each_element(fifo.word, values, start, piece, 0)
            self.before += Declare(piece), Receive(piece, fifo), keep
        return values

    def _stored(self, stream: Stream, fifo: Array) -> Array:
        """Registers for the values, and then for as many marks."""
        values, i, lanes = self._registers(stream, fifo), Var("i", I32), self._lanes
        zero: Expr = const(0, fifo.type)
        self.before.append(unrolled(i, values.size, (Store(values, (i,), zero),), "idle"))
        if stream.pieces == 1:
            self.after.append(Send(fifo, values))
            return values
        for start in range(0, values.size // 2, lanes):
            piece = word_of(fifo, "piece")
            own = self._each_element(lanes, piece, 0, values, start)
            marks = self._each_element(lanes, piece, lanes, values, start + values.size // 2)
            self.after += Declare(piece), own, marks, Send(fifo, piece)
        return values
