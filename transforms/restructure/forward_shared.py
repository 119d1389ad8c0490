"""Read global memory in place of a shared array that only stages it.

    tile[ty][tx] = a[(top + ty) * n + tx];  barrier;  ... tile[r][c] ...
      =>   ... a[(top + r) * n + c] ...

A GPU kernel stages data by hand to share it. Our tiles do that anyway, with no copy by the threads,
and they can be shared by merged blocks too. The thread that wrote an element is found by solving
the store's index for it; isl checks that some thread did.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, repeat

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.dependences import elements
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.symbolic.polynomials import ZERO, Polynomial, number, product, terms
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort, covers
from fcuda_py.analyses.symbolic.substitution import substituted
from fcuda_py.analyses.threads.axes import block_sizes
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, binary, cast, const, negate, select
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    on_chip_arrays,
    own_reads,
    reads_memory,
    uses,
)
from fcuda_py.ir.expressions import (
    THREAD_IDX,
    Array,
    Binary,
    Cast,
    Const,
    Expr,
    Load,
    Select,
    Space,
    Symbol,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    find,
    map_operands,
    outside_regions,
    rewrite_expressions,
    substitute,
    walk,
)
from fcuda_py.ir.statements import Body, For, Stmt, Store, Threads, While
from fcuda_py.ir.types import I32
from fcuda_py.transforms.restructure.reshape_shared import reshaped, tiles_with_rows

_Recipe = tuple[list[Var], Expr]


@dataclass(frozen=True)
class _StoredValue:
    """What one store leaves in the element that stand-in variables name, and when it does."""

    guards: tuple[Expr, ...]
    value: Expr


def forward_shared(kernel: Kernel, log: Log) -> Kernel:
    """Replace the loads of each shared array that only stages data, and say why others stay."""
    if not _shared(kernel):
        return kernel
    if tiles := tiles_with_rows(kernel):  # the others stay flat
        solved = _recipes(reshaped(kernel, tiles), tiles.values(), Log())  # a trial
        kernel = reshaped(kernel, {flat: tile for flat, tile in tiles.items() if tile in solved})
    recipes = _recipes(kernel, _shared(kernel), log)
    for array in recipes:
        message = f"'{array.name}' only stages global data, so its readers take that from a tile"
        log.applied("forward", message, array.loc)

    def forward(expr: Expr) -> Expr:
        if not (isinstance(expr, Load) and expr.array in recipes):
            return expr
        element, value = recipes[expr.array]
        index = (cast(part, I32) for part in expr.index)
        return substitute(value, dict(zip(element, index, strict=True)))

    return replace(kernel, body=rewrite_expressions(kernel.body, forward)) if recipes else kernel


def _shared(kernel: Kernel) -> list[Array]:
    return [array for array in on_chip_arrays(kernel.body) if array.space is Space.SHARED]


def _recipes(kernel: Kernel, arrays: Iterable[Array], log: Log) -> dict[Array, _Recipe]:
    """How to forward each of the arrays. A remark says why any other stays."""
    forwarder, recipes = _Forwarder(kernel), {}
    for array in arrays:
        try:
            with bounded_effort():
                recipes[array] = forwarder.recipe(array)
        except Unknown as reason:
            log.missed("forward", f"'{array.name}' stays in shared memory: {reason}", array.loc)
    return recipes


class _Forwarder:
    """Works out what the elements of a shared array hold, or raises `Unknown`."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._sets = kernel, Polyhedra(kernel)
        self._regions = [
            (stmt, known.copy())
            for stmt, known in walk_known(kernel.body)
            if isinstance(stmt, Threads)
        ]
        self._outside = effects_of(outside_regions(kernel.body))
        self._stores: defaultdict[Array, list[Store]] = defaultdict(list)
        self._readers: defaultdict[Symbol, list[Stmt]] = defaultdict(list)
        for stmt in walk(kernel.body):
            if isinstance(stmt, Store):
                self._stores[stmt.array].append(stmt)
            for symbol in own_reads(stmt):
                self._readers[symbol].append(stmt)

    def recipe(self, array: Array) -> _Recipe:
        """Stand-ins for an element's index, and its value in terms of them."""
        region, known, readers = self._staging_region(array)
        loops = (s for s in walk(readers) if isinstance(s, For | While) and find(s.body, Threads))
        if array in effects_of(loops).reads:
            raise Unknown("each iteration of a loop would fetch it again")
        stores = [a for a in find_accesses(region.body, known) if a.array is array]
        element = [Var("element", I32) for _ in array.shape]
        alike = len({(store.index, store.context.spans) for store in stores}) == 1
        if alike:
            self._check_covered(array, stores[0])
        values = {
            id(stmt): here.close(stmt.value)
            for stmt, here in walk_known(region.body, known)
            if isinstance(stmt, Store)
        }
        cases = [self._case(store, values[id(store.stmt)], element, alike) for store in stores]
        value = _last_stored(cases, const(0, array.type))
        if uses(value) & (effects_of(readers).writes | self._sets.algebra.varying):
            raise Unknown("what it holds cannot be told from the index alone")
        for source in arrays_among(uses(value)):
            is_written = source.may_alias or source in effects_of(self._kernel.body).writes
            if source.space is not Space.GLOBAL or is_written:
                raise Unknown("its source may change")
        return element, value

    def _staging_region(self, array: Array) -> tuple[Threads, Definitions, Body]:
        """The one region that writes the array, and the code from there to its last use."""
        stores = self._stores[array]
        for region, known in (pair for pair in self._regions if array in effects(pair[0]).writes):
            if stores and [s for s in find(region.body, Store) if s.array is array] == stores:
                rest = _following(region, self._kernel.body)
                last = max((i for i, s in enumerate(rest) if array in effects(s).reads), default=-1)
                readers = rest[: last + 1]
                inside = {id(stmt) for stmt in walk(readers)}
                if all(id(s) in inside for s in self._readers[array]):
                    return region, known, readers
        raise Unknown("it is not written in one place before it is read")

    def _check_covered(self, array: Array, store: Access) -> None:
        """Raise `Unknown` unless the store, without its guards, writes all that is read."""
        unguarded = replace(store, context=replace(store.context, guards=()))
        written, exact = elements(unguarded, self._sets)
        reads = (
            access
            for region, known in self._regions
            if array in effects(region).reads
            for access in find_accesses(region.body, known)
            if access.array is array
        )
        if not exact or not all(covers([written], elements(r, self._sets)[0]) for r in reads):
            raise Unknown("it may be read where no thread has written")
        if array in self._outside.reads:
            raise Unknown("it is read outside the threads")

    def _case(self, store: Access, value: Expr, element: list[Var], covered: bool) -> _StoredValue:
        """What the store leaves in `element`, in terms of that and not of the thread."""
        context, algebra = store.context, self._sets.algebra
        if not only_moves(value) or not context.certain or context.atomic:
            raise Unknown("it holds results")
        guards = list(context.guards)
        if any(map(reads_memory, guards)):
            raise Unknown("data decides what it holds")
        if covered and (direct := self._by_index(store, value, element)):
            return direct
        solution = self._solve(store, element)
        if not covered and (context.spans or not self._kernel.block):
            raise Unknown("its stores differ")
        named = frozenset().union(*map(uses, store.index))
        for thread, size in zip(THREAD_IDX, block_sizes(self._kernel), strict=True):
            if thread in solution and not (covered and thread in named):  # there may be none such
                signed = cast(thread, I32)
                guards[:0] = binary(">=", signed, 0), binary("<", signed, cast(size, I32))
        for index, stand_in in zip(store.index, element, strict=True):
            if algebra.is_uniform(index) and not covered:
                guards.append(binary("==", stand_in, cast(index, I32)))
        *tests, value = (substituted(e, solution, algebra) for e in (*guards, value))
        return _StoredValue(tuple(tests), value)

    def _by_index(self, store: Access, value: Expr, element: list[Var]) -> _StoredValue | None:
        """The same for indices such as `k / 18` and `k % 18`, if they alone tell threads apart."""
        stand_ins: dict[Expr, Expr] = {
            index: cast(stand_in, index.type)
            for index, stand_in in zip(store.index, element, strict=True)
            if isinstance(index, Binary) and index.op in ("/", "%", ">>", "&")
        }

        def named(expr: Expr) -> Expr:
            return stand_ins.get(expr) or map_operands(expr, named)

        *guards, value = map(named, (*store.context.guards, value))
        is_told = self._sets.algebra.varying.isdisjoint(uses(value).union(*map(uses, guards)))
        return _StoredValue(tuple(guards), value) if stand_ins and is_told else None

    def _solve(self, store: Access, element: list[Var]) -> dict[Var, Polynomial]:
        """For each dimension, one of the thread's indices or counters in terms of the element."""
        algebra, solution = self._sets.algebra, dict[Var, Polynomial]()
        equations = [
            (index, algebra.polynomial(stand_in))
            for index, stand_in in zip(store.index, element, strict=True)
            if not algebra.is_uniform(index)
        ]
        equations += self._pinned_threads(store, element)
        if not equations:
            raise Unknown("all threads share it")
        for index, wanted in equations:
            others = frozenset().union(*(uses(i) for i in store.index if i is not index))
            polynomial = algebra.polynomial(index)
            for factor, monomial in terms(polynomial):
                unknown = algebra.as_atom(monomial)
                rest = polynomial - factor * monomial
                if abs(factor) == 1 and unknown in algebra.varying - others - algebra.inputs(rest):
                    assert isinstance(unknown, Var)
                    solution[unknown] = product(number(factor), wanted - rest)
                    break
            else:
                raise Unknown("its index cannot be solved for the thread")
        return solution

    def _pinned_threads(self, store: Access, element: list[Var]) -> list[tuple[Expr, Polynomial]]:
        """Equations from guards, as in `if (threadIdx.x == 0) tile[y][0] = ...`.

        Each gets `element - index` added for a fixed index. That is 0 where the store counts, and
        gives the halo's address the same form as the others'.
        """
        algebra, tests = self._sets.algebra, dict[Var, Expr]()
        free = set(THREAD_IDX).difference(*map(uses, store.index))
        for guard in store.context.guards:
            match guard, [*uses(guard) & algebra.varying]:
                case Binary("==", left, right), [Var() as thread] if thread in free:
                    if left.type.is_integer:
                        left, right = (left, right) if thread in uses(left) else (right, left)
                        tests[thread] = left - right
        zeros = [
            algebra.polynomial(stand_in) - algebra.polynomial(index)
            for index, stand_in in zip(store.index, element, strict=True)
            if algebra.is_uniform(index)
        ]
        pinned = [tests[thread] for thread in reversed(THREAD_IDX) if thread in tests]
        return list(zip(pinned, chain(zeros, repeat(ZERO)), strict=False))


def _following(region: Threads, body: Body) -> Body:
    """The statements after the region, in the body that holds it."""
    for inner in chain([body], (inner for stmt in walk(body) for inner in bodies(stmt))):
        for position, stmt in enumerate(inner):
            if stmt is region:
                return inner[position + 1 :]
    return ()


def only_moves(value: Expr) -> bool:
    """Would it cost nothing to work out again for each reader?"""
    match value:
        case Select(condition, then, otherwise):
            return not reads_memory(condition) and only_moves(then) and only_moves(otherwise)
        case Cast(operand, type):
            return type.is_integer and operand.type.is_integer and only_moves(operand)
        case Load(_, index):
            return not any(map(reads_memory, index))
    return isinstance(value, Const)


def _last_stored(cases: list[_StoredValue], unwritten: Expr) -> Expr:
    """One expression for the value of the last store whose guards hold."""
    branches: list[_StoredValue] = []
    for case in cases:
        test = all_of(case.guards)
        if branches and branches[-1].value == case.value:
            test = binary("||", all_of(branches.pop().guards), test)
        elif len(branches) == 1 and test == negate(all_of(branches[0].guards)):
            unwritten = case.value
            continue
        branches.append(_StoredValue((test,), case.value))
    for branch in branches:
        unwritten = select(all_of(branch.guards), branch.value, unwritten)
    return unwritten
