"""Where to point the end of a range, if the user does not say.

A pointer that the kernel compares and never follows is of little use in an allocation of its own:
`for (p = begin; p < end; p++)` would not stop. So it points into the buffer beside it.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.verify.arguments import Arguments, Uses
from fcuda_py.verify.launch import Address, Launch
from fcuda_py.verify.layout import Signature


def with_ends(
    given: Arguments, signature: Signature, uses: Uses, launch: Launch
) -> tuple[Arguments, list[str]]:
    """The arguments with a place for each such pointer that was left out, and a note on each."""
    buffers = signature.buffers
    compared = [name for name in buffers if name in uses.compared and not buffers[name].is_variable]
    followed = {*uses.read, *uses.written}
    pointers, notes = dict(given.pointers), []
    for position, end in enumerate(compared):
        if end in followed or given.has(end):
            continue
        size = buffers[end].element.size
        neighbours = [*reversed(compared[:position]), *compared[position + 1 :]]
        starts = (n for n in neighbours if n in followed and buffers[n].element.size == size)
        if not (begin := next(starts, None)):  # it may only be counted from, as in `end - begin`
            begin = next((n for n in compared[:position] if n not in pointers), None)
        if not (begin and (start := pointers.get(begin, Address(begin)))):
            continue
        if (memory := given.memory.get(start.allocation)) is not None:
            count = given.lengths.get(begin, memory.size - start.offset) // size
        else:
            count = launch.threads - launch.threads // 5  # so that some threads lie beyond
        pointers[end] = Address(start.allocation, start.offset + count * size)
        notes.append(f"the kernel only compares '{end}', so it is taken as {end}={begin}+{count}")
    return replace(given, pointers=pointers), notes
