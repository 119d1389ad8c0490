"""How many requests a port keeps in flight, and how long its bursts are.

An adapter's buffer holds all the bursts in flight, so more of them means shorter ones.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.hardware.adapter import ASKING_AHEAD, MOST_AHEAD, USUAL_LATENCY
from fcuda_py.ir.build import power_of_two
from fcuda_py.ir.directives import Interface
from fcuda_py.ir.types import I32

UNBOUNDED = I32.max  # runs, or words in a run
_BUFFER_WORDS = 512  # that an adapter's BRAM holds anyway
_SLOTS_FOR_A_RUN = 4  # spare ones let the requests of short runs follow one another sooner

# For a port that gathers or scatters, and whose other accesses Vitis may make bursts of.
MIXED_IN_FLIGHT = 64
GATHERING = replace(
    ASKING_AHEAD, reads_outstanding=MIXED_IN_FLIGHT, writes_outstanding=MIXED_IN_FLIGHT
)
# One request in each cycle of the memory's latency, and no room for bursts that never come.
SINGLE_ACCESSES = replace(
    ASKING_AHEAD, read_burst=2, write_burst=2, reads_outstanding=128, writes_outstanding=128
)


def batch_size(run_words: int) -> int:
    """The runs to request together. Those that outlast the latency keep their bursts long."""
    return MOST_AHEAD if run_words <= USUAL_LATENCY else _BUFFER_WORDS // ASKING_AHEAD.read_burst


def adapter_for_runs(runs: int, run_words: int, adapter: Interface = ASKING_AHEAD) -> Interface:
    """`adapter`, deepened so that a batch of so many runs is in flight at once."""
    wanted = min(power_of_two(_SLOTS_FOR_A_RUN * runs), batch_size(run_words))
    slots = max(wanted, adapter.reads_outstanding)
    beats = min(adapter.read_burst, _BUFFER_WORDS // slots)
    adapter = replace(adapter, read_burst=beats, write_burst=beats)
    return replace(adapter, reads_outstanding=slots, writes_outstanding=slots)
