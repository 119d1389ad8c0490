"""The main figures, and the launch that they are for."""

from __future__ import annotations

from fcuda_py.explain.document import Block, Prose, Section, Table
from fcuda_py.explain.example import Example
from fcuda_py.explain.record import Record
from fcuda_py.pipeline.plan import bram18

_ORIGINS = {"given": "", "file": " from the file's launch", "assumed": " assumed"}
_FORMS = {  # by the first of these passes that has run
    "stencil": "one scan",
    "decoupling": "decoupled threads",
    "bursts": "tiles",
    "regions": "thread loops",
}


def overview(record: Record) -> Section:
    translation, estimate = record.translation, record.model.estimate
    options, part = translation.options, record.model.part
    block = translation.source_kernel.block
    bursts, barriers = record.remarks("burst"), record.remarks("barrier")
    budget = "" if options.bram is None else f" of {options.bram}"
    rows = [
        ("Design", f"-O{options.level} for {part.name} at {part.clock_mhz:g} MHz"),
        ("Form", next(words for name, words in _FORMS.items() if record.ran(name))),
        ("Block", "{} x {} x {}".format(*block) if block else "set at run time"),
        ("Estimated cycles", f"{estimate.cycles:,}" if estimate.cycles is not None else "unknown"),
        ("BRAM18 for buffers", f"{bram18(translation.kernel)}{budget}"),
    ]
    for name, remarks, words in (
        ("Bursts", bursts, ("made", "missed")),
        ("Barriers", barriers, ("removed", "kept")),
    ):
        applied = sum(remark.applied for remark in remarks)
        counts = zip((applied, len(remarks) - applied), words, strict=True)
        if remarks:
            rows.append((name, ", ".join(f"{n} {word}" for n, word in counts if n)))
    blocks: list[Block] = [Table((), rows)]
    if record.model.bottleneck:
        blocks.append(Prose(f"The bottleneck is {record.model.bottleneck}."))
    return Section("overview", "Overview", [*blocks, Prose(_launch(record.example))])


def _launch(example: Example) -> str:
    parts = []
    for origin, words in _ORIGINS.items():
        values = ((name, v.value) for name, (v, of) in example.settings.items() if of == origin)
        if listed := ", ".join(f"`{name} = {_figure(value)}`" for name, value in values):
            parts.append(listed + words)
    launch = f" Figures and pictures are for {'; '.join(parts)}." if parts else ""
    advice = " Choose others with `--grid` and `--arg`." if parts else ""
    return f"Cycles and resources are estimates, not results of synthesis.{launch}{advice}"


def _figure(value: int | float) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
