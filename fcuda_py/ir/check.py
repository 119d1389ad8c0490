"""The IR checker: the rules of the IR that Python's types cannot state."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.ir.effects import effects_of, uses
from fcuda_py.ir.expressions import Array, Binary, Bitcast, Const, Expr, Load, Select, Space, Unary
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, subexpressions, walk
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Copy,
    For,
    If,
    Stmt,
    Store,
    Threads,
    Transfer,
    While,
)
from fcuda_py.ir.types import BOOL


class BrokenIR(AssertionError):
    """A pass made something that is not IR."""


def check_kernel(kernel: Kernel) -> None:
    """Raise `BrokenIR` if the kernel breaks a rule that holds in every form."""
    for stmt in walk(kernel.body):
        problems = list(_statement_problems(stmt))
        for expr in expressions(stmt):
            problems += [p for node in subexpressions(expr) for p in _expression_problems(node)]
        if problems:
            raise BrokenIR(f"{stmt.loc}: {problems[0]}, in {repr(stmt)[:400]}")
    whole = effects_of(kernel.body)
    if whole.exits:
        raise BrokenIR("an exit stands outside its scope")
    ports = {symbol for port in kernel.ports for symbol in port.symbols}
    for symbol in whole.writes & ports:
        if not (isinstance(symbol, Array) and symbol.space is Space.GLOBAL):
            raise BrokenIR(f"the port '{symbol.name}' is assigned")


def _index_problems(array: Array, index: tuple[Expr, ...]) -> Iterator[str]:
    if len(index) != len(array.shape):
        yield f"'{array.name}' has {len(array.shape)} dimensions"
    if not all(i.type.is_integer for i in index):
        yield f"an index of '{array.name}' is no integer"


def _expression_problems(expr: Expr) -> Iterator[str]:
    match expr:
        case Const(value, type) if repr(type.wrap(value)) != repr(value):
            yield f"{value} is no {type}"
        case Load(array, index):
            yield from _index_problems(array, index)
        case Unary(op, operand) if operand.type != BOOL if op == "!" else operand.type.bits < 32:
            yield f"{op} of a {operand.type}"
        case Binary(op, left, right):
            floats = op in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")
            promoted = left.type.bits >= 32 and (floats or left.type.is_integer)
            alike = right.type.is_integer if op in ("<<", ">>") else left.type == right.type
            if not (alike and (left.type == BOOL if op in ("&&", "||") else promoted)):
                yield f"{left.type} {op} {right.type}"
        case Select(test, then, otherwise) if test.type != BOOL or then.type != otherwise.type:
            yield f"{test.type} ? {then.type} : {otherwise.type}"
        case Bitcast(operand, type):
            if operand.type.bits != type.bits or operand.type.is_float == type.is_float:
                yield f"the bits of a {operand.type} as a {type}"


def _statement_problems(stmt: Stmt) -> Iterator[str]:
    match stmt:
        case Assign(target, value) if target.type != value.type:
            yield f"a {value.type} is assigned to a {target.type}"
        case Store(array, index, value):
            yield from _index_problems(array, index)
            if array.type != value.type or array.space in (Space.ROM, Space.ARGUMENT):
                yield f"a {value.type} is stored in '{array.name}'"
        case If() | While() | Assert() if stmt.condition.type != BOOL:
            yield "the condition is no bool"
        case For(counter, start, stop, step, body):
            if {start.type, stop.type, step.type} != {counter.type}:
                yield "the bounds are not of the counter's type"
            if effects_of(body).writes & ({counter} | uses(stop) | uses(step)):
                yield "the body changes its loop's bounds"
        case Copy(target, target_index, source, source_index):
            yield from _index_problems(target, target_index)
            yield from _index_problems(source, source_index)
            if target.type != source.type:
                yield f"a {source.type} is copied to a {target.type}"
        case Threads(body) if effects_of(body).synchronises or any(
            isinstance(inner, Threads | Transfer) for inner in walk(body)
        ):
            yield "a region holds a barrier or another region"
