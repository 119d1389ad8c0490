"""Spell out shuffles and votes as a small shared array between barriers.

    r = shuffle(v, lane)   =>   lanes[thread] = v; warp barrier; r = lanes[first of warp + lane]

Each place in the code has an array of its own, so no barrier is needed after the read. Where
warps will run in lockstep, a shuffle becomes an exchange between lanes, and needs no array.
Masks are dropped: by now, lanes that must meet stand at the same place.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import cast, const, thread_rank
from fcuda_py.ir.expressions import WARP_SIZE, Array, Load, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, Collective, Declare, If, Store
from fcuda_py.ir.types import I32, U32


def suits_lockstep(kernel: Kernel) -> bool:
    """Has it shuffles, and is each warp 32 neighbours along x?"""
    has_shuffles = any(stmt.op == "shuffle" for stmt in find(kernel.body, Collective))
    return has_shuffles and kernel.block is not None and kernel.block[0] % WARP_SIZE == 0


def lower_collectives(kernel: Kernel, lockstep: bool) -> Kernel:
    warps = -(-kernel.threads // WARP_SIZE)
    shuffle = _exchange if lockstep and suits_lockstep(kernel) else _shuffle
    spellings = {"shuffle": shuffle, "ballot": _ballot, "sync": _sync, "count": _count}

    def expand(stmt: Collective) -> Body:
        steps = spellings[stmt.op](stmt, warps)
        return rewrite(steps, lambda step: replace(step, loc=stmt.loc))

    body = rewrite(kernel.body, lambda s: expand(s) if isinstance(s, Collective) else s)
    return replace(kernel, body=body)


def _exchange(stmt: Collective, warps: int) -> Body:
    """The barriers keep loops outside its region. They go where they order no memory."""
    exchange = replace(stmt, op="exchange", operands=stmt.operands[:-1])
    return Barrier("warp"), exchange, Barrier("cut")


def _sync(stmt: Collective, warps: int) -> Body:
    return (Barrier("warp"),)


def _shuffle(stmt: Collective, warps: int) -> Body:
    value, lane, _ = stmt.operands
    lanes = Array(
        "lanes", value.type, (warps * WARP_SIZE,), Space.SHARED, temporary=True, loc=stmt.loc
    )
    first = thread_rank() / WARP_SIZE * WARP_SIZE
    source = first + cast(lane, U32)
    return (
        Declare(lanes),
        Store(lanes, (thread_rank(),), value),
        Barrier("warp"),
        Assign(stmt.target, Load(lanes, (source,), stmt.loc)),
    )


def _ballot(stmt: Collective, warps: int) -> Body:
    votes = Array("votes", U32, (warps,), Space.SHARED, temporary=True, loc=stmt.loc)
    warp = (thread_rank() / WARP_SIZE,)
    bit = const(1, U32) << (thread_rank() % WARP_SIZE)
    vote = Store(votes, warp, Load(votes, warp) | bit)
    return (
        Declare(votes),
        Store(votes, warp, const(0, U32)),
        Barrier("cut"),
        If(stmt.operands[0], (Atomic((vote,)),)),
        Barrier("warp"),
        Assign(stmt.target, Load(votes, warp)),
    )


def _count(stmt: Collective, warps: int) -> Body:
    total = Array("votes", I32, (1,), Space.SHARED, temporary=True, loc=stmt.loc)
    only = (const(0),)
    vote = Store(total, only, Load(total, only) + 1)
    return (
        Declare(total),
        Store(total, only, const(0)),
        Barrier("cut"),
        If(stmt.operands[0], (Atomic((vote,)),)),
        Barrier("block"),
        Assign(stmt.target, Load(total, only)),
    )
