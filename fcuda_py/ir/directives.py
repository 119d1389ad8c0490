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


@dataclass(frozen=True)
class Schedule:
    """How a loop runs."""

    pipeline: int | Literal["off"] | None = None  # the initiation interval asked for
    unroll: int | Literal["full"] = 1
    trips: tuple[int, int] | None = None  # least and most, where the bounds do not tell
    dependences: tuple[Dependence, ...] = ()


@dataclass(frozen=True)
class Partition:
    """One dimension of an array, counted from 0, spread over `banks` memories."""

    dimension: int
    kind: Literal["cyclic", "block", "complete"]
    banks: int


@dataclass(frozen=True)
class Storage:
    """The memories that hold an array."""

    partitions: tuple[Partition, ...] = ()
    type: str | None = None  # as `bind_storage` spells it, such as ram_s2p
    impl: Literal["bram", "lutram", "uram"] | None = None


@dataclass(frozen=True)
class Interface:
    """The m_axi adapter behind a pointer port."""

    bundle: str
    depth: int | None = None  # elements that co-simulation provides
