"""The ways by which results leave an engine: a FIFO and a transfer task for each buffer.

Only a buffer that the kernel never reads leaves this way. The others stay with the engine,
where a thread's loads and stores keep their order.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.analyses.scalars.trip_counts import rolled_loops
from fcuda_py.analyses.threads.independence import stored_side_by_side
from fcuda_py.hardware.parts import Part
from fcuda_py.hardware.quick_costs import accesses_per_iteration
from fcuda_py.ir.build import binary, cast, const
from fcuda_py.ir.effects import arrays_among, effects_of, variables_among
from fcuda_py.ir.expressions import Array, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, placed, rename_variables, replace_statements, rewrite
from fcuda_py.ir.statements import Assign, Atomic, Body, If, Stmt, Store, Task
from fcuda_py.ir.types import BOOL, I32, I64, U64
from fcuda_py.transforms.axi.bursts import streamed_stores
from fcuda_py.transforms.axi.fifos import MessageFifo, declare_fifo, make_fifo, until_the_end
from fcuda_py.transforms.axi.width_converters import MaskedFifo, elements_to_words, no_index
from fcuda_py.transforms.decoupling.reorder_queues import ReorderQueue

_MOST_WORD_BYTES = 64  # one bit of a uint64 enables each


class StoreOutput:
    """A buffer's stores, as messages of an index and a value. `no_index` ends them."""

    def __init__(self, kernel: Kernel, array: Array, part: Part, queue_length: int) -> None:
        self.array = self.port = array
        indices = [s.index[0] for s in find(kernel.body, Store) if s.array is array]
        self._index = Var("index", I64 if any(i.type.bits > 32 for i in indices) else I32)
        self._messages = MessageFifo(f"{array.name}_stores", (self._index.type, array.type))
        self.queue: ReorderQueue | None = None
        if queue_length:
            self.queue = ReorderQueue(array, self._index.type, self._messages, queue_length)
            lanes = min(part.port_bits // 8, _MOST_WORD_BYTES) // array.type.bytes
            self.port = replace(array, word=lanes)

    def divert(self, body: Body) -> Body:
        """Send messages in place of the stores."""

        def change(stmt: Stmt) -> Stmt | Body:
            if not (isinstance(stmt, Store) and stmt.array is self.array):
                return stmt
            if self.queue:
                return self.queue.push(stmt)
            index = cast(stmt.index[0], self._index.type)
            return placed(self._messages.send(index, stmt.value), stmt.loc)

        return rewrite(body, change)

    def close(self) -> Body:
        """The code that sends the last message."""
        return self._messages.send(no_index(self._index.type))

    def tasks(self, count: int) -> Body:
        """The FIFOs and tasks that take the messages, of which a typical launch has `count`."""
        fifo = declare_fifo(self._messages.fifo)
        if self.queue:
            return fifo, *self._burst_tasks(count)
        more, index, value = Var("more", BOOL), self._index, Var("value", self.array.type)
        body = (
            *self._messages.receive(index, value),
            Assign(more, binary("!=", index, no_index(index.type))),
            If(more, (Store(self.array, (index,), value),)),
        )
        loop = until_the_end("scatter", more, body, count)
        return fifo, Task(f"store_{self.array.name}", loop, loc=self.array.loc)

    def _burst_tasks(self, count: int) -> Body:
        """A task that packs the stores into runs of words, and one that makes a burst of each."""
        port, name = self.port, self.port.name
        data = make_fifo(f"{name}_words", port.type, port.word)
        words = MaskedFifo(data, make_fifo(f"{name}_enables", U64))
        runs = MessageFifo(f"{name}_runs", (I32, self._index.type))
        pack = elements_to_words(self._messages, words, runs, count)
        store = streamed_stores(port, runs, words.store_next(port), count // port.word)
        tasks = Task(f"pack_{name}", pack, loc=port.loc), Task(f"store_{name}", store, loc=port.loc)
        return *map(declare_fifo, (*words, runs.fifo)), *tasks


class AtomicOutput:
    """One task does all the atomics, one after another.

    Messages hold the atomic's number, from 1, and the variables that the atomics read.
    """

    queue = None

    def __init__(self, atomics: list[Atomic]) -> None:
        self._atomics = atomics
        self.array = self.port = arrays_among(effects_of(atomics).writes)[0]
        self._inputs = [variables_among(live_before(atomic.body)) for atomic in atomics]
        self._fields = list(dict.fromkeys(v for inputs in self._inputs for v in inputs))
        self._messages = MessageFifo("updates", (I32, *(field.type for field in self._fields)))

    def divert(self, body: Body) -> Body:
        """Send messages in place of the atomics."""

        def sent(number: int, inputs: list[Var]) -> Body:
            fields = (v if v in inputs else const(0, v.type) for v in self._fields)
            return self._messages.send(const(number), *fields)

        pairs = enumerate(zip(find(body, Atomic), self._inputs, strict=True), 1)
        return replace_statements(body, {id(a): sent(n, inputs) for n, (a, inputs) in pairs})

    def close(self) -> Body:
        """The code that sends the last message."""
        return self._messages.send()

    def tasks(self, count: int) -> Body:
        """The FIFOs and tasks that take the messages, of which a typical launch has `count`."""
        more, number = Var("more", BOOL), Var("number", I32)
        body = (
            *self._messages.receive(number, *self._fields),
            Assign(more, binary("!=", number, 0)),
            *(If(binary("==", number, n), a.body) for n, a in enumerate(self._atomics, 1)),
        )
        own = {v: replace(v) for v in variables_among(effects_of(body).writes - {more})}
        loop = until_the_end("update", more, rename_variables(body, own), count)
        return declare_fifo(self._messages.fifo), Task("update", loop, loc=self._atomics[0].loc)


Output = StoreOutput | AtomicOutput


def _only_stored(kernel: Kernel) -> list[Array]:
    acts, atomics = effects_of(kernel.body), effects_of(find(kernel.body, Atomic))
    unread = arrays_among(acts.writes - acts.reads - atomics.writes)
    return [array for array in unread if array.space is Space.GLOBAL]


def stored_in_rows(kernel: Kernel) -> list[Array]:
    """The buffers that get queues. One store at the end of a thread is not worth waiting for."""
    return [
        array
        for array in _only_stored(kernel)
        if array in effects_of(rolled_loops(kernel.body)).writes
        and accesses_per_iteration(kernel.body, array)[1] == 1
        and stored_side_by_side(kernel, array)
    ]


def make_outputs(kernel: Kernel, queue_lengths: Mapping[Array, int], part: Part) -> list[Output]:
    """An output for each global array that is only stored to, and one for all the atomics."""
    stores = [StoreOutput(kernel, a, part, queue_lengths.get(a, 0)) for a in _only_stored(kernel)]
    atomics = find(kernel.body, Atomic)
    return [*stores, *([AtomicOutput(atomics)] if atomics else [])]
