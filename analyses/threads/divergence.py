"""What the analyses of divergence share. They differ in which threads are to agree.

uniformity          all of a block, which run one after another
warp_uniformity     the lanes of one warp
lane_uniformity     threads that the design runs in lockstep
divergent_barriers  those at one point of code that still has exits
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from fcuda_py.analyses.scalars.liveness import Live, walk_live
from fcuda_py.ir.expressions import THREAD_IDX, Array, Space, Symbol
from fcuda_py.ir.statements import Body, Stmt


def divergence_sources(symbols: Iterable[Symbol]) -> set[Symbol]:
    """`threadIdx`, and the private arrays among `symbols`: these always vary."""
    return {*THREAD_IDX, *(s for s in symbols if isinstance(s, Array) and s.space is Space.PRIVATE)}


def propagate(body: Body, transfer: Callable[[Stmt, Live], bool]) -> None:
    """Apply `transfer` to each statement and what is live after it, until it reports no change."""
    statements, changed = list(walk_live(body)), True
    while changed:
        changes = [transfer(stmt, after) for stmt, after in statements]
        changed = any(changes)
