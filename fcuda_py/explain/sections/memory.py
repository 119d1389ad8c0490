"""On-chip arrays and their memories, as the budget falls."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fcuda_py.explain.document import Block, Card, Prose, Remarks, Row, Section, Stepper, Table
from fcuda_py.explain.facts.memories import find_allocation
from fcuda_py.explain.pictures.memories import draw_interference, draw_live_ranges, draw_map
from fcuda_py.explain.record import Record
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.effects import on_chip_arrays
from fcuda_py.plans import bram18

_TITLE = "On-chip memory"
_LOWER_BUDGETS = 3  # each is a whole translation

_INTRODUCTION = (
    "An array is live from its declaration to its last read. Arrays that are live together "
    "interfere; others may share a memory, as variables share a register, and do where that is "
    "cheaper. If the result exceeds `--bram`, the compiler gives up optimisations until it fits."
)


def memory(record: Record) -> Section:
    if not on_chip_arrays(record.before("binding").body):
        return Section("memory", _TITLE, [Prose("This design has no on-chip array.")])
    rungs: list[Record] = [record]
    closing: list[Block] = []
    try:
        for rung in _falling(record):
            rungs.append(rung)
    except Refusal as refusal:
        reason = "; ".join([refusal.diagnostic.message, *refusal.diagnostic.notes])
        closing = [Prose(re.sub(r"--bram \d+", r"`\g<0>`", f"{reason}."))]
    if not bram18(record.translation.kernel):
        closing = [Prose("No BRAM is needed. With `--lutram 0`, small arrays would need it too.")]
    heading = "budget", "BRAM18", "estimated cycles", "what it costs"
    table = [Table(heading, list(map(_summary, rungs)))] * (len(rungs) > 1)
    stepper = Stepper(list(map(_card, rungs)))
    return Section("memory", _TITLE, [Prose(_INTRODUCTION), *table, *closing, stepper])


def _falling(record: Record) -> Iterator[Record]:
    """Just too little for the design, and then half of what each design needs."""
    for rung in range(_LOWER_BUDGETS):
        if not (used := bram18(record.translation.kernel)):
            return
        yield (record := record.under_budget(used // 2 if rung else used - 1))


def _budget(record: Record) -> str:
    bram = record.translation.options.bram
    return "no limit" if bram is None else f"--bram {bram}"


def _summary(record: Record) -> list[str | int]:
    cycles = record.model.estimate.cycles
    losses = "; ".join(r.message.partition(", ")[2] for r in record.remarks("budget"))
    used = bram18(record.translation.kernel)
    return [_budget(record), used, "unknown" if cycles is None else cycles, losses or "-"]


def _card(record: Record) -> Card:
    allocation, bram = find_allocation(record), record.translation.options.bram
    blocks: list[Block] = [Remarks(record.remarks("budget", "share", "motion"))]
    if allocation.memories:
        graph = draw_interference(allocation, "interference" + f"-bram{bram}" * (bram is not None))
        blocks += [Row([draw_live_ranges(allocation), graph, draw_map(allocation)])]
    else:
        blocks.append(Prose("No on-chip array is left."))
    return Card(_budget(record), blocks)
