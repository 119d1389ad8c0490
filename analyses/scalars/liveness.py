"""Which symbols hold a value that may still be read?

The textbook answer iterates over a flow graph. Structured code without exits needs no iteration:
each statement is summed up by what it *exposes* (may read before it assigns) and what it *kills*
(always assigns), and then

    live before = exposed + (live after - killed)

A loop kills nothing, since it may not run, and what it exposes is live at the end of its body too.
A store never kills an array; `Declare` does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from fcuda_py.ir.effects import own_reads, own_writes, remembered, variables_among
from fcuda_py.ir.expressions import Symbol
from fcuda_py.ir.rewrite import bodies, map_bodies
from fcuda_py.ir.statements import (
    Assign,
    Body,
    Collective,
    Declare,
    For,
    If,
    Invoke,
    Receive,
    Stmt,
    While,
)

Live: TypeAlias = frozenset[Symbol]


@remembered
def killed(stmt: Stmt) -> Live:
    """What it always assigns."""
    match stmt:
        case Assign() | Collective() | Declare() | Receive():
            return own_writes(stmt)
        case Invoke():
            return frozenset(variables_among(own_writes(stmt)))
        case If():
            return killed_by(stmt.then) & killed_by(stmt.otherwise)
        case For() | While():
            return frozenset()
    return frozenset().union(*map(killed_by, bodies(stmt)))


def killed_by(body: Body) -> Live:
    """What one of the statements always assigns."""
    return frozenset().union(*[killed(stmt) for stmt in body])


@remembered
def exposed(stmt: Stmt) -> Live:
    """What it may read before it assigns it."""
    inner = own_reads(stmt).union(*[live_before(body) for body in bodies(stmt)])
    return inner - {stmt.counter} if isinstance(stmt, For) else inner


def live_before(body: Body, after: Live = frozenset()) -> Live:
    """What is live at the start of `body`, if `after` is at its end."""
    live = set(after)
    for stmt in reversed(body):
        live -= killed(stmt)
        live |= exposed(stmt)
    return frozenset(live)


def live_inside(stmt: Stmt, after: Live) -> Live:
    """What is live at the end of the statement's bodies."""
    return after | exposed(stmt) if isinstance(stmt, For | While) else after


def with_liveness(body: Body, after: Live = frozenset()) -> list[tuple[Stmt, Live]]:
    """Each statement of `body`, with what is live after it."""
    pairs = []
    for stmt in reversed(body):
        pairs.append((stmt, after))
        after = after - killed(stmt) | exposed(stmt)
    return pairs[::-1]


def walk_live(body: Body, after: Live = frozenset()) -> Iterator[tuple[Stmt, Live]]:
    """Like `walk`, with what is live after each statement."""
    for stmt, live in with_liveness(body, after):
        yield stmt, live
        for inner in bodies(stmt):
            yield from walk_live(inner, live_inside(stmt, live))


def rewrite_live(
    body: Body, change: Callable[[Stmt, Live], Stmt | Body], after: Live = frozenset()
) -> Body:
    """Like `rewrite`, but last statement first, and `change` learns what is live after each."""
    result: list[Stmt] = []
    for stmt in reversed(body):
        new = change(_rewrite_inside(stmt, change, after), after)
        new = new if isinstance(new, tuple) else (new,)
        result += reversed(new)
        after = live_before(new, after)
    return tuple(reversed(result))


def _rewrite_inside(stmt: Stmt, change: Callable[[Stmt, Live], Stmt | Body], after: Live) -> Stmt:
    inside = live_inside(stmt, after)
    return map_bodies(stmt, lambda inner: rewrite_live(inner, change, inside))
