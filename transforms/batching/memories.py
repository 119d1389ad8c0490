"""Spend memory on the shared arrays of a batched design.

Arrays that are never live together become one. Each then gets the banks and the copies that its
phases can keep busy. Where BRAM is short, the smallest are sliced, so that LUTRAM can hold them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.interference import neighbours
from fcuda_py.hardware.storage_costs import bram18_by_array
from fcuda_py.ir.effects import effects
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rename_arrays
from fcuda_py.ir.statements import Body, Declare
from fcuda_py.transforms.batching.banked_arrays import BankedArray, Layout
from fcuda_py.transforms.batching.phases import Phase
from fcuda_py.transforms.batching.sweeps import MEMBERS
from fcuda_py.transforms.storage.bind_storage import bind_storage


@dataclass(frozen=True)
class MemoryBudget:
    brams: int
    lutram_bytes: int
    uram: int


def with_shared_memories(kernel: Kernel) -> Kernel:
    """Colour the shared arrays greedily. Those of a colour have one type and one shape."""
    graph = neighbours(kernel.body)
    colours: list[list[Array]] = []
    for array in (array for array in graph if array.space is Space.SHARED):
        alike = (c for c in colours if (c[0].type, c[0].shape) == (array.type, array.shape))
        if colour := next((c for c in alike if graph[array].isdisjoint(c)), None):
            colour.append(array)
        else:
            colours.append([array])
    hosts = {array: colour[0] for colour in colours for array in colour[1:]}
    return replace(kernel, body=rename_arrays(kernel.body, hosts))


def banked(array: Array, phases: Sequence[Phase], copies: int) -> BankedArray:
    """The array's memories, with no more than so many copies."""
    users = [phase for phase in phases if array in effects(phase.region).symbols]
    busy = (phase.demand.copies_for(array, phase.interval(copies)) for phase in users)
    across_blocks = [p.sweep.lanes for p in users if p.sweep.across == MEMBERS]
    banks, layout = max(phase.sweep.lanes for phase in users), Layout.CYCLIC
    if array in users[0].demand.apart:
        banks, layout = max(across_blocks, default=1), Layout.APART
    elif max(across_blocks, default=1) > 1:
        layout = Layout.SKEWED
    return BankedArray(array, banks, max(1, *busy), layout)


def declarations(
    kernel: Kernel, arrays: Sequence[BankedArray], others: Body, budget: MemoryBudget
) -> tuple[Body, bool]:
    """The arrays' declarations, and whether they fit beside those that `others` makes."""
    memories = [(copy, array) for array in arrays for copy in array.copies]
    by_size = sorted((copy for copy, _ in memories), key=lambda copy: copy.size * copy.type.bytes)
    others = tuple(stmt for stmt in find(others, Declare) if isinstance(stmt.symbol, Array))
    tried: list[tuple[int, Body]] = []
    for count in range(len(by_size) + 1):
        own = tuple(array.declaration(copy, copy in by_size[:count]) for copy, array in memories)
        bare = with_partitions(replace(kernel, body=(*others, *own)))
        bound = bind_storage(bare, budget.lutram_bytes, budget.uram)
        tried.append((brams := sum(bram18_by_array(bound).values()), own))
        if not budget.brams < brams <= tried[0][0]:
            break
    brams, chosen = min(tried, key=lambda pair: pair[0])
    return chosen, brams <= budget.brams


def with_partitions(kernel: Kernel) -> Kernel:
    """The kernel, with the banks that its declarations state."""
    declared = ((d.symbol, d.storage.partitions) for d in find(kernel.body, Declare))
    return replace(kernel, partitions={a: p for a, p in declared if isinstance(a, Array) and p})
