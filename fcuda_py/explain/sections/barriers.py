"""Each barrier: kept or removed, and the threads that meet across it."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.explain.document import Block, Card, Prose, Quote, Row, Section
from fcuda_py.explain.facts.witnesses import Witness, Witnesses
from fcuda_py.explain.pictures.meeting import draw_meeting, subscripts, thread_name
from fcuda_py.explain.record import Record
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Barrier
from fcuda_py.pipeline.plan import TiledPlan

_MOST_WITNESSES = 16
_HAZARDS = {"raw": "read after write", "war": "write after read", "waw": "write after write"}

_INTRODUCTION = (
    "In hardware a barrier is the end of one thread loop and the start of the next. The two can "
    "fuse unless a thread after the barrier depends on a higher thread before it: the fused loop "
    "would run those two in the wrong order. Such a pair, with the element that they share, is a "
    "witness that the barrier must stay."
)
_FOR_LANES = " This design does not rely on that, since it would cost the loop its lanes."


def barriers(record: Record) -> Section:
    kernel = record.after("regions")
    left = next((record.after(n) for n in ("barriers", "stencil") if record.ran(n)), kernel)
    places, kept = _places(kernel), _places(left)
    if not places:
        return Section("barriers", "Barriers", [Prose("The kernel has no barrier.")])
    witnesses = Witnesses(kernel, record.example, places.keys() - kept.keys())
    cards, plan = [], record.translation.plan
    for number, (loc, kind) in enumerate(places.items()):
        remarks = [remark for remark in record.remarks("barrier") if remark.loc == loc]
        inside: list[Block] = [Quote([loc], remarks)]
        if number < _MOST_WITNESSES:
            for_lanes = loc in kept and isinstance(plan, TiledPlan) and not plan.fuses_in_order
            inside += _evidence(witnesses.at(loc), loc in kept, for_lanes, record.example.block)
        title = f"Line {loc.line}" + (", within a warp" if kind == "warp" else "")
        cards.append(Card(title, inside, "kept" if loc in kept else "removed", loc not in kept))
    return Section("barriers", "Barriers", [Prose(_INTRODUCTION), Row(cards)])


def _places(kernel: Kernel) -> dict[Loc, str]:
    return {barrier.loc: barrier.kind for barrier in find(kernel.body, Barrier)}


def _evidence(witness: Witness | None, kept: bool, for_lanes: bool, block: Dim3) -> Iterator[Block]:
    if not witness:
        if kept:
            yield Prose(
                "No witness turns up in the first rounds of block 0. The barrier stays because "
                "the compiler has no proof for every launch, or cannot fuse the regions."
            )
        return
    crossing, meeting = witness.crossing, witness.meeting
    first, second, array = crossing.first, crossing.second, crossing.array.name
    hazard = _HAZARDS[crossing.hazard]
    if not meeting:
        yield Prose(
            f"A thread {_deed(first)} `{array}` at line {first.loc.line}, and another "
            f"{_deed(second)} `{second.array.name}` at line {second.loc.line} ({hazard}). "
            "Values that are known only at run time decide whether it is the same element."
        )
        return
    rank = 3 if block[2] > 1 else 2 if block[1] > 1 else 1
    a, b = (thread_name(thread, rank) for thread in meeting.threads)
    text = (
        f"Thread {a} {_deed(first)} `{array}{subscripts(meeting.element)}` at line "
        f"{first.loc.line}, and then thread {b} {_deed(second)} it at line {second.loc.line} "
        f"({hazard}){'' if witness.certain else ', if the data lead both there'}."
    )
    if crossing.in_thread_order:
        text += " The lower thread comes first, so one loop would keep this order."
        text += _FOR_LANES * for_lanes
    elif kept:
        text += f" In one loop, thread {b} would get there before thread {a}."
    else:
        text += f" The design renames `{array}` or does without it, so the two never meet."
    yield Prose(text)
    deeds = [f"line {s.loc.line} {_deed(s)} in thread" for s in (first, second)]
    yield draw_meeting(meeting, rank, array, (deeds[0], deeds[1]))


def _deed(access: Access) -> str:
    return "writes" if access.writes else "reads"
