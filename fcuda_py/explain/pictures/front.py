"""Cycles against size on logarithmic axes, with each design numbered and its flags beside."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures.svg import COMPUTE, FAINT, LETTER, drawing, label, line

_LEFT, _TOP, _WIDTH, _HEIGHT, _ROW = 80, 44, 460, 340, 20


class Dot(NamedTuple):
    cycles: int
    luts: int
    text: str


class _Scale:
    def __init__(self, values: Sequence[int], start: float, length: float) -> None:
        self._low = math.log10(max(min(values), 1)) - 0.15
        self._high = math.log10(max(*values, 1)) + 0.15
        self._start, self._length = start, length

    def place(self, value: float) -> float:
        share = (math.log10(max(value, 1)) - self._low) / (self._high - self._low)
        return round(self._start + share * self._length, 1)

    def ticks(self) -> Iterator[tuple[float, str]]:
        digits = (1, 2, 5) if self._high - self._low < 3 else (1,)
        for power in range(max(math.floor(self._low), 0), math.ceil(self._high)):
            for digit in digits:
                if self._low <= math.log10(digit) + power <= self._high:
                    unit = min(power // 3, 4)
                    text = f"{digit * 10 ** (power - 3 * unit)}{' kMGT'[unit]}"
                    yield self.place(digit * 10**power), text.strip()


def draw_front(title: str, dots: Sequence[Dot]) -> Markup:
    right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT
    across = _Scale([dot.luts for dot in dots], _LEFT, _WIDTH)
    up = _Scale([dot.cycles for dot in dots], bottom, -_HEIGHT)
    shapes = [label(_LEFT, 18, title), label(right, bottom + 34, "LUTs", "end", FAINT)]
    shapes.append(label(_LEFT - 8, _TOP - 8, "cycles", "end", FAINT))
    for x, text in across.ticks():
        shapes += line(x, _TOP, x, bottom), label(x, bottom + 14, text, "middle", FAINT)
    for y, text in up.ticks():
        shapes += line(_LEFT, y, right, y), label(_LEFT - 8, y, text, "end", FAINT)
    for number, dot in enumerate(dots, 1):
        x, y = across.place(dot.luts), up.place(dot.cycles)
        tip = tag("title", f"{dot.text}: {dot.cycles:,} cycles, {dot.luts:,} LUTs")
        shapes.append(tag("circle", tip, cx=x, cy=y, r=9, fill=COMPUTE, stroke="white"))
        shapes.append(label(x, y, str(number), "middle", "white", pointer_events="none"))
        row = _TOP + (number - 0.5) * _ROW
        shapes += (
            label(right + 36, row, str(number), "end", COMPUTE),
            label(right + 46, row, dot.text),
        )
    width = right + 60 + LETTER * max(len(dot.text) for dot in dots)
    return drawing(max(width, _LEFT + LETTER * len(title)), bottom + 50, *shapes)
