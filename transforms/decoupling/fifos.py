"""What a pipeline sends to a transfer task.

All the fields of a message travel in one word. In FIFOs of their own, an early field could fill
its FIFO and stall the pipeline that still holds the late one.
"""

from __future__ import annotations

from collections.abc import Sequence

from fcuda_py.ir.build import cast, const, power_of_two
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.expressions import TRUE, Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.statements import Assign, Body, Declare, Receive, Send, Stmt, Store, While
from fcuda_py.ir.types import BOOL, Scalar
from fcuda_py.transforms.axi.words import word_of

FIFO_DEPTH = 32


def declare_fifo(fifo: Array) -> Stmt:
    return Declare(fifo, Storage(depth=FIFO_DEPTH, fifo=True))


def until_the_end(name: str, more: Var, body: Body, trips: int) -> Body:
    """The loop of a transfer task. Its body clears `more`."""
    schedule = Schedule(pipeline=1, trips=(1, max(trips, 1)), flushes=True)
    return Assign(more, TRUE), While(more, body, name, schedule)


def more_flag() -> Var:
    return Var("more", BOOL)


class Channel:
    def __init__(self, name: str, fields: Sequence[Scalar]) -> None:
        self._lane = Scalar("uint", max(32, *(field.bits for field in fields)))
        self._lanes = power_of_two(len(fields))
        self.fifo = Array(name, self._lane, (), Space.STREAM, word=self._lanes)

    def send(self, *fields: Expr) -> Body:
        """Those that are left out at the end are zero."""
        word, padded = (
            word_of(self.fifo, "message"),
            (*fields, *[const(0)] * (self._lanes - len(fields))),
        )
        bits = [Bitcast(f, Scalar("uint", f.type.bits)) if f.type.is_float else f for f in padded]
        lanes = (Store(word, (const(i),), cast(b, self._lane)) for i, b in enumerate(bits))
        return Declare(word), *lanes, Send(self.fifo, word)

    def receive(self, *fields: Var) -> Body:
        word = word_of(self.fifo, "message")

        def unpacked(lane: int, type: Scalar) -> Expr:
            bits = Load(word, (const(lane),))
            if type.is_float:
                return Bitcast(cast(bits, Scalar("uint", type.bits)), type)
            return cast(bits, type)

        values = (Assign(field, unpacked(i, field.type)) for i, field in enumerate(fields))
        return Declare(word), Receive(word, self.fifo), *values
