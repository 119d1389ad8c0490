"""What an on-chip array costs."""

from __future__ import annotations

import math

from fcuda_py.ir.directives import Partition

LUTRAM_WORDS = 64  # the deepest bank that may be LUTRAM
URAM_WORDS, URAM_BITS = 4096, 72

# Depth and width of a BRAM18. The last shape has one read port and one write port.
_BRAM18_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_ROUNDED_DEPTH = 8192  # up to here, reports charge a bank as if its depth were a power of two


def bram18_blocks(words: int, bits: int) -> int:
    """BRAM18 blocks for one simple dual-port bank."""
    if words <= _ROUNDED_DEPTH:
        words = 1 << (words - 1).bit_length()
    return min(math.ceil(words / d) * math.ceil(bits / w) for d, w in _BRAM18_SHAPES)


def uram_blocks(words: int, bits: int) -> int:
    return math.ceil(words / URAM_WORDS) * math.ceil(bits / URAM_BITS)


def banks(shape: tuple[int, ...], partitions: tuple[Partition, ...]) -> tuple[int, int]:
    """How many banks an array has, and the words in the deepest."""
    split = {p.dimension: p.banks for p in partitions}
    words = math.prod(math.ceil(extent / split.get(d, 1)) for d, extent in enumerate(shape))
    return math.prod(split.values()), words
