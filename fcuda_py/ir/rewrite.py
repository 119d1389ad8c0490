"""The one place that knows how to walk and rebuild a tree."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from fcuda_py.ir.build import refold
from fcuda_py.ir.expressions import (
    Array,
    Binary,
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


def operands(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Var() | Const():
            return ()
        case Binary():
            return expr.left, expr.right
        case Unary() | Cast() | Bitcast():
            return (expr.operand,)
        case Load():
            return expr.index
        case Select():
            return expr.condition, expr.then, expr.otherwise
        case Call():
            return expr.arguments


def map_operands(expr: Expr, change: ExprMap) -> Expr:
    old = operands(expr)
    new = tuple([change(operand) for operand in old])
    if all(a is b for a, b in zip(old, new, strict=True)):
        return expr
    match expr:
        case Var() | Const():
            return expr
        case Binary():
            return Binary(expr.op, *new)
        case Unary():
            return Unary(expr.op, *new)
        case Cast() | Bitcast():
            return type(expr)(new[0], expr.type)
        case Load():
            return Load(expr.array, new, expr.loc)
        case Select():
            return Select(*new)
        case Call():
            return Call(expr.function, new, expr.type)


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and everything in it, outermost first."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        pending += reversed(operands(node))


def rewrite_expression(expr: Expr, change: ExprMap) -> Expr:
    """Apply `change` to every node, innermost first."""
    return change(map_operands(expr, lambda operand: rewrite_expression(operand, change)))


def substitute(expr: Expr, values: Mapping[Var, Expr]) -> Expr:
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

    def each(items: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple([change(item) for item in items])

    match stmt:
        case Assign():
            return Assign(stmt.target, change(stmt.value), stmt.in_fabric, loc=stmt.loc)
        case Store():
            return Store(stmt.array, each(stmt.index), change(stmt.value), loc=stmt.loc)
        case If() | While() | Assert():
            return replace(stmt, condition=change(stmt.condition))
        case For():
            start, stop, step = each(expressions(stmt))
            return replace(stmt, start=start, stop=stop, step=step)
        case Collective():
            return replace(stmt, operands=each(stmt.operands))
        case Copy():
            to, at = each(stmt.target_index), each(stmt.source_index)
            return replace(stmt, target_index=to, source_index=at, count=change(stmt.count))
        case Print():
            texts = tuple(a if isinstance(a, str) else change(a) for a in stmt.arguments)
            return replace(stmt, arguments=texts)
        case Invoke():
            passed = tuple(a if isinstance(a, Array) else change(a) for a in stmt.arguments)
            return replace(stmt, arguments=passed)
        case Threads():
            return replace(stmt, limits=tuple(limit and change(limit) for limit in stmt.limits))
        case Request():
            return replace(stmt, first=change(stmt.first), count=change(stmt.count))
        case Send(_, value, enables):
            sent = value if isinstance(value, Array) else change(value)
            return replace(stmt, value=sent, enables=enables and change(enables))
        case Declare() | Exit() | Barrier() | Response() | Receive():
            return stmt
        case Scope() | Atomic() | Transfer() | Task() | Dataflow():
            return stmt


def bodies(stmt: Stmt) -> tuple[Body, ...]:
    if isinstance(stmt, If):
        return stmt.then, stmt.otherwise
    if isinstance(stmt, Nesting):
        return (stmt.body,)
    return ()


def map_bodies(stmt: Stmt, change: Callable[[Body], Body]) -> Stmt:
    if isinstance(stmt, If):
        return If(stmt.condition, change(stmt.then), change(stmt.otherwise), loc=stmt.loc)
    if isinstance(stmt, Nesting):
        return replace(stmt, body=change(stmt.body))
    return stmt


def walk(body: Iterable[Stmt]) -> Iterator[Stmt]:
    """Every statement at any depth, in the order of the text."""
    pending = list(body)[::-1]
    while pending:
        yield (stmt := pending.pop())
        for inner in reversed(bodies(stmt)):
            pending += reversed(inner)


def find(body: Iterable[Stmt], kind: type[S]) -> list[S]:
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


def placed(body: Body, loc: Loc) -> Body:
    """Say of every statement that it comes from `loc`."""
    return rewrite(body, lambda stmt: replace(stmt, loc=loc))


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
    def in_statement(stmt: Stmt) -> Stmt:
        match stmt:
            case Assign(target=target) | Collective(target=target) if target in new:
                return replace(stmt, target=new[target])
            case Receive(target=Var() as variable) if variable in new:
                return replace(stmt, target=new[variable])
            case Declare(symbol=Var() as variable) if variable in new:
                return replace(stmt, symbol=new[variable])
        return stmt

    return rewrite(body, lambda s: map_expressions(in_statement(s), lambda e: substitute(e, new)))


def replace_statements(body: Body, new: Mapping[int, Stmt | Body]) -> Body:
    """`new` goes by `id`, since equal statements may stand in different places."""
    result: list[Stmt] = []
    for stmt in body:
        found = new.get(id(stmt))
        if found is None:
            found = map_bodies(stmt, lambda inner: replace_statements(inner, new))
        result += found if isinstance(found, tuple) else (found,)
    return tuple(result)


def substitute_in(body: Body, values: Mapping[Var, Expr]) -> Body:
    """Replace the reads of variables, and fold what that makes foldable."""
    return rewrite_expressions(
        body, lambda e: values.get(e, e) if isinstance(e, Var) else refold(e)
    )
