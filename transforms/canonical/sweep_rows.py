"""Stack the blocks that each work along a row, and take their rows through the chip in strips.

    for (i = t; i < n; i += 32) A;  reduce;  for (i = t; i < n; i += 32) B
      =>   for (pass) for (strip) { load;  if (pass is 0) { A;  if (last strip) reduce }
                                           if (pass is 1) B;  store }

All passes of all blocks are then steps of one nest, so the transfers of a step can overlap with the
computation of another. Where a row is one strip, a single step runs every pass, and the row is
fetched and stored once. Within a strip, a round takes all the threads of all the rows, so a sum
comes back to the adder only after the others have had their turn.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from fcuda_py.analyses.memory.phases import LAP, Phase, program_of, row_algebra
from fcuda_py.analyses.memory.sweeps import Sweep, sweep_of
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.launch_bounds import bound_in_launch
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import (
    Code,
    all_of,
    binary,
    cast,
    ceiling,
    combine,
    const,
    loop,
    select,
    when,
)
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    effects_of,
    may_fault,
    on_chip_arrays,
    own_writes,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import BLOCK_IDX, FALSE, THREAD_IDX, TRUE, Call, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    add_dimensions,
    map_expressions,
    rewrite_expression,
    subexpressions,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import Assign, Barrier, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, Scalar
from fcuda_py.transforms.canonical.row_buffers import Turn, Use, in_row, row_buffers, without_faults

_CUT = Barrier("cut")
_FEW_ROWS = 16  # of which a step has the time to look for the longest


@dataclass(frozen=True)
class Strips:
    """What is on chip at a time."""

    rows: int  # at least 2, so that what a row keeps from step to step has slots
    length: int  # elements of each row
    keeps_rows: bool = True  # a row of one strip stays for all passes, which then need buffers each


def sweep_rows(kernel: Kernel, log: Log, strips: Strips) -> Kernel:
    """Restructure a kernel whose blocks have been split into teams, or say why not."""
    try:
        return RowSchedule(kernel, strips).kernel(log)
    except Unknown as reason:
        log.missed("rows", f"rows do not go through the chip in strips: {reason}", kernel.loc)
        return kernel


def _widest_stride(sweep: Sweep) -> int:
    return max([1, *(stream.stride for stream in sweep.streams)])


class RowSchedule:
    """Gives each phase its turn and each stream its buffer. Raises `Unknown` if it cannot."""

    def __init__(self, kernel: Kernel, strips: Strips) -> None:
        self._kernel, self._strips, self._team = kernel, strips, kernel.threads
        self._algebra = row_algebra(kernel)
        self.program = program_of(kernel, self._algebra)
        exists = binary("<", BLOCK_IDX[0], kernel.grid[0])  # the last stack may have rows to spare
        self._phases = [replace(p, guards=(exists, *p.guards)) for p in self.program.phases]
        self._sweeps = [sweep_of(phase, kernel, self._algebra) for phase in self._phases]
        if not any(sweep.iterations and sweep.streams for sweep in self._sweeps):
            raise Unknown("no loop runs along a row")
        # The lanes will lie along x: across the threads of a row, or across rows of one thread.
        self._row = THREAD_IDX[1 if self._team > 1 else 0]
        shared = (array for array in on_chip_arrays(kernel.body) if array.space is Space.SHARED)
        self._copies = {a: replace(a, shape=(strips.rows, *a.shape)) for a in shared}
        self._pass, self._strip = Var("pass", I32), Var("strip", I32)
        self._is_whole: Expr = Var("is_whole_row", BOOL) if strips.keeps_rows else FALSE
        self._is_last = Var("is_last_strip", BOOL)
        self._long = [sweep for sweep in self._sweeps if self._is_long(sweep)]
        self._strip_count = self._count_strips()
        self._turns = self._take_turns()
        streams = [
            Use(position, self._phases[position], stream, self._turns[position])
            for position, sweep in enumerate(self._sweeps)
            for stream in sweep.streams
        ]
        self.buffers = row_buffers(
            streams, self._phases, strips.rows, strips.keeps_rows, self._algebra
        )

    def _strip_length(self, sweep: Sweep) -> int:
        """The iterations in a strip: whole rounds, as many as its widest stream has room for."""
        return max(self._strips.length // (_widest_stride(sweep) * self._team), 1) * self._team

    def _most_iterations(self, sweep: Sweep) -> int:
        return self._algebra.ranges.of(sweep.iterations).high if sweep.iterations else self._team

    def _is_long(self, sweep: Sweep) -> bool:
        return self._most_iterations(sweep) > self._strip_length(sweep)

    def row_lengths(self) -> list[Expr]:
        """For each sweep, the most elements of a row that it goes along."""
        sweeps = ((sweep, sweep.iterations) for sweep in self._sweeps if sweep.iterations)
        return [self._in_any_row(count) * _widest_stride(sweep) for sweep, count in sweeps]

    def carried(self) -> list[Var]:
        """The variables that threads bring into a sweep, each of which will need slots."""
        sweeps = (
            p.stmt for p, sweep in zip(self._phases, self._sweeps, strict=True) if sweep.iterations
        )
        others = (p.stmt for n, p in enumerate(self._phases) if n not in self._formulas)
        return variables_among(frozenset().union(*map(exposed, sweeps)) & effects_of(others).writes)

    def _in_any_row(self, count: Expr) -> Expr:
        return bound_in_launch(count, self._kernel, self._algebra.ranges)

    def _count_strips(self) -> Expr:
        """The strips of the launch's longest row, at least 1."""
        counts: dict[Expr, None] = {}
        for sweep in self._long:
            assert sweep.iterations
            most = self._in_any_row(sweep.iterations)
            count = (binary("max", most, 1) - 1) / self._strip_length(sweep) + 1
            if not self._algebra.ranges.of(count).fits(I32):
                count = binary("min", count, I32.max)  # no buffer is that long
            counts[without_faults(cast(count, I32))] = None
        return combine("max", *counts) if counts else const(1)

    def _take_turns(self) -> list[Turn]:
        """A long sweep is a pass. Any other phase runs as the pass before it ends."""
        turns, passes = [], 0
        is_due = all_of(
            binary("==", counter, 0) for counter in self._levels() if counter is not LAP
        )
        for phase, sweep in zip(self._phases, self._sweeps, strict=True):
            in_lap = without_faults(phase.in_lap)
            if not self._is_long(sweep):
                rounds = -(-max(self._most_iterations(sweep), 1) // self._team)
                turns.append(Turn(all_of([in_lap, is_due]), const(0), rounds, self._team))
                continue
            in_pass: Expr = TRUE
            if len(self._long) > 1:
                in_pass = binary("==", self._pass, passes)
                in_pass = binary("||", self._is_whole, in_pass) if passes else in_pass
            rounds = self._strip_length(sweep) // self._team
            turns.append(Turn(all_of([in_lap, in_pass]), self._strip, rounds, self._team))
            is_due, passes = all_of([in_pass, self._is_last]), passes + 1
        return turns

    def _levels(self) -> dict[Var, tuple[str, Expr]]:
        """The counters of the steps, outermost first, each with its loop's name and count."""
        levels: dict[Var, tuple[str, Expr]] = {}
        if self.program.laps:
            levels[LAP] = "laps", without_faults(self.program.laps)
        if len(self._long) > 1:
            is_whole = binary("==", self._strip_count, 1) if self._strips.keeps_rows else FALSE
            levels[self._pass] = "passes", select(is_whole, const(1), const(len(self._long)))
        if self._long:
            levels[self._strip] = "strips", self._strip_count
        return levels

    def kernel(self, log: Log) -> Kernel:
        """The kernel of stacked blocks."""
        kernel, rows = self._kernel, self._strips.rows
        assert kernel.merging
        body = self._step()
        for counter, (name, count) in reversed(self._levels().items()):
            body = (replace(loop(counter, 0, count, body, name), loc=kernel.loc),)
        self._report(log)
        stacks = (kernel.grid[0] - 1) / rows + 1
        merging = replace(kernel.merging, grid=(stacks, *kernel.grid[1:]))
        block = (self._team, rows, 1) if self._team > 1 else (rows, 1, 1)
        return replace(kernel, body=body, block=block, merging=merging)

    def _report(self, log: Log) -> None:
        who = f"{self._team} threads" if self._team > 1 else "one thread"
        message = f"{self._strips.rows} rows, each of {who}, go through the chip together"
        log.applied("rows", message, self._kernel.loc)
        for each in self.buffers:
            name, length = each.array.name, each.buffer.shape[-1]
            size = " x ".join(map(str, each.buffer.shape))
            reads = any(use.stream.reads for use in each.uses)
            moved = " and ".join(
                verb for verb, is_made in (("read", reads), ("written", each.writers)) if is_made
            )
            message = f"'{name}' is {moved} in bursts, through a buffer of {size} elements"
            log.applied("burst", message, each.buffer.loc)
            if self._strips.keeps_rows and len({use.position for use in each.uses}) > 1:
                message = (
                    f"a row of '{name}' of up to {length} elements stays on chip between passes"
                )
                log.applied("kept-row", message, each.buffer.loc)

    def _step(self) -> Body:
        """One step: the formulas, and then each phase in its turn, between its transfers."""
        formulas = self._formulas
        columns, counting = self._columns()
        body = Code()
        if self._long:
            strips = body.let("strips", self._strip_count)
            if isinstance(self._is_whole, Var):
                body.append(Assign(self._is_whole, binary("==", strips, 1)))
            body.append(Assign(self._is_last, binary("==", self._strip + 1, strips)))
        tests = (Assign(name, all_of(guards)) for guards, name in self._guard_names.items())
        body += *self._stacked((*formulas.values(), *tests)), _CUT, *counting

        def stage(position: int) -> object:
            """Neighbours with the same turn and guards, and no streams, run as one."""
            if self._sweeps[position] != Sweep():
                return position
            return self._turns[position].is_due, self._phases[position].guards

        for _, group in groupby((n for n in range(len(self._phases)) if n not in formulas), stage):
            first, *others = group
            for each in self.buffers:
                if each.uses[0].position == first:
                    body += each.before(self._is_whole if self._long else TRUE)
            code = self._code([first, *others], columns.get(first))
            body += when(self._turns[first].is_due, *code, _CUT)
            for each in self.buffers:
                if each.uses[-1].position == first:
                    body += each.after()
        return tuple(body)

    @cached_property
    def _formulas(self) -> dict[int, Stmt]:
        """The assignments that each step can make again, by position. They then need no slots."""
        statements = walk(phase.stmt for phase in self._phases)
        assigned = Counter(v for stmt in statements for v in variables_among(own_writes(stmt)))
        assigned.update(variables_among(self.program.lasting))
        unknown, found = set(assigned), dict[int, Stmt]()
        for position, phase in enumerate(self._phases):
            stmt = phase.stmt
            if isinstance(stmt, Assign) and assigned[stmt.target] == 1:
                is_dear = any(isinstance(node, Call) for node in subexpressions(stmt.value))
                if not (is_dear or may_fault(stmt.value) or unknown & uses(stmt.value)):
                    unknown.remove(stmt.target)
                    found[position] = stmt
        return found

    @cached_property
    def _guard_names(self) -> dict[tuple[Expr, ...], Var]:
        """A name for the guards of each phase, unless only that phase may evaluate them."""
        safe = (phase.guards for phase in self._phases if not any(map(may_fault, phase.guards)))
        return {guards: Var("has_row", BOOL) for guards in dict.fromkeys(safe)}

    def _columns(self) -> tuple[dict[int, Expr], Body]:
        """Each sweep's iterations in this step's longest row, and the code that finds them."""
        row, rows = Var("row", I32), self._strips.rows
        names: dict[Expr, Var] = {}
        columns: dict[int, Expr] = {}
        for position, (phase, turn) in enumerate(zip(self._phases, self._turns, strict=True)):
            if not (longest := self._sweeps[position].iterations):
                continue
            if BLOCK_IDX[0] in uses(longest) and rows > _FEW_ROWS:
                longest = self._in_any_row(longest)
            count = turn.share_of(longest)
            if BLOCK_IDX[0] in uses(count):
                count = select(all_of(phase.guards), count, const(0))
            columns[position] = names.setdefault(in_row(count, row, rows), Var("columns", I32))
        varying = {count: name for count, name in names.items() if row in uses(count)}
        starts = tuple(Assign(name, const(0) if c in varying else c) for c, name in names.items())
        maxima = tuple(Assign(name, binary("max", name, count)) for count, name in varying.items())
        return columns, (*starts, loop(row, 0, rows, maxima, "longest")) if maxima else starts

    def _code(self, positions: list[int], columns: Expr | None) -> Body:
        """What the threads do in these phases, which are one sweep if it has `columns`."""
        phase, turn = self._phases[positions[0]], self._turns[positions[0]]
        sweep = self._sweeps[positions[0]]
        place: Expr = cast(THREAD_IDX[0], I32) if self._team > 1 else const(0)
        if not (columns and sweep.iterations and isinstance(source := phase.stmt, For)):
            code = tuple(self._phases[n].stmt for n in positions)
            if sweep.streams:
                code = self._on_chip(positions[0], code, phase.known, place)
            return self._guarded(phase, code)
        round_, column, loc = Var("round", I32), Var("column", I32), source.loc
        start, step = phase.known.close(source.start), phase.known.close(source.step)
        # No sum on the way to the counter may overflow where the counter itself does not.
        is_signed = source.counter.type.signed and self._algebra.ranges.of(start).low >= 0
        type = Scalar("int" if is_signed else "uint", max(source.counter.type.bits, 32))
        done = cast(turn.strip, type) * turn.rounds + cast(round_, type)
        counter = cast(cast(start, type) + done * cast(step, type), source.counter.type)
        code = self._on_chip(positions[0], source.body, phase.known.inside(source), column)
        code = Assign(source.counter, counter, loc=loc), *code
        if BLOCK_IDX[0] in uses(sweep.iterations):
            code = when(binary("<", column, turn.share_of(sweep.iterations)), *code)
        elif self._team > 1:
            code = when(binary("<", column, columns), *code)
        rounds = ceiling(columns, self._team)
        code = Assign(column, round_ * self._team + place, loc=loc), *code
        each_round = loop(round_, 0, rounds, (*self._guarded(phase, code), _CUT), source.name)
        return (replace(each_round, over="sweep", loc=loc),)

    def _on_chip(self, position: int, body: Body, known: Definitions, column: Expr) -> Body:
        """The body, with each stream's accesses sent to its buffer."""
        places: dict[tuple[object, Expr], Load] = {}
        for each in self.buffers:
            row = () if each.is_common else (cast(self._row, I32),)
            for stream in (use.stream for use in each.uses if use.position == position):
                for index, offset in stream.offsets:
                    at = column * stream.stride + self._algebra.expression(offset, I32)
                    places[stream.array, index] = Load(each.buffer, (*row, at), each.buffer.loc)

        def in_statement(stmt: Stmt, here: Definitions) -> Stmt:
            def moved(access: Load | Store) -> Load | None:
                return places.get((access.array, here.close(access.index[0])))

            def in_node(node: Expr) -> Expr:
                new = moved(node) if isinstance(node, Load) else None
                return new or node

            stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))
            if isinstance(stmt, Store) and (new := moved(stmt)):
                return replace(stmt, array=new.array, index=new.index)
            return stmt

        return rewrite_known(body, in_statement, known)

    def _guarded(self, phase: Phase, code: Body) -> Body:
        guard = self._guard_names.get(phase.guards) or all_of(phase.guards)
        return self._stacked((If(guard, code, loc=phase.stmt.loc),))

    def _stacked(self, body: Body) -> Body:
        """One block's code for each row of the stack, with shared arrays of its own."""
        row = cast(self._row, I32)
        block = BLOCK_IDX[0] * self._strips.rows + self._row
        return substitute_in(add_dimensions(body, self._copies, (row,)), {BLOCK_IDX[0]: block})
