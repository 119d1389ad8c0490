"""When does a statement of a region run, and which elements does it touch?

Everything here is in closed form: in terms of the thread, the region's loop counters, and values
that are the same throughout the region. What cannot be put so stays a variable of the region,
which later analyses treat as unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.build import int_value, negate
from fcuda_py.ir.expressions import Array, Binary, Expr, Load, Select, Var
from fcuda_py.ir.rewrite import chain_operands, expressions, operands
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Body, For, If, Stmt, Store, While


@dataclass(frozen=True)
class Span:
    """The values of a loop's counter."""

    counter: Var
    start: Expr
    stop: Expr
    step: Expr

    @property
    def values(self) -> range | None:
        """All of them, if the bounds are constants."""
        start, stop, step = map(int_value, (self.start, self.stop, self.step))
        return None if start is None or stop is None or step is None else range(start, stop, step)


@dataclass(frozen=True)
class ControlContext:
    """The guards and the loops under which a statement runs."""

    guards: tuple[Expr, ...] = ()
    spans: tuple[Span, ...] = ()
    outermost_loop: int | None = None  # an identity, to tell whether two places share a loop
    certain: bool = True  # False inside a `while`, which may run any number of times
    atomic: bool = False

    def under(self, condition: Expr) -> ControlContext:
        """This context, further guarded by `condition`."""
        return replace(self, guards=self.guards + tuple(conjuncts(condition)))

    def encloses(self, other: ControlContext) -> bool:
        """Has this place been passed, in the same iteration, whenever `other` is reached?"""
        same_loops = self.spans == other.spans[: len(self.spans)]
        return self.certain and same_loops and self.guards == other.guards[: len(self.guards)]


@dataclass(frozen=True, eq=False)
class Access:
    """A load or a store, with its index in closed form."""

    array: Array
    index: tuple[Expr, ...]
    writes: bool
    context: ControlContext
    stmt: Stmt
    loc: Loc

    def shares_a_loop_with(self, other: Access) -> bool:
        """Does one loop repeat both?"""
        loop = self.context.outermost_loop
        return loop is not None and loop == other.context.outermost_loop


def conjuncts(condition: Expr) -> Iterator[Expr]:
    """The operands of a chain of `&&`."""
    return chain_operands(condition, "&&")


def contexts(
    body: Body, known: Definitions, context: ControlContext | None = None
) -> Iterator[tuple[Stmt, ControlContext, Definitions]]:
    """Every statement in program order, with when it runs and what is known there."""
    known, context = known.copy(), context or ControlContext()
    for stmt in body:
        inside = known.inside(stmt) if isinstance(stmt, For | While) else known
        looping = replace(context, outermost_loop=context.outermost_loop or id(stmt))
        match stmt:
            case If(condition, then, otherwise):
                yield stmt, context, known
                yield from contexts(then, known, context.under(known.close(condition)))
                yield from contexts(otherwise, known, context.under(negate(known.close(condition))))
            case For(counter=counter):
                yield stmt, context, known
                span = Span(counter, *map(known.close, expressions(stmt)))
                within = replace(looping, spans=(*context.spans, span))
                yield from contexts(stmt.body, inside, within)
            case While():
                yield stmt, replace(looping, certain=False), inside
                yield from contexts(stmt.body, inside, replace(looping, certain=False))
            case Atomic():
                yield stmt, context, known
                yield from contexts(stmt.body, known, replace(context, atomic=True))
            case _:
                yield stmt, context, known
        known.step(stmt)


def guarded_loads(
    expr: Expr, guards: tuple[Expr, ...] = ()
) -> Iterator[tuple[Load, tuple[Expr, ...]]]:
    """Each load in order of evaluation, with the conditions under which it is evaluated."""
    match expr:
        case Select(condition, then, otherwise):
            yield from guarded_loads(condition, guards)
            yield from guarded_loads(then, (*guards, condition))
            yield from guarded_loads(otherwise, (*guards, negate(condition)))
        case Binary("&&" | "||" as op, left, right):
            yield from guarded_loads(left, guards)
            yield from guarded_loads(right, (*guards, left if op == "&&" else negate(left)))
        case _:
            for operand in operands(expr):
                yield from guarded_loads(operand, guards)
            if isinstance(expr, Load):
                yield expr, guards


def find_accesses(body: Body, known: Definitions) -> list[Access]:
    """The loads and stores of `body`, in the order in which one thread makes them."""
    found = []
    for stmt, context, here in contexts(body, known):
        for load, guards in (pair for expr in expressions(stmt) for pair in guarded_loads(expr)):
            inner = context
            for guard in guards:
                inner = inner.under(here.close(guard))
            index = tuple(map(here.close, load.index))
            loc = load.loc if load.loc.line else stmt.loc
            found.append(Access(load.array, index, False, inner, stmt, loc))
        if isinstance(stmt, Store):
            index = tuple(map(here.close, stmt.index))
            found.append(Access(stmt.array, index, True, context, stmt, stmt.loc))
    return found
