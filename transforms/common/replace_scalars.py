"""Scalar replacement: keep in a variable the element that a thread comes back to.

    y[row] = 0; for (...) y[row] += a[k];   =>   v = 0; for (...) v += a[k]; y[row] = v;

In a race-free kernel nobody else touches the element meanwhile. No access is made that the thread
would not have made: where a loop may not run, its load and its store depend on that.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import conjuncts, guarded_loads
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.liveness import Live, live_before
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, constant_of
from fcuda_py.analyses.threads.uniformity import uses_atomic_results
from fcuda_py.ir.build import Code, all_of, binary, const, negate, select, when
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    own_reads,
    own_writes,
    reads_memory,
    uses,
)
from fcuda_py.ir.expressions import FALSE, THREAD_IDX, TRUE, Array, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    distinct,
    expressions,
    find,
    map_bodies,
    map_expressions,
    map_operands,
    walk,
)
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Atomic,
    Barrier,
    Body,
    For,
    If,
    Print,
    Stmt,
    Store,
    While,
)
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.common.simplify import without_dead_assignments
from fcuda_py.transforms.common.tidy import tidied


def replace_scalars(kernel: Kernel, log: Log) -> Kernel:
    """Promote the elements that a thread updates. Buffers serve those that it only reads."""
    written = arrays_among(effects_of(kernel.body).writes)
    arrays = [array for array in written if array.space in (Space.GLOBAL, Space.SHARED)]
    return tidied(kernel, _Promoter(kernel, arrays, log).body(kernel.body, Definitions()))


def without_repeated_accesses(kernel: Kernel) -> Kernel:
    """Promote every global element, for a design in which each access goes through a port."""
    arrays = [a for a in arrays_among(effects_of(kernel.body).symbols) if a.space is Space.GLOBAL]
    promoted = _Promoter(kernel, arrays, Log()).body(distinct(kernel.body), Definitions())
    return replace(kernel, body=without_dead_assignments(promoted))


class _Element(NamedTuple):
    """An element of an array. Two with one base and other offsets are not the same."""

    array: Array
    base: tuple[Polynomial, ...]
    offsets: tuple[int, ...]


class _Guard(NamedTuple):
    """A condition in closed form, and the `id` of the statement that tests it first thing, or 0."""

    condition: Expr
    head: int = 0


@dataclass(frozen=True, eq=False)
class _Reference:
    """A load or a store. It is made at least once if, and only if, all its guards hold."""

    element: _Element
    written_as: Load
    closed: Load
    stmt: Stmt
    writes: bool
    guards: tuple[_Guard, ...]
    repeats: bool  # it stands in a loop


class _Promoter:
    def __init__(self, kernel: Kernel, arrays: Sequence[Array], log: Log) -> None:
        self._arrays, self._log = {array for array in arrays if not array.may_alias}, log
        self._algebra = Algebra(Ranges(kernel), frozenset())
        self._written = frozenset(arrays_among(effects_of(kernel.body).writes))
        is_watched = any(atomic.volatile for atomic in find(kernel.body, Atomic))
        self._atomics_order = is_watched or uses_atomic_results(kernel.body)
        self._mentions = _mentions(kernel.body)
        self._varying = frozenset(THREAD_IDX).union(*map(_changed, kernel.body))

    def body(self, body: Body, known: Definitions, repeats: bool = False) -> Body:
        """Promote across the statements of `body`, which `repeats` in a loop, then within each."""
        if self._arrays.isdisjoint(effects_of(body).symbols):
            return body
        here, references = known.copy(), []
        for stmt in body:
            references.append(list(self._references(stmt, here, (), False)))
            here.step(stmt)
        places: defaultdict[_Element, list[int]] = defaultdict(list)
        for position, own in enumerate(references):
            for element in dict.fromkeys(reference.element for reference in own):
                places[element].append(position)
        edits = _Edits()
        for element, positions in places.items():
            done = 0
            for first in positions:
                if first >= done:
                    between = first, positions[-1]
                    done = self._promote(element, body, references, *between, repeats, edits)
        here, result = known.copy(), []
        for stmt in edits.applied_to(body):
            if bodies(stmt) and not isinstance(stmt, Atomic):
                inside = here.inside(stmt), repeats or _is_loop(stmt)
                stmt = map_bodies(stmt, lambda inner: self.body(inner, *inside))  # noqa: B023
            result.append(stmt)
            here.step(stmt)
        return tuple(result)

    def _references(
        self, stmt: Stmt, known: Definitions, guards: tuple[_Guard, ...], repeats: bool
    ) -> Iterator[_Reference]:
        """The accesses of `stmt`, at any depth, to the arrays that may be promoted."""
        if self._arrays.isdisjoint(effects(stmt).symbols):
            return
        at_head = known.inside(stmt) if isinstance(stmt, While) else known
        made = [(*pair, False) for expr in expressions(stmt) for pair in guarded_loads(expr)]
        if isinstance(stmt, Store):
            made.append((Load(stmt.array, stmt.index, stmt.loc), (), True))
        for access, lazily, writes in made:
            if access.array in self._arrays:
                own = [_Guard(at_head.close(part)) for test in lazily for part in conjuncts(test)]
                if isinstance(stmt, Assert | Print):  # hardware leaves these out
                    own.append(_Guard(FALSE))
                closed = replace(access, index=tuple(map(at_head.close, access.index)))
                again = repeats or isinstance(stmt, While)
                element = self._element(closed)
                yield _Reference(element, access, closed, stmt, writes, (*guards, *own), again)
        for inner, entered in zip(bodies(stmt), _entry_conditions(stmt), strict=False):
            parts = conjuncts(known.close(entered))
            within = (*guards, *(_Guard(part, id(stmt)) for part in parts if part != TRUE))
            here = known.inside(stmt)
            for child in inner:
                yield from self._references(child, here, within, repeats or _is_loop(stmt))
                here.step(child)

    def _element(self, access: Load) -> _Element:
        indices = [self._algebra.polynomial(index, 32) for index in access.index]
        offsets = tuple(map(constant_of, indices))
        bases = tuple(index - offset for index, offset in zip(indices, offsets, strict=True))
        return _Element(access.array, bases, tuple(offset % (1 << 32) for offset in offsets))

    def _promote(
        self,
        element: _Element,
        body: Body,
        references: list[list[_Reference]],
        first: int,
        last: int,
        repeats: bool,
        edits: _Edits,
    ) -> int:
        """Promote `element` from statement `first` on, if that pays. Returns where that ends."""
        for crosses_barriers in (True, False):
            span = body[first : last + 1], references[first : last + 1]
            end = first + self._reach(element, *span, crosses_barriers)
            waits = effects_of(body[first:end]).synchronises
            if waits and (repeats or not self._has_every_access(body[first:end], element.array)):
                continue
            own = [r for refs in references[first:end] for r in refs if r.element == element]
            is_followed = own and not own[0].guards and end <= last and not bodies(body[end])
            following = [r for r in references[end] if r.element == element] if is_followed else []
            spared = [reference for reference in following if not reference.writes]
            if own and (promotion := self._promotion(body[first:end], own, len(spared))):
                edits.add(promotion, first, end - 1)
                edits.forward(promotion, spared)
                if any(reference.repeats for reference in own):
                    message = f"an element of '{element.array.name}' stays in a register"
                    self._log.applied("register", message, own[0].stmt.loc)
                return end
            if not waits:
                break
        return first

    def _has_every_access(self, span: Body, array: Array) -> bool:
        """A load or a store that has passed a barrier would race with any access beyond `span`."""
        return _mentions(span)[array] == self._mentions[array]

    def _reach(
        self,
        element: _Element,
        body: Body,
        references: list[list[_Reference]],
        crosses_barriers: bool,
    ) -> int:
        """How many statements lead to the last access before anything else may touch `element`."""
        array, reach = element.array, 0
        inputs: Live = frozenset()
        changed: Live = frozenset()
        is_written = has_rival = has_neighbour = waits = False
        for count, (stmt, made) in enumerate(zip(body, references, strict=True), 1):
            own = [r for r in made if r.element == element]
            others = [r for r in made if r.element.array is array and r.element != element]
            rivals = [r for r in others if r.element.base != element.base]
            inputs = inputs.union(*(uses(index) for r in own for index in r.closed.index))
            changed |= _changed(stmt)
            is_written |= any(r.writes for r in own)
            has_rival |= bool(rivals)
            has_neighbour |= bool(others)  # which may be another thread's element
            waits |= effects(stmt).synchronises
            atomics = find((stmt,), Atomic)
            if (
                inputs & changed
                or arrays_among(inputs)
                or any(r.writes for r in rivals)
                or (is_written and has_rival)
                or (waits and (has_neighbour or not crosses_barriers))
                or (atomics and (self._atomics_order or array in effects_of(atomics).symbols))
            ):
                break
            reach = count if own else reach
        return reach

    def _promotion(self, span: Body, own: list[_Reference], spared: int) -> _Promotion | None:
        """The code around `span` that keeps the element in a variable, if that saves accesses.

        So many loads in the statement after it are `spared` too.
        """
        first, array, stores = own[0], own[0].element.array, [r for r in own if r.writes]
        if len(own) + spared == 1 and not first.repeats:
            return None
        if len(span) == 1 and isinstance(span[0], If) and first.stmt is not span[0]:
            return None  # its arms come next, and need no guard
        is_carried = any(store.repeats for store in stores) and len(stores) < len(own)
        if array.space is Space.SHARED and not is_carried:
            return None
        changed = frozenset().union(*map(_changed, span))
        kept = Var(f"{array.name}_value", array.type)
        promotion = _Promotion(kept, own)
        is_loaded = kept in live_before(_Edits().add(promotion, 0, 0).applied_to(span))
        if len(own) + spared <= is_loaded + bool(stores) and not any(r.repeats for r in own):
            return None
        accessed, stored = (self._condition(refs, span[0], changed) for refs in (own, stores))
        if (is_loaded and not accessed) or (stores and not stored and not is_carried):
            return None
        if effects_of(span).synchronises and not (
            _is_owned(array, span, accessed, stored) and self._are_made_together(stores)
        ):
            return None
        is_plain = not any(uses(index) & changed for index in first.written_as.index)
        element, before = first.written_as if is_plain else first.closed, Code()
        zero = const(0, array.type)
        if stores and not stored:
            stored = promotion.dirty = Var(f"{array.name}_changed", BOOL)
            before.append(Assign(promotion.dirty, FALSE))
        elif stored and (uses(stored) & changed or reads_memory(stored)):
            saved = Var(f"{array.name}_changes", BOOL)
            before.append(Assign(saved, stored))
            accessed, stored = saved if accessed == stored else accessed, saved
        start = select(accessed, element, zero) if accessed and is_loaded else zero
        before.append(Assign(kept, start))
        promotion.before = tuple(replace(stmt, loc=first.stmt.loc) for stmt in before)
        if stored:
            promotion.after = when(
                stored, Store(array, element.index, kept, loc=stores[-1].stmt.loc)
            )
        return promotion

    def _are_made_together(self, stores: list[_Reference]) -> bool:
        """Do the same threads make each? All may clear an element that only one then fills."""
        conditions = ({guard.condition for guard in store.guards} for store in stores)
        return len({frozenset(c for c in own if uses(c) & self._varying) for own in conditions}) < 2

    def _condition(self, references: list[_Reference], first: Stmt, changed: Live) -> Expr | None:
        """When any of the accesses is made, if that can be told just before statement `first`."""

        def is_invariant(condition: Expr) -> bool:
            return changed.isdisjoint(uses(condition)) and not reads_memory(condition)

        def can_tell(guard: _Guard) -> bool:
            is_next = guard.head == id(first) and self._written.isdisjoint(uses(guard.condition))
            return guard.condition != FALSE and (is_next or is_invariant(guard.condition))

        guards = [
            [_Guard(g.condition) if is_invariant(g.condition) else g for g in reference.guards]
            for reference in references
        ]
        common = (
            [g for g in dict.fromkeys(guards[0]) if all(g in o for o in guards)] if guards else []
        )
        exact = next((own for own in guards if set(own) == set(common)), None)
        if exact is None or not all(map(can_tell, exact)):
            return None
        return all_of(guard.condition for guard in dict.fromkeys(exact))


def _mentions(body: Body) -> Counter[Symbol]:
    """How many statements read or write each symbol."""
    return Counter(symbol for stmt in walk(body) for symbol in own_reads(stmt) | own_writes(stmt))


def _is_loop(stmt: Stmt) -> bool:
    return isinstance(stmt, For | While)


def _changed(stmt: Stmt) -> Live:
    return effects(stmt).writes | {loop.counter for loop in find((stmt,), For)}


def _entry_conditions(stmt: Stmt) -> tuple[Expr, ...]:
    """For each of its bodies, when that runs at least once."""
    match stmt:
        case If(condition) | While(condition):
            return condition, negate(condition)
        case For(_, start, stop):
            return (binary("<", start, stop),)
    return (TRUE,)


def _is_owned(array: Array, span: Body, accessed: Expr | None, stored: Expr | None) -> bool:
    """Does the element belong to one thread, although `span` has barriers?

    It does if every thread that touches it makes one and the same store, or those would race.
    """
    is_global = array.space is Space.GLOBAL
    of_block = all(barrier.kind == "block" for barrier in find(span, Barrier))
    return is_global and of_block and stored is not None and stored == accessed


@dataclass
class _Promotion:
    """A variable in the place of some references, with the code that fills and empties it."""

    kept: Var
    references: list[_Reference]
    before: Body = ()
    after: Body = ()
    dirty: Var | None = None  # set by each store, where only the run can tell if there is one


class _Edits:
    """The promotions across the statements of one body, which are applied all at once."""

    def __init__(self) -> None:
        self._before: defaultdict[int, Body] = defaultdict(tuple)
        self._after: defaultdict[int, Body] = defaultdict(tuple)
        self._loads: defaultdict[int, dict[Expr, Expr]] = defaultdict(dict)  # by statement
        self._stores: dict[int, _Promotion] = {}

    def add(self, promotion: _Promotion, first: int, last: int) -> _Edits:
        """Note a promotion from the statement at position `first` to that at `last`."""
        self._before[first] += promotion.before
        self._after[last] += promotion.after
        self.forward(promotion, promotion.references)
        self._stores |= {id(r.stmt): promotion for r in promotion.references if r.writes}
        return self

    def forward(self, promotion: _Promotion, references: list[_Reference]) -> None:
        """Let the loads among the references read the variable."""
        for reference in references:
            self._loads[id(reference.stmt)][reference.written_as] = promotion.kept

    def applied_to(self, body: Body) -> Body:
        if not self._loads:
            return body
        parts = (
            (*self._before[at], *self._edited(s), *self._after[at]) for at, s in enumerate(body)
        )
        return tuple(stmt for part in parts for stmt in part)

    def _edited(self, stmt: Stmt) -> Body:
        """The statement with variables in place of the loads and stores that were chosen."""
        values = self._loads.get(id(stmt), {})

        def forwarded(expr: Expr) -> Expr:
            return values.get(expr) or map_operands(expr, forwarded)

        new = map_expressions(stmt, forwarded) if values else stmt
        if promotion := self._stores.get(id(stmt)):
            marks = [Assign(promotion.dirty, TRUE, loc=stmt.loc)] if promotion.dirty else []
            return Assign(promotion.kept, expressions(new)[-1], loc=stmt.loc), *marks
        return (map_bodies(new, lambda b: tuple(s for old in b for s in self._edited(old))),)
