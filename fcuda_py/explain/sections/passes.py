"""Each pass: what it asks, in the words of its own module, and what it changed."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterator
from itertools import pairwise

from fcuda_py.explain.document import Block, Card, Code, Diff, Prose, Remarks, Section, Stepper
from fcuda_py.explain.record import Record
from fcuda_py.explain.spelling import program_text
from fcuda_py.pipeline.manager import Snapshot

_FRONT_END = (
    "The kernel as one thread runs it: typed, with every call inlined, and with each pointer "
    "turned into an array and an index."
)


def passes(record: Record) -> Section:
    first = record.translation.history[0]
    before = program_text(first.kernel.body)
    cards = [Card(first.name, [Prose(_FRONT_END), Code(before)])]
    for previous, stage in pairwise(record.translation.history):
        is_same = stage.kernel.body == previous.kernel.body
        after = before if is_same else program_text(stage.kernel.body)
        remarks = [remark for remark in stage.log.remarks if remark not in previous.log.remarks]
        blocks = [*_lesson(stage), Remarks(remarks), Diff(before, after)]
        cards.append(Card(stage.name, blocks, "unchanged" if before == after else ""))
        before = after
    introduction = (
        "Each pass takes the kernel that the one before left. In these listings `threads { }` is a "
        "region that every thread of the block runs, and `load` and `store` are transfers."
    )
    return Section("passes", "The passes", [Prose(introduction), Stepper(cards)])


def _lesson(stage: Snapshot) -> Iterator[Block]:
    docstring = stage.step and inspect.getdoc(inspect.getmodule(stage.step.definition.function))
    for paragraph in (docstring or "").split("\n\n"):
        is_code = paragraph.startswith(" ") or "  =>  " in paragraph
        yield Code(textwrap.dedent(paragraph)) if is_code else Prose(" ".join(paragraph.split()))
