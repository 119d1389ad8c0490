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
from fcuda_py.pipeline.plan import bram18

_TITLE = "On-chip memory"
_LOWER_BUDGETS = 3
_MOST_LINES = 1500  # of all the designs, since each takes time to build and to estimate

_INTRODUCTION = (
    "An array is live from its declaration to its last read. Arrays that are live together "
    "interfere; others may share a memory, as variables share a register, and do where that is "
    "cheaper. If the result exceeds `--bram`, the compiler gives up optimisations until it fits."
)
_ALL_LIVE = "All tasks run at once, so every array and FIFO is always live, and none is shared."
_OVERLAPPED = "Tasks that overlap run at once, so all their arrays are live together."
_FRAMEWORK = (
    "The other designs are `-O1`'s, whose tasks run one after another and so can share memories. "
    "`-O2` would tune anew for each budget."
)


def memory(record: Record) -> Section:
    if not on_chip_arrays(record.before("binding").body):
        return Section("memory", _TITLE, [Prose("This design has no on-chip array.")])
    rungs: list[Record] = [record]
    notes: list[str] = []
    try:
        for rung in _falling(record):
            rungs.append(rung)
    except Refusal as refusal:
        reason = "; ".join([refusal.diagnostic.message, *refusal.diagnostic.notes])
        notes = [re.sub(r"--bram \d+", r"`\g<0>`", f"{reason}.")]
    if not any(bram18(rung.translation.kernel) for rung in rungs):
        notes = ["No BRAM is needed. With `--lutram 0`, small arrays would need it too."]
    blocks: list[Block] = [Prose(_INTRODUCTION)]
    if len(rungs) > 1:
        heading = "design", "BRAM18", "estimated cycles", "what it costs"
        shown = len(heading) - (not any(rung.remarks("budget") for rung in rungs))
        blocks.append(Table(heading[:shown], [_summary(rung)[:shown] for rung in rungs]))
        if record.translation.options.level > 1:
            notes.append(_FRAMEWORK)
    blocks += [*map(Prose, notes), Stepper(list(map(_card, rungs)))]
    return Section("memory", _TITLE, blocks)


def _falling(record: Record) -> Iterator[Record]:
    """Just too little for the design, and then half of what each design needs."""
    options, last = record.translation.options, record
    if options.level > 1:
        yield (last := record.at_level_1)
    lines = 0 if last is record else len(record.translation.listing.lines)
    for rung in range(_LOWER_BUDGETS):
        lines += len(last.translation.listing.lines)
        if not (used := bram18(last.translation.kernel)) or (rung and lines > _MOST_LINES):
            return
        yield (last := record.again(min(options.level, 1), used // 2 if rung else used - 1))


def _flags(record: Record) -> str:
    options = record.translation.options
    return f"-O{options.level}" + (f" --bram {options.bram}" if options.bram is not None else "")


def _summary(record: Record) -> list[str | int]:
    cycles = record.model.estimate.cycles
    losses = "; ".join(r.message.partition(", ")[2] for r in record.remarks("budget"))
    used = bram18(record.translation.kernel)
    return [_flags(record), used, "unknown" if cycles is None else cycles, losses or "-"]


def _card(record: Record) -> Card:
    allocation = find_allocation(record)
    blocks: list[Block] = [Remarks(record.remarks("budget", "share", "motion"))]
    if record.streams and allocation.memories:
        blocks += [Prose(_ALL_LIVE), draw_map(allocation)]
    elif allocation.memories:
        if any(r.applied for r in record.remarks("overlap")):
            blocks.append(Prose(_OVERLAPPED))
        name = re.sub(r"\W+", "-", f"interference {_flags(record)}".replace("bram ", "bram"))
        graph = draw_interference(allocation, name)
        blocks += [Row([draw_live_ranges(allocation), graph, draw_map(allocation)])]
    else:
        blocks.append(Prose("No on-chip array is left."))
    return Card(_flags(record), blocks)
