"""Comparing two buffers, scalar by scalar. Padding does not count, nor a NaN's bits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcuda_py.verify.layout import Bytes, Element, Leaf, Memory, Signature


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
    with np.errstate(invalid="ignore"):
        finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    return relative, relative * float(np.median(finite)) if finite.size else 0.0


def compare(
    name: str,
    element: Element,
    expected: Bytes,
    actual: Bytes,
    tolerance: float = 0,
    before: Bytes | None = None,
) -> Mismatch | None:
    """The first mismatch, if any. Only values that differ from `before` set the errors' scale."""
    first: tuple[int, str, int | float, int | float] | None = None
    count = total = 0
    for leaf in element.leaves if not np.array_equal(expected, actual) else ():
        want, got = _numbers(element, leaf, expected), _numbers(element, leaf, actual)
        results = want if before is None else want[want != _numbers(element, leaf, before)]
        wrong = np.argwhere(_differing(leaf, want, got, allowance(leaf, results, tolerance)))
        count, total = count + len(wrong), total + want.size
        if len(wrong) and (first is None or wrong[0][0] < first[0]):
            row, column = map(int, wrong[0])
            member = f"{leaf.path}[{column}]" if leaf.count > 1 else leaf.path
            first = row, member, _plain(want[row, column]), _plain(got[row, column])
    return Mismatch(name, *first, count, total) if first else None


def zeros_of_other_sign(element: Element, expected: Bytes, actual: Bytes) -> int:
    count = 0
    for leaf in (leaf for leaf in element.leaves if leaf.is_float):
        want, got = _numbers(element, leaf, expected), _numbers(element, leaf, actual)
        count += int(np.sum((want == 0) & (got == 0) & (np.signbit(want) != np.signbit(got))))
    return count


def sorted_elements(element: Element, memory: Bytes) -> Bytes:
    """The whole elements in an order that depends on their values alone."""
    columns = [column for leaf in element.leaves for column in element.view(memory, leaf).T]
    order = np.lexsort(columns)
    return memory[: order.size * element.size].reshape(-1, element.size)[order].ravel()


def pair_alike(signature: Signature, a: str, b: str, one: Memory, other: Memory) -> bool:
    """Whether two buffers hold the same pairs of elements in both memories, in any order."""
    first, second = signature.buffers[a].element, signature.buffers[b].element
    count = min(one[a].size // first.size, one[b].size // second.size)
    moved = (replace(leaf, offset=first.size + leaf.offset) for leaf in second.leaves)
    pair = Element(first.size + second.size, (*first.leaves, *moved))

    def pairs(memory: Memory) -> Bytes:
        rows = [
            memory[n][: count * e.size].reshape(count, e.size) for n, e in ((a, first), (b, second))
        ]
        return sorted_elements(pair, np.hstack(rows).ravel())

    return not compare(a, pair, pairs(one), pairs(other))


def _numbers(element: Element, leaf: Leaf, memory: Bytes) -> NDArray[Any]:
    """One leaf of every element. An array may end within its last one, as within a `float4`."""
    if rest := -memory.size % element.size:
        memory = np.pad(memory, (0, rest))
    return leaf.numbers(element.view(memory, leaf))


def _differing(
    leaf: Leaf, want: NDArray[Any], got: NDArray[Any], errors: tuple[float, float]
) -> NDArray[Any]:
    if not leaf.is_float:
        return np.asarray(want != got)
    with np.errstate(invalid="ignore", over="ignore"):
        close = np.isclose(got.astype(float), want.astype(float), *errors, equal_nan=True)
    return np.asarray(~close)


def _plain(value: np.generic) -> int | float:
    """A float with no more digits than tell it from its neighbours."""
    return float(str(value)) if isinstance(value, np.floating) else int(value.item())
