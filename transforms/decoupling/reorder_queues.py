"""Put back in order the results that threads make at their own pace.

Each slot has a short queue. Once every running thread has a result waiting, one rotation through
the slots takes the oldest from each, and if neighbouring threads store side by side, these are
consecutive elements. A thread whose queue is full stalls.

A thread's own stores keep their order, and each carries its index, so any addresses are right.
Whether the next rotation drains is decided from the counts as a step finds them, so that the
decision waits neither for the end of the pipeline nor for itself.
"""

from __future__ import annotations

from fcuda_py.ir.build import binary, cast, power_of_two, select
from fcuda_py.ir.expressions import FALSE, TRUE, Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.statements import Assign, Body, If, Store
from fcuda_py.ir.types import BOOL, I32, Scalar
from fcuda_py.transforms.axi.fifos import MessageFifo

_SHORTEST = 6  # results in a queue


def queue_length(slots: int) -> int:
    """The longest queue that the RAMs of the shortest one have room for."""
    return power_of_two(_SHORTEST * slots) // slots


class ReorderQueue:
    """One buffer's queue. Its state is written as one thread's own, and later given slots."""

    def __init__(self, array: Array, index_type: Scalar, channel: MessageFifo, length: int) -> None:
        name, self._channel, self._length = array.name, channel, length
        self._indices = Array(f"{name}_index", index_type, (length,), Space.PRIVATE)
        self._values = Array(f"{name}_value", array.type, (length,), Space.PRIVATE)
        self._oldest, self._waiting = Var(f"{name}_oldest", I32), Var(f"{name}_waiting", I32)
        self._draining = Var(f"{name}_draining", BOOL)
        self._rows = Var(f"{name}_one_row", BOOL), Var(f"{name}_two_rows", BOOL)
        self.state: tuple[Symbol, ...] = self._indices, self._values, self._oldest, self._waiting
        self.flags = self._draining, *self._rows
        self.has_room = binary("<", self._waiting, length)
        self.holds_results = binary(">", self._waiting, 0)

    def start(self) -> Body:
        """Set the flags for the first rotation."""
        return Assign(self._draining, FALSE), *(Assign(row, TRUE) for row in self._rows)

    def push(self, store: Store) -> Body:
        """Queue the store's index and value, in its place."""
        place, loc = Var("place", I32), store.loc
        return (
            Assign(place, self._wrapped(self._oldest + self._waiting), loc=loc),
            Store(self._indices, (place,), cast(store.index[0], self._indices.type), loc=loc),
            Store(self._values, (place,), store.value, loc=loc),
            Assign(self._waiting, self._waiting + 1, loc=loc),
        )

    def pop(self) -> If:
        """Send the oldest result on, if this rotation drains."""
        oldest = self._oldest
        taken = (
            *self._channel.send(Load(self._indices, (oldest,)), Load(self._values, (oldest,))),
            Assign(oldest, self._wrapped(oldest + 1)),
            Assign(self._waiting, self._waiting - 1),
        )
        return If(binary("&&", self._draining, self.holds_results), taken)

    def vote(self, runs: Expr) -> Body:
        """Note which rows this slot lacks, if `runs` says that its thread is worth waiting for."""
        return tuple(
            If(binary("&&", runs, binary("<", self._waiting, count)), (Assign(row, FALSE),))
            for count, row in enumerate(self._rows, 1)
        )

    def end_rotation(self) -> Body:
        """Decide whether the next rotation drains. One that drained took a row that it counted."""
        one, two = self._rows
        again = Assign(self._draining, select(self._draining, two, one))
        return again, Assign(one, TRUE), Assign(two, TRUE)

    def _wrapped(self, place: Expr) -> Expr:
        if self._length.bit_count() == 1:
            return place & (self._length - 1)
        return select(binary("<", place, self._length), place, place - self._length)
