"""What `#pragma HLS` lines say, as fields of loops, arrays and ports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from fcuda_py.ir.expressions import Array


@dataclass(frozen=True)
class Dependence:
    """Iterations that touch one element of `array` are at least `distance` apart (None: never)."""

    array: Array
    distance: int | None = None
    direction: Literal["raw", "war", "waw"] | None = None
    within_iteration: bool = False  # `intra`: it speaks of accesses in one iteration instead


@dataclass(frozen=True)
class Schedule:
    """How a loop runs."""

    pipeline: int | Literal["off"] | None = None  # the initiation interval asked for
    unroll: int | Literal["full"] = 1
    trips: tuple[int, int] | None = None  # least and most, where the bounds do not tell
    dependences: tuple[Dependence, ...] = ()
    timing_first: bool = False  # `pipeline` with no II: Vitis raises the interval to meet the clock
    flatten: bool = True  # whether Vitis may merge it with the loops around it
    dataflow: bool = False
    flushes: bool = False  # a pipeline that goes on draining while it waits for input


@dataclass(frozen=True)
class Partition:
    """One dimension of an array, counted from 0, spread over `banks` memories."""

    dimension: int
    kind: Literal["cyclic", "block", "complete"]
    banks: int
    reshape: bool = False  # the banks are joined into one memory of wider words
    skewed: bool = False  # each row starts one bank further on, which the indices must see to


@dataclass(frozen=True)
class Storage:
    """The memories that hold an array."""

    partitions: tuple[Partition, ...] = ()
    type: str | None = None  # as `bind_storage` spells it, such as ram_s2p
    impl: Literal["bram", "lutram", "uram"] | None = None
    depth: int | None = None  # of a channel: the words of a FIFO, or the copies of a ping-pong
    fifo: bool = False  # an array that passes between dataflow tasks as a stream


@dataclass(frozen=True)
class Interface:
    """The m_axi adapter behind a pointer port."""

    bundle: str
    depth: int | None = None  # elements that co-simulation provides
    # None leaves a setting to the flow.
    latency: int | None = None  # cycles allowed for memory, which also size the queue of requests
    widen_bits: int | None = None
    read_burst: int = 16  # the most beats in one burst
    write_burst: int = 16
    reads_outstanding: int = 16
    writes_outstanding: int = 16
    word_bits: int = 0  # of an element that is a struct or a vector, which moves as one word
    manual: bool = False  # `hls::burst_maxi`: an indexed access is a request, any other a beat
    period: int = 1  # each access in a pipeline is made in one of so many iterations

    def burst_words(self, is_store: bool) -> int:
        return self.write_burst if is_store else self.read_burst

    def outstanding(self, is_store: bool) -> int:
        return self.writes_outstanding if is_store else self.reads_outstanding
