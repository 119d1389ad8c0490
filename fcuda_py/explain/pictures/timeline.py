"""Tasks against time."""

from __future__ import annotations

import math

from fcuda_py.explain.document import Picture, shortened
from fcuda_py.explain.facts.schedule import Task, Timeline
from fcuda_py.explain.pictures import svg

_COLOURS = {"load": svg.TRANSFER, "compute": svg.COMPUTE, "store": svg.STORE}
_WIDTH, _ROW, _TOP = 760, 22, 26
_CELLS = 60  # in text
_MOST_TASKS = 30


def draw_timeline(timeline: Timeline, cycles: int) -> Picture:
    """`cycles` are those of the whole launch."""
    tasks = list(dict.fromkeys(bar.task for bar in timeline.bars))
    busiest = sorted(tasks, key=lambda task: -task.cycles)[:_MOST_TASKS]
    tasks = [task for task in tasks if task in busiest]
    names = [shortened(task.name, 26) for task in tasks]
    longest = max(map(len, names))
    left, scale = longest * svg.LETTER + 14, _WIDTH / timeline.end
    bottom = _TOP + len(tasks) * _ROW
    shapes = [svg.label(left + _WIDTH + 52, 12, "busy", "end", svg.FAINT)]
    for tick in _ticks(timeline.end):
        x = left + tick * scale
        shapes += [
            svg.line(x, _TOP - 4, x, bottom),
            svg.label(x, 12, f"{tick:,}", "middle", svg.FAINT),
        ]
    rows = []
    for row, (task, name) in enumerate(zip(tasks, names, strict=True)):
        y, cells = _TOP + (row + 0.5) * _ROW, [" "] * _CELLS
        weight = "bold" if task is busiest[0] else None
        shapes.append(svg.label(left - 8, y, name, "end", font_weight=weight))
        shapes.append(
            svg.label(left + _WIDTH + 52, y, _share(task, cycles), "end", font_weight=weight)
        )
        for bar in (bar for bar in timeline.bars if bar.task is task):
            width = max((bar.end - bar.start) * scale - 0.7, 0.7)
            tip = f"{bar.end - bar.start:,.0f} cycles"
            shapes.append(
                svg.box(left + bar.start * scale, y - 8, width, 16, _COLOURS[task.kind], tip)
            )
            first, end = (int(t / timeline.end * _CELLS) for t in (bar.start, bar.end))
            cells[first : max(end, first + 1)] = "#" * max(end - first, 1)
        rows.append(f"{name:>{longest}} |{''.join(cells)}| {_share(task, cycles):>4}")
    whole = timeline.end >= 0.99 * cycles
    caption = (
        f"{'All' if whole else 'The first'} {cycles if whole else timeline.end:,.0f} cycles. "
        "A bar is the task's mean time for one run; the figure is its share of the whole launch."
    )
    return Picture(caption, svg.drawing(left + _WIDTH + 58, bottom + 6, shapes), "\n".join(rows))


def _share(task: Task, cycles: int) -> str:
    return f"{min(task.cycles / cycles, 1):.0%}"


def _ticks(end: float) -> range:
    unit = 10 ** max(math.floor(math.log10(end / 8)), 0)
    step = next(unit * factor for factor in (1, 2, 5, 10) if end / (unit * factor) <= 8)
    return range(0, int(0.97 * end) + 1, step)
