"""Integer arithmetic in short, for the code that steers a scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from fcuda_py.ir.build import binary, cast, const
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.expressions import TRUE, Binary, BinaryOp, Const, Expr, Var
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt
from fcuda_py.ir.types import I32, I64

Term = Expr | int

PIPELINE = Schedule(pipeline=1, flushes=True)


def term(value: Term) -> Expr:
    return const(value) if isinstance(value, int) else value


def op(symbol: BinaryOp, *operands: Term) -> Expr:
    """From left to right, each time in the wider type of the two."""

    def apply(left: Expr, right: Expr) -> Expr:
        type = max(left.type, right.type, key=lambda t: t.bits)
        return binary(symbol, cast(left, type), cast(right, type))

    return reduce(apply, map(term, operands))


def add(*operands: Term) -> Expr:
    """The constants come last, as one."""
    variable, constant = list[Expr](), 0
    for operand in map(term, operands):
        match operand:
            case Const(value):
                constant += int(value)
            case Binary("+" | "-" as sign, left, Const(value)):
                variable.append(left)
                constant += int(value) if sign == "+" else -int(value)
            case _:
                variable.append(operand)
    return op("+", *variable, const(constant, I32 if abs(constant) <= I32.max else I64))


def less(value: Term, amount: Term) -> Expr:
    match term(amount):
        case Const(constant):
            return add(value, -int(constant))
    return op("-", value, amount)


def within(value: Expr, first: Term, last: Term) -> Expr:
    return binary("&&", op(">=", value, first), op("<=", value, last))


def loop(counter: Var, start: Term, stop: Term, body: Body, name: str, step: int = 1) -> For:
    first, end, by = (cast(term(bound), counter.type) for bound in (start, stop, step))
    return For(counter, first, end, by, body, name)


class Code(list[Stmt]):
    def let(self, name: str, value: Term) -> Expr:
        """The value under a name, unless it has one or is a constant."""
        if isinstance(value := term(value), Const | Var):
            return value
        self.append(Assign(variable := Var(name, value.type), value))
        return variable


def when(condition: Expr, *body: Stmt) -> Body:
    return body if condition == TRUE else (If(condition, body),)


def counters(steps: Sequence[Expr]) -> list[Var]:
    """For the loops of a pass, outermost first."""
    names = ("plane", "row", "step")[-len(steps) :]
    return [Var(name, count.type) for name, count in zip(names, steps, strict=True)]


def sweep(
    position: Sequence[Var], steps: Sequence[Expr], body: Body, schedule: Schedule = PIPELINE
) -> Body:
    """One loop for all axes, so that the pipeline does not drain at the end of each row."""
    if len(position) == 1:
        return (replace(loop(position[0], 0, steps[0], body, "steps"), schedule=schedule),)
    advance: Body = (Assign(position[0], add(position[0], 1)),)
    for counter, count in zip(position[1:], steps[1:], strict=True):
        wrap = Assign(counter, const(0, counter.type)), *advance
        advance = (
            If(op("==", counter, less(count, 1)), wrap, (Assign(counter, add(counter, 1)),)),
        )
    code = Code(Assign(counter, const(0, counter.type)) for counter in position)
    total = code.let("turns", op("*", cast(steps[0], I64), *steps[1:]))
    scan = loop(Var("turn", I64), 0, total, (*body, *advance), "steps")
    return *code, replace(scan, schedule=schedule)
