"""The graph of regions, before and after restructuring."""

from __future__ import annotations

from fcuda_py.explain.document import Block, Prose, Row, Section
from fcuda_py.explain.pictures.regions import draw_regions
from fcuda_py.explain.pictures.tasks import draw_tasks
from fcuda_py.explain.record import Record
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Dataflow

_INTRODUCTION = (
    "Barriers and uniform control cut a block's program into regions, and each compute region "
    "becomes a loop over the threads. At first, lines that touch global memory (orange) "
    "stand amid the computation (blue). Restructuring gives them regions of their own, fuses "
    "regions where a barrier can go, and moves transfers out of the way."
)
_STREAMS = (
    "In this design the regions then give way to tasks that all run at once, with FIFOs between "
    "them, and that serve the whole grid."
)
_MERGED = (
    "In this design, neighbouring blocks are merged first: `threadIdx` and `blockIdx` then speak "
    "of the merged block, and `merged_x` counts its parts."
)


def regions(record: Record) -> Section:
    graphs = [draw_regions(record.after("regions").body, "regions-before", "Before restructuring")]
    blocks: list[Block] = [Prose(_INTRODUCTION)]
    if record.streams and (streaming := find(record.before("binding").body, Dataflow)):
        graphs.append(draw_tasks(streaming[0], "regions-after", "After restructuring"))
        blocks.append(Prose(_STREAMS))
    else:
        after = record.before("overlap", "wide-transfers", "colouring", "binding")
        graphs.append(draw_regions(after.body, "regions-after", "After restructuring"))
        if after.merging:
            blocks.append(Prose(_MERGED))
    return Section("regions", "Regions", [*blocks, Row(graphs)])
