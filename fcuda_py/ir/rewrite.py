"""The one place that knows how to walk and rebuild a tree.

A node in which nothing changes is returned as it is, so what is remembered of it stays. Code that
is to stand twice must be copied, since passes tell statements apart by `id`: see `distinct`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from operator import is_
from typing import Any, TypeVar

from fcuda_py.ir.build import refold
from fcuda_py.ir.expressions import (
    Array,
    Binary,
    BinaryOp,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    Load,
    Select,
    Unary,
    Var,
)
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    Copy,
    Dataflow,
    Declare,
    Exit,
    For,
    Function,
    If,
    Invoke,
    Nesting,
    Print,
    Receive,
    Request,
    Response,
    Scope,
    Send,
    Stmt,
    Store,
    Task,
    Threads,
    Transfer,
    While,
)

S = TypeVar("S", bound=Stmt)
ExprMap = Callable[[Expr], Expr]
Index = tuple[Expr, ...]


_LEAVES = (Var, Const)


def _same(old: Sequence[object], new: Sequence[object]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


def operands(expr: Expr) -> tuple[Expr, ...]:
    """The expressions directly inside `expr`."""
    match expr:
        case Binary():
            return expr.left, expr.right
        case Var() | Const():
            return ()
        case Cast() | Unary() | Bitcast():
            return (expr.operand,)
        case Load():
            return expr.index
        case Select():
            return expr.condition, expr.then, expr.otherwise
        case Call():
            return expr.arguments


def map_operands(expr: Expr, change: ExprMap) -> Expr:
    """`expr` with each of its `operands` changed."""
    match expr:
        case Binary():
            left, right = change(expr.left), change(expr.right)
            same = left is expr.left and right is expr.right
            return expr if same else Binary(expr.op, left, right)
        case Var() | Const():
            return expr
        case Cast() | Bitcast():
            operand = change(expr.operand)
            return expr if operand is expr.operand else type(expr)(operand, expr.type)
    old = operands(expr)
    if _same(old, new := tuple([change(operand) for operand in old])):
        return expr
    match expr:
        case Load():
            return Load(expr.array, new, expr.loc)
        case Unary():
            return Unary(expr.op, *new)
        case Select():
            return Select(*new)
        case Call():
            return Call(expr.function, new, expr.type)


def chain_operands(expr: Expr, op: BinaryOp) -> Iterator[Expr]:
    """The operands of `a op b op c`, from left to right, however it is bracketed."""
    if isinstance(expr, Binary) and expr.op == op:
        yield from chain_operands(expr.left, op)
        yield from chain_operands(expr.right, op)
    else:
        yield expr


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and everything in it, outermost first."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _LEAVES):
            pending += operands(node)[::-1]


def rewrite_expression(expr: Expr, change: ExprMap) -> Expr:
    """Apply `change` to every node, innermost first."""
    if isinstance(expr, Binary):  # the commonest case, without the detour below
        left, right = rewrite_expression(expr.left, change), rewrite_expression(expr.right, change)
        if left is not expr.left or right is not expr.right:
            expr = Binary(expr.op, left, right)
    elif not isinstance(expr, _LEAVES):
        expr = map_operands(expr, lambda operand: rewrite_expression(operand, change))
    return change(expr)


def substitute(expr: Expr, values: Mapping[Var, Expr]) -> Expr:
    """Replace variables by their values, and fold nothing."""
    return rewrite_expression(expr, lambda e: values.get(e, e) if isinstance(e, Var) else e)


def expressions(stmt: Stmt) -> tuple[Expr, ...]:
    """What `stmt` itself evaluates, leaving out the statements inside it."""
    match stmt:
        case Assign():
            return (stmt.value,)
        case Store():
            return *stmt.index, stmt.value
        case If() | While() | Assert():
            return (stmt.condition,)
        case For():
            return stmt.start, stmt.stop, stmt.step
        case Collective():
            return stmt.operands
        case Copy():
            return *stmt.target_index, *stmt.source_index, stmt.count
        case Print() | Invoke():
            return tuple(a for a in stmt.arguments if not isinstance(a, str | Array))
        case Threads():
            return tuple(limit for limit in stmt.limits if limit)
        case Request():
            return stmt.first, stmt.count
        case Send():
            return tuple(e for e in (stmt.value, stmt.enables) if e and not isinstance(e, Array))
        case Declare() | Exit() | Barrier() | Response() | Receive():
            return ()
        case Scope() | Atomic() | Transfer() | Task() | Dataflow():
            return ()


def map_expressions(stmt: Stmt, change: ExprMap) -> Stmt:
    """`stmt` with each of its own `expressions` changed."""
    old = expressions(stmt)
    if _same(old, new := tuple([change(expr) for expr in old])):
        return stmt
    rest = iter(new)
    match stmt:
        case Assign():
            return Assign(stmt.target, new[0], stmt.in_fabric, loc=stmt.loc)
        case Store():
            return Store(stmt.array, new[:-1], new[-1], loc=stmt.loc)
        case If():
            return If(new[0], stmt.then, stmt.otherwise, loc=stmt.loc)
        case While() | Assert():
            return replace(stmt, condition=new[0])
        case For():
            return replace(stmt, start=new[0], stop=new[1], step=new[2])
        case Collective():
            return replace(stmt, operands=new)
        case Copy():
            to, at = new[: len(stmt.target_index)], new[len(stmt.target_index) : -1]
            return replace(stmt, target_index=to, source_index=at, count=new[-1])
        case Print():
            texts = tuple(a if isinstance(a, str) else next(rest) for a in stmt.arguments)
            return replace(stmt, arguments=texts)
        case Invoke():
            passed = tuple(a if isinstance(a, Array) else next(rest) for a in stmt.arguments)
            return replace(stmt, arguments=passed)
        case Threads():
            return replace(stmt, limits=tuple(limit and next(rest) for limit in stmt.limits))
        case Request():
            return replace(stmt, first=new[0], count=new[1])
        case Send(_, value, enables):
            sent = value if isinstance(value, Array) else next(rest)
            return replace(stmt, value=sent, enables=enables and next(rest))
        case Declare() | Exit() | Barrier() | Response() | Receive():
            return stmt
        case Scope() | Atomic() | Transfer() | Task() | Dataflow():
            return stmt


def bodies(stmt: Stmt) -> tuple[Body, ...]:
    """The lists of statements directly inside `stmt`."""
    if isinstance(stmt, Assign):  # most are, and the test for `Nesting` is slow
        return ()
    if isinstance(stmt, If):
        return stmt.then, stmt.otherwise
    return (stmt.body,) if isinstance(stmt, Nesting) else ()


def map_bodies(stmt: Stmt, change: Callable[[Body], Body]) -> Stmt:
    """`stmt` with each of its `bodies` changed."""
    if isinstance(stmt, Assign):
        return stmt
    if isinstance(stmt, If):
        then, otherwise = change(stmt.then), change(stmt.otherwise)
        if not (_same(stmt.then, then) and _same(stmt.otherwise, otherwise)):
            return If(stmt.condition, then, otherwise, loc=stmt.loc)
    elif isinstance(stmt, Nesting) and not _same(stmt.body, body := change(stmt.body)):
        return replace(stmt, body=body)
    return stmt


def walk(body: Iterable[Stmt]) -> Iterator[Stmt]:
    """Every statement at any depth, in the order of the text."""
    pending = list(body)[::-1]
    while pending:
        yield (stmt := pending.pop())
        if not isinstance(stmt, Assign):
            for inner in bodies(stmt)[::-1]:
                pending += inner[::-1]


def find(body: Iterable[Stmt], kind: type[S]) -> list[S]:
    """The statements of one kind, at any depth."""
    return [stmt for stmt in walk(body) if isinstance(stmt, kind)]


def functions_of(body: Body) -> list[Function]:
    """All that `body` calls, directly or not, with each callee before its callers."""
    called = [call.function for call in find(body, Invoke)]
    return list(dict.fromkeys(f for own in called for f in (*functions_of(own.body), own)))


def all_code(body: Body) -> Body:
    """`body`, and the bodies of the functions that it calls."""
    return body + tuple(stmt for function in functions_of(body) for stmt in function.body)


def loads(stmt: Stmt) -> list[Load]:
    """The loads in the statement's own expressions."""
    return [e for expr in expressions(stmt) for e in subexpressions(expr) if isinstance(e, Load)]


def rewrite(body: Body, change: Callable[[Stmt], Stmt | Body]) -> Body:
    """Replace every statement, innermost first, by one statement or by any number."""
    result: list[Stmt] = []
    for stmt in body:
        new = change(map_bodies(stmt, lambda inner: rewrite(inner, change)))
        result += new if isinstance(new, tuple) else (new,)
    return tuple(result)


def distinct(body: Body) -> Body:
    """`body`, with a copy wherever one statement object stands for a second time."""
    places = list(map(id, walk(body)))
    unseen = set(places)

    def once(stmt: Stmt) -> Stmt:
        is_first = id(stmt) in unseen
        unseen.discard(id(stmt))
        return stmt if is_first else replace(stmt)

    return body if len(unseen) == len(places) else rewrite(body, once)


def _copy(body: Body, change: Callable[[Stmt], Stmt]) -> Body:
    """Like `rewrite`, but the result shares no statement with `body`."""
    return rewrite(body, lambda stmt: replace(stmt) if (new := change(stmt)) is stmt else new)


def placed(body: Body, loc: Loc) -> Body:
    """`body`, with `loc` as the place of every statement."""
    return rewrite(body, lambda stmt: replace(stmt, loc=loc))


def rewrite_in_regions(body: Body, change: Callable[[Stmt], Stmt | Body]) -> Body:
    """Like `rewrite`, but only the statements within regions."""

    def in_region(stmt: Stmt) -> Stmt:
        return replace(stmt, body=rewrite(stmt.body, change)) if isinstance(stmt, Threads) else stmt

    return rewrite(body, in_region)


def rewrite_expressions(body: Body, change: ExprMap) -> Body:
    """Apply `change` to every node of every expression, innermost first."""
    return rewrite(body, lambda s: map_expressions(s, lambda e: rewrite_expression(e, change)))


def rename_arrays(body: Body, new: Mapping[Array, Array]) -> Body:
    """Use other arrays of the same type and rank."""

    def in_load(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.array in new:
            return replace(expr, array=new[expr.array])
        return expr

    def in_statement(stmt: Stmt) -> Stmt:
        named = ((field.name, getattr(stmt, field.name)) for field in fields(stmt))
        changes: dict[str, Any] = {
            name: new[value] for name, value in named if isinstance(value, Array) and value in new
        }
        return replace(stmt, **changes) if changes else stmt

    return rewrite(rewrite_expressions(body, in_load), in_statement)


def map_accesses(body: Body, change: Callable[[Array, Index], tuple[Array, Index] | None]) -> Body:
    """Move each load and store to the array and index that `change` gives. None leaves it."""

    def in_load(expr: Expr) -> Expr:
        if isinstance(expr, Load) and (place := change(expr.array, expr.index)):
            return Load(*place, expr.loc)
        return expr

    def in_store(stmt: Stmt) -> Stmt:
        if isinstance(stmt, Store) and (place := change(stmt.array, stmt.index)):
            return Store(*place, stmt.value, loc=stmt.loc)
        return stmt

    return rewrite(rewrite_expressions(body, in_load), in_store)


def add_dimensions(body: Body, larger: Mapping[Array, Array], index: Index) -> Body:
    """Keep arrays in `larger` ones, at `index`. Their declarations go."""
    if not larger:
        return body
    body = rewrite(body, lambda s: () if isinstance(s, Declare) and s.symbol in larger else s)
    return map_accesses(body, lambda a, at: (larger[a], index + at) if a in larger else None)


def outside_regions(body: Body) -> Body:
    """The code that runs once for the block: `body` without its regions."""
    return rewrite(body, lambda stmt: () if isinstance(stmt, Threads) else stmt)


def rename_variables(body: Body, new: Mapping[Var, Var]) -> Body:
    """A copy that reads and assigns other variables."""

    def in_statement(stmt: Stmt) -> Stmt:
        match stmt:
            case Assign(target=target) | Collective(target=target) if target in new:
                return replace(stmt, target=new[target])
            case Receive(target=Var() as variable) if variable in new:
                return replace(stmt, target=new[variable])
            case Declare(symbol=Var() as variable) if variable in new:
                return replace(stmt, symbol=new[variable])
        return stmt

    return _copy(body, lambda s: map_expressions(in_statement(s), lambda e: substitute(e, new)))


def replace_statements(body: Body, new: Mapping[int, Stmt | Body]) -> Body:
    """Replace the statements whose `id` is in `new`: equal ones may stand in several places."""
    result: list[Stmt] = []
    for stmt in body:
        found = new.get(id(stmt))
        if found is None:
            found = map_bodies(stmt, lambda inner: replace_statements(inner, new))
        result += found if isinstance(found, tuple) else (found,)
    return tuple(result)


def substitute_in(body: Body, values: Mapping[Var, Expr]) -> Body:
    """A copy with the reads of variables replaced, and folded where that makes it possible."""

    def in_node(expr: Expr) -> Expr:
        return values.get(expr, expr) if isinstance(expr, Var) else refold(expr)

    return _copy(body, lambda s: map_expressions(s, lambda e: rewrite_expression(e, in_node)))
