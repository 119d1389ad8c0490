"""May a pointer that is only read be equal to one that is written, as in `y[i] = f(x[i])`?

A design takes the two for different memories. It fetches early and stores late, and Vitis orders
two ports only where a value flows from one to the other. The result is CUDA's all the same if

- an element belongs to one thread, and to one iteration of each loop that writes;
- that thread reads it only before writing it;
- and each such read flows into the write, so that no schedule can swap the two.

Where threads never meet, the first holds between them in any launch that is free of races.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import (
    ONE,
    ZERO,
    Algebra,
    Polynomial,
    as_number,
    number,
    product,
)
from fcuda_py.analyses.threads.uniformity import find_uniformity, uses_atomic_results
from fcuda_py.ir.build import cast
from fcuda_py.ir.effects import effects, effects_of, own_reads, own_writes, variables_among
from fcuda_py.ir.expressions import BLOCK_DIM, THREAD_IDX, Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, expressions, find, operands, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, Collective, For, If, Stmt, Store, While
from fcuda_py.ir.types import I32

_Nest = tuple[int | None, ...]  # the greatest trip count of each loop; None if it is not counted


@dataclass(frozen=True, eq=False)
class _GlobalAccess:
    """A load or store of global memory."""

    array: Array
    index: Expr  # in closed form, with each loop's counter in terms of its iteration
    nest: _Nest
    writes: bool
    earlier: frozenset[_GlobalAccess]  # those that the thread may have made, in the same iterations
    inputs: frozenset[_GlobalAccess] = frozenset()  # the loads that flow into a store


_Loads = frozenset[_GlobalAccess]


def in_place_pairs(kernel: Kernel) -> Iterator[tuple[Array, Array]]:
    """The buffers that may be one and the same, as (read, written), in one thread's code."""
    if uses_atomic_results(kernel.body):
        return
    acts, atomic = effects_of(kernel.body), effects_of(find(kernel.body, Atomic)).symbols
    plain = [array for array in kernel.buffers.values() if not (array.size or array in atomic)]
    trace = _Trace(kernel)
    for read, written in itertools.permutations(plain, 2):
        is_candidate = read in acts.reads - acts.writes and written in acts.writes
        if is_candidate and read.type.bytes == written.type.bytes and trace.allows(read, written):
            yield read, written


@dataclass
class _History:
    """What may have happened to a thread so far."""

    made: _Loads = frozenset()
    flows: dict[Hashable, _Loads] = field(default_factory=dict)  # into a variable or an element

    def copy(self) -> _History:
        return _History(self.made, dict(self.flows))

    def join(self, other: _History) -> None:
        self.made |= other.made
        for holder, loads in other.flows.items():
            self.flows[holder] = self.flows.get(holder, loads) | loads


class _Trace:
    """Follows one thread, and notes which loads flow into which stores."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._ranges = kernel, Ranges(kernel)
        self._iterations: list[Var] = []  # by depth
        self._touches: list[_GlobalAccess] = []
        self._staged: set[Array] = set()  # those that a pass may read again, in place of a copy
        stores = find(kernel.body, Store)
        self._updated = {store.array for store in stores if store.array in own_reads(store)}
        self._body(kernel.body, Definitions(), _History(), frozenset(), ())
        acts = effects_of(kernel.body)
        self._threads = [t for t in THREAD_IDX if t in acts.reads] if acts.synchronises else []
        varying = {*self._iterations, *_reassigned(kernel.body)}
        if acts.synchronises:
            varying.update(variables_among(find_uniformity(kernel.body).varying))
        self._algebra = Algebra(self._ranges, frozenset(varying))

    # Following one thread.

    def _body(
        self, body: Body, known: Definitions, state: _History, control: _Loads, nest: _Nest
    ) -> None:
        """Follow which loads flow into each value, and note the global accesses in order."""
        known = known.copy()
        for stmt in body:
            is_loop = isinstance(stmt, For | While)
            inside = known.inside(stmt) if is_loop else known
            here = inside if isinstance(stmt, While) else known
            inputs = control.union(*(self._flow(e, here, state, nest) for e in expressions(stmt)))
            match stmt:
                case Assign(target=target) | Collective(target=target):
                    state.flows[target] = inputs
                case Store():
                    self._store(stmt, known, state, inputs, nest)
                case If(_, then, otherwise):
                    other = state.copy()
                    self._body(then, known, state, inputs, nest)
                    self._body(otherwise, known, other, inputs, nest)
                    state.join(other)
                case _:
                    deeper = nest
                    if is_loop:
                        deeper = (*nest, self._enter(stmt, known, inside, len(nest)))
                    for inner in bodies(stmt):
                        self._body(inner, inside, state, inputs, deeper)
            known.step(stmt)

    def _enter(self, loop: Stmt, known: Definitions, inside: Definitions, depth: int) -> int | None:
        """Put the loop's counter in terms of its iteration, and return its greatest trip count."""
        if depth == len(self._iterations):
            self._iterations.append(Var("iteration", I32))
        if not isinstance(loop, For):
            return None
        start, stop, step = map(known.close, expressions(loop))
        steps = cast(self._iterations[depth], step.type) * step
        inside.step(Assign(loop.counter, start + steps))
        return self._ranges.most_trips(start, stop, step)

    def _flow(self, expr: Expr, known: Definitions, state: _History, nest: _Nest) -> _Loads:
        """Notes the loads that `expr` makes, and returns all that flow into it."""
        found = _Loads().union(*(self._flow(e, known, state, nest) for e in operands(expr)))
        if isinstance(expr, Var):
            return state.flows.get(expr, found)
        if not isinstance(expr, Load):
            return found
        if expr.array.space is not Space.GLOBAL:
            return found | state.flows.get(_holder(expr.array, expr.index, known), found)
        touch = _GlobalAccess(expr.array, known.close(expr.index[0]), nest, False, state.made)
        self._note(touch, state)
        return found | {touch}

    def _store(
        self, store: Store, known: Definitions, state: _History, inputs: _Loads, nest: _Nest
    ) -> None:
        """Note a global store, or the loads that flow into an on-chip array."""
        array = store.array
        if array.space is Space.GLOBAL:
            index = known.close(store.index[0])
            self._note(_GlobalAccess(array, index, nest, True, state.made, inputs), state)
            return
        holder = _holder(array, store.index, known)
        if array.space is Space.SHARED:
            inputs |= state.flows.get(holder, inputs)
            is_copy = any(isinstance(s, Array) or s.temporary for s in own_reads(store))
            if is_copy and array not in self._updated:
                self._staged.update(load.array for load in inputs)
        state.flows[holder] = inputs

    def _note(self, touch: _GlobalAccess, state: _History) -> None:
        self._touches.append(touch)
        state.made |= {touch}

    # Judging a pair.

    def allows(self, read: Array, written: Array) -> bool:
        """May the two be one buffer?"""
        loads = [t for t in self._touches if t.array is read]
        stores = [t for t in self._touches if t.array is written and t.writes]
        if read in self._staged or not (offsets := self._offsets(loads, stores)):
            return False
        if not {offsets[load] for load in loads} <= {offsets[store] for store in stores}:
            return False  # such as a stencil, where the element is another thread's
        return not any(
            store in load.earlier or (load in store.earlier and load not in store.inputs)
            for load, store in itertools.product(loads, stores)
            if offsets[load] == offsets[store]
        )

    def _offsets(
        self, loads: list[_GlobalAccess], stores: list[_GlobalAccess]
    ) -> dict[_GlobalAccess, int] | None:
        """Each index's offset from the first, if an element has one thread and iteration."""
        algebra, touches = self._algebra, [*stores, *loads]
        indices = [algebra.polynomial(touch.index) for touch in touches]
        gaps = [gap for index in indices if (gap := as_number(index - indices[0])) is not None]
        parts = algebra.split(indices[0])
        if len(gaps) < len(touches) or not parts or any(None in s.nest for s in stores):
            return None
        counts = {algebra.polynomial(t): self._size(THREAD_IDX.index(t)) for t in self._threads}
        for depth in range(max(len(store.nest) for store in stores)):
            most = max(t.nest[depth] or 0 for t in touches if depth < len(t.nest))
            counts[algebra.polynomial(self._iterations[depth])] = number(most)
        if counts.keys() != parts[1].keys():
            return None
        digits = [(parts[1][atom], count) for atom, count in counts.items()]
        if unit := math.gcd(*gaps):
            digits.append((number(unit), number((max(gaps) - min(gaps)) // unit + 1)))
        return dict(zip(touches, gaps, strict=True)) if self._is_one_to_one(digits) else None

    def _size(self, axis: int) -> Polynomial:
        block = self._kernel.block
        return number(block[axis]) if block else self._algebra.polynomial(BLOCK_DIM[axis])

    def _is_one_to_one(self, digits: list[tuple[Polynomial, Polynomial]]) -> bool:
        """Whether each digit's step is beyond all that the smaller digits add up to."""
        interval = self._algebra.interval
        rising = [(-step if interval(step).high < 0 else step, count) for step, count in digits]
        reach = ZERO
        for step, count in sorted(rising, key=lambda digit: interval(digit[0])):
            if interval(step - reach).low <= 0:
                return False
            reach += product(step, count - ONE)
        return True


def _holder(array: Array, index: tuple[Expr, ...], known: Definitions) -> Hashable:
    """What keeps a stored value: a private array may become registers, so there the element."""
    return (array, *map(known.close, index)) if array.space is Space.PRIVATE else array


def _reassigned(body: Body) -> list[Var]:
    """The variables that may take several values in one thread."""
    writes = Counter[Symbol](s for stmt in walk(body) for s in own_writes(stmt))
    loops = [stmt for stmt in walk(body) if isinstance(stmt, For | While)]
    counters = [loop.counter for loop in loops if isinstance(loop, For)]
    in_loops = [symbol for loop in loops for symbol in effects(loop).writes]
    return variables_among({*counters, *in_loops, *(s for s, n in writes.items() if n > 1)})
