"""Turns statements into a circuit, by running them on symbols.

Loops are unrolled, calls are inlined, and both sides of a branch are built and then selected
between. A path that leaves a scope is put aside, and merged back in where the scope ends.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.hardware.model.accesses import Accesses
from fcuda_py.hardware.model.arithmetic import Arithmetic, unknown
from fcuda_py.hardware.model.circuit import Asked, Circuit, Guard, Loop
from fcuda_py.hardware.model.values import Value, bare, number
from fcuda_py.hardware.operators import WIRE, operator, without_dsps
from fcuda_py.hardware.parts import Part
from fcuda_py.ir.effects import effects_of, remembered, variables_among
from fcuda_py.ir.expressions import (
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
from fcuda_py.ir.hls_design import WITH_BITS, HlsModule
from fcuda_py.ir.statements import (
    Assign,
    Body,
    Declare,
    Exit,
    For,
    If,
    Label,
    Request,
    Scope,
    Stmt,
    Store,
    While,
)
from fcuda_py.ir.types import BOOL, F32, F64

Variables: TypeAlias = dict[Var, Value]


@dataclass(frozen=True)
class Target:
    """A design, and what it is built for."""

    module: HlsModule
    part: Part
    fast_math: bool = False


class CannotUnroll(Exception):
    def __init__(self, loop: Stmt) -> None:
        self.loop = loop


class Unroller:
    """Builds one circuit from statements."""

    def __init__(self, target: Target, variables: Variables) -> None:
        self.target = target
        self.variables = dict(variables)
        self.arithmetic = Arithmetic(target.part)
        self.circuit = Circuit(self.arithmetic.oldest, equalities=self.arithmetic.equalities)
        self.accesses = Accesses(target.module, self.circuit, self.arithmetic)
        self.guard: Guard = ()
        self.reachable = True
        self._departed: dict[Label, list[tuple[Guard, Variables]]] = {}

    def finish(self, results: Iterable[Value]) -> Circuit:
        self.circuit.results += self.accesses.effects()
        self.circuit.results += [node for value in results for node, _ in value.terms]
        for paths in self._departed.values():
            self.circuit.exits_early = True
            self.circuit.exit_tests += [node for guard, _ in paths for node, _ in guard]
        return self.circuit

    # Statements.

    def run(self, body: Body) -> None:
        for stmt in body:
            if not self.reachable:
                return
            match stmt:
                case Assign(target, value):
                    self.variables[target] = result = self.value(value)
                    for node, _ in result.terms if stmt.in_fabric else ():
                        node.operator = without_dsps(node.operator, self.target.part)
                case Store(array, index, value):
                    stored, at = self.value(value), tuple([self.value(i) for i in index])
                    self.accesses.store(array, at, stored, self.guard, stmt.loc)
                case Request(direction, array, first, count):
                    words = self.value(first), self.value(count)
                    self.circuit.requests.append(Asked(array, direction == "store", *words))
                case If(condition, then, otherwise):
                    self.branch(self.value(condition), then, otherwise)
                case For():
                    self._unroll_counted(stmt)
                case While():
                    self._unroll_while(stmt)
                case Scope():
                    self._scope(stmt)
                case Exit(label):
                    self._departed.setdefault(label, []).append((self.guard, dict(self.variables)))
                    self.reachable = False
                case Declare(Var() as variable):
                    self.variables.pop(variable, None)

    def branch(self, condition: Value, then: Body, otherwise: Body) -> None:
        if not condition.terms:
            self.run(then if condition.offset else otherwise)
            return
        node, before, outer = self.arithmetic.node(condition), self.variables, self.guard
        ends = []
        for taken, body in ((True, then), (False, otherwise)):
            self.variables, self.guard, self.reachable = dict(before), (*outer, (node, taken)), True
            self.run(body)
            if self.reachable:
                ends.append((self.guard, self.variables))
        self.reachable = bool(ends)
        if ends:
            self.guard, self.variables = ends[-1]
        if len(ends) == 2:
            self._merge(condition, ends[0][1], _assigned(then) + _assigned(otherwise))
            some_left = any(len(guard) > len(outer) + 1 for guard, _ in ends)
            self.guard = self._summary(outer, [guard for guard, _ in ends]) if some_left else outer

    def _merge(self, condition: Value, chosen: Variables, candidates: Iterable[Var]) -> None:
        for variable in candidates:
            if (value := chosen.get(variable)) is not None:
                other = self.variables.get(variable, value)
                self.variables[variable] = self.arithmetic.select(
                    condition, value, other, variable.type
                )

    def _summary(self, outer: Guard, paths: list[Guard]) -> Guard:
        """One condition that stands for taking any of the paths."""
        conditions = [bare(node) for path in paths for node, _ in path[len(outer) :]]
        either = self.arithmetic.apply(tuple(paths), WIRE, conditions, BOOL)
        return (*outer, (self.arithmetic.node(either), True))

    def _scope(self, scope: Scope) -> None:
        outer, others = self.guard, sum(map(len, self._departed.values()))
        self.run(scope.body)
        paths = self._departed.pop(scope.label, [])
        guards = [guard for guard, _ in paths] + ([self.guard] if self.reachable else [])
        for guard, variables in reversed(paths):
            if self.reachable and guard:
                self._merge(bare(guard[-1][0]), variables, _assigned(scope.body))
            else:
                self.variables, self.reachable = variables, True
        some_left = sum(map(len, self._departed.values())) > others
        self.guard = self._summary(outer, guards) if some_left and guards else outer

    def _unroll_counted(self, loop: For) -> None:
        start, step = self.value(loop.start), self.value(loop.step)
        trips = trip_count(start, self.value(loop.stop), step)
        if trips is None:
            raise CannotUnroll(loop)
        for iteration in range(trips):
            self.variables[loop.counter] = start.plus(step.times(iteration))
            if not self.run_copy(loop):
                break

    def _unroll_while(self, loop: While) -> None:
        outer = self.guard
        while (proceeds := self.value(loop.condition).constant) != 0:
            if proceeds is None or (isinstance(loop.condition, Const) and self.guard != outer):
                raise CannotUnroll(loop)
            if not self.run_copy(loop):
                break

    def run_copy(self, loop: Loop) -> bool:
        """Build the body once more. Returns whether another copy may follow."""
        for variable in _temporaries(loop):
            self.variables.pop(variable, None)
        self.accesses.independent |= {
            d.array for d in loop.schedule.dependences if d.within_iteration and not d.distance
        }
        self.run(loop.body)
        self.circuit.copies += 1
        return self.reachable and self.circuit.complete

    # Expressions.

    def value(self, expr: Expr) -> Value:
        match expr:
            case Var():
                if (value := self.variables.get(expr)) is None:
                    value = self.variables[expr] = bare(unknown(expr.type))
                return value
            case Binary():
                return self._binary(expr)
            case Const():
                if expr.type.is_float:
                    return self.arithmetic.apply(repr(expr.value), WIRE, (), expr.type)
                return number(int(expr.value))
            case Load(array, index):
                at = tuple([self.value(position) for position in index])
                return self.accesses.load(array, at, self.guard, expr.loc)
            case Cast():
                return self._cast(expr)
            case Select(condition, then, otherwise):
                choice = self.value(condition)
                if not choice.terms:
                    return self.value(then if choice.offset else otherwise)
                sides = self._value_if(choice, True, then), self._value_if(choice, False, otherwise)
                return self.arithmetic.select(choice, *sides, expr.type)
            case Unary():
                return self._unary(expr)
            case Bitcast(operand, type):
                return self.arithmetic.apply(type, WIRE, (self.value(operand),), type)
            case Call(function, arguments, type):
                values = [self.value(argument) for argument in arguments]
                is_wiring = function == WITH_BITS and not values[1].terms
                hardware = WIRE if is_wiring else operator(expr, self.target.part)
                return self.arithmetic.apply((function, type), hardware, values, type)

    def _value_if(self, condition: Value, holds: bool, expr: Expr) -> Value:
        outer = self.guard
        self.guard = (*outer, (self.arithmetic.node(condition), holds))
        value = self.value(expr)
        self.guard = outer
        return value

    def _unary(self, expr: Unary) -> Value:
        value = self.value(expr.operand)
        if expr.op == "!":
            return self.arithmetic.negate(value)
        if expr.type.is_float or (expr.op == "~" and value.terms):
            return self.arithmetic.apply(expr.op, WIRE, (value,), expr.type)
        result = value.times(-1).minus(number(expr.op == "~"))
        return result if result.terms else self.arithmetic.convert(result, expr.type)

    def _binary(self, expr: Binary) -> Value:
        op, left = expr.op, self.value(expr.left)
        if op in ("&&", "||"):
            goes_on = op == "&&"
            if not left.terms:
                return self.value(expr.right) if bool(left.offset) == goes_on else left
            right = self._value_if(left, goes_on, expr.right)
            if not right.terms:
                return left if bool(right.offset) == goes_on else right
        else:
            right = self.value(expr.right)
            if not expr.left.type.is_float:
                return self.arithmetic.integer(op, left, right, expr.left.type)
        hardware = operator(expr, self.target.part)
        if op in ("&&", "||") or (op == "+" and self.target.fast_math):
            return self.arithmetic.balanced(op, hardware, left, right, expr.type)
        return self.arithmetic.apply(op, hardware, (left, right), expr.type)

    def _cast(self, expr: Cast) -> Value:
        if single := _in_single_precision(expr):
            return self.value(single)
        value = self.value(expr.operand)
        if not (expr.type.is_float or expr.operand.type.is_float):
            return self.arithmetic.convert(value, expr.type)
        hardware = operator(expr, self.target.part) if value.terms else WIRE
        return self.arithmetic.apply(expr.type, hardware, (value,), expr.type)


def trip_count(start: Value, stop: Value, step: Value) -> int | None:
    """The trip count of a loop with these bounds, if it is a constant."""
    span = stop.minus(start)
    if span.terms or step.terms or step.offset <= 0:
        return None
    return max(0, -(-span.offset // step.offset))


def _assigned(body: Body) -> list[Var]:
    return [variable for stmt in body for variable in _assigned_by(stmt)]


@remembered
def _assigned_by(stmt: Stmt) -> list[Var]:
    return variables_among(effects_of((stmt,)).writes)


@remembered
def _temporaries(loop: Loop) -> list[Var]:
    """Variables that no iteration inherits from the one before.

    One that the body assigns and never reads is for the code after the loop, so it is inherited.
    """
    results = frozenset(_assigned(loop.body)) - effects_of(loop.body).reads
    inherited = live_before(loop.body, live_before((loop,)) | results)
    return [variable for variable in _assigned(loop.body) if variable not in inherited]


def _in_single_precision(expr: Cast) -> Expr | None:
    """`float(double(x) * 0.5)` rounds as `x * 0.5f` does, and Vitis builds that."""

    def narrowed(side: Expr) -> Expr | None:
        if isinstance(side, Const) and F32.wrap(side.value) == side.value:
            return Const(side.value, F32)
        return side.operand if isinstance(side, Cast) and side.operand.type == F32 else None

    inner = expr.operand
    if expr.type == F32 and isinstance(inner, Binary) and inner.type == F64:
        left, right = narrowed(inner.left), narrowed(inner.right)
        return Binary(inner.op, left, right) if left and right else None
    return None
