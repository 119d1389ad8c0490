"""How many memories, and how many BRAM18 blocks, the declared arrays of a kernel take."""

from __future__ import annotations

import math

from fcuda_py.hardware.memory import LUTRAM_WORDS, banks, bram18_blocks
from fcuda_py.ir.directives import Storage
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import all_code, find
from fcuda_py.ir.statements import Declare


def geometry(array: Array, storage: Storage) -> tuple[int, int, int]:
    """How many memories it takes, and the words and the bits of each.

    Each half of a double buffer is a memory of its own, as Vitis builds one of `ram_s2p`.
    """
    count, words = banks(array.shape, storage.partitions)
    bits, depth = array.type.bits * max(array.word, 1), storage.depth or 1
    return (count, words * depth, bits) if storage.fifo else (count * depth, words, bits)


def bram18_of(array: Array, storage: Storage) -> int:
    """The BRAM18 blocks that the array takes when it is stored so."""
    count, words, bits = geometry(array, storage)
    return count * bram18_blocks(words, bits) if storage.impl == "bram" else 0


def bram18_by_array(kernel: Kernel) -> dict[Array, int]:
    """The BRAM18 blocks of each array of one core."""
    return {
        array: bram18_of(array, declare.storage) * kernel.engines
        for declare in find(all_code(kernel.body), Declare)
        if isinstance(array := declare.symbol, Array) and not array.replica
    }


def bram18_if_scaled(kernel: Kernel, scale: float, most_banks: int, lutram_bytes: int) -> int:
    """Guess the same design's BRAM18 if its arrays had another size, and fewer banks."""
    memories = []
    for declare in find(kernel.body, Declare):
        if isinstance(array := declare.symbol, Array) and declare.storage.impl:
            count, words, bits = geometry(array, declare.storage)
            halves = 1 if declare.storage.fifo else declare.storage.depth or 1
            size, count = count * words * scale, min(count, most_banks * halves)
            words = math.ceil(size / count)
            memories.append((count * bram18_blocks(words, bits), size * array.type.bytes, words))
    total = 0
    for blocks, size, words in sorted(memories, key=lambda memory: -memory[0] / memory[1]):
        if words <= LUTRAM_WORDS and size <= lutram_bytes:
            lutram_bytes -= math.ceil(size)
        else:
            total += blocks
    return total
