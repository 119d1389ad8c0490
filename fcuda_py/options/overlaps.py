"""Settle how a kernel's pointers may overlap, before its design is built."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from fcuda_py.analyses.memory.buffer_lengths import least_lengths
from fcuda_py.analyses.memory.in_place import in_place_pairs
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel, Sharing
from fcuda_py.ir.rewrite import rename_arrays
from fcuda_py.transforms.canonical.count_loops import count_loops
from fcuda_py.transforms.canonical.remove_exits import remove_exits
from fcuda_py.transforms.canonical.specialise_launch import specialise_launch
from fcuda_py.transforms.common.simplify import propagate, simplify
from fcuda_py.transforms.common.split_webs import split_webs

# None of these moves a load through a pointer to before a store,
# so the order that counts is still the source's.
_NORMALISE = (
    specialise_launch, propagate, remove_exits, split_webs, simplify, count_loops, split_webs,
    simplify,
)  # fmt: skip


def settle_overlaps(kernel: Kernel, sharings: Iterable[Sharing], log: Log) -> Kernel:
    """Prove which pointers may be equal, and make the design right for the known launches."""
    buffers, acts = kernel.buffers, effects_of(kernel.body)
    used = {array: name for name, array in buffers.items() if array in acts.symbols}
    if len(used) > 1 and not acts.writes.isdisjoint(used):
        kernel = _with_proofs(kernel, used)
    for sharing in sharings:
        names = (sharing.first, sharing.second)
        pair = {buffers[name] for name in names}
        only_read = acts.writes.isdisjoint(pair)
        if not pair <= used.keys() or (only_read and sharing.equal):
            continue
        fact = f"a launch passes one buffer for '{sharing.first}' and '{sharing.second}'"
        if sharing.equal and frozenset(names) in kernel.in_place:
            log.applied("in-place", f"{fact}, and the design works in place", sharing.loc)
            continue
        cost = "they may start anywhere in a word" if only_read else "their accesses stay in order"
        remedy = "" if sharing.equal else "; __restrict__ promises that they lie apart"
        log.missed("in-place", f"{fact}, so {cost}{remedy}", sharing.loc)
        kernel = allow_aliasing(kernel, names)
    return kernel


def _with_proofs(kernel: Kernel, names: Mapping[Array, str]) -> Kernel:
    plain = kernel
    for step in _NORMALISE:
        plain = step(plain)
    return replace(
        kernel,
        in_place=frozenset(frozenset((names[a], names[b])) for a, b in in_place_pairs(plain)),
        least_lengths={names[array]: length for array, length in least_lengths(plain).items()},
    )


def allow_aliasing(kernel: Kernel, names: Iterable[str]) -> Kernel:
    """Keep all accesses to these buffers in the source's order."""
    arrays = [kernel.buffers[name] for name in names]
    marked = {array: replace(array, may_alias=True) for array in arrays if not array.may_alias}
    renamed = {source: marked[array] for source, array in kernel.buffers.items() if array in marked}
    ports = tuple(replace(p, parameter=renamed.get(p.source, p.parameter)) for p in kernel.ports)
    return replace(kernel, ports=ports, body=rename_arrays(kernel.body, marked))
