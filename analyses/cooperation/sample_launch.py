"""Run the threads of a small, made-up launch, to see how they meet.

A rehearsal finds an example, such as two lanes that touch one element or a block that waits for a
later one. It proves nothing about other launches, so no optimisation may rest on it.

There is no data. What would come from it is a `Guess`, and so is all that is computed from one. A
branch on a guess runs both ways, and every loop is cut short. The code must be free of exits.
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
Pause: TypeAlias = Barrier | Collective | While  # a loop pauses after each round

_USUAL_BLOCK = 64
_SIZE_OF_A_LOOP, _FEWEST_ROUNDS, _MOST_ROUNDS = 800, 3, 16


class Guess(Const):
    """A value that data would decide."""


def guess(type: Scalar) -> Guess:
    return Guess(type.wrap(0), type)


class Touch(NamedTuple):
    """One access to memory by one thread."""

    element: Element
    writes: bool
    value: Const
    guessed: bool  # the index is
    atomic: bool
    stmt: Stmt
    arms: tuple[tuple[int, bool], ...]  # the sides of the guessed branches around it


@dataclass
class Launch:
    """The values that all threads start from, and the arrays whose contents are followed."""

    block: Dim3
    values: dict[Var, Const]
    followed: Set[Array] = frozenset()
    initial: Mapping[Array, int] = field(default_factory=dict)  # of global ones, if not zeros
    open_branches: Set[Symbol] = frozenset()  # a branch on these alone runs both ways
    rounds: Mapping[int, int] = field(default_factory=dict)  # the most, by the `id` of a loop
    memory: dict[Hashable, Const] = field(default_factory=dict)
    lost: set[Array] = field(default_factory=set)  # followed, until a guess said where to write
    changes: int = 0  # to the followed arrays, and whatever else may end a wait

    @staticmethod
    def of(kernel: Kernel, blocks: int | None, argument: Callable[[int], int] | None) -> Launch:
        """`argument` gives the nth integer parameter a value. What is None is left to guesses."""
        block = sample_block(kernel)
        wanted: dict[Var, int] = dict(zip(BLOCK_DIM, block, strict=True))
        if blocks:
            wanted |= zip(GRID_DIM, (blocks, 1, 1), strict=True)
        if argument:
            wanted |= {v: argument(n) for n, v in enumerate(integer_parameters(kernel))}
        for promise in kernel.promises:
            if promise.variable in wanted and not promise.allows(wanted[promise.variable]):
                wanted[promise.variable] = promise.high
        return Launch(block, {v: const(value, v.type) for v, value in wanted.items()})

    @property
    def threads(self) -> int:
        return math.prod(self.block)


def sample_block(kernel: Kernel) -> Dim3:
    return kernel.block or (min(_USUAL_BLOCK, kernel.max_threads), 1, 1)


def integer_parameters(kernel: Kernel) -> list[Var]:
    symbols = (symbol for port in kernel.ports for symbol in port.symbols)
    return [symbol for symbol in symbols if isinstance(symbol, Var) and not symbol.type.is_float]


def sliced(body: Body, watched: Set[Array], followed: Set[Array] = frozenset()) -> Body:
    """What decides the barriers, the accesses to `watched` and the contents of `followed`."""
    known = {*watched, *followed}
    body = rewrite(body, lambda s: map_expressions(s, lambda e: _without_data(e, known)))
    needed: set[Symbol] = set()

    def is_needed(stmt: Stmt) -> bool:
        found = effects(stmt)
        touches = not watched.isdisjoint(found.symbols)
        return found.synchronises or touches or not needed.isdisjoint(found.writes)

    before = -1
    while before < len(needed):
        before = len(needed)
        for stmt in filter(is_needed, reversed(list(walk(body)))):
            needed.update(s for s in own_reads(stmt) if isinstance(s, Var) or s in followed)
    return rewrite(body, lambda stmt: stmt if is_needed(stmt) else ())


def _without_data(expr: Expr, known: Set[Array]) -> Expr:
    """Put in guesses ahead, which spares every thread the work that leads to them."""
    if known.isdisjoint(uses(expr)) and (expr.type.is_float or isinstance(expr, Load | Call)):
        return guess(expr.type)
    return map_operands(expr, lambda operand: _without_data(operand, known))


@remembered
def _size(stmt: Stmt) -> int:
    """The expression nodes that it takes to run the statement, or one round of it."""
    inside = (child for body in bodies(stmt) for child in body)
    own = sum(map(size, expressions(stmt)))
    return 1 + own + sum(_size(s) * (_rounds(s) if type(s) is While else 1) for s in inside)


@remembered
def _rounds(loop: Stmt) -> int:
    """Later rounds show more only if they may take other branches, or lead to a result."""
    branches = find([loop], If)
    if arrays_among(effects(loop).symbols) and not branches:
        return _FEWEST_ROUNDS
    if effects_of(branches).synchronises and len(find([loop], While)) == 1:
        return _MOST_ROUNDS  # as in `if (stride > 32) __syncthreads()`
    return max(_FEWEST_ROUNDS, min(_MOST_ROUNDS, _SIZE_OF_A_LOOP // _size(loop)))


class Thread:
    """One thread of a block along x."""

    def __init__(self, launch: Launch, block: int, rank: int) -> None:
        self._launch, self._block, self.rank = launch, block, rank
        width, height, _ = launch.block
        place = rank % width, rank // width % height, rank // width // height, block, 0, 0
        own = zip(THREAD_IDX + BLOCK_IDX, place, strict=True)
        self._values = launch.values | {index: const(n, U32) for index, n in own}
        self._arms: tuple[tuple[int, bool], ...] = ()
        self._atomic = False
        self._stmt: Stmt = Barrier()
        self.touches: list[Touch] = []  # for the caller to take away
        self.visited: set[Loc] = set()
        self.guessed: dict[int, Stmt] = {}  # by `id`: the control that was not truly followed
        self.changes = 0  # its share of the launch's
        self.steps = 0

    def run(self, body: Body) -> Iterator[Pause]:
        for stmt in body:
            self._stmt = stmt
            self.steps += 1
            self.visited.add(stmt.loc)
            match stmt:
                case Assign(target, value):
                    self._values[target] = self.value(value)
                case Store(array, index, value):
                    self._store(array, index, self.value(value))
                case If():
                    yield from self._branch(stmt)
                case While():
                    yield from self._loop(stmt)
                case Atomic():
                    self._atomic = True
                    yield from self.run(stmt.body)
                    self._atomic = False
                case Barrier():
                    yield stmt
                case Collective(target):
                    for operand in stmt.operands:
                        self.value(operand)
                    self._values[target] = guess(target.type)
                    yield stmt

    def assign(self, variable: Var, value: Const) -> None:
        """For the result of the operation at which the thread has paused, in place of a guess."""
        self._values[variable] = value

    def note_change(self) -> None:
        self._launch.changes += 1
        self.changes += 1

    def value(self, expr: Expr) -> Const:
        match expr:
            case Var():
                return self._values.get(expr) or guess(expr.type)
            case Const():
                return expr
            case Load(array, index):
                return self._load(array, index)
            case Select(condition, then, otherwise):
                if not isinstance(test := self.value(condition), Guess):
                    return self.value(then if test.value else otherwise)
                self.value(otherwise)
                return Guess(self.value(then).value, expr.type)
            case Binary("&&" | "||" as op, left, right):
                sides = []
                for side in map(self.value, (left, right)):
                    if not isinstance(side, Guess) and bool(side.value) == (op == "||"):
                        return side
                    sides.append(side)
                return _folded(expr, sides)
        return _folded(expr, [self.value(operand) for operand in operands(expr)])

    def _branch(self, branch: If) -> Iterator[Pause]:
        test, reads = self.value(branch.condition), uses(branch.condition)
        if not (isinstance(test, Guess) or reads <= self._launch.open_branches):
            yield from self.run(branch.then if test.value else branch.otherwise)
            return
        outer, before = self._arms, dict(self._values)
        for side, arm in (True, branch.then), (False, branch.otherwise):
            self._arms = (*outer, (id(branch), side))
            yield from self.run(arm)
            self._values |= before
        self._arms = outer
        self._forget(branch)

    def _loop(self, loop: While) -> Iterator[Pause]:
        most, guesses = self._launch.rounds.get(id(loop)) or _rounds(loop), 0
        for _ in range(most):
            self._stmt = loop
            if isinstance(test := self.value(loop.condition), Guess):
                guesses += 1
                if guesses == _FEWEST_ROUNDS:
                    break
            elif not test.value:
                if guesses:
                    break
                return
            yield from self.run(loop.body)
            yield loop
        self._forget(loop)
        self._launch.lost.update(arrays_among(effects(loop).writes))

    def _forget(self, control: Stmt) -> None:
        self.guessed[id(control)] = control
        for variable in variables_among(effects(control).writes):
            self._values[variable] = Guess(self.value(variable).value, variable.type)

    def _element(self, array: Array, index: tuple[Expr, ...]) -> tuple[Element, bool]:
        values = [self.value(part) for part in index]
        guessed = any(isinstance(value, Guess) for value in values)
        return (array, tuple([int(value.value) for value in values])), guessed

    def _address(self, element: Element) -> Hashable:
        return element if element[0].space is Space.GLOBAL else (self._block, element)

    def _stored(self, element: Element) -> Const:
        array = element[0]
        first = const(self._launch.initial.get(array, 0), array.type)
        if array.space is not Space.GLOBAL:
            first = guess(array.type)
        return self._launch.memory.get(self._address(element), first)

    def _load(self, array: Array, index: tuple[Expr, ...]) -> Const:
        element, guessed = self._element(array, index)
        launch = self._launch
        value: Const
        if guessed or array not in launch.followed or array in launch.lost:
            value = guess(array.type)
        else:
            value = self._stored(element)
        self._touch(element, False, value, guessed)
        return value

    def _store(self, array: Array, index: tuple[Expr, ...], value: Const) -> None:
        element, guessed = self._element(array, index)
        self._touch(element, True, value, guessed)
        launch = self._launch
        if array not in launch.followed:
            return
        if guessed:
            launch.lost.add(array)
        if self._stored(element) != value:
            self.note_change()
        launch.memory[self._address(element)] = (
            Guess(value.value, value.type) if self._arms else value
        )

    def _touch(self, element: Element, writes: bool, value: Const, guessed: bool) -> None:
        where = self._atomic, self._stmt, self._arms
        self.touches.append(Touch(element, writes, value, guessed, *where))


def _folded(expr: Expr, values: list[Const]) -> Const:
    result: Expr | None = None
    if values and not (expr.type.is_float or values[-1].type.is_float):
        match expr:
            case Binary(op):
                result = binary(op, *values)
            case Unary(op):
                result = unary(op, *values)
            case Cast(_, type):
                result = cast(values[0], type)
    if not isinstance(result, Const):
        return guess(expr.type)
    is_guess = any(isinstance(value, Guess) for value in values)
    return Guess(result.value, result.type) if is_guess else result


def holds_the_block(stmt: Stmt) -> bool:
    """Is it a `__syncthreads`, with or without a vote?"""
    if isinstance(stmt, Collective):
        return stmt.op == "count"
    return isinstance(stmt, Barrier) and stmt.kind == "block"
