"""Spell out shuffles and votes as a small shared array between barriers.

    r = shuffle(v, lane)   =>   lanes[thread] = v; warp barrier; r = lanes[first of warp + lane]

Each place in the code has an array of its own, so no barrier is needed after the read. Where
warps will run in lockstep, a shuffle becomes an exchange between lanes, and needs no array.
Masks are dropped: by now, lanes that must reconverge stand at the same place.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import cast, const, thread_rank
from fcuda_py.ir.expressions import WARP_SIZE, Array, Expr, Load, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, placed, rewrite
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, Collective, Declare, If, Store
from fcuda_py.ir.types import I32, U32


def can_run_in_lockstep(kernel: Kernel) -> bool:
    """Has it shuffles, and is each warp 32 neighbours along x?"""
    has_shuffles = any(stmt.op == "shuffle" for stmt in find(kernel.body, Collective))
    return has_shuffles and kernel.block is not None and kernel.block[0] % WARP_SIZE == 0


def lower_collectives(kernel: Kernel, lockstep: bool) -> Kernel:
    """Replace each collective. With `lockstep`, shuffles become exchanges where they can."""
    warps = -(-kernel.threads // WARP_SIZE)
    exchanges = lockstep and can_run_in_lockstep(kernel)

    def lower(stmt: Collective) -> Body:
        match stmt.op:
            case "shuffle":
                return _exchange(stmt) if exchanges else _shuffle(stmt, warps)
            case "ballot":
                votes = Array("votes", U32, (warps,), Space.SHARED, temporary=True, loc=stmt.loc)
                tally = Load(votes, (thread_rank() / WARP_SIZE,))
                bit = const(1, U32) << (thread_rank() % WARP_SIZE)
                return _vote(stmt, tally, tally | bit, Barrier("warp"))
            case "count":
                votes = Array("votes", I32, (1,), Space.SHARED, temporary=True, loc=stmt.loc)
                tally = Load(votes, (const(0),))
                return _vote(stmt, tally, tally + 1, Barrier("block"))
        return (Barrier("warp"),)

    body = rewrite(kernel.body, lambda s: placed(lower(s), s.loc) if type(s) is Collective else s)
    return replace(kernel, body=body)


def _exchange(stmt: Collective) -> Body:
    """A shuffle in lockstep. Its barriers keep loops outside its region, and go if not needed."""
    exchange = replace(stmt, op="exchange", operands=stmt.operands[:-1])
    return Barrier("warp"), exchange, Barrier("cut")


def _shuffle(stmt: Collective, warps: int) -> Body:
    value, lane, _ = stmt.operands
    size = warps * WARP_SIZE
    lanes = Array("lanes", value.type, (size,), Space.SHARED, temporary=True, loc=stmt.loc)
    source = thread_rank() / WARP_SIZE * WARP_SIZE + cast(lane, U32)
    return (
        Declare(lanes),
        Store(lanes, (thread_rank(),), value),
        Barrier("warp"),
        Assign(stmt.target, Load(lanes, (source,), stmt.loc)),
    )


def _vote(stmt: Collective, tally: Load, with_vote: Expr, barrier: Barrier) -> Body:
    """Clear `tally`, let each thread whose condition holds add its vote, and read the result."""
    return (
        Declare(tally.array),
        Store(tally.array, tally.index, const(0, tally.type)),
        Barrier("cut"),
        If(stmt.operands[0], (Atomic((Store(tally.array, tally.index, with_vote),)),)),
        barrier,
        Assign(stmt.target, tally),
    )
