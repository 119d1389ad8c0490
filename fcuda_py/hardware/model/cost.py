"""The time that a piece of a design takes, with where it goes and what it moves."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fcuda_py.hardware.dram import Moved
from fcuda_py.hardware.model.bursts import Way
from fcuda_py.hardware.model.steps import Step
from fcuda_py.ir.expressions import Array

_NOTHING = Moved()


class End(NamedTuple):
    """One end of one FIFO."""

    array: Array
    position: tuple[int, ...]  # in an array of streams
    is_writer: bool


@dataclass
class Cost:
    cycles: float = 0.0
    overlap: float = 0.0  # of those, the cycles during which its next run may already go on
    spent: dict[Step, float] = field(default_factory=dict)  # cycles in each step
    iterations: dict[Step, float] = field(default_factory=dict)
    moved: dict[Way, Moved] = field(default_factory=dict)
    windows: dict[End, tuple[float, float]] = field(default_factory=dict)  # first and last use

    def include(self, other: Cost, start: float, times: float = 1.0) -> None:
        """Count `other` as running `times` times from `start` on. The cycles are the caller's."""
        _add(self.spent, other.spent.items(), times)
        _add(self.iterations, other.iterations.items(), times)
        for way, moved in other.moved.items():
            self.move(way, moved, times)
        last_start = start + (other.cycles - other.overlap) * max(times - 1, 0)
        for end, (first, last) in other.windows.items():
            earlier = self.windows.get(end)
            self.windows[end] = earlier[0] if earlier else start + first, last_start + last

    def move(self, way: Way, moved: Moved, times: float = 1.0) -> None:
        self.moved[way] = self.moved.get(way, _NOTHING).plus(moved, times)

    def append(self, other: Cost, times: float = 1.0) -> None:
        """Run `other` that many times after this, each run as early as the one before allows."""
        if times > 0:
            start = self.cycles - self.overlap
            self.include(other, start, times)
            self.cycles = start + (other.cycles - other.overlap) * times + other.overlap
            self.overlap = other.overlap


def _add(totals: dict[Step, float], amounts: Iterable[tuple[Step, float]], times: float) -> None:
    for key, amount in amounts:
        totals[key] = totals.get(key, 0.0) + amount * times
