"""Which on-chip arrays are in use at the same time?

An array's live range runs from a `Declare` to its last read. Threads interleave within a region,
so a region counts as one instant: all that it touches or that is live across it interferes.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import networkx as nx

from fcuda_py.analyses.scalars.liveness import Live, live_inside, with_liveness
from fcuda_py.ir.effects import arrays_among, effects, on_chip_arrays, own_reads
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.rewrite import bodies
from fcuda_py.ir.statements import Body, Declare, For, If, Stmt, While


def instants(body: Body, after: Live = frozenset()) -> Iterator[tuple[Stmt, list[Array]]]:
    """Each step of the block's program, with the arrays that it needs to be kept apart."""
    for stmt, live in with_liveness(body, after):
        if isinstance(stmt, If | For | While):
            yield stmt, arrays_among(own_reads(stmt) | live)
            for inner in bodies(stmt):
                yield from instants(inner, live_inside(stmt, live))
        elif not isinstance(stmt, Declare):
            yield stmt, arrays_among(effects(stmt).symbols | live)


def interference_graph(body: Body) -> nx.Graph[Array]:
    """The on-chip arrays, with an edge between any two that are live together."""
    graph: nx.Graph[Array] = nx.Graph()
    graph.add_nodes_from(on_chip_arrays(body))
    cliques = {tuple(a for a in arrays if a in graph): None for _, arrays in instants(body)}
    for clique in cliques:
        graph.add_edges_from(itertools.combinations(clique, 2))
    return graph
