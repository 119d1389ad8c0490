"""Give a constant trip count to a loop that the tests around it keep short.

    if (j + 3 < n) A; else for (q = j; q < n; q++) B
      =>   if (j + 3 < n) A; else for (r < 3) if (j + r < n) { q = j + r; B }

Such a loop takes the elements after the last whole vector. Now it can be unrolled, and its region
keeps its pipeline.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from fcuda_py.analyses.memory.accesses import contexts
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, bounds
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, int_value, loop
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, reads_memory, uses
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, replace_statements
from fcuda_py.ir.statements import Assign, For, If, Stmt, Threads
from fcuda_py.ir.types import I32, I64

_LONGEST_TAIL = 16  # the bytes of a vector


def count_tail_loops(kernel: Kernel, log: Log) -> Kernel:
    """Count from 0 each short loop that starts at another place in each thread."""
    sets, counted = Polyhedra(kernel), dict[int, Stmt]()
    regions = ((s, known) for s, known in walk_known(kernel.body) if isinstance(s, Threads))
    for stmt, context, known in (p for r, at in regions for p in contexts(r.body, at)):
        if not (isinstance(stmt, For) and _may_be_a_tail(stmt)):
            continue
        start, stop = known.close(stmt.start), known.close(stmt.stop)
        if not sets.algebra.is_uniform(start):
            with suppress(Unknown), bounded_effort():
                length = sets.algebra.value(stop) - sets.algebra.value(start)
                entered = context.under(binary("<", start, stop))
                trips = bounds(sets.image(entered, [length])[0], 0)
                if trips and trips.low < trips.high <= _LONGEST_TAIL:
                    counted[id(stmt)] = _counted(stmt, trips.high)
                    log.applied("tail", f"this loop runs at most {trips.high} times", stmt.loc)
    return replace(kernel, body=replace_statements(kernel.body, counted)) if counted else kernel


def _may_be_a_tail(tail: For) -> bool:
    is_fixed = effects(tail).writes.isdisjoint(uses(tail.start)) and not reads_memory(tail.start)
    is_plain = int_value(tail.step) == 1 and tail.counter.type.bits == 32
    return is_fixed and is_plain and not find(tail.body, For)


def _counted(tail: For, most: int) -> For:
    """The loop with `most` iterations, of which those past its end do nothing."""
    number, type = Var(f"{tail.counter.name}_in_tail", I32), tail.counter.type
    # In 64 bits, since the counter's type may not hold a value past the end.
    is_due = binary("<", cast(tail.start, I64) + number, cast(tail.stop, I64))
    place = Assign(tail.counter, tail.start + cast(number, type), loc=tail.loc)
    body = If(is_due, (place, *tail.body), loc=tail.loc)
    return replace(loop(number, 0, most, (body,), tail.name), loc=tail.loc)
