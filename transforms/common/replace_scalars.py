"""Scalar replacement: keep in a variable the global element that a thread comes back to.

    y[row] = 0; for (...) y[row] += a[k];   =>   v = 0; for (...) v += a[k]; y[row] = v;

In a race-free kernel nobody else touches the element meanwhile. No access is made that the thread
might not have made: it must be sure to read the element, or to write it if it ever does.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.ir.build import binary
from fcuda_py.ir.effects import effects, effects_of, reads_memory, uses
from fcuda_py.ir.expressions import Array, Binary, Expr, Load, Select, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    expressions,
    find,
    loads,
    map_bodies,
    operands,
    rewrite,
    rewrite_expressions,
    walk,
)
from fcuda_py.ir.statements import Assert, Assign, Atomic, Body, For, If, Stmt, Store, While


def replace_scalars(kernel: Kernel) -> Kernel:
    """Promote elements in one thread's code with no barrier and no atomic whose result is used."""
    return replace(kernel, body=_promoted(kernel.body))


def _promoted(body: Body) -> Body:
    position = 0
    while position < len(body):
        if better := _promote_from(body[position:]):
            body = body[:position] + better
        else:
            position += 1
    return tuple(s if isinstance(s, Atomic) else map_bodies(s, _promoted) for s in body)


def _promote_from(body: Body) -> Body | None:
    """Promote one element that the first statement accesses."""
    first = body[0]
    for element in _surely_accessed(first):
        if _can_promote(element, span := _up_to_last_access(body, element.array), span):
            kept = _in_variable(element, span)
            if _access_count(element, kept) < _access_count(element, span):
                return *kept, *body[len(span) :]
    match first:
        case If(Binary("&&", left, right), then, ()) if reads_memory(right):
            if inner := _promote_from((replace(first, condition=right),)):
                return replace(first, condition=left, then=inner), *body[1:]
        case For(body=then) | While(body=then):
            for element in (e for stmt in then for e in _surely_accessed(stmt)):
                if _can_promote(element, (first,), then):
                    kept = _in_variable(element, (first,))
                    return If(_is_entered(first), kept, loc=first.loc), *body[1:]
    return None


def _is_entered(loop: For | While) -> Expr:
    return binary("<", loop.start, loop.stop) if isinstance(loop, For) else loop.condition


def _up_to_last_access(body: Body, array: Array) -> Body:
    return body[: 1 + max(i for i, stmt in enumerate(body) if array in effects(stmt).symbols)]


def _stored(stmt: Stmt) -> list[Load]:
    return [Load(stmt.array, stmt.index, stmt.loc)] if isinstance(stmt, Store) else []


def _surely_accessed(stmt: Stmt) -> list[Load]:
    """The global elements that the statement itself accesses whenever it runs."""

    def evaluated(expr: Expr) -> list[Load]:
        is_lazy = isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))
        inner = [load for e in operands(expr)[: 1 if is_lazy else None] for load in evaluated(e)]
        return [*inner, expr] if isinstance(expr, Load) else inner

    own = () if isinstance(stmt, Assert) else expressions(stmt)
    found = [load for expr in own for load in evaluated(expr)] + _stored(stmt)
    return [e for e in found if e.array.space is Space.GLOBAL and not e.array.may_alias]


def _accesses(array: Array, body: Body) -> list[Load]:
    return [e for stmt in walk(body) for e in loads(stmt) + _stored(stmt) if e.array is array]


def _access_count(element: Load, body: Body) -> int:
    return _accesses(element.array, body).count(element)


def _can_promote(element: Load, body: Body, certain: Body) -> bool:
    """May `element` stay in a variable throughout `body`, of which `certain` is sure to run?"""
    array, written = element.array, effects_of(body).writes
    changing = written | {loop.counter for loop in find(body, For)}
    if any(uses(index) & changing or reads_memory(index) for index in element.index):
        return False
    if array in effects_of(find(body, Atomic)).symbols:
        return False
    is_alone = set(_accesses(array, body)) == {element}
    return array not in written or (is_alone and any(_stored(s) == [element] for s in certain))


def _in_variable(element: Load, body: Body) -> Body:
    """`body` with a variable for `element`, loaded before and stored after if need be."""
    array, loc = element.array, element.loc
    kept = Var(f"{array.name}_value", array.type)

    def assign(stmt: Stmt) -> Stmt:
        is_store = isinstance(stmt, Store) and stmt.array is array
        return Assign(kept, expressions(stmt)[-1], loc=stmt.loc) if is_store else stmt

    new = rewrite(rewrite_expressions(body, lambda e: kept if e == element else e), assign)
    if array in effects_of(body).writes:
        new += (Store(array, element.index, kept, loc=loc),)
    return (Assign(kept, element, loc=loc), *new) if kept in live_before(new) else new
