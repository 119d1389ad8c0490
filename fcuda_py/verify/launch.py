"""The shape of one launch, where its pointers point, and how a run can go wrong."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import MAX_THREADS, Dim3

_MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_SHARED_BYTES = 1 << 24


class Address(NamedTuple):
    allocation: str  # named after one of the buffers that point into it
    offset: int = 0  # in bytes


@dataclass(frozen=True)
class Launch:
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0
    # The buffers that are not simply an allocation of their own. None is a null pointer.
    pointers: Mapping[str, Address | None] = field(default_factory=dict)
    # The bytes of its allocation that the source reaches through a pointer, where that is known.
    spans: Mapping[str, range] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(1 <= size <= most for size, most in zip(self.grid, _MAX_GRID, strict=True)):
            raise Refusal("launch", f"CUDA allows a grid from 1,1,1 to {spelled(_MAX_GRID)}")
        if min(self.block) < 1 or math.prod(self.block) > MAX_THREADS:
            raise Refusal("launch", f"CUDA allows a block of 1 to {MAX_THREADS} threads")
        if self.shared_bytes > _MAX_SHARED_BYTES:
            raise Refusal("launch", f"cannot simulate {self.shared_bytes} bytes of shared memory")

    def address(self, buffer: str) -> Address | None:
        return self.pointers.get(buffer, Address(buffer))

    def margin(self, allocation: str) -> int:
        """The bytes below the pointer that an allocation is named after."""
        address = self.address(allocation)
        return address.offset if address else 0

    def allocations(self, buffers: Iterable[str]) -> dict[str, dict[str, int]]:
        """For each allocation, those of the buffers that point into it, with their offsets."""
        found: dict[str, dict[str, int]] = {}
        for name in buffers:
            if address := self.address(name):
                found.setdefault(address.allocation, {})[name] = address.offset
        return found

    @property
    def threads(self) -> int:
        return math.prod(self.grid) * math.prod(self.block)

    @property
    def sizes(self) -> dict[str, int]:
        """`gridDim.x` and the others, as a design's ports name them."""
        return {
            f"{name}.{axis}": size
            for name, sizes in (("gridDim", self.grid), ("blockDim", self.block))
            for axis, size in zip("xyz", sizes, strict=True)
        }


def spelled(sizes: Dim3) -> str:
    return ",".join(map(str, sizes))


class Fault(Exception):
    """A run did not come to its end. The message continues "the kernel ..." or "the design ..."."""

    def __init__(self, message: str, place: str = "", *, outgrown: tuple[str, int] | None = None):
        super().__init__(f"{message} ({place})" if place else message)
        self.outgrown = outgrown  # an allocation, and the byte outside it that was touched


class Endless(Fault):
    """The run was stopped, since it took too long."""
