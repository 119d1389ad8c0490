"""Choose BRAM, LUTRAM or registers for each on-chip array, and declare it so.

Small banks waste most of a BRAM18, so they go to LUTRAM while its budget lasts, those first that
free the most blocks for their bytes. Every RAM is bound explicitly, or Vitis might choose otherwise
and our count would not hold.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.hardware.memory import LUTRAM_WORDS, banks, bram18_blocks
from fcuda_py.ir.directives import Partition, Storage
from fcuda_py.ir.effects import on_chip_arrays
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Body, Declare, Stmt


def bind_memories(kernel: Kernel, lutram_bytes: int) -> Kernel:
    arrays = on_chip_arrays(kernel.body)
    storage = {array: _in_bram(array, kernel.partitions.get(array, ())) for array in arrays}
    for array in sorted(arrays, key=lambda a: -bram18_of(a, storage[a]) / (a.size * a.type.bytes)):
        count, words = banks(array.shape, storage[array].partitions)
        if 1 < words <= LUTRAM_WORDS and (size := count * words * array.type.bytes) <= lutram_bytes:
            storage[array] = replace(storage[array], impl="lutram")
            lutram_bytes -= size

    def without_marks(stmt: Stmt) -> Stmt | Body:
        if not (isinstance(stmt, Declare) and isinstance(stmt.symbol, Array)):
            return stmt
        return replace(stmt, storage=storage[stmt.symbol]) if is_local(stmt.symbol) else ()

    def is_local(array: Array) -> bool:
        """Registers are declared where they are used, so that each lane has its own."""
        return array.space is Space.PRIVATE and storage[array].type is None

    head = tuple(Declare(a, storage[a], loc=a.loc) for a in arrays if not is_local(a))
    return replace(kernel, body=head + rewrite(kernel.body, without_marks))


def _in_bram(array: Array, partitions: tuple[Partition, ...]) -> Storage:
    if banks(array.shape, partitions)[1] == 1:
        extents = enumerate(array.shape)
        return Storage(tuple(Partition(d, "complete", n) for d, n in extents if n > 1))
    return Storage(partitions, "rom_1p" if array.space is Space.ROM else "ram_s2p", "bram")


def bram18_of(array: Array, storage: Storage) -> int:
    count, words = banks(array.shape, storage.partitions)
    return count * bram18_blocks(words, array.type.bits) if storage.impl == "bram" else 0


def bram18_by_array(kernel: Kernel) -> dict[Array, int]:
    declared = find(kernel.body, Declare)
    return {
        d.symbol: bram18_of(d.symbol, d.storage) for d in declared if isinstance(d.symbol, Array)
    }
