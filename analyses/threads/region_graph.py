"""The hierarchical control-flow graph of a block's program, whose nodes are whole regions.

A node is a compute region, a transfer, a barrier, a statement that runs once for the block, or the
head of a uniform branch or loop. Edges follow control. A node's `parent` is the head that holds it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fcuda_py.ir.rewrite import bodies
from fcuda_py.ir.statements import Barrier, Body, For, If, Stmt, Threads, Transfer, While

if TYPE_CHECKING:  # it is slow to import, and many kernels never need it
    import networkx as nx

_NodeKind = Literal["compute", "transfer", "barrier", "control", "uniform"]


@dataclass(frozen=True, eq=False)
class Node:
    stmt: Stmt
    parent: Node | None

    @property
    def kind(self) -> _NodeKind:
        match self.stmt:
            case Threads():
                return "compute"
            case Transfer():
                return "transfer"
            case Barrier():
                return "barrier"
            case If() | For() | While():
                return "control"
        return "uniform"


def region_graph(body: Body) -> nx.DiGraph[Node]:
    """Build the graph of a body whose regions are formed."""
    import networkx as nx

    graph: nx.DiGraph[Node] = nx.DiGraph()

    def add(body: Body, before: list[Node], parent: Node | None) -> list[Node]:
        """Add `body` after the nodes `before`. Return those from which control leaves it."""
        for stmt in body:
            graph.add_node(node := Node(stmt, parent))
            graph.add_edges_from((earlier, node) for earlier in before)
            before = [node]
            if node.kind == "control":
                ends = [end for inner in bodies(stmt) for end in add(inner, [node], node)]
                if isinstance(stmt, If):
                    before = ends
                else:
                    graph.add_edges_from((end, node) for end in ends)
        return before

    add(body, [], None)
    return graph


def around_barrier(graph: nx.DiGraph[Node], barrier: Node) -> tuple[list[Node], list[Node]]:
    """What can run just before a barrier and just after it, with no other barrier in between."""
    import networkx as nx

    others = [node for node in graph if node.kind == "barrier" and node is not barrier]
    view = nx.restricted_view(graph, others, [])
    before, after = nx.ancestors(view, barrier), nx.descendants(view, barrier)
    return [node for node in view if node in before], [node for node in view if node in after]
