"""Move loads toward the start and stores toward the end, as far as dependences allow.

The computation then forms one task with no transfer in its way. Buffers live longer for it, so a
tight BRAM budget leaves this pass out, and each transfer stays next to its region.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies
from fcuda_py.ir.statements import Body, Direction, Stmt, Threads, Transfer


def move_transfers(kernel: Kernel, log: Log) -> Kernel:
    """Move each transfer past the regions beside it that it does not depend on."""

    def within(body: Body) -> Body:
        body = tuple(
            s if isinstance(s, Threads | Transfer) else map_bodies(s, within) for s in body
        )
        return _percolate(_percolate(body, "load", log)[::-1], "store", log)[::-1]

    return replace(kernel, body=within(kernel.body))


def _percolate(body: Body, direction: Direction, log: Log) -> Body:
    """Move the transfers of one direction toward the front, keeping their order."""
    result: list[Stmt] = []
    for stmt in body:
        place = len(result)
        if isinstance(stmt, Transfer) and stmt.direction == direction:
            while place and _may_pass(stmt, result[place - 1]):
                place -= 1
            if find(result[place:], Threads):
                where = "earlier" if direction == "load" else "later"
                message = f"the {direction} of '{stmt.array.name}' moves {where}"
                log.applied("motion", message, stmt.loc)
            else:
                place = len(result)
        result.insert(place, stmt)
    return tuple(result)


def _may_pass(transfer: Transfer, other: Stmt) -> bool:
    alike = isinstance(other, Transfer) and other.direction == transfer.direction
    return not alike and not effects(transfer).conflicts(effects(other))
