"""Interpret the threads of a small sample launch, to see how they interact.

A run finds a witness, such as two lanes that access one element or a block that waits for a later
one. It proves nothing about other launches, so no optimisation may rest on it.

There is no data. What would come from it is *opaque*, and so is all that is computed from that. A
branch on an opaque value runs both ways, and every loop is cut short. The code must have no exits.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from fcuda_py.analyses.scalars.closed_forms import size
from fcuda_py.ir.build import binary, cast, const, unary
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    own_reads,
    remembered,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    GRID_DIM,
    THREAD_IDX,
    Array,
    Binary,
    Call,
    Cast,
    Const,
    Dim3,
    Expr,
    Load,
    Select,
    Space,
    Symbol,
    Unary,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    expressions,
    find,
    map_expressions,
    map_operands,
    operands,
    rewrite,
    walk,
)
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Atomic, Barrier, Body, Collective, If, Stmt, Store, While
from fcuda_py.ir.types import U32, Scalar

Element: TypeAlias = tuple[Array, tuple[int, ...]]
YieldPoint: TypeAlias = Barrier | Collective | While  # a loop yields after each iteration

_DEFAULT_BLOCK = 64
_MIN_ITERATIONS, _MAX_ITERATIONS = 3, 16
_LOOP_BUDGET = 800  # expression nodes, over all iterations


class Value(NamedTuple):
    """What an expression evaluates to. If data decides, it is *opaque*, and `const` a stand-in."""

    const: Const
    known: bool = True


def _opaque(type: Scalar) -> Value:
    return Value(const(0, type), known=False)


class TracedAccess(NamedTuple):
    """One access to memory by one thread."""

    element: Element
    writes: bool
    value: Value
    opaque_index: bool
    atomic: bool
    stmt: Stmt
    arms: tuple[tuple[int, bool], ...]  # the arms that it is in, of branches that ran both ways


@dataclass
class Launch:
    """The values that all threads start from, and the memory of the tracked arrays."""

    block: Dim3
    values: dict[Var, Value]
    tracked: Set[Array] = frozenset()
    initial: Mapping[Array, int] = field(default_factory=dict)  # of global ones, if not zeros
    free_symbols: Set[Symbol] = frozenset()  # a branch on these alone runs both ways
    max_iterations: Mapping[int, int] = field(default_factory=dict)  # by the `id` of a loop
    memory: dict[Hashable, Value] = field(default_factory=dict)
    clobbered: set[Array] = field(default_factory=set)  # tracked until a store at an opaque index
    changes: int = 0  # to the tracked arrays, and whatever else may end a spin-wait

    @staticmethod
    def of(kernel: Kernel, blocks: int | None, argument: Callable[[int], int] | None) -> Launch:
        """A launch along x. `argument(n)` is the nth integer argument. None leaves it opaque."""
        block = kernel.block or (min(_DEFAULT_BLOCK, kernel.max_threads), 1, 1)
        wanted: dict[Var, int] = dict(zip(BLOCK_DIM, block, strict=True))
        if blocks:
            wanted |= zip(GRID_DIM, (blocks, 1, 1), strict=True)
        if argument:
            wanted |= {v: argument(n) for n, v in enumerate(integer_parameters(kernel))}
        for promise in kernel.promises:
            if promise.variable in wanted and not promise.allows(wanted[promise.variable]):
                wanted[promise.variable] = promise.high
        return Launch(block, {v: Value(const(value, v.type)) for v, value in wanted.items()})

    @property
    def threads(self) -> int:
        return math.prod(self.block)


def integer_parameters(kernel: Kernel) -> list[Var]:
    """The kernel's integer arguments, in the order of its ports."""
    symbols = (symbol for port in kernel.ports for symbol in port.symbols)
    return [symbol for symbol in symbols if isinstance(symbol, Var) and not symbol.type.is_float]


def slice_for(body: Body, observed: Set[Array], tracked: Set[Array] = frozenset()) -> Body:
    """The program slice for the barriers, the accesses to `observed` and what `tracked` holds."""
    known = {*observed, *tracked}
    body = rewrite(body, lambda s: map_expressions(s, lambda e: _without_data(e, known)))
    needed: set[Symbol] = set()

    def is_needed(stmt: Stmt) -> bool:
        found = effects(stmt)
        trace = not observed.isdisjoint(found.symbols)
        return found.synchronises or trace or not needed.isdisjoint(found.writes)

    before = -1
    while before < len(needed):
        before = len(needed)
        for stmt in filter(is_needed, reversed(list(walk(body)))):
            needed.update(s for s in own_reads(stmt) if isinstance(s, Var) or s in tracked)
    return rewrite(body, lambda stmt: stmt if is_needed(stmt) else ())


def _without_data(expr: Expr, known: Set[Array]) -> Expr:
    """Make opaque at once what needs other data than `known`, to spare each thread the work."""
    if known.isdisjoint(uses(expr)) and (expr.type.is_float or isinstance(expr, Load | Call)):
        return Call("opaque", (), expr.type)
    return map_operands(expr, lambda operand: _without_data(operand, known))


@remembered
def _cost(stmt: Stmt) -> int:
    """The expression nodes that it takes to run the statement, or one iteration of it."""
    inside = [child for body in bodies(stmt) for child in body]
    costs = (_cost(s) * (_iteration_limit(s) if isinstance(s, While) else 1) for s in inside)
    return 1 + sum(map(size, expressions(stmt))) + sum(costs)


@remembered
def _iteration_limit(loop: Stmt) -> int:
    """How many iterations to run. More help only if they may branch otherwise, or give a result."""
    branches = find([loop], If)
    if arrays_among(effects(loop).symbols) and not branches:
        return _MIN_ITERATIONS
    if effects_of(branches).synchronises and len(find([loop], While)) == 1:
        return _MAX_ITERATIONS  # as in `if (stride > 32) __syncthreads()`
    return max(_MIN_ITERATIONS, min(_MAX_ITERATIONS, _LOOP_BUDGET // _cost(loop)))


class Thread:
    """One thread of the launch, as a coroutine that records its accesses."""

    def __init__(self, launch: Launch, block: int, rank: int) -> None:
        self._launch, self._block, self.rank = launch, block, rank
        width, height, _ = launch.block
        place = rank % width, rank // width % height, rank // width // height, block, 0, 0
        own = zip(THREAD_IDX + BLOCK_IDX, place, strict=True)
        self._values = launch.values | {index: Value(const(n, U32)) for index, n in own}
        self._arms: tuple[tuple[int, bool], ...] = ()
        self._in_atomic = False
        self._stmt: Stmt = Barrier()
        self.trace: list[TracedAccess] = []  # for the caller to take away
        self.visited: set[Loc] = set()
        self.approximated: dict[int, Stmt] = {}  # by `id`: control that was not followed exactly
        self.changes = 0  # its share of the launch's
        self.steps = 0

    def run(self, body: Body) -> Iterator[YieldPoint]:
        """Execute `body`, yielding at each barrier and warp operation, and after each iteration."""
        for stmt in body:
            self._stmt = stmt
            self.steps += 1
            self.visited.add(stmt.loc)
            match stmt:
                case Assign(target, value):
                    self._values[target] = self.evaluate(value)
                case Store(array, index, value):
                    self._store(array, index, self.evaluate(value))
                case If():
                    yield from self._branch(stmt)
                case While():
                    yield from self._loop(stmt)
                case Atomic():
                    self._in_atomic = True
                    yield from self.run(stmt.body)
                    self._in_atomic = False
                case Barrier():
                    yield stmt
                case Collective(target):
                    for operand in stmt.operands:
                        self.evaluate(operand)
                    self._values[target] = _opaque(target.type)
                    yield stmt

    def assign(self, variable: Var, value: Const) -> None:
        """Supply the result of the warp operation at which the thread has yielded."""
        self._values[variable] = Value(value)

    def note_change(self) -> None:
        """Count a step that may end another thread's spin-wait."""
        self._launch.changes += 1
        self.changes += 1

    def evaluate(self, expr: Expr) -> Value:
        """The value of `expr` now. Its loads go into the trace."""
        match expr:
            case Var():
                return self._values.get(expr) or _opaque(expr.type)
            case Const():
                return Value(expr)
            case Load(array, index):
                return self._load(array, index)
            case Select(condition, then, otherwise):
                if (test := self.evaluate(condition)).known:
                    return self.evaluate(then if test.const.value else otherwise)
                self.evaluate(otherwise)
                return Value(self.evaluate(then).const, known=False)
            case Binary("&&" | "||" as op, left, right):
                sides = []
                for side in map(self.evaluate, (left, right)):
                    if side.known and bool(side.const.value) == (op == "||"):
                        return side
                    sides.append(side)
                return _folded(expr, sides)
        return _folded(expr, [self.evaluate(operand) for operand in operands(expr)])

    def _branch(self, branch: If) -> Iterator[YieldPoint]:
        test = self.evaluate(branch.condition)
        if test.known and not uses(branch.condition) <= self._launch.free_symbols:
            yield from self.run(branch.then if test.const.value else branch.otherwise)
            return
        outer, before = self._arms, dict(self._values)
        for side, arm in (True, branch.then), (False, branch.otherwise):
            self._arms = (*outer, (id(branch), side))
            yield from self.run(arm)
            self._values |= before
        self._arms = outer
        self._approximate(branch)

    def _loop(self, loop: While) -> Iterator[YieldPoint]:
        opaque_tests = 0
        for _ in range(self._launch.max_iterations.get(id(loop)) or _iteration_limit(loop)):
            self._stmt = loop
            test = self.evaluate(loop.condition)
            opaque_tests += not test.known
            ends = test.known and not test.const.value
            if ends and not opaque_tests:
                return
            if ends or opaque_tests == _MIN_ITERATIONS:
                break
            yield from self.run(loop.body)
            yield loop
        self._approximate(loop)
        self._launch.clobbered.update(arrays_among(effects(loop).writes))

    def _approximate(self, control: Stmt) -> None:
        """Make all the variables that `control` assigns opaque."""
        self.approximated[id(control)] = control
        for variable in variables_among(effects(control).writes):
            self._values[variable] = Value(self.evaluate(variable).const, known=False)

    def _element(self, array: Array, index: tuple[Expr, ...]) -> tuple[Element, bool]:
        """The element that is accessed, and whether its index is opaque."""
        values = [self.evaluate(part) for part in index]
        position = tuple([int(value.const.value) for value in values])
        return (array, position), not all(value.known for value in values)

    def _address(self, element: Element) -> Hashable:
        return element if element[0].space is Space.GLOBAL else (self._block, element)

    def _stored(self, element: Element) -> Value:
        array = element[0]
        first = const(self._launch.initial.get(array, 0), array.type)
        initial = Value(first) if array.space is Space.GLOBAL else _opaque(array.type)
        return self._launch.memory.get(self._address(element), initial)

    def _load(self, array: Array, index: tuple[Expr, ...]) -> Value:
        element, opaque = self._element(array, index)
        is_tracked = array in self._launch.tracked and array not in self._launch.clobbered
        value = self._stored(element) if is_tracked and not opaque else _opaque(array.type)
        self._record(element, False, value, opaque)
        return value

    def _store(self, array: Array, index: tuple[Expr, ...], value: Value) -> None:
        element, opaque = self._element(array, index)
        self._record(element, True, value, opaque)
        launch = self._launch
        if array not in launch.tracked:
            return
        if opaque:
            launch.clobbered.add(array)
        if self._stored(element).const != value.const:
            self.note_change()
        launch.memory[self._address(element)] = Value(value.const, value.known and not self._arms)

    def _record(self, element: Element, writes: bool, value: Value, opaque: bool) -> None:
        where = self._in_atomic, self._stmt, self._arms
        self.trace.append(TracedAccess(element, writes, value, opaque, *where))


def _folded(expr: Expr, values: list[Value]) -> Value:
    """The operation of `expr` on `values`. Only integer arithmetic has a known result."""
    result: Expr | None = None
    constants = [value.const for value in values]
    if constants and not (expr.type.is_float or constants[-1].type.is_float):
        match expr:
            case Binary(op):
                result = binary(op, *constants)
            case Unary(op):
                result = unary(op, *constants)
            case Cast(_, type):
                result = cast(constants[0], type)
    known = all(value.known for value in values)
    return Value(result, known) if isinstance(result, Const) else _opaque(expr.type)
