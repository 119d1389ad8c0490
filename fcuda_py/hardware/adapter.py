"""How many requests an m_axi adapter takes before it holds up the task that makes them.

It cuts each request into bursts, and keeps `num_*_outstanding` of those in flight. Further requests
wait in a queue whose depth follows from the port's `latency`. A task that asks while that queue is
full deadlocks if it is also the one to take the data. The depths are those of generated Verilog;
hls_burst_maxi.h has the same model for simulation.
"""

from __future__ import annotations

from fcuda_py.ir.directives import Interface

USUAL_LATENCY = 64  # the Vitis flow's default; the Vivado flow's is 0
PAGE_BYTES = 4096  # no AXI burst crosses a multiple of this

# For a port that asks ahead. Its queues then take `MOST_AHEAD` requests of any length, in any flow.
ASKING_AHEAD = Interface("", latency=USUAL_LATENCY)
MOST_AHEAD = 64


def queue_depth(latency: int, is_store: bool) -> int:
    """The requests that can wait beyond those in flight."""
    return max(latency + 3, 4) if is_store else max(latency + 5, 7)


def count_bursts(start: int, size: int, longest: int) -> int:
    """For `size` bytes from `start` on, in bursts of at most `longest` bytes."""
    head = min(size, -start % PAGE_BYTES)
    pages, tail = divmod(size - head, PAGE_BYTES)
    return -(-head // longest) + pages * -(-PAGE_BYTES // longest) + -(-tail // longest)
