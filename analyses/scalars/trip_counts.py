"""How many iterations does a loop have, and does it remain a loop in the hardware?"""

from __future__ import annotations

from fcuda_py.ir.build import int_value
from fcuda_py.ir.rewrite import expressions, walk
from fcuda_py.ir.statements import Body, Copy, For, Stmt, While


def constant_trips(loop: For) -> int | None:
    """The trip count, if the start, the stop and the step are constants."""
    start, stop, step = map(int_value, expressions(loop))
    return None if start is None or stop is None or step is None else len(range(start, stop, step))


def unrolled_copies(stmt: Stmt) -> int:
    """How often the hardware holds its bodies: the trip count of an unrolled loop, or 1."""
    return (constant_trips(stmt) or 0) if isinstance(stmt, For) and not is_rolled(stmt) else 1


def is_rolled(stmt: Stmt) -> bool:
    """Is it a loop in the hardware too?"""
    return isinstance(stmt, For | While) and stmt.schedule.unroll != "full"


def rolled_loops(body: Body) -> list[For | While]:
    """The loops at any depth that are not unrolled fully."""
    return [s for s in walk(body) if isinstance(s, For | While) and is_rolled(s)]


def can_pipeline(body: Body) -> bool:
    """Is it free of rolled loops and `memcpy`, so that a loop around it can be pipelined?"""
    return not any(isinstance(stmt, Copy) or is_rolled(stmt) for stmt in walk(body))
