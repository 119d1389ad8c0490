"""Where the time goes, and what the design takes of the chip."""

from __future__ import annotations

from dataclasses import asdict

from fcuda_py.explain.document import Block, Prose, Row, Section, Table
from fcuda_py.explain.pictures.timeline import draw_timeline
from fcuda_py.explain.record import Record

_MOST_LOOPS = 12


def timeline(record: Record) -> Section:
    model = record.model
    estimate, part = model.estimate, model.part
    blocks: list[Block] = []
    if estimate.cycles is None:
        blocks.append(Prose(f"The cycles depend on `{estimate.missing}`: give it with `--arg`."))
    else:
        milliseconds = estimate.cycles * part.period_ns / 1e6
        text = (
            f"The launch takes an estimated {estimate.cycles:,} cycles, or {milliseconds:,.3f} ms."
        )
        if model.bottleneck:
            text += f" The bottleneck is {model.bottleneck}."
        if estimate.bytes_moved:
            text += (
                f" Its {estimate.bytes_moved:,} bytes alone would keep off-chip memory busy for "
                f"{estimate.bandwidth_bound:,} cycles."
            )
        blocks.append(Prose(text))
        if (found := model.timeline()) and found.bars:
            blocks.append(draw_timeline(found, estimate.cycles))
    if estimate.assumptions:
        rows = [text.removeprefix("line ").split(": ", 1) for text in estimate.assumptions]
        blocks.append(Table(("design line", "assumption"), rows))
    firsts = {(loop.name, loop.line): loop for loop in reversed(estimate.loops)}  # of the cores
    longest = sorted(firsts.values(), key=lambda loop: -(loop.cycles or 0))[:_MOST_LOOPS]
    loops = [
        (
            loop.name,
            loop.line,
            f"{loop.interval or '-':}".removesuffix(".0"),
            "-" if loop.cycles is None else loop.cycles,
            loop.bottleneck,
        )
        for loop in sorted(longest, key=lambda loop: loop.line)
    ]
    resources = [
        (name.upper(), used, available, f"{used / available:.1%}" if available else "-")
        for name, used in asdict(estimate.area).items()
        for available in [getattr(part, name)]
    ]
    tables = [Table(("loop", "design line", "II", "cycles", "limited by"), loops)] if loops else []
    tables.append(Table(("resource", "estimate", f"on {part.name}", "share"), resources))
    note = f"{estimate.ports.bram18} of the BRAM18 are in AXI adapters, which `--bram` leaves out."
    return Section("timeline", "Time and resources", [*blocks, Row(tables), Prose(note)])
