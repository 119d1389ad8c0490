"""Which loops wait for another thread or block?

Such a loop *polls*: whether it goes on depends on memory that it reads with an atomic or through
`volatile`. A plain load counts too, where nothing that the loop does itself could end it.

A symbol *moves* if each round computes it from an earlier round's value, as a counter does, or
from such a symbol. A loop whose test depends on nothing that moves soon repeats itself exactly.
The code must be free of exits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import networkx as nx

from fcuda_py.analyses.liveness import exposed
from fcuda_py.ir.effects import ALIASED, arrays_among, effects, own_reads, own_writes, uses
from fcuda_py.ir.expressions import Array, Binary, Expr, Load, Space, Symbol
from fcuda_py.ir.rewrite import bodies, find, loads, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, Collective, If, Stmt, Store, While

_IDEMPOTENT = ("|", "&", "min", "max")


@dataclass(frozen=True, eq=False)
class Poll:
    """flag:  reads the same place in each round, and leaves it as it is
    lock:  tries the same change of the same place in each round
    retry: any other, which may well be no wait at all, as in a loop around `atomicCAS`
    """

    load: Load
    kind: Literal["flag", "lock", "retry"]
    atomic: Atomic | None


@dataclass(frozen=True, eq=False)
class Wait:
    loop: While
    polls: tuple[Poll, ...]
    endless: bool  # only another thread can end it, once it has gone round a few times

    @property
    def polled(self) -> frozenset[Array]:
        return frozenset(poll.load.array for poll in self.polls)

    @property
    def only_retries(self) -> bool:
        return all(poll.kind == "retry" for poll in self.polls)


def find_waits(body: Body) -> list[Wait]:
    """A poll belongs to the innermost loop whose test depends on it."""
    waits: list[Wait] = []
    for stmt in body:
        inner = [wait for part in bodies(stmt) for wait in find_waits(part)]
        waits += inner
        if isinstance(stmt, While) and arrays_among(effects(stmt).reads):
            loop = _Loop(stmt)
            if polls := tuple(loop.polls(without=[wait.loop for wait in inner])):
                waits.append(Wait(stmt, polls, loop.is_endless))
    return waits


def changed_arrays(body: Iterable[Stmt]) -> set[Array]:
    """An atomic that only reads, as `atomicAdd(p, 0)` does, changes nothing."""
    statements = list(walk(body))
    idle = {
        id(store)
        for atomic in statements
        if isinstance(atomic, Atomic)
        for store in find(atomic.body, Store)
        if _is_old_value(store.value, store, atomic)
    }
    return {s.array for s in statements if isinstance(s, Store) and id(s) not in idle}


def _is_old_value(value: Expr, store: Store, atomic: Atomic) -> bool:
    old = Load(store.array, store.index)
    return value == old or any(s.target is value and s.value == old for s in find([atomic], Assign))


class _Loop:
    def __init__(self, loop: While) -> None:
        self._loop = loop
        self._atomics = {id(s): a for a in find(loop.body, Atomic) for s in walk(a.body)}
        self._data: nx.DiGraph[Symbol] = nx.DiGraph()  # from a symbol to those computed from it
        self._any: nx.DiGraph[Symbol] = nx.DiGraph()  # the same, through control as well
        self._link(loop.body, frozenset())
        test = own_reads(loop) - {ALIASED}
        self._any.add_nodes_from(test)
        self._decisive = test.union(*(nx.ancestors(self._any, symbol) for symbol in test))
        self._cyclic = self._carried_cycles()
        self._moving = self._cyclic.union(*(nx.descendants(self._data, s) for s in self._cyclic))

    def _link(self, body: Body, control: frozenset[Symbol]) -> None:
        for stmt in body:
            for target in own_writes(stmt) - {ALIASED}:
                sources = self._sources(stmt) - {ALIASED}
                self._data.add_edges_from((source, target) for source in sources)
                self._any.add_edges_from((source, target) for source in sources | control)
            for inner in bodies(stmt):
                self._link(inner, control | own_reads(stmt) - {ALIASED})

    def _sources(self, stmt: Stmt) -> frozenset[Symbol]:
        """Done twice, `old | bit` leaves what it leaves once, so the old value does not count.

        What an `atomicCAS` expects does.
        """
        if isinstance(stmt, Store) and (atomic := self._atomics.get(id(stmt))):
            index, value = frozenset().union(*map(uses, stmt.index)), stmt.value
            if _is_old_value(value, stmt, atomic):
                return index
            settles = isinstance(value, Binary) and value.op in _IDEMPOTENT
            if settles and isinstance(value, Binary) and _is_old_value(value.left, stmt, atomic):
                return index | uses(value.right)
            return own_reads(stmt) | exposed(atomic) - {stmt.array}
        return own_reads(stmt)

    def _carried_cycles(self) -> frozenset[Symbol]:
        """The counter of an inner loop starts afresh in each round, and so does not move."""
        carried = exposed(self._loop)
        return frozenset(
            symbol
            for cycle in nx.strongly_connected_components(self._data)
            for symbol in cycle
            if cycle & carried and (len(cycle) > 1 or self._data.has_edge(symbol, symbol))
        )

    @property
    def is_endless(self) -> bool:
        """Threads that meet in each round could pass a change along an array, a step at a time."""
        found = effects(self._loop)
        changed = changed_arrays(self._loop.body) & self._decisive
        relays = found.synchronises and any(array.size != 1 for array in changed)
        return not (relays or ALIASED in found.writes or self._moving & self._decisive)

    def polls(self, without: list[While]) -> Iterator[Poll]:
        taken = {id(stmt) for stmt in walk(without)}
        for stmt in walk([self._loop]):
            if id(stmt) in taken or not self._decides(stmt):
                continue
            atomic = self._atomics.get(id(stmt))
            for load in loads(stmt):
                if load.array.space in (Space.GLOBAL, Space.SHARED) and self._is_poll(load, atomic):
                    yield Poll(load, self._kind(load, atomic), atomic)

    def _decides(self, stmt: Stmt) -> bool:
        if isinstance(stmt, Assign | Collective | Store | If | While):
            return stmt is self._loop or not self._decisive.isdisjoint(effects(stmt).writes)
        return False

    def _is_poll(self, load: Load, atomic: Atomic | None) -> bool:
        if atomic or load.array.volatile:
            return True
        return self.is_endless and not arrays_among(self._decisive & effects(self._loop).writes)

    def _kind(self, load: Load, atomic: Atomic | None) -> Literal["flag", "lock", "retry"]:
        index = frozenset().union(*map(uses, load.index))
        if load.array in self._cyclic or index & self._moving:
            return "retry"
        if atomic:
            return "lock" if changed_arrays([atomic]) else "flag"
        stores = (s for s in find(self._loop.body, Store) if id(s) not in self._atomics)
        return "retry" if any(store.array is load.array for store in stores) else "flag"
