"""Threads before a barrier, threads after it, and the elements between them."""

from __future__ import annotations

from fcuda_py.explain.document import Picture
from fcuda_py.explain.facts.witnesses import Meeting, Point, Touches
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures import svg

_SHOWN = 8  # elements, and threads on each side
_LEFT, _MIDDLE, _REACH = 205, 88, 68


def thread_name(thread: Point, rank: int) -> str:
    """`rank` is the number of axes that the block has."""
    axes = thread[::-1][:rank]
    return str(axes[0]) if rank == 1 else f"({','.join(map(str, axes))})"


def subscripts(element: Point) -> str:
    return "".join(f"[{index}]" for index in element)


def draw_meeting(meeting: Meeting, rank: int, array: str, deeds: tuple[str, str]) -> Picture:
    """`deeds` say what the threads do on each side."""
    touched = sorted(meeting.touches[0].keys() | meeting.touches[1].keys())
    start = max(touched.index(meeting.element) - _SHOWN // 2, 0)
    elements = touched[start : start + _SHOWN]
    sides = [
        _nearest(t, elements, w) for t, w in zip(meeting.touches, meeting.threads, strict=True)
    ]
    names = [*map(subscripts, elements), *(thread_name(t, rank) for side in sides for t in side)]
    pitch = max(max(map(len, names)) * svg.LETTER + 14, 46)
    lines: list[Markup] = []
    nodes = [svg.label(_LEFT - 14, _MIDDLE, array[-22:], "end")]

    def node(place: int, y: int, text: str, fill: str, chosen: bool, corner: int) -> None:
        x = _LEFT + place * pitch
        outline = {"stroke": svg.ALARM if chosen else svg.RULE, "stroke_width": 1 + chosen}
        nodes.append(svg.box(x + 3, y - 12, pitch - 6, 24, fill, "", rx=corner, **outline))
        nodes.append(svg.label(x + pitch / 2, y, text, "middle"))

    for side, sign in enumerate((-1, 1)):
        y, threads = _MIDDLE + sign * _REACH, sides[side]
        nodes.append(svg.label(_LEFT - 14, y, deeds[side], "end", svg.FAINT))
        for place, thread in enumerate(threads):
            is_witness = thread == meeting.threads[side]
            node(place, y, thread_name(thread, rank), svg.COMPUTE_FILL, is_witness, 12)
            for column, element in enumerate(elements):
                if thread in meeting.touches[side].get(element, ()):
                    chosen = is_witness and element == meeting.element
                    x1, x2 = (_LEFT + (n + 0.5) * pitch for n in (place, column))
                    stroke, width = (svg.ALARM, 2.5) if chosen else ("#a7b0bb", 1)
                    ends = x1, y - sign * 12, x2, _MIDDLE + sign * 12
                    lines.insert(
                        len(lines) if chosen else 0, svg.line(*ends, stroke, stroke_width=width)
                    )
    for place, element in enumerate(elements):
        node(place, _MIDDLE, subscripts(element), svg.NEUTRAL_FILL, element == meeting.element, 2)
    width = _LEFT + max(len(elements), *map(len, sides)) * pitch + 4
    return Picture("", svg.drawing(width, 2 * _MIDDLE, tag("g", lines), nodes), "")


def _nearest(touches: Touches, elements: list[Point], witness: Point) -> list[Point]:
    threads = sorted({thread for element in elements for thread in touches.get(element, ())})
    start = max(min(threads.index(witness) - _SHOWN // 2, len(threads) - _SHOWN), 0)
    return threads[start : start + _SHOWN]
