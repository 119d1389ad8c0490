"""The FIFOs between dataflow tasks, and the loop of a task that drains one."""

from __future__ import annotations

from collections.abc import Sequence

from fcuda_py.ir.build import cast, const, power_of_two
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.expressions import TRUE, Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.statements import Assign, Body, Declare, Receive, Send, Stmt, Store, While
from fcuda_py.ir.types import Scalar
from fcuda_py.transforms.axi.words import word_of

FIFO_DEPTH = 32


def make_fifo(name: str, type: Scalar, word: int = 0) -> Array:
    """A FIFO of words of so many elements, or of scalars."""
    return Array(name, type, (), Space.STREAM, temporary=True, word=word)


def declare_fifo(fifo: Array, depth: int = FIFO_DEPTH) -> Stmt:
    """The declaration of a FIFO that holds `depth` words."""
    return Declare(fifo, Storage(depth=depth, fifo=True))


def until_the_end(name: str, more: Var, body: Body, trips: int) -> Body:
    """A pipeline that repeats `body` until that clears `more`, typically `trips` times."""
    schedule = Schedule(pipeline=1, trips=(1, max(trips, 1)), flushes=True)
    return Assign(more, TRUE), While(more, body, name, schedule)


class MessageFifo:
    """A FIFO of messages, all of whose fields travel in one word.

    In FIFOs of their own, an early field could fill its FIFO and stall the pipeline that still
    holds the late one.
    """

    def __init__(self, name: str, fields: Sequence[Scalar]) -> None:
        lane = Scalar("uint", max(32, *(field.bits for field in fields)))
        self.fields, self.fifo = fields, make_fifo(name, lane, power_of_two(len(fields)))

    def send(self, *fields: Expr) -> Body:
        """The code that sends a message. Fields left out at the end are zero."""
        word = word_of(self.fifo, "message")
        padded = (*fields, *(const(0) for _ in range(len(fields), self.fifo.word)))
        bits = [Bitcast(f, Scalar("uint", f.type.bits)) if f.type.is_float else f for f in padded]
        lanes = (Store(word, (const(i),), cast(b, word.type)) for i, b in enumerate(bits))
        return Declare(word), *lanes, Send(self.fifo, word)

    def receive(self, *fields: Var) -> Body:
        """The code that takes the next message into `fields`."""
        word = word_of(self.fifo, "message")

        def unpacked(lane: int, type: Scalar) -> Expr:
            bits = Load(word, (const(lane),))
            if type.is_float:
                return Bitcast(cast(bits, Scalar("uint", type.bits)), type)
            return cast(bits, type)

        values = (Assign(field, unpacked(i, field.type)) for i, field in enumerate(fields))
        return Declare(word), Receive(word, self.fifo), *values
