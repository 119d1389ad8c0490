"""Which on-chip arrays are in use at the same time?

An array's live range runs from a `Declare` to its last read. Threads interleave within a region,
so a region counts as one instant: all that it touches or that is live across it interferes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fcuda_py.analyses.scalars.liveness import Live, live_inside, with_liveness
from fcuda_py.ir.effects import arrays_among, effects, in_order, on_chip_arrays, own_reads
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.rewrite import bodies
from fcuda_py.ir.statements import Body, Declare, For, If, Stmt, While

if TYPE_CHECKING:  # it is slow to import, and many kernels never need it
    import networkx as nx


def instants(body: Body, after: Live = frozenset()) -> Iterator[tuple[Stmt, list[Array]]]:
    """Each step of the block's program, with the arrays that it needs to be kept apart."""
    for stmt, live in with_liveness(body, after):
        if isinstance(stmt, If | For | While):
            yield stmt, arrays_among(own_reads(stmt) | live)
            for inner in bodies(stmt):
                yield from instants(inner, live_inside(stmt, live))
        elif not isinstance(stmt, Declare):
            yield stmt, arrays_among(effects(stmt).symbols | live)


def neighbours(body: Body) -> dict[Array, set[Array]]:
    """Each on-chip array, with the others that are live together with it."""
    found = {array: set[Array]() for array in on_chip_arrays(body)}
    for clique in {frozenset(found.keys() & arrays) for _, arrays in instants(body)}:
        for array in clique:
            found[array] |= clique - {array}
    return found


def interference_graph(body: Body) -> nx.Graph[Array]:
    """The `neighbours` as a graph."""
    import networkx as nx

    return nx.from_dict_of_lists({a: in_order(near) for a, near in neighbours(body).items()})
