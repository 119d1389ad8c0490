"""The sections of an explanation, in order."""

from __future__ import annotations

from collections.abc import Callable, Collection

from fcuda_py.explain.document import Document, Prose, Section, file_name
from fcuda_py.explain.record import Record
from fcuda_py.explain.sections.accesses import accesses
from fcuda_py.explain.sections.barriers import barriers
from fcuda_py.explain.sections.code import code
from fcuda_py.explain.sections.memory import memory
from fcuda_py.explain.sections.overview import overview
from fcuda_py.explain.sections.passes import passes
from fcuda_py.explain.sections.regions import regions
from fcuda_py.explain.sections.timeline import timeline
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.support.recursion import with_deep_stack

SECTIONS = {
    section.__name__: section
    for section in (overview, code, passes, regions, accesses, barriers, memory, timeline)
}


def explain(record: Record, only: Collection[str] = ()) -> Document:
    """`only` names the sections that are wanted, if not all are."""

    def work() -> Document:
        kernel = record.translation.source_kernel
        wanted = [tell for name, tell in SECTIONS.items() if name in only or not only]
        return Document(
            f"{kernel.name}, from {file_name(kernel.loc)}", [_told(t, record) for t in wanted]
        )

    return with_deep_stack(work)


def _told(tell: Callable[[Record], Section], record: Record) -> Section:
    try:
        return tell(record)
    except Refusal as refusal:  # such as a design too large to estimate
        reason = Prose(f"This section is left out: {refusal.diagnostic.message}.")
        return Section(tell.__name__, tell.__name__.capitalize(), [reason])
