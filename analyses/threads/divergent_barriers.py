"""Does every live thread reach each `__syncthreads`?

A forward walk tracks the variables that may differ between the threads that are at one point.
Control is *partial* under a varying condition, and from an exit that only some threads take until
the end of its scope. A barrier under partial control is an error, with one excuse: if the threads
that pass it by have nothing left to do, they have as good as returned.

That finds the barriers that may be divergent. Interpreting the first block shows some that are.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier
from fcuda_py.analyses.cooperation.interpreter import Launch, Thread, slice_for
from fcuda_py.analyses.threads.divergence import divergence_sources
from fcuda_py.ir.effects import effects, effects_of, own_reads, uses
from fcuda_py.ir.expressions import Array, Binary, Symbol
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    Declare,
    Exit,
    If,
    Label,
    Scope,
    Stmt,
    While,
)


@dataclass(frozen=True)
class DivergentBarrier:
    """A `__syncthreads`, and the control that may keep some live threads from it."""

    barrier: Loc
    cause: Loc
    strided: bool  # in a loop that all threads leave together if its stride divides its length


def divergent_barriers(body: Body) -> list[DivergentBarrier]:
    """The barriers that may be divergent, in code that still has its exits."""
    finder = _Finder()
    finder.body(body, _State(set()), last=True)
    return list(finder.found.values())


def is_surely_divergent(found: DivergentBarrier, kernel: Kernel) -> bool:
    """Do threads reach it unequally often, whatever the data? `kernel` must be free of exits."""
    body, launch = slice_for(kernel.body, frozenset()), Launch.of(kernel, None, None)
    counts = set()
    for rank in range(launch.threads):
        thread = Thread(launch, 0, rank)
        count = sum(is_block_barrier(s) and s.loc == found.barrier for s in thread.run(body))
        is_exact = not any(_controls_barrier(c, found) for c in thread.approximated.values())
        if is_exact and found.cause in thread.visited:
            counts.add(count)
        if len(counts) > 1:
            return True
    return False


def _controls_barrier(control: Stmt, found: DivergentBarrier) -> bool:
    """Does `control` hold the barrier, without enclosing the cause of its divergence?"""
    inside = list(walk([control]))[1:]
    is_around = control.loc != found.cause and any(stmt.loc == found.cause for stmt in inside)
    return not is_around and any(stmt.loc == found.barrier for stmt in inside)


def always_exits(body: Body) -> bool:
    """Does every path through `body` leave a scope around it?"""
    return any(
        isinstance(stmt, Exit)
        or (isinstance(stmt, If) and always_exits(stmt.then) and always_exits(stmt.otherwise))
        for stmt in body
    )


@dataclass
class _State:
    varying: set[Symbol]
    branch: Stmt | None = None  # the innermost control that threads disagree on
    partial: Stmt | None = None  # the same, if those who go the other way are still needed
    left: dict[Label, Stmt] = field(default_factory=dict)  # scopes that only some have left

    def copy(self) -> _State:
        return _State(set(self.varying), self.branch, self.partial, dict(self.left))

    def join(self, other: _State) -> None:
        self.varying |= other.varying
        self.left |= other.left

    def varies(self, symbols: frozenset[Symbol]) -> bool:
        return not symbols.isdisjoint(self.varying | divergence_sources(symbols))


class _Finder:
    def __init__(self) -> None:
        self.found: dict[Loc, DivergentBarrier] = {}
        self._final_scopes: set[Label] = set()  # scopes after which nothing happens
        self._branch_at_entry: dict[Label, Stmt | None] = {}
        self._varying_at_exits: dict[Label, set[Symbol]] = {}
        self._divergent_scopes: set[Label] = set()  # scopes that threads leave at different places
        # For each open scope, the writes that only some of the threads that entered it make.
        self._partial_writes: dict[Label, list[Stmt]] = {}

    def body(self, body: Body, state: _State, last: bool) -> None:
        """Walk `body`, updating `state`. `last` says that the thread ends after it."""
        for position, stmt in enumerate(body, 1):
            self._statement(stmt, state, self._ends_thread(body[position : position + 1], last))

    def _ends_thread(self, body: Body, last: bool) -> bool:
        """Do threads that come here end without doing anything?"""
        return isinstance(body[0], Exit) and body[0].label in self._final_scopes if body else last

    def _statement(self, stmt: Stmt, state: _State, last: bool) -> None:
        if isinstance(stmt, Assign | Collective | Atomic):
            for scope, writes in self._partial_writes.items():
                if state.left or state.branch is not self._branch_at_entry[scope]:
                    writes.append(stmt)
        match stmt:
            case Assign(target, value) if not state.varies(uses(value)):
                state.varying.discard(target)
            case Declare(symbol):
                state.varying.discard(symbol)
            case Barrier(kind="block") | Collective(op="count"):
                state.varying -= effects(stmt).writes
                if cause := state.partial or next(iter(state.left.values()), None):
                    strided = isinstance(cause, While) and _is_strided(cause, state)
                    self.found[stmt.loc] = DivergentBarrier(stmt.loc, cause.loc, strided)
            case Assign() | Collective() | Atomic():
                self._taint(state, (stmt,))
            case Exit(label):
                self._varying_at_exits[label] |= state.varying
                if cause := self._divergent_control(label, state):
                    self._divergent_scopes.add(label)
                    if label not in self._final_scopes:
                        state.left[label] = cause
            case Scope():
                self._scope(stmt, state, last)
            case If():
                self._branch(stmt, state, last)
            case While():
                self._loop(stmt, state, last)

    def _divergent_control(self, label: Label, state: _State) -> Stmt | None:
        """The control that keeps some of the threads in a scope from taking an exit of it."""
        if state.branch is not self._branch_at_entry[label]:
            return state.branch
        # Threads that left an inner scope early pass the exit by.
        open_scopes = list(self._partial_writes)
        inner = open_scopes[open_scopes.index(label) + 1 :]
        return next((state.left[scope] for scope in inner if scope in state.left), None)

    @staticmethod
    def _taint(state: _State, body: Body) -> None:
        state.varying |= {s for s in effects_of(body).writes if not isinstance(s, Array)}

    def _scope(self, scope: Scope, state: _State, last: bool) -> None:
        if last:
            self._final_scopes.add(scope.label)
        self._branch_at_entry[scope.label] = state.branch
        self._varying_at_exits[scope.label] = set()
        self._partial_writes[scope.label] = []
        self.body(scope.body, state, last)
        partial_writes = self._partial_writes.pop(scope.label)
        state.varying |= self._varying_at_exits[scope.label]
        state.left.pop(scope.label, None)
        if scope.label in self._divergent_scopes:
            self._taint(state, tuple(partial_writes))

    def _branch(self, branch: If, state: _State, last: bool) -> None:
        varies = state.varies(own_reads(branch))
        arms = (branch.then, branch.otherwise)
        ends = []
        for arm, other in (arms, arms[::-1]):
            inside = state.copy()
            if varies:
                inside.branch = branch
                inside.partial = inside.partial if self._ends_thread(other, last) else branch
            self.body(arm, inside, last)
            ends.append(inside)
        continuing = [end for end, arm in zip(ends, arms, strict=True) if not always_exits(arm)]
        state.varying = set().union(*(end.varying for end in continuing))
        state.left |= ends[0].left | ends[1].left
        if varies and len(continuing) == 2:
            self._taint(state, (branch,))

    def _loop(self, loop: While, state: _State, last: bool) -> None:
        while True:  # ends, because the state only grows
            inside, before = state.copy(), state.copy()
            if varies := state.varies(own_reads(loop)):
                inside.branch = loop
                inside.partial = inside.partial if last else loop
            self.body(loop.body, inside, last=False)
            state.join(inside)
            if state.varying == before.varying and state.left.keys() == before.left.keys():
                break
        if varies:
            self._taint(state, (loop,))


def _is_strided(loop: While, state: _State) -> bool:
    """Is it `for (i = varying; i < uniform; i += uniform)`?"""
    if not isinstance(test := loop.condition, Binary) or state.varies(uses(test.right)):
        return False
    counters = uses(test.left)
    steps = [s for s in walk(loop.body) if isinstance(s, Assign) and s.target in counters]
    return len(steps) == 1 and not state.varies(uses(steps[0].value) - counters)
