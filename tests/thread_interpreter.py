"""Runs one thread's IR on Python's numbers, so that a pass can be held to its input without g++."""

import math

from fcuda_py.analyses.scalars.ranges import cannot_wrap
from fcuda_py.ir.build import const, converted, fold, refold
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    GRID_DIM,
    THREAD_IDX,
    Binary,
    Call,
    Cast,
    Const,
    Load,
    Select,
    Var,
)
from fcuda_py.ir.rewrite import map_operands
from fcuda_py.ir.statements import Assign, Atomic, For, If, Store, While
from fcuda_py.ir.types import Scalar

_MOST_ITERATIONS = 200
_EXACT = {"+": lambda a, b: a + b, "-": lambda a, b: a - b, "*": lambda a, b: a * b}


class Undefined(Exception):
    """Signed arithmetic overflows, or a loop runs for too long."""


class Thread:
    """Thread 3 of block 1 of 2. Each element of a buffer starts as a hash of its index."""

    def __init__(self, kernel, arguments):
        self.stored, self.read, self._iterations = {}, set(), 0
        places = zip(THREAD_IDX + BLOCK_IDX + GRID_DIM, (3, 0, 0, 1, 0, 0, 2, 1, 1), strict=True)
        self._values = {variable: const(n, variable.type) for variable, n in places}
        for port in kernel.ports:
            if port.source in arguments:
                self._values[port.parameter] = const(arguments[port.source], port.parameter.type)
        self._run(kernel.body)

    def _place(self, access):
        return access.array.name, *(self._value(index).value for index in access.index)

    def _value(self, expr):
        match expr:
            case Const():
                return expr
            case Var():
                return self._values.get(expr, const(0, expr.type))
            case Load():
                self.read.add(place := self._place(expr))
                return self.stored.get(place, const(place[-1] * 7919 % 1009, expr.type))
            case Select(condition, then, otherwise):
                return self._value(then if self._value(condition).value else otherwise)
            case Binary("&&" | "||" as op, left, right):
                first = self._value(left)
                return first if bool(first.value) == (op == "||") else self._value(right)
            case Binary(op, left, right):
                a, b = self._value(left), self._value(right)
                result = fold(op, a, b)
                if not result or (
                    cannot_wrap(expr) and _EXACT[op](a.value, b.value) != result.value
                ):
                    raise Undefined(f"{a.value} {op} {b.value}")
                return result
            case Cast(operand, type):
                return converted(self._value(operand), type)
            case Call("ceilf" | "ceil" | "floorf" | "floor" as name, (operand,), type):
                return const(
                    getattr(math, name.removesuffix("f"))(self._value(operand).value), type
                )
            case Call("fcuda_mul24", factors, type):
                return const(
                    math.prod(Scalar("int", 24).wrap(self._value(f).value) for f in factors), type
                )
        return refold(map_operands(expr, self._value))

    def _run(self, body):
        for stmt in body:
            match stmt:
                case Assign(target, value):
                    self._values[target] = self._value(value)
                case Store(value=value):
                    self.stored[self._place(stmt)] = self._value(value)
                case If(condition, then, otherwise):
                    self._run(then if self._value(condition).value else otherwise)
                case Atomic(inner):
                    self._run(inner)
                case While(condition, inner):
                    while self._value(condition).value:
                        self._iterate(inner)
                case For(counter, start, stop, step, inner):
                    self._values[counter] = self._value(start)
                    while self._value(Binary("<", counter, stop)).value:
                        self._iterate(inner)
                        self._values[counter] = self._value(Binary("+", counter, step))

    def _iterate(self, body):
        self._iterations += 1
        if self._iterations > _MOST_ITERATIONS:
            raise Undefined("it runs on")
        self._run(body)
