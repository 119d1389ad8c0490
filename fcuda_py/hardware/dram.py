"""How long a channel of off-chip memory takes over a design's requests.

The figures are fitted to what AMD measured on Alveo boards: DDR4 on a U200, and HBM on a U50 and a
U280. What was measured on one kind of memory only is taken to hold for the other too.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from fcuda_py.hardware.parts import Part


class _Timing(NamedTuple):
    efficiency: float  # the share of its peak that a channel sustains
    access_ns: float  # for its smallest access: 32 bytes of HBM, or 64 of DDR4
    write_gap_ns: float  # after each write burst, on an Alveo: a Zynq has another controller


_TIMINGS = {"HBM": _Timing(0.913, 2.2, 0.0), "DDR": _Timing(0.939, 3.3, 13.3)}
_JUMP_NS = 13.4  # the least for a request that does not continue the one before
_SWITCH_NS = 150.0  # for a port to turn to another channel of HBM
_TURNAROUND = 0.17  # of a channel's time, if a third or more of it is in the other direction
_SLACK = 0.01


class Moved(NamedTuple):
    """What passes through a port in one direction."""

    bytes: float = 0.0
    full_bursts: float = 0.0  # that those would make if all had the greatest length
    requests: float = 0.0
    jumps: float = 0.0  # the requests that do not continue the one before

    def plus(self, other: Moved, times: float = 1.0) -> Moved:
        return Moved(
            self.bytes + other.bytes * times,
            self.full_bursts + other.full_bursts * times,
            self.requests + other.requests * times,
            self.jumps + other.jumps * times,
        )

    @property
    def bursts(self) -> float:
        """The requests are taken to be equally long."""
        if not self.requests:
            return self.full_bursts
        return self.requests * max(math.ceil(self.full_bursts / self.requests - _SLACK), 1)


def transfer_ns(part: Part, moved: Moved, is_store: bool, buffer_bytes: int = 0) -> float:
    """The time that one channel needs for this traffic in one direction."""
    if not moved.bytes:  # requests that are made ahead cost nothing before their data moves
        return 0.0
    timing = _TIMINGS[part.bank_kind]
    at_peak = max(moved.bytes / part.bank_gb_per_s, moved.bursts * timing.access_ns)
    gaps = moved.bursts * timing.write_gap_ns if is_store and part.kind == "alveo" else 0.0
    time = max(at_peak / timing.efficiency, at_peak + gaps, moved.jumps * _JUMP_NS)
    channels = math.ceil(buffer_bytes / (part.bank_mb << 20))
    if part.bank_kind == "HBM" and channels > 1:
        return max(
            time, at_peak / timing.efficiency + moved.jumps * _SWITCH_NS * (1 - 1 / channels)
        )
    return time


def mixed_ns(reading: float, writing: float) -> float:
    """The time for both on one channel, which loses some whenever it changes direction."""
    return reading + writing + _TURNAROUND * min(reading + writing, 3 * reading, 3 * writing)
