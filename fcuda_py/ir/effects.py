"""What a piece of code reads and writes. Nodes never change, so each is asked only once."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar

from fcuda_py.ir.expressions import Array, Binary, Call, Const, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.rewrite import bodies, expressions, operands, subexpressions
from fcuda_py.ir.statements import (
    Assign,
    Barrier,
    Collective,
    Copy,
    Declare,
    Exit,
    For,
    Invoke,
    Label,
    Receive,
    Request,
    Response,
    Scope,
    Send,
    Stmt,
    Store,
)
from fcuda_py.ir.types import U8

Node = TypeVar("Node")
Answer = TypeVar("Answer")
AnySymbol = TypeVar("AnySymbol", bound=Symbol)

# Every access to an array that may alias counts as an access to this one too.
ALIASED = Array("aliased", U8, (0,), Space.GLOBAL)

_UNASKED: Any = object()
_NONE: frozenset[Any] = frozenset()


def remembered(question: Callable[[Node], Answer]) -> Callable[[Node], Answer]:
    """Keep the answer with the node, as `functools.cached_property` would."""
    key = sys.intern(f"{question.__module__}.{question.__name__}")

    @wraps(question)
    def ask(node: Node) -> Answer:
        answer: Answer = getattr(node, key, _UNASKED)
        if answer is _UNASKED:
            object.__setattr__(node, key, answer := question(node))
        return answer

    return ask


def in_order(symbols: Iterable[AnySymbol]) -> list[AnySymbol]:
    """Oldest first, so that the order of a set cannot reach the output."""
    return sorted(symbols, key=lambda symbol: symbol.serial)


def arrays_among(symbols: Iterable[Symbol]) -> list[Array]:
    return in_order(s for s in symbols if isinstance(s, Array) and s is not ALIASED)


def variables_among(symbols: Iterable[Symbol]) -> list[Var]:
    return in_order(s for s in symbols if isinstance(s, Var))


def _memory(symbol: Symbol) -> set[Symbol]:
    """What an access to it may touch."""
    return {symbol, ALIASED} if isinstance(symbol, Array) and symbol.may_alias else {symbol}


@remembered
def uses(expr: Expr) -> frozenset[Symbol]:
    """The variables and arrays that it reads."""
    if isinstance(expr, Binary):
        return uses(expr.left) | uses(expr.right)
    if isinstance(expr, Var):
        return frozenset([expr])
    own = _memory(expr.array) if isinstance(expr, Load) else ()
    return _NONE.union(own, *[uses(operand) for operand in operands(expr)])


@remembered
def reads_memory(expr: Expr) -> bool:
    """Is there a load in it?"""
    return any(isinstance(symbol, Array) for symbol in uses(expr))


def may_fault(expr: Expr) -> bool:
    """Could it go wrong if it were evaluated where the source does not ask for it?"""
    return reads_memory(expr) or any(map(_may_divide_by_zero, subexpressions(expr)))


def _may_divide_by_zero(node: Expr) -> bool:
    if isinstance(node, Call):
        return node.function.startswith(("fcuda_div_", "fcuda_rem_"))
    return (
        isinstance(node, Binary)
        and node.op in ("/", "%")
        and node.type.is_integer
        and not (isinstance(node.right, Const) and node.right.value > 0)
    )


@dataclass(frozen=True)
class Effects:
    """What code may read, write and leave, and whether it waits for other threads."""

    reads: frozenset[Symbol] = frozenset()
    writes: frozenset[Symbol] = frozenset()
    exits: frozenset[Label] = frozenset()  # the scopes outside that it may leave
    synchronises: bool = False

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return self.reads | self.writes

    def conflicts(self, other: Effects) -> frozenset[Symbol]:
        """The symbols that keep two pieces of code from changing places."""
        return self.writes & other.symbols | self.reads & other.writes


def own_reads(stmt: Stmt) -> frozenset[Symbol]:
    """What `stmt` reads, leaving out the statements inside it."""
    if isinstance(stmt, Assign):
        return uses(stmt.value)
    arrays: set[Symbol] = set()
    match stmt:
        case Copy(source=source, mask=mask):
            arrays = _memory(source) | ({mask} if mask else set())
        case Request("load", array) | Receive(source=array) | Send(value=Array() as array):
            arrays = _memory(array)
        case Invoke(function, arguments):
            passed = zip(function.parameters, arguments, strict=False)
            inputs = [a for p, a in passed if p not in function.results]
            return frozenset().union(*[{a} if isinstance(a, Array) else uses(a) for a in inputs])
    return frozenset(arrays).union(*[uses(expr) for expr in expressions(stmt)])


@remembered
def own_writes(stmt: Stmt) -> frozenset[Symbol]:
    """What `stmt` writes, leaving out the statements inside it."""
    match stmt:
        case Assign(target=s) | Collective(target=s) | Receive(target=s):
            return frozenset([s])
        case Declare(symbol=symbol) | Store(array=symbol) | Copy(target=symbol):
            return frozenset(_memory(symbol))
        case Request("store", array) | Response(array) | Send(target=array):
            return frozenset(_memory(array))
        case Invoke(function, arguments):
            written = {*arrays_among(effects_of(function.body).writes), *function.results}
            passed = zip(function.parameters, arguments, strict=False)
            return frozenset(a for p, a in passed if isinstance(a, Array | Var) and p in written)
    return frozenset()


@remembered
def effects(stmt: Stmt) -> Effects:
    """Of `stmt` and all that is inside it."""
    if isinstance(stmt, Assign):
        return Effects(uses(stmt.value), frozenset([stmt.target]))
    inner = effects_of([child for body in bodies(stmt) for child in body])
    reads, exits = inner.reads | own_reads(stmt), inner.exits
    match stmt:
        case For():
            reads -= {stmt.counter}
        case Scope():
            exits -= {stmt.label}
        case Exit():
            exits |= {stmt.label}
    waits = isinstance(stmt, Barrier) or (isinstance(stmt, Collective) and stmt.op != "exchange")
    return Effects(reads, inner.writes | own_writes(stmt), exits, inner.synchronises or waits)


def effects_of(body: Iterable[Stmt]) -> Effects:
    """Of all the statements together."""
    parts = [effects(stmt) for stmt in body]
    if len(parts) == 1:
        return parts[0]
    return Effects(
        _NONE.union(*[part.reads for part in parts]),
        _NONE.union(*[part.writes for part in parts]),
        _NONE.union(*[part.exits for part in parts]),
        any(part.synchronises for part in parts),
    )


@remembered
def has_collective(stmt: Stmt) -> bool:
    """Is there a `Collective` in it? A region that has one runs a warp at a time."""
    inner = (child for body in bodies(stmt) for child in body)
    return isinstance(stmt, Collective) or any(map(has_collective, inner))


def on_chip_arrays(body: Iterable[Stmt]) -> list[Array]:
    """The shared and private arrays and the ROMs that it touches."""
    arrays = arrays_among(effects_of(body).symbols)
    return [a for a in arrays if a.space in (Space.SHARED, Space.PRIVATE, Space.ROM)]


def global_arrays(body: Iterable[Stmt]) -> list[Array]:
    """The arrays behind ports that it touches."""
    return [a for a in arrays_among(effects_of(body).symbols) if a.space is Space.GLOBAL]
