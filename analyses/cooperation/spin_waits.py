"""Which loops are spin-waits, for another thread or block?

Such a loop *polls*: its exit depends on memory that it reads with an atomic or through `volatile`.
A plain load counts too, where the loop does nothing that could end it but count its iterations.

A symbol is *variant* if it is part of a recurrence, as a counter is, or is computed from one. A
loop whose exit depends on nothing variant soon repeats itself exactly. The code must have no exits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.reachability import reachable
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

_PollKind = Literal["flag", "lock", "retry"]


@dataclass(frozen=True, eq=False)
class Poll:
    """A load on which a spin-wait's exit depends.

    flag:  reads the same element in each iteration, and leaves it as it is
    lock:  tries the same change of the same element in each iteration
    retry: any other, which may well be no wait at all, as in a loop around `atomicCAS`
    """

    load: Load
    kind: _PollKind
    atomic: Atomic | None


@dataclass(frozen=True, eq=False)
class SpinWait:
    """A loop with its polls."""

    loop: While
    polls: tuple[Poll, ...]
    counters: frozenset[Var] | None  # by which it advances. None: it may do so through memory

    @property
    def is_unbounded(self) -> bool:
        """Can only another thread end it, after its first few iterations?"""
        return self.counters == frozenset()

    @property
    def polled(self) -> frozenset[Array]:
        return frozenset(poll.load.array for poll in self.polls)

    @property
    def only_retries(self) -> bool:
        return all(poll.kind == "retry" for poll in self.polls)

    @property
    def is_atomic_update(self) -> bool:
        """Does it only retry atomics that write, as an insertion into a table does?"""
        writes = all(poll.atomic and modified_arrays([poll.atomic]) for poll in self.polls)
        return self.only_retries and writes


def find_spin_waits(body: Body) -> list[SpinWait]:
    """All the spin-waits, inner ones first. A poll belongs to the innermost that depends on it."""
    waits: list[SpinWait] = []
    for stmt in body:
        inner = [wait for part in bodies(stmt) for wait in find_spin_waits(part)]
        waits += inner
        if isinstance(stmt, While) and arrays_among(effects(stmt).reads):
            loop = _LoopDependences(stmt)
            if polls := tuple(loop.polls(without=[wait.loop for wait in inner])):
                waits.append(SpinWait(stmt, polls, loop.counters))
    return waits


def modified_arrays(body: Iterable[Stmt]) -> set[Array]:
    """The arrays that are stored to, except by an atomic such as `atomicAdd(p, 0)`."""
    statements = list(walk(body))
    no_ops = {
        id(store)
        for atomic in statements
        if isinstance(atomic, Atomic)
        for store in find(atomic.body, Store)
        if _is_old_value(store.value, store, atomic)
    }
    return {s.array for s in statements if isinstance(s, Store) and id(s) not in no_ops}


def _is_old_value(value: Expr, store: Store, atomic: Atomic) -> bool:
    old = Load(store.array, store.index)
    return value == old or any(s.target is value and s.value == old for s in find([atomic], Assign))


def _logical_terms(expr: Expr) -> Iterator[Expr]:
    """What `&&`, `||` and `!` join."""
    if isinstance(expr, Binary | Unary) and expr.op in ("&&", "||", "!"):
        for operand in operands(expr):
            yield from _logical_terms(operand)
    else:
        yield expr


class _LoopDependences:
    """The dependence graph of one loop's symbols, and what it says of the loop's exit."""

    def __init__(self, loop: While) -> None:
        import networkx as nx  # which is slow to import, and few kernels get here

        self._loop = loop
        self._atomics = {id(s): a for a in find(loop.body, Atomic) for s in walk(a.body)}
        self._data_flow: nx.DiGraph[Symbol] = nx.DiGraph()  # to what is computed from a symbol
        self._all_flow: nx.DiGraph[Symbol] = nx.DiGraph()  # the same, through control as well
        self._add_edges(loop.body, frozenset())
        test = own_reads(loop) - {ALIASED}
        self._all_flow.add_nodes_from(test)
        self._exit_slice = test.union(*(nx.ancestors(self._all_flow, symbol) for symbol in test))
        self._recurrences = self._find_recurrences()
        self._variant = self._with_dependents(self._recurrences)

    def _with_dependents(self, symbols: frozenset[Symbol]) -> frozenset[Symbol]:
        return frozenset(reachable(symbols, self._data_flow.succ))

    def _add_edges(self, body: Body, control: frozenset[Symbol]) -> None:
        for stmt in body:
            for target in own_writes(stmt) - {ALIASED}:
                sources = self._sources(stmt) - {ALIASED}
                self._data_flow.add_edges_from((source, target) for source in sources)
                self._all_flow.add_edges_from((source, target) for source in sources | control)
            for inner in bodies(stmt):
                self._add_edges(inner, control | own_reads(stmt) - {ALIASED})

    def _sources(self, stmt: Stmt) -> frozenset[Symbol]:
        """What the statement's result depends on, from one iteration to the next.

        Done twice, `old | bit` leaves what it leaves once, so the old value does not count. What an
        `atomicCAS` expects does.
        """
        if isinstance(stmt, Store) and (atomic := self._atomics.get(id(stmt))):
            index, value = frozenset().union(*map(uses, stmt.index)), stmt.value
            if _is_old_value(value, stmt, atomic):
                return index
            match value:
                case Binary("|" | "&" | "min" | "max", a, b) if _is_old_value(a, stmt, atomic):
                    return index | uses(b)
            return own_reads(stmt) | exposed(atomic) - {stmt.array}
        return own_reads(stmt)

    def _find_recurrences(self) -> frozenset[Symbol]:
        """The symbols on loop-carried cycles. An inner loop's counter starts afresh, so is none."""
        import networkx as nx

        carried = exposed(self._loop)
        return frozenset(
            symbol
            for cycle in nx.strongly_connected_components(self._data_flow)
            for symbol in cycle
            if cycle & carried and (len(cycle) > 1 or self._data_flow.has_edge(symbol, symbol))
        )

    @cached_property
    def counters(self) -> frozenset[Var] | None:
        """The recurrences that decide the exit. None if memory may carry one."""
        found, own = effects(self._loop), self._recurrences & self._exit_slice
        changed = modified_arrays(self._loop.body) & self._exit_slice
        may_relay = found.synchronises and any(array.size != 1 for array in changed)
        if may_relay or ALIASED in found.writes or arrays_among(own):
            return None
        return frozenset(variables_among(own))

    def polls(self, without: list[While]) -> Iterator[Poll]:
        """The loop's polls, outside the inner loops `without`."""
        excluded = {id(stmt) for stmt in walk(without)}
        for stmt in walk([self._loop]):
            if id(stmt) in excluded or not self._affects_exit(stmt):
                continue
            atomic = self._atomics.get(id(stmt))
            for load in loads(stmt):
                if load.array.space in (Space.GLOBAL, Space.SHARED) and self._is_poll(load, atomic):
                    yield Poll(load, self._kind(load, atomic), atomic)

    def _affects_exit(self, stmt: Stmt) -> bool:
        if isinstance(stmt, Assign | Collective | Store | If | While):
            return stmt is self._loop or not self._exit_slice.isdisjoint(effects(stmt).writes)
        return False

    def _is_poll(self, load: Load, atomic: Atomic | None) -> bool:
        if atomic or load.array.volatile:
            return True
        if self.counters is None or arrays_among(self._exit_slice & effects(self._loop).writes):
            return False
        return not self.counters or self._only_counts

    @cached_property
    def _only_counts(self) -> bool:
        """Does it only read the same elements and, apart from that, count its iterations?"""
        found = effects(self._loop)
        loaded = self._with_dependents(frozenset(arrays_among(found.reads)))
        has_effects = found.synchronises or arrays_among(found.writes)
        if has_effects or not self._variant <= self._exit_slice:
            return False
        exprs = (expr for stmt in walk([self._loop]) for expr in expressions(stmt))
        terms = (uses(term) for expr in exprs for term in _logical_terms(expr))
        return not any(term & loaded and term & self._variant for term in terms)

    def _kind(self, load: Load, atomic: Atomic | None) -> _PollKind:
        """Does the loop poll for a flag, take a lock, or retry an update with this load?"""
        index = frozenset().union(*map(uses, load.index))
        if load.array in self._recurrences or index & self._variant:
            return "retry"
        if atomic:
            return "lock" if modified_arrays([atomic]) else "flag"
        stores = (s for s in find(self._loop.body, Store) if id(s) not in self._atomics)
        return "retry" if any(store.array is load.array for store in stores) else "flag"
