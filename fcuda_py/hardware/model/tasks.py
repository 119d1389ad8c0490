"""When the tasks of a dataflow region start and end.

A task that reads an array waits until its writer has ended. One that reads a stream runs beside
its writer, but takes no word before it is written: so a reader that needs the whole stream for
its first row overlaps with nothing. FIFOs are taken to be deep enough.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fcuda_py.hardware.model.circuit import Circuit, MemoryOp
from fcuda_py.hardware.model.cost import Cost, End
from fcuda_py.hardware.model.steps import Step, statements
from fcuda_py.ir.directives import Storage
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array, Space, Symbol


def is_fifo(symbol: Symbol, storage: Mapping[Array, Storage]) -> bool:
    if not isinstance(symbol, Array):
        return False
    return symbol.space is Space.STREAM or (symbol in storage and storage[symbol].fifo)


def stream_windows(
    circuit: Circuit, storage: Mapping[Array, Storage]
) -> dict[End, tuple[float, float]]:
    """When each FIFO is first and last used, as shares of a pipeline's iterations."""
    windows: dict[End, tuple[float, float]] = {}
    for array, accesses in circuit.by_array.items():
        for access in accesses if is_fifo(array, storage) else ():
            position = tuple(i.offset for i in access.index if array.space is Space.STREAM)
            end = End(array, position, access.is_store)
            first, last = _window(circuit, access)
            known = windows.get(end, (first, last))
            windows[end] = min(first, known[0]), max(last, known[1])
    return windows


def _window(circuit: Circuit, access: MemoryOp) -> tuple[float, float]:
    """A guard such as `row == 0` pins one loop's counter."""
    pinned = {}
    for node, holds in access.guard:
        zero = circuit.equalities.get(node)
        if holds and zero and len(zero.terms) == 1:
            ((counter, factor),) = zero.terms
            pinned[counter] = -zero.offset // factor
    first, last, share = 0.0, 1.0, 1.0
    for level in circuit.levels:
        if not level.trips:
            break
        share /= level.trips
        if (iteration := pinned.get(level.iteration)) is not None:
            first, last = first + iteration * share, last - (level.trips - 1 - iteration) * share
    return first, last


def overlap_tasks(tasks: Sequence[tuple[Step, Cost]], storage: Mapping[Array, Storage]) -> Cost:
    """The cost of a dataflow region, from those of its tasks."""
    region = Cost()
    written: dict[Symbol, float] = {}
    for step, cost in tasks:
        acts = effects_of(statements(step))
        start = max([written.get(symbol, 0.0) for symbol in acts.symbols], default=0.0)
        delay = stall = 0.0  # of the task's first use of a stream, and of its last
        for end, (first, last) in cost.windows.items():
            if not end.is_writer and (supply := region.windows.get(end._replace(is_writer=True))):
                delay = max(delay, supply[0] - start - first)
                stall = max(stall, supply[1] - start - last)
        stall = max(stall, delay)
        region.include(cost, start)
        for end, (first, last) in cost.windows.items():
            waits = [w for e, w in cost.windows.items() if not e.is_writer]
            is_after_reads = all(first >= window[1] for window in waits)
            late = stall if is_after_reads else delay
            region.windows[end] = start + first + late, start + last + stall
        finish = start + cost.cycles + stall
        written |= {symbol: finish for symbol in acts.writes if not is_fifo(symbol, storage)}
        region.cycles = max(region.cycles, finish)
    slowest = max([cost.cycles - cost.overlap for _, cost in tasks], default=0.0)
    region.overlap = max(region.cycles - slowest - 1, 0.0)
    return region
