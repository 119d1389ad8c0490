"""Choose BRAM, URAM, LUTRAM or registers for each on-chip array and FIFO, and declare it so.

    shared a[4096], b[32]   =>   a[4096] in BRAM;  b[32] in LUTRAM

Small banks waste most of a BRAM18, so they go to LUTRAM while its budget lasts, those first that
free the most blocks for their bytes. URAM likewise takes what frees the most. Every RAM is bound
explicitly, or Vitis might choose otherwise and our count would not hold.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.hardware.memory import LUTRAM_WORDS, banks, uram_blocks
from fcuda_py.hardware.storage_costs import bram18_of, geometry
from fcuda_py.ir.directives import Partition, Storage
from fcuda_py.ir.effects import effects, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, replace_statements, walk
from fcuda_py.ir.statements import Body, Dataflow, Declare, For, Stmt, Task, is_dataflow

_HANDSHAKE_WORDS = 2  # a FIFO this shallow is registers


def bind_storage(kernel: Kernel, lutram_bytes: int, uram: int) -> Kernel:
    """Declare each on-chip array's memory, within `lutram_bytes` and `uram` blocks."""
    lutram_bytes, uram = lutram_bytes // kernel.engines, uram // kernel.engines
    # A declaration that states a depth is that of a FIFO, or of a double buffer.
    declared = [(d.symbol, d.storage.depth) for d in find(kernel.body, Declare)]
    depths = {array: depth for array, depth in declared if isinstance(array, Array) and depth}
    storage = {
        array: _default_storage(array, kernel.partitions.get(array, ()), depths.get(array))
        for array in dict.fromkeys([*on_chip_arrays(kernel.body), *depths])
    }
    for array in sorted(storage, key=lambda a: -bram18_of(a, storage[a]) / _bytes(a, storage[a])):
        small = storage[array].impl and geometry(array, storage[array])[1] <= LUTRAM_WORDS
        if small and (size := _bytes(array, storage[array])) <= lutram_bytes:
            storage[array] = replace(storage[array], impl="lutram")
            lutram_bytes -= size
    for array in sorted(storage, key=lambda a: -bram18_of(a, storage[a]) / _urams(a, storage[a])):
        is_ram = storage[array].impl == "bram" and array.space is not Space.ROM
        if is_ram and (blocks := _urams(array, storage[array])) <= uram:
            storage[array] = replace(storage[array], impl="uram")
            uram -= blocks
    return replace(kernel, body=_declared(kernel.body, storage))


def _declared(body: Body, storage: dict[Array, Storage]) -> Body:
    """Declare each array once, in the innermost task or dataflow region around its live range."""
    # Registers are declared where they are used, so that each lane has its own.
    local = {a for a, kept in storage.items() if a.space is Space.PRIVATE and not kept.type}

    def redeclare(stmt: Stmt) -> Stmt | Body:
        if isinstance(stmt, Declare) and isinstance(a := stmt.symbol, Array) and a in storage:
            return replace(stmt, storage=storage[a]) if a in local else ()
        return stmt

    def place(body: Body, arrays: list[Array]) -> Body:
        scopes = _outermost_scopes(body)
        bare = effects_of(replace_statements(body, {id(scope): () for scope in scopes})).symbols
        placed: dict[int, Stmt | Body] = {}
        for scope in scopes:
            outside = bare | effects_of(s for s in scopes if s is not scope).symbols
            only_here, live = effects(scope).symbols - outside, live_before(scope.body)
            own = [a for a in arrays if a in only_here and (a not in live or a.space is Space.ROM)]
            placed[id(scope)] = replace(scope, body=place(scope.body, own))
            arrays = [array for array in arrays if array not in own]
        old = find(body, Declare)  # those within a scope go with it
        head = tuple(Declare(array, storage[array], loc=array.loc) for array in arrays)
        return head + replace_statements(body, placed | {id(s): redeclare(s) for s in old})

    return place(body, [array for array in storage if array not in local])


def _outermost_scopes(body: Body) -> list[Task | Dataflow | For]:
    """The tasks, dataflow regions and dataflow loops that no other one encloses."""
    scopes = [
        stmt
        for stmt in walk(body)
        if isinstance(stmt, Task | Dataflow) or (isinstance(stmt, For) and is_dataflow(stmt))
    ]
    nested = {id(inner) for scope in scopes for inner in walk(scope.body)}
    return [scope for scope in scopes if id(scope) not in nested]


def _default_storage(array: Array, partitions: tuple[Partition, ...], depth: int | None) -> Storage:
    """BRAM, or registers where each bank or FIFO is that small."""
    if array.space is Space.STREAM:
        plain = Storage(depth=depth, fifo=True)
        return replace(plain, type="fifo", impl="bram") if depth != _HANDSHAKE_WORDS else plain
    if banks(array.shape, partitions)[1] == 1:
        extents = enumerate(array.shape)
        return Storage(tuple(Partition(d, "complete", n) for d, n in extents if n > 1), depth=depth)
    return Storage(partitions, "rom_1p" if array.space is Space.ROM else "ram_s2p", "bram", depth)


def _bytes(array: Array, storage: Storage) -> int:
    count, words, _ = geometry(array, storage)
    return count * words * array.type.bytes * max(array.word, 1)


def _urams(array: Array, storage: Storage) -> int:
    count, words, bits = geometry(array, storage)
    return count * uram_blocks(words, bits)
