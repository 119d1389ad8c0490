"""Which loops wait for another thread or block?

Such a loop *polls*: whether it goes on depends on memory that it reads with an atomic or through
`volatile`. A plain load counts too, where the loop does nothing itself that could end it, other
than count its rounds.

A symbol *moves* if each round computes it from an earlier round's value, as a counter does, or
from such a symbol. A loop whose test depends on nothing that moves soon repeats itself exactly.
The code must be free of exits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import networkx as nx

from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.ir.effects import (
    ALIASED,
    arrays_among,
    effects,
    own_reads,
    own_writes,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import Array, Binary, Expr, Load, Space, Symbol, Unary, Var
from fcuda_py.ir.rewrite import bodies, expressions, find, loads, operands, walk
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
    # The variables by which it gets on by itself, as a counter. None: it may do so through memory.
    counters: frozenset[Var] | None

    @property
    def endless(self) -> bool:
        """Can only another thread end it, once it has gone round a few times?"""
        return self.counters == frozenset()

    @property
    def polled(self) -> frozenset[Array]:
        return frozenset(poll.load.array for poll in self.polls)

    @property
    def only_retries(self) -> bool:
        return all(poll.kind == "retry" for poll in self.polls)

    @property
    def is_update(self) -> bool:
        """Does it only retry atomics that write, as an insertion into a table does?"""
        writes = all(poll.atomic and changed_arrays([poll.atomic]) for poll in self.polls)
        return self.only_retries and writes


def find_waits(body: Body) -> list[Wait]:
    """A poll belongs to the innermost loop whose test depends on it."""
    waits: list[Wait] = []
    for stmt in body:
        inner = [wait for part in bodies(stmt) for wait in find_waits(part)]
        waits += inner
        if isinstance(stmt, While) and arrays_among(effects(stmt).reads):
            loop = _Loop(stmt)
            if polls := tuple(loop.polls(without=[wait.loop for wait in inner])):
                waits.append(Wait(stmt, polls, loop.counters))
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


def _terms(expr: Expr) -> Iterator[Expr]:
    """What `&&`, `||` and `!` join."""
    if isinstance(expr, Binary | Unary) and expr.op in ("&&", "||", "!"):
        for operand in operands(expr):
            yield from _terms(operand)
    else:
        yield expr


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

    @cached_property
    def counters(self) -> frozenset[Var] | None:
        """Threads that meet in each round could pass a change along an array, a step at a time."""
        found, own = effects(self._loop), self._cyclic & self._decisive
        changed = changed_arrays(self._loop.body) & self._decisive
        relays = found.synchronises and any(array.size != 1 for array in changed)
        if relays or ALIASED in found.writes or arrays_among(own):
            return None
        return frozenset(variables_among(own))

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
        if self.counters is None or arrays_among(self._decisive & effects(self._loop).writes):
            return False
        return not self.counters or self._only_counts

    @cached_property
    def _only_counts(self) -> bool:
        """Does it do nothing but read the same places, and count its rounds apart from that?"""
        found = effects(self._loop)
        arrays = frozenset(arrays_among(found.reads))
        loaded = arrays.union(*(nx.descendants(self._data, a) for a in arrays if a in self._data))
        if found.synchronises or arrays_among(found.writes) or not self._moving <= self._decisive:
            return False
        exprs = (expr for stmt in walk([self._loop]) for expr in expressions(stmt))
        terms = (uses(term) for expr in exprs for term in _terms(expr))
        return not any(term & loaded and term & self._moving for term in terms)

    def _kind(self, load: Load, atomic: Atomic | None) -> Literal["flag", "lock", "retry"]:
        index = frozenset().union(*map(uses, load.index))
        if load.array in self._cyclic or index & self._moving:
            return "retry"
        if atomic:
            return "lock" if changed_arrays([atomic]) else "flag"
        stores = (s for s in find(self._loop.body, Store) if id(s) not in self._atomics)
        return "retry" if any(store.array is load.array for store in stores) else "flag"
