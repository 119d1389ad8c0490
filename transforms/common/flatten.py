"""Make one loop of a nest, so that work can overlap or be dealt out across all its levels.

    for (y < h) for (x < w) A   =>   for (step < h * w) { y = step / w; x = step % w; A }

An inner loop may start further on in each round of the outer ones, as a grid-stride loop does. It
then gets the rounds that a start at 0 would need, and a test.
"""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.ir.build import binary, cast, const, distance, int_value, select
from fcuda_py.ir.effects import effects, may_fault, uses
from fcuda_py.ir.expressions import BLOCK_IDX, TRUE, Expr, Var
from fcuda_py.ir.rewrite import substitute_in
from fcuda_py.ir.statements import Assert, Assign, Barrier, Body, Declare, For, If, Stmt
from fcuda_py.ir.types import F64, I32, I64, Scalar

ASSUMPTION = "A nest of loops whose transfers overlap takes fewer than 2^31 steps in all."
TOO_MANY_STEPS = "contract: the loops take 2^31 steps or more"


def perfect_nest(loop: For, known: Definitions, ranges: Ranges) -> list[For]:
    """`loop`, and the loops inside it that can be flattened with it, outermost first."""
    nest, changing = [loop], {loop.counter, *effects(loop).writes}
    known = known.inside(loop)
    while nest[-1].body and isinstance(inner := nest[-1].body[-1], For):
        between = nest[-1].body[:-1]
        if not all(map(_is_bookkeeping, between)) or not changing.isdisjoint(
            uses(inner.stop) | uses(inner.step)
        ):
            break
        for stmt in between:
            known.step(stmt)
        moves = not changing.isdisjoint(uses(inner.start))
        low, high = ranges.of_index(known.close(inner.start))
        if moves and not 0 <= low <= high <= I32.max:  # its rounds are counted from 0
            break
        if effects(inner).writes & frozenset().union(
            *(effects(s).symbols for s in between if isinstance(s, Assign))
        ):
            break
        nest.append(inner)
        changing.add(inner.counter)
    return nest


def _is_bookkeeping(stmt: Stmt) -> bool:
    return isinstance(stmt, Declare | Barrier) or (
        isinstance(stmt, Assign) and not may_fault(stmt.value)
    )


def flatten(nest: list[For], first: Expr | None = None, stride: int = 1) -> tuple[Body, For]:
    """What goes before the one loop, and that loop. It takes every `stride`th step from `first`."""
    changing = {loop.counter for loop in nest} | effects(nest[0]).writes
    moving = [not changing.isdisjoint(uses(loop.start)) and loop is not nest[0] for loop in nest]
    counts = [
        Assign(Var(f"{loop.name}_count", I32), _trips(loop, moves))
        for loop, moves in zip(nest, moving, strict=True)
    ]
    sizes: list[Expr] = [
        count.value if isinstance(count.value, Var) else count.target for count in counts
    ]
    total = Assign(Var("steps", I32), reduce(lambda a, b: a * b, sizes))
    if len(nest) == 1:
        total, counts = Assign(total.target, counts[0].value), []
    step = Var("step", I32)
    digits, locating = _digits(step, sizes)
    body = nest[-1].body
    for loop, digit, moves in reversed(list(zip(nest, digits, moving, strict=True))):
        counter = Var(loop.counter.name, I32 if loop.counter in BLOCK_IDX else loop.counter.type)
        ahead = cast(digit, I64) * cast(loop.step, I64)
        value = loop.start + cast(digit, loop.step.type) * loop.step
        inner = (
            () if loop is nest[-1] else tuple(s for s in loop.body[:-1] if isinstance(s, Assign))
        )
        body = substitute_in((*inner, *body), {loop.counter: cast(counter, loop.counter.type)})
        if moves:
            room = cast(loop.stop, I64) - cast(loop.start, I64)
            body = (If(binary("<", ahead, room), body, loc=loop.loc),)
        body = (Assign(counter, cast(value, counter.type), loc=loop.loc), *body)
    declares = tuple(s for loop in nest[:-1] for s in loop.body if isinstance(s, Declare))
    setup: Body = tuple(count for count in counts if count.target in sizes)
    if any(loop.counter not in BLOCK_IDX for loop in nest):  # the contract limits only blocks
        setup += _is_countable(nest, moving)
    bounds = first or const(0), total.target, const(stride)
    flat = For(
        step,
        *bounds,
        (*locating, *body),
        nest[0].name.removesuffix("_y").removesuffix("_z").removesuffix("_x"),
        nest[0].schedule,
    )
    return (*declares, *setup, total), replace(flat, over=nest[0].over, loc=nest[0].loc)


def _is_countable(nest: list[For], moving: list[bool]) -> Body:
    """An assertion that the steps fit in their counter, where that is in doubt."""
    if len(nest) == 1 and nest[0].counter.type.bits == 32:
        return ()
    trips = (_trips(loop, moves, F64) for loop, moves in zip(nest, moving, strict=True))
    fits = binary("<=", reduce(lambda a, b: a * b, trips), const(I32.max, F64))
    return () if fits == TRUE else (Assert(fits, TOO_MANY_STEPS, loc=nest[0].loc),)


def _trips(loop: For, from_zero: bool, type: Scalar = I32) -> Expr:
    start = const(0, loop.start.type) if from_zero else loop.start
    if loop.counter in BLOCK_IDX:
        return cast(loop.stop, type)
    span = distance(start, loop.stop)
    rounds = span if int_value(loop.step) == 1 else (span - 1) / cast(loop.step, span.type) + 1
    return select(binary("<", start, loop.stop), cast(rounds, type), const(0, type))


def _digits(step: Var, sizes: list[Expr]) -> tuple[list[Expr], Body]:
    digits: list[Expr] = []
    code: list[Stmt] = []
    rest: Expr = step
    for size in reversed(sizes[1:]):
        outer, own = Var("outer", I32), Var("inner", I32)
        code += (
            Assign(outer, rest / size),
            Assign(own, rest - outer * size),
        )
        digits.insert(0, own)
        rest = outer
    return [rest, *digits], tuple(code)
