"""Propagate constants and copies, decide conditions by their ranges, and drop dead code.

In a block of 64 threads:

    n = 64; unused = a * b; if (threadIdx.x < n) A    =>    A
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, size
from fcuda_py.analyses.scalars.liveness import Live, rewrite_live
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.ir.build import cast, const, negate, refold
from fcuda_py.ir.effects import effects, own_reads, own_writes, remembered, uses
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    COMPARISONS,
    FALSE,
    GRID_DIM,
    THREAD_IDX,
    TRUE,
    Array,
    Binary,
    Const,
    Expr,
    Space,
    Symbol,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    distinct,
    expressions,
    map_bodies,
    map_expressions,
    rewrite,
    rewrite_expression,
    subexpressions,
    substitute,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Atomic,
    Body,
    Collective,
    Declare,
    For,
    If,
    Stmt,
    Store,
    Threads,
    While,
)
from fcuda_py.ir.types import I32, U32

_BUILTINS = frozenset(THREAD_IDX + BLOCK_IDX + BLOCK_DIM + GRID_DIM)
_LOOKAHEAD = 16  # statements that a temporary may move down to meet its use


def simplify(kernel: Kernel) -> Kernel:
    """`propagate`, and then `remove_dead_code`."""
    return remove_dead_code(propagate(replace(kernel, body=_inline_temporaries(kernel.body))))


def propagate(kernel: Kernel) -> Kernel:
    """Substitute constants and copies, and settle the comparisons that intervals decide."""
    ranges = Ranges(kernel)
    body = rewrite_known(kernel.body, _propagate, Definitions(keeps=_is_copy))
    body = rewrite_known(body, lambda stmt, known: _decide(stmt, known, ranges))
    return replace(kernel, body=distinct(body))


def remove_dead_code(kernel: Kernel) -> Kernel:
    """Drop what has no effect, and fold each temporary that is used once into its use."""
    body = without_dead_assignments(_without_useless(kernel.body))
    return replace(kernel, body=distinct(_inline_temporaries(body)))


def without_dead_assignments(body: Body) -> Body:
    """`body` less the assignments whose values are never read."""
    return rewrite_live(body, _drop_if_dead)


def _is_copy(value: Expr) -> bool:
    """Is it worth propagating? A user's own name for `threadIdx.x` stays: it reads better."""
    return isinstance(value, Const | Var) and value not in _BUILTINS


def _at_head(stmt: Stmt, known: Definitions) -> Definitions:
    """What is known each time that the statement's own expressions are evaluated."""
    return known.inside(stmt) if isinstance(stmt, While | For) else known


def _propagate(stmt: Stmt, known: Definitions) -> Stmt:
    if isinstance(stmt, For) and (start := known.close(stmt.start)) is not stmt.start:
        stmt = replace(stmt, start=start)  # it is read once, before the body changes anything
    return map_expressions(stmt, _at_head(stmt, known).close)


def _decide(stmt: Stmt, known: Definitions, ranges: Ranges) -> Stmt | Body:
    """The statement with what the intervals settle folded away."""
    known = _at_head(stmt, known)

    def decide(expr: Expr) -> Expr:
        expr = refold(expr)
        if isinstance(expr, Var) and isinstance(value := known.close(expr), Const):
            return value
        if isinstance(expr, Binary) and expr.op == "%" and not isinstance(expr.right, Const):
            is_mask = ranges.power_of_two(known.close(expr.right))
            if is_mask and ranges.of(known.close(expr.left)).low >= 0:  # saves a divider
                return Binary("&", expr.left, expr.right - 1)
        if not (isinstance(expr, Binary) and expr.op in COMPARISONS and expr.left.type.is_integer):
            return expr
        low, high = ranges.of(known.close(expr))
        if low == high:
            return const(low, expr.type)
        sides = (expr.left, expr.right)
        if expr.left.type == U32 and all(ranges.of(known.close(s)).fits(I32) for s in sides):
            signed = Binary(expr.op, cast(expr.left, I32), cast(expr.right, I32))
            return min(expr, signed, key=size)
        return expr

    return _prune(map_expressions(stmt, lambda expr: rewrite_expression(expr, decide)))


def _prune(stmt: Stmt) -> Stmt | Body:
    """Remove control that is empty or already decided."""
    match stmt:
        case If(Const(value), then, otherwise):
            return then if value else otherwise
        case If(_, (), ()) | For(body=()) | Atomic(()) | Threads(()):
            return ()
        case If(condition, (), otherwise):
            return If(negate(condition), otherwise, loc=stmt.loc)
        case For(counter, Const(start) as first, Const(stop), Const(step), body) if (
            start + step >= stop
        ):
            return substitute_in(body, {counter: first}) if start < stop else ()
        case While(condition) if condition == FALSE:
            return ()
        case Assert(condition) if condition == TRUE:
            return ()
        case Assign(target, value) if target is value:
            return ()
    return stmt


def _drop_if_dead(stmt: Stmt, after: Live) -> Stmt | Body:
    match stmt:
        case Assign(target=target) | Declare(symbol=Var() as target) if target not in after:
            return ()
    return _prune(stmt)


def _without_useless(body: Body) -> Body:
    """Drop what never reaches the outside. Liveness would keep a counter that feeds itself."""
    feeds: defaultdict[Symbol, set[Symbol]] = defaultdict(set)
    observed: set[Symbol] = set()
    for stmt in walk(body):
        if (target := _inner_target(stmt)) is None:
            observed |= own_reads(stmt)
        else:
            feeds[target] |= own_reads(stmt)
    needed = reachable(observed, feeds)
    return rewrite(body, lambda s: s if (t := _inner_target(s)) is None or t in needed else ())


def _inner_target(stmt: Stmt) -> Symbol | None:
    """What the statement sets, if that is all it does and the world cannot see it."""
    match stmt:
        case Assign(target=target):
            return target
        case Declare(symbol=symbol) | Store(array=symbol):
            return None if isinstance(symbol, Array) and symbol.space is Space.GLOBAL else symbol
    return None


@remembered
def _mentions(stmt: Stmt) -> list[Symbol]:
    """The symbols that it writes itself, and its variables once for each time they are read."""
    nodes = (node for expr in expressions(stmt) for node in subexpressions(expr))
    return [*own_writes(stmt), *(node for node in nodes if isinstance(node, Var))]


def _inline_temporaries(body: Body) -> Body:
    mentions = Counter(chain.from_iterable(map(_mentions, walk(body))))

    def within(body: Body) -> Body:
        later: list[Stmt] = []  # last statement first
        for stmt in reversed(body):
            stmt = map_bodies(stmt, within)
            single_use = isinstance(stmt, Assign) and mentions[stmt.target] == 2
            if not (isinstance(stmt, Assign) and single_use and _move_into_use(stmt, later)):
                later.append(stmt)
        return tuple(reversed(later))

    return within(body)


def _move_into_use(assign: Assign, later: list[Stmt]) -> bool:
    """Put the value in place of its one read, among `later`. Returns whether that was safe."""
    target, value = assign.target, assign.value
    for position in range(len(later) - 1, max(len(later) - 1 - _LOOKAHEAD, -1), -1):
        stmt = later[position]
        if target in own_reads(stmt):
            starts_loop = isinstance(stmt, For) and target in uses(stmt.start)
            renamed = (
                isinstance(stmt, Assign) and stmt.value is target and not stmt.target.temporary
            )
            once = not isinstance(stmt, While | For | Collective | Threads)
            if not (starts_loop or (once and (target.temporary or renamed))):
                return False
            later[position] = map_expressions(stmt, lambda e: substitute(e, {target: value}))
            return True
        if bodies(stmt) or effects(stmt).synchronises or effects(stmt).writes & uses(value):
            return False
    return False
