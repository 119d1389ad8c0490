"""The graph of regions, before and after restructuring."""

from __future__ import annotations

from fcuda_py.explain.document import Prose, Row, Section
from fcuda_py.explain.pictures.regions import draw_regions
from fcuda_py.explain.record import Record

_INTRODUCTION = (
    "Barriers and uniform control cut a block's program into regions, and each compute region "
    "becomes a loop over the threads. At first, lines that touch global memory (orange) "
    "stand amid the computation (blue). Restructuring gives them regions of their own, fuses "
    "regions where a barrier can go, and moves transfers out of the way."
)


def regions(record: Record) -> Section:
    before, after = (
        record.after("regions"),
        record.before("stencil", "overlap", "wide-transfers", "colouring", "binding"),
    )
    graphs = [
        draw_regions(before.body, "regions-before", "Before restructuring"),
        draw_regions(after.body, "regions-after", "After restructuring"),
    ]
    return Section("regions", "Regions", [Prose(_INTRODUCTION), Row(graphs)])
