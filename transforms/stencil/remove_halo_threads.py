"""Remove the traces of a shared tile that forwarding has replaced by reads of global memory.

Threads that only filled the tile leave the block, and a choice by who stored an element becomes a
choice by where it lies in the image:

    t + k < 3 ? (i + k >= 3 ? a[i + k - 3] : 0) : a[i + k - 3]   =>   i + k >= 3 ? a[i + k - 3] : 0

isl finds where each value is chosen, and which of the tests on global indices tell them apart.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from fcuda_py.analyses.memory.accesses import ControlContext, contexts
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, size, walk_known
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Polynomial, product, terms
from fcuda_py.analyses.symbolic.sets import (
    Points,
    Polyhedra,
    bounded_effort,
    bounds,
    covers,
    is_empty,
    renew_effort,
    union,
)
from fcuda_py.analyses.symbolic.substitution import substituted
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, negate, select
from fcuda_py.ir.effects import reads_memory, uses
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    COMPARISONS,
    THREAD_IDX,
    Binary,
    Expr,
    Load,
    Select,
    Space,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    find,
    map_bodies,
    map_expressions,
    map_operands,
    subexpressions,
    substitute_in,
)
from fcuda_py.ir.statements import Assert, Barrier, Body, Print, Stmt, Store, Threads
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.simplify import simplify

_Path = tuple[Expr, ...]


def remove_halo_threads(kernel: Kernel) -> Kernel:
    """Leave in the block only threads that may store, and make their choices global."""
    if not (kernel.block and find(kernel.body, Barrier)):
        return kernel
    with bounded_effort():
        kernel = _shrink_block(kernel)
    return replace(kernel, body=rewrite_known(kernel.body, _SelectRewriter(kernel).in_region))


def _shrink_block(kernel: Kernel) -> Kernel:
    """Cut the block down to the box of the threads that store to global memory."""
    sets = Polyhedra(kernel)
    storing = {
        context: None
        for region, known in walk_known(kernel.body)
        if isinstance(region, Threads)
        for stmt, context, _ in contexts(region.body, known)
        if isinstance(stmt, Print | Assert)
        or (isinstance(stmt, Store) and stmt.array.space is Space.GLOBAL)
    }
    busy = union([sets.image(context, sets.thread()[::-1])[0] for context in storing])
    x, y, z = extents = [bounds(busy, axis) for axis in range(3)]
    if not (x and y and z):
        raise Unknown("no thread stores anything")
    moved = {t: t + e.low for t, e in zip(THREAD_IDX, extents, strict=True) if e}
    block = x.high - x.low + 1, y.high - y.low + 1, z.high - z.low + 1
    if block == kernel.block:
        return kernel
    return simplify(replace(kernel, body=substitute_in(kernel.body, moved), block=block))


class _SelectRewriter:
    """Rewrites choices among loads so that none depends on a thread's place in its block."""

    def __init__(self, kernel: Kernel) -> None:
        self._sets = sets = Polyhedra(kernel)
        polynomial = sets.algebra.polynomial
        self._global = {
            thread: polynomial(Var("index", I32)) - n * polynomial(block)
            for thread, block, n in zip(THREAD_IDX, BLOCK_IDX, kernel.block or (), strict=False)
        }
        sized = zip(BLOCK_IDX, kernel.block or (), strict=False)
        self._cancelling = {block for block, n in sized if n > 1}

    def in_region(self, region: Stmt, known: Definitions) -> Stmt:
        if not isinstance(region, Threads):
            return region
        places = {id(s): (at, here.copy()) for s, at, here in contexts(region.body, known)}

        def in_body(body: Body) -> Body:
            return tuple(
                map_bodies(map_expressions(s, partial(self._rewrite, *places[id(s)])), in_body)
                for s in body
            )

        return replace(region, body=in_body(region.body))

    def _globalised(self, expr: Expr) -> Expr:
        return substituted(expr, self._global, self._sets.algebra)

    def _is_global(self, expr: Expr) -> bool:
        """Is it the same however the grid is cut into blocks?"""
        return uses(self._globalised(expr)).isdisjoint(self._cancelling)

    def _rewrite(self, context: ControlContext, known: Definitions, expr: Expr) -> Expr:
        if not (isinstance(expr, Select) and reads_memory(expr)):
            return map_operands(expr, partial(self._rewrite, context, known))
        closed = known.close(expr)
        if self._is_global(closed):
            return expr
        with bounded_effort():
            return self._by_global_tests(context, closed)

    def _by_global_tests(self, context: ControlContext, choice: Expr) -> Expr:
        """The same choice, by tests on global indices. Raises `Unknown` if they cannot tell."""
        leaves = [(path, value, self._where(context, path)) for path, value in _leaves(choice, ())]
        leaves = [leaf for leaf in leaves if not is_empty(leaf[2])]
        forms = sorted(dict.fromkeys(value for _, value, _ in leaves), key=size, reverse=True)
        values: dict[Expr, tuple[Expr, list[Points]]] = {}
        for path, value, points in leaves:  # a clamped address also serves where it clamps nothing
            place = replace(context, guards=context.guards + path)
            form = next(form for form in forms if self._load_same_element(form, value, place))
            values.setdefault(self._globalised(form), (form, []))[1].append(points)
        if not values:
            return choice
        # A constant comes last: it is chosen on all sides of the image, which no one test says.
        *cases, (result, rest) = sorted(values.values(), key=lambda case: not reads_memory(case[0]))
        tests = {self._globalised(t): t for t in _tests(choice) if cases and self._is_global(t)}
        holds = {test: self._where(context, (test,)) for test in tests.values()}
        for value, parts in reversed(cases):
            renew_effort()
            own, others, needed = union(parts), union(rest), []
            for test, points in holds.items():
                if covers([points], own) and not covers([points], others):
                    needed.append(test)
                    others &= points
            if not is_empty(others):
                raise Unknown(
                    "what a thread reads, as from a halo, depends on its place in the block"
                )
            result, rest = select(all_of(needed), value, result), rest + parts
        return result

    def _load_same_element(self, form: Expr, value: Expr, place: ControlContext) -> bool:
        """Do both load the same element there?"""
        if not (isinstance(form, Load) and isinstance(value, Load) and form.array is value.array):
            return form == value
        algebra, gaps = self._sets.algebra, dict[Polynomial, Polynomial]()
        gap = algebra.polynomial(form.index[0]) - algebra.polynomial(value.index[0])
        for factor, monomial in terms(gap):  # rows and columns must each agree
            fixed = [a for a in algebra.atoms(monomial) if self._is_fixed(algebra.meaning(a))]
            stride = reduce(product, fixed, ONE)
            gaps[stride] = gaps.get(stride, ZERO) + factor * monomial / stride
        return all(
            self._sets.is_affine(place, gap)
            and bounds(self._sets.image(place, [gap])[0], 0) == (0, 0)
            for gap in gaps.values()
        )

    def _is_fixed(self, expr: Expr) -> bool:
        return self._sets.algebra.is_uniform(expr) and uses(expr).isdisjoint(BLOCK_IDX)

    def _where(self, context: ControlContext, path: _Path) -> Points:
        """The threads and iterations in which all these tests hold."""
        renew_effort()
        counters = [self._sets.algebra.atom(span.counter) for span in context.spans]
        place = [*self._sets.thread(), *counters]
        if not self._sets.image(replace(context, guards=path), place)[1]:
            raise Unknown("data decides what its shared tile holds")
        return self._sets.image(replace(context, guards=context.guards + path), place)[0]


def _leaves(expr: Expr, path: _Path) -> Iterator[tuple[_Path, Expr]]:
    """Each value of nested selects, with the conditions under which it is chosen."""
    if isinstance(expr, Select):
        yield from _leaves(expr.then, (*path, expr.condition))
        yield from _leaves(expr.otherwise, (*path, negate(expr.condition)))
    else:
        yield path, expr


def _tests(choice: Expr) -> Iterator[Expr]:
    """Each comparison in the expression, and its opposite."""
    for node in subexpressions(choice):
        if isinstance(node, Binary) and node.op in COMPARISONS:
            yield from (node, negate(node))
