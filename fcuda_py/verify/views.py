"""Arrays that share memory, as pointers into one allocation.

    a = np.zeros(100);  lo=a, hi=a[70:]   =>   one allocation `lo`, and `hi` 70 elements into it

A view also has the rest of its base around it, which a kernel may read: `x=a[1:]` has an `x[-1]`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.verify.arrays import is_stored_as, refusal, to_memory
from fcuda_py.verify.layout import Bytes, Element

_MOST_AROUND = 1 << 22  # bytes of a base, on each side of its view
_NOTHING: Bytes = np.zeros(0, np.uint8)


@dataclass(frozen=True)
class View:
    """The array that was given for a pointer."""

    name: str
    element: Element
    array: NDArray[Any]
    written: bool
    compared: bool  # the kernel looks at the pointer's value

    @property
    def start(self) -> int:
        return _addresses(self.array).start

    @property
    def base(self) -> NDArray[Any]:
        """The largest array that holds this one and has no gaps."""
        found, holder = self.array, self.array.base
        while holder is not None:
            if isinstance(holder, np.ndarray) and holder.flags.forc and not holder.dtype.hasobject:
                found = holder
            holder = getattr(holder, "base", None)
        return found


class Surroundings(NamedTuple):
    """What lies next to an allocation in the user's memory."""

    below: Bytes = _NOTHING
    above: Bytes = _NOTHING


class Allocation(NamedTuple):
    memory: Bytes
    parts: dict[str, range]  # the bytes of each array; the first one starts the allocation
    surroundings: Surroundings = Surroundings()


def allocate(views: Sequence[View]) -> Iterator[Allocation]:
    """Arrays come together only where the kernel could tell; the others are copied one by one."""
    graph = nx.empty_graph(len(views))
    pairs = itertools.combinations(enumerate(views), 2)
    graph.add_edges_from((i, j) for (i, a), (j, b) in pairs if _belong_together(a, b))
    for members in nx.connected_components(graph):
        group = sorted((views[i] for i in sorted(members)), key=lambda view: view.start)
        written = [view for i, view in enumerate(views) if view.written and i not in members]
        yield _allocation(group, written)


def _belong_together(a: View, b: View) -> bool:
    if a.compared and b.compared:
        return np.may_share_memory(a.base, b.base)
    return (a.written or b.written) and np.shares_memory(a.array, b.array)


def _allocation(group: Sequence[View], written: Sequence[View]) -> Allocation:
    first = group[0]
    for view in group if len(group) > 1 else ():
        if not view.array.size:  # numpy lets every empty slice start where its base does
            raise refusal(
                f"'{view.name}' is an empty view, which does not tell where it points: "
                f"give it as text, such as {view.name}='{_other(group, view).name}+50'"
            )
    if not all(view.array.flags.c_contiguous for view in group):
        if any(_form(view) != _form(first) for view in group):
            raise _inseparable(group, "one is not contiguous")
        memory = to_memory(first.name, first.element, first.array)
        return Allocation(memory, {view.name: range(memory.size) for view in group})
    is_raw = all(is_stored_as(view.element, view.array.dtype) for view in group)
    if not is_raw and any(
        (view.element, view.array.dtype) != (first.element, first.array.dtype)
        or (view.start - first.start) % first.array.itemsize
        for view in group
    ):
        raise _inseparable(group, "one must be converted to the kernel's type")
    if len(group) == 1 and (first.base is first.array or not first.array.size):
        memory = to_memory(first.name, first.element, first.array)
        return Allocation(memory, {first.name: range(memory.size)})
    return _from_bases(group, written, is_raw)


def _from_bases(group: Sequence[View], written: Sequence[View], is_raw: bool) -> Allocation:
    first, bases = group[0], [view.base for view in group]

    def read(start: int, stop: int) -> Bytes:
        raw = _copy_of(bases, range(start, stop))
        return raw if is_raw else to_memory(first.name, first.element, raw.view(first.array.dtype))

    start, stop = first.start, max(_addresses(view.array).stop for view in group)
    memory, parts = read(start, stop), {}
    for view in group:
        raw = view.start - start, view.array.nbytes
        offset, size = (n * memory.size // (stop - start) for n in raw)
        parts[view.name] = range(offset, offset + size)

    # What the kernel writes through another pointer would be stale in this copy.
    taken = [_addresses(view.array) for view in written]
    low = max(start - _MOST_AROUND, min(_addresses(base).start for base in bases))
    low = max([low, *(min(other.stop, start) for other in taken if other.start < start)])
    high = min(stop + _MOST_AROUND, max(_addresses(base).stop for base in bases))
    high = min([high, *(max(other.start, stop) for other in taken if other.stop > stop)])
    item = first.array.itemsize
    with suppress(Refusal):  # the rest of the base need not fit in the kernel's type
        below = read(low + (start - low) % item, start)
        above = read(stop, high - (high - stop) % item)
        return Allocation(memory, parts, Surroundings(below, above))
    return Allocation(memory, parts)


def _copy_of(arrays: Sequence[NDArray[Any]], wanted: range) -> Bytes:
    """The bytes at these addresses, from the arrays that hold them."""
    memory = np.zeros(len(wanted), np.uint8)
    for array in arrays:
        own = _addresses(array)
        start, stop = max(own.start, wanted.start), min(own.stop, wanted.stop)
        if start < stop:
            data = np.asarray(array).ravel(order="K").view(np.uint8)
            part = data[start - own.start : stop - own.start]
            memory[start - wanted.start : stop - wanted.start] = part
    return memory


def _addresses(array: NDArray[Any]) -> range:
    """From an array's lowest byte to its highest."""
    reaches = [stride * (n - 1) for stride, n in zip(array.strides, array.shape, strict=True)]
    start = array.ctypes.data
    if not array.size:
        return range(start, start)
    low, high = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
    return range(start + low, start + high + array.itemsize)


def _form(view: View) -> tuple[object, ...]:
    array = view.array
    return view.element, array.ctypes.data, array.shape, array.strides, array.dtype


def _other(group: Sequence[View], view: View) -> View:
    return next(other for other in group if other is not view)


def _inseparable(group: Sequence[View], reason: str) -> Refusal:
    names = " and ".join(f"'{view.name}'" for view in group)
    return refusal(
        f"{names} share memory, but cannot be pointers into it, since {reason}: "
        "give contiguous views of the kernel's types, or copies"
    )
