"""Comparing two buffers, scalar by scalar. Padding does not count, nor a NaN's bits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcuda_py.verify.layout import Bytes, Element, Leaf


@dataclass(frozen=True)
class Mismatch:
    buffer: str
    index: int  # of the first element that differs
    member: str  # such as `.x`, within that element
    expected: int | float
    actual: int | float
    count: int  # of the values that differ
    total: int

    def __str__(self) -> str:
        return (
            f"{self.buffer}[{self.index}]{self.member} is {self.actual} in the design and "
            f"{self.expected} in the CUDA source; {self.count} of {self.total} values differ"
        )


def allowance(leaf: Leaf, expected: NDArray[Any], tolerance: float) -> tuple[float, float]:
    """The relative and the absolute error allowed. The second follows the buffer's usual size."""
    if not (leaf.is_float and tolerance):
        return 0.0, 0.0
    relative = max(tolerance, leaf.epsilon if leaf.dtype.itemsize == 2 else 0)
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    return relative, relative * float(np.median(finite)) if finite.size else 0.0


def compare(
    name: str, element: Element, expected: Bytes, actual: Bytes, tolerance: float = 0
) -> Mismatch | None:
    first: tuple[int, str, int | float, int | float] | None = None
    count = total = 0
    if rest := -expected.size % element.size:  # an array may end within a `float4`
        expected, actual = (np.pad(memory, (0, rest)) for memory in (expected, actual))
    for leaf in element.leaves if not np.array_equal(expected, actual) else ():
        want, got = (leaf.numbers(element.view(memory, leaf)) for memory in (expected, actual))
        wrong = np.argwhere(_differing(leaf, want, got, tolerance))
        count, total = count + len(wrong), total + want.size
        if len(wrong) and (first is None or wrong[0][0] < first[0]):
            row, column = map(int, wrong[0])
            member = leaf.path + f"[{column}]" * (leaf.count > 1)
            first = row, member, _plain(want[row, column]), _plain(got[row, column])
    return Mismatch(name, *first, count, total) if first else None


def sorted_elements(element: Element, memory: Bytes) -> Bytes:
    """The whole elements in an order that depends on their values alone."""
    columns = [column for leaf in element.leaves for column in element.view(memory, leaf).T]
    order = np.lexsort(columns)
    return memory[: order.size * element.size].reshape(-1, element.size)[order].ravel()


def _differing(leaf: Leaf, want: NDArray[Any], got: NDArray[Any], tolerance: float) -> NDArray[Any]:
    if not leaf.is_float:
        return np.asarray(want != got)
    with np.errstate(invalid="ignore", over="ignore"):
        relative, absolute = allowance(leaf, want, tolerance)
        close = np.isclose(
            got.astype(float), want.astype(float), relative, absolute, equal_nan=True
        )
    return np.asarray(~close)


def _plain(value: np.generic) -> int | float:
    """A float with no more digits than tell it from its neighbours."""
    return float(str(value)) if isinstance(value, np.floating) else int(value.item())
