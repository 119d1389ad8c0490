"""Let the slots of a running sum be the tile that it starts from, or that it ends in.

    load c into c_buf;  threads { s[t] = f(c_buf[t]) }  for (...) ...
      =>   load c into s;  threads { s[t] = f(s[t]) }  for (...) ...

Likewise for the store. The sums are the largest arrays of a tiled product, and this spares up to
two copies of them. It applies around a loop with transfers of its own: those overlap with the
computation, so that these would not.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, on_chip_arrays
from fcuda_py.ir.expressions import THREAD_IDX, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_accesses, rename_arrays
from fcuda_py.ir.statements import Body, Declare, For, If, Stmt, Threads, Transfer


def coalesce_slots(kernel: Kernel, log: Log) -> Kernel:
    """Give slots that a loop carries the place of the tiles just before and after them."""
    body = _coalesced(kernel.body, Algebra(Ranges(kernel), frozenset(THREAD_IDX)), log)
    return kernel if body is kernel.body else replace(kernel, body=body)


def _coalesced(body: Body, algebra: Algebra, log: Log) -> Body:
    match body:
        case (*tables, For(over="rounds") as parts) if not find(tables, Threads):  # a split block
            inner = _coalesced(parts.body, algebra, log)
            return body if inner is parts.body else (*tables, replace(parts, body=inner))
        case (*head, If(_, then, ()) as branch) if not on_chip_arrays(head):  # some blocks are idle
            inner = _coalesced(then, algebra, log)
            return body if inner is then else (*head, replace(branch, then=inner))
    loops = [s for s in body if isinstance(s, For) and find(s.body, Transfer)]
    buffers = {transfer.buffer for transfer in find(body, Transfer)}
    carried = [a for a in arrays_among(effects_of(loops).writes) if a not in buffers]
    for slots in (array for array in carried if array.space is Space.SHARED and array.temporary):
        for transfer in [stmt for stmt in body if isinstance(stmt, Transfer)]:
            if order := _matching_dimensions(transfer, slots, body, algebra):
                message = f"the tile of '{transfer.array.name}' also holds '{slots.name}'"
                log.applied("coalesce", message, transfer.loc)
                body, slots = _shared(transfer, slots, order, body)
    return body


def _users(array: Array, body: Body) -> list[Stmt]:
    return [s for s in body if array in effects(s).symbols and not isinstance(s, Declare)]


def _matching_dimensions(
    transfer: Transfer, slots: Array, body: Body, algebra: Algebra
) -> list[int] | None:
    """The slots' dimension for each of the buffer's, if the two can be one array.

    They can if one region hands each thread's own element from the one to the other, for good.
    """
    buffer = transfer.buffer
    source, target = (buffer, slots) if transfer.direction == "load" else (slots, buffer)
    if buffer.type != slots.type or len(_users(buffer, body)) != 2 or buffer is slots:
        return None
    *_, region = _users(source, body)
    if not isinstance(region, Threads) or _users(target, body)[0] is not region:
        return None
    accesses = [a for a in find_accesses(region.body, Definitions()) if a.array in (source, target)]
    reads = [access for access in accesses if access.array is source]
    writes = [access for access in accesses if access.array is target]
    in_order = accesses == reads + writes and not any(a.context.outermost_loop for a in accesses)
    one_way = not any(access.writes for access in reads) and all(a.writes for a in writes)
    own, theirs = (_thread_index(accesses, array, algebra) for array in (slots, buffer))
    if not (in_order and one_way and own and theirs and set(own) == set(theirs)):
        return None
    order = [own.index(thread) for thread in theirs]
    is_alike = buffer.shape == tuple(slots.shape[dimension] for dimension in order)
    is_moved = any(other.buffer is slots for other in find(body, Transfer))  # so its layout is set
    keeps_rows = order == sorted(order) or (order[-1] == len(own) - 1 and not is_moved)
    return order if is_alike and keeps_rows else None


def _thread_index(accesses: list[Access], array: Array, algebra: Algebra) -> tuple[Polynomial, ...]:
    """The one index at which the array is used, if that consists of the thread's own."""
    indices = {tuple(map(algebra.polynomial, a.index)) for a in accesses if a.array is array}
    index = indices.pop() if len(indices) == 1 else ()
    return index if set(index) <= set(map(algebra.polynomial, THREAD_IDX)) else ()


def _shared(transfer: Transfer, slots: Array, order: list[int], body: Body) -> tuple[Body, Array]:
    """`body` with one array for the slots and the transfer's buffer, and that array."""
    later = slots if transfer.direction == "load" else transfer.buffer
    first_user = _users(later, body)[0]
    start = next(position for position, stmt in enumerate(body) if stmt is first_user)
    head = (s for s in body[:start] if not (isinstance(s, Declare) and s.symbol is later))
    both = replace(slots, shape=transfer.buffer.shape)
    body = map_accesses(
        (*head, *body[start:]),
        lambda array, at: (both, tuple(at[d] for d in order)) if array is slots else None,
    )
    return rename_arrays(body, {slots: both, transfer.buffer: both}), both
