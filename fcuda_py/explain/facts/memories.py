"""When each on-chip array is live, and which memory it was given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from fcuda_py.analyses.memory.interference import instants, interference_graph
from fcuda_py.explain.record import Record
from fcuda_py.explain.spelling import array_names
from fcuda_py.hardware.memory import banks
from fcuda_py.hardware.storage_costs import bram18_of
from fcuda_py.ir.directives import Storage
from fcuda_py.ir.effects import effects
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.rewrite import find, rewrite, walk
from fcuda_py.ir.statements import (
    Declare,
    For,
    If,
    Stmt,
    Task,
    Threads,
    Transfer,
    While,
    is_dataflow,
)


@dataclass(frozen=True)
class Memory:
    array: Array
    storage: Storage
    tenants: Sequence[Array]

    @property
    def bram18(self) -> int:
        return bram18_of(self.array, self.storage)

    @property
    def kind(self) -> str:
        return self.storage.impl.upper() if self.storage.impl else "registers"

    @property
    def geometry(self) -> tuple[int, int]:
        """Its banks, and the words in each."""
        return banks(self.array.shape, self.storage.partitions)


@dataclass(frozen=True)
class Moment:
    stmt: Stmt
    live: frozenset[Array]
    used: frozenset[Array]


@dataclass(frozen=True)
class Allocation:
    memories: Sequence[Memory]
    names: Mapping[Array, str]  # of the tenants
    moments: Sequence[Moment]  # the regions and transfers, in the order of the text
    graph: nx.Graph[Array]


def find_allocation(record: Record) -> Allocation:
    apart, shared = record.before("colouring", "binding").body, record.before("binding").body
    # Colouring puts a host in its tenant's place, and changes nothing else.
    pairs = zip(find(apart, Declare), find(shared, Declare), strict=True)
    hosts = {old.symbol: new.symbol for old, new in pairs}
    body = rewrite(apart, _as_one_instant)
    graph = interference_graph(body)
    memories = {}
    for declared in find(record.after("binding").body, Declare):
        if not isinstance(host := declared.symbol, Array):
            continue
        tenants = [array for array in graph if hosts.get(array, array) is host] or [host]
        is_plain = not (declared.storage.impl or declared.storage.fifo)
        if is_plain and host.space is not Space.SHARED:  # as good as variables
            graph.remove_nodes_from(tenants)
        else:
            graph.add_nodes_from(tenants)
            memories[host] = Memory(host, declared.storage, tenants)
    moments = [
        Moment(stmt, frozenset(live), frozenset(a for a in live if a in effects(stmt).symbols))
        for instant, live in instants(body)
        if not isinstance(instant, If | For | While)
        for stmt in walk([instant])
        if isinstance(stmt, Threads | Transfer)
    ]
    return Allocation(list(memories.values()), array_names(graph), moments, graph)


def _as_one_instant(stmt: Stmt) -> Stmt:
    """The tasks of a dataflow loop all run at once."""
    return Task("dataflow", (stmt,)) if is_dataflow(stmt) else stmt
