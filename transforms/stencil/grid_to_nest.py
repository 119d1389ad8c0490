"""Fold grid and threads into one nest of loops over global indices.

    x = blockIdx.x * blockDim.x + threadIdx.x;  A(x)   =>   for (x = 0; x < threads_x; x++) A(x)

That needs threads that do not care which block they are in. A loop that is all of a thread's work,
and carries nothing between iterations, becomes an axis too. If it is a grid-stride loop, it takes
the place of the axis that it strides over.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access, Span, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, walk_known
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.analyses.threads.axes import axes_read, axes_that_matter, block_sizes
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import all_of, any_of, binary, cast, const, int_value, negate, select
from fcuda_py.ir.effects import arrays_among, effects, effects_of, may_fault, on_chip_arrays, uses
from fcuda_py.ir.expressions import (
    BLOCK_IDX,
    THREAD_IDX,
    Array,
    Cast,
    Const,
    Expr,
    Select,
    Space,
    Symbol,
    Var,
)
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.rewrite import (
    bodies,
    expressions,
    find,
    outside_regions,
    replace_statements,
    rewrite,
    subexpressions,
    substitute_in,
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
    Threads,
    While,
)
from fcuda_py.ir.types import BOOL, I32, I64, U64, Scalar
from fcuda_py.transforms.common.iteration_space import (
    axis_up_to,
    global_extent,
    loops_over,
    with_global_index,
)
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.stencil.bound_window_loops import bound_window_loops
from fcuda_py.transforms.stencil.remove_halo_threads import remove_halo_threads

_MOST_UNROLLED = 128  # iterations of a loop in a lane


@dataclass(frozen=True)
class Nest:
    """The launch as one iteration space, and a thread's code at each point of it."""

    prologue: Body  # runs once for the launch
    extents: tuple[Assign, ...]  # of variables that serve only as the end of an axis
    axes: tuple[Span, ...]  # outermost first
    body: Body  # its loops all have constant trip counts
    own_loops: tuple[Var, ...]  # the axes that were loops of the thread, outermost first
    has_loose_ends: bool = False  # only the guards bound its axes, so none may be a plain loop

    def known(self) -> Definitions:
        """The closed forms that hold at the start of the thread's code."""
        known = Definitions()
        for stmt in self.prologue:
            known.step(stmt)
        return known

    def accesses(
        self, kernel: Kernel, outer: Sequence[Span], inner: Sequence[Span]
    ) -> tuple[list[Access], Polyhedra]:
        """The accesses of the inner axes taken as one region, and the sets to reason about them."""
        region = Threads(loops_over(inner, self.body))
        ranges, known = Ranges(kernel), self.known()
        ends = [Promise(e.target, 0, ranges.of(known.close(e.value)).high) for e in self.extents]
        body = self.prologue + loops_over(outer, (region,))
        model = replace(kernel, body=body, promises=(*kernel.promises, *ends))
        return find_accesses(region.body, known), Polyhedra(model)

    def own_end(self, axis: Span) -> Var | None:
        """The variable that serves only as this axis's end, if it has one."""
        return next((e.target for e in self.extents if e.target is axis.stop), None)


def grid_to_nest(kernel: Kernel) -> Nest:
    """Make one nest of the launch, or raise `Unknown` with the reason why there is none."""
    _check_independent(kernel)
    kernel = remove_halo_threads(kernel)
    prologue, body = _split_prologue(kernel.body)
    checks, body = _hoist_assertions(rewrite(body, _as_thread_code))
    builder = _NestBuilder(kernel, prologue + checks, bound_window_loops(kernel, body))
    for axis in range(3):
        builder.fold_axis(axis)
    while builder.fold_loop():
        pass
    return builder.nest()


def _globals_among(symbols: frozenset[Symbol]) -> list[Array]:
    return [array for array in arrays_among(symbols) if array.space is Space.GLOBAL]


def _check_independent(kernel: Kernel) -> None:
    """Raise `Unknown` unless the threads may run in any order, and with no shared memory."""
    acts = effects_of(kernel.body)
    written = _globals_among(acts.writes)
    if not written:
        raise Unknown("it stores nothing")
    if any(isinstance(stmt, Print) for stmt in walk(kernel.body)) and find(kernel.body, Barrier):
        raise Unknown("a barrier orders what it prints")
    if any(isinstance(stmt, Print | Atomic) for stmt in walk(outside_regions(kernel.body))):
        raise Unknown("it prints or counts once for each block")
    if find(kernel.body, While):
        raise Unknown("it has a loop that is not counted")
    if shared := [array for array in on_chip_arrays(kernel.body) if array.space is Space.SHARED]:
        raise Unknown(f"threads exchange values through '{shared[0].name}'")
    if any(array.may_alias for array in _globals_among(acts.symbols)):
        raise Unknown("its buffers may overlap")
    if find(kernel.body, Barrier):
        touching = [stmt for stmt in kernel.body if not effects(stmt).symbols.isdisjoint(written)]
        if len(touching) > 1 or find(touching, Barrier):
            raise Unknown("a barrier may order its accesses to global memory")


def _split_prologue(body: Body) -> tuple[Body, Body]:
    """Assignments that give the same in every block, and the rest."""
    prologue: list[Stmt] = []
    rest: list[Stmt] = []
    for position, stmt in enumerate(body):
        changing = effects_of([*rest, *body[position + 1 :]]).writes | set(BLOCK_IDX)
        is_fixed = isinstance(stmt, Assign) and changing.isdisjoint(effects(stmt).symbols)
        is_free = is_fixed and not effects(stmt).conflicts(effects_of(rest))
        (prologue if is_free else rest).append(stmt)
    return tuple(prologue), tuple(rest)


def _hoist_assertions(body: Body) -> tuple[Body, Body]:
    """The assertions that all threads make alike, and the rest."""
    changing = effects_of(body).writes | {*THREAD_IDX, *BLOCK_IDX}
    alike = {id(s): s for s in body if isinstance(s, Assert) and not changing & effects(s).reads}
    return tuple(alike.values()), tuple(stmt for stmt in body if id(stmt) not in alike)


def _as_thread_code(stmt: Stmt) -> Stmt | Body:
    """Drop regions and barriers, and rewrite branches so that addresses have closed forms."""
    match stmt:
        case Threads(body):
            return body
        case Barrier():
            return ()
        case If():
            return without_branch(stmt)
    return stmt


def without_branch(branch: If) -> Stmt | Body:
    """A clamp by `if` as a choice, which has a closed form, or else stores moved out of it."""
    match branch:
        case If(condition, (Assign(target, value),), otherwise) if not target.type.is_float:
            match otherwise:
                case ():
                    other: Expr = target
                case (Assign(also, other),) if also is target:
                    pass
                case _:
                    return branch
            chosen = select(condition, value, other)
            if isinstance(chosen, Select) and target.type == BOOL:  # isl reads only logic
                chosen = any_of([all_of([condition, value]), all_of([negate(condition), other])])
            return branch if may_fault(chosen) else Assign(target, chosen, loc=branch.loc)
    return _sink_stores(branch)


def _sink_stores(branch: If) -> Body:
    """Store after the branch what both arms store, so that the windows see no data in its guard."""
    acts, after = effects(branch), list[Stmt]()
    for array in _globals_among(acts.writes - acts.reads):
        mine, theirs = ([s for s in find(arm, Store) if s.array is array] for arm in bodies(branch))
        outermost = {id(stmt) for stmt in branch.then + branch.otherwise}
        if [s.index for s in mine] != [s.index for s in theirs] or not all(
            id(s) in outermost and acts.writes.isdisjoint(uses(s.index[0])) for s in mine + theirs
        ):
            continue
        kept: dict[int, Stmt] = {}
        for pair in zip(mine, theirs, strict=True):
            result = Var(f"{array.name}_value", array.type)
            kept |= {id(store): Assign(result, store.value, loc=store.loc) for store in pair}
            after.append(replace(pair[0], value=result))
        then, otherwise = (replace_statements(arm, kept) for arm in bodies(branch))
        branch = replace(branch, then=then, otherwise=otherwise)
    return branch, *after


class _NestBuilder:
    def __init__(self, kernel: Kernel, prologue: Body, body: Body) -> None:
        self._kernel, self._prologue, self._body = kernel, prologue, body
        self._ranges = Ranges(kernel)
        self._algebra = Algebra(self._ranges, frozenset())
        self._axes: list[Span] = []
        self._threads: dict[Var, Expr] = {}  # along each axis of the launch
        self._extents: list[Assign] = []
        self._own_loops: tuple[Var, ...] = ()

    def nest(self) -> Nest:
        """The nest of the axes folded so far. Raises `Unknown` if a lane cannot unroll the rest."""
        if not self._axes:
            raise Unknown("all its blocks do the same")
        if not _can_unroll(self._body, Ranges(replace(self._kernel, body=self._body))):
            raise Unknown("it has a loop that is too long to unroll, or of run-time length")
        needed = frozenset().union(*(uses(axis.stop) for axis in self._axes))
        extents = tuple(extent for extent in self._extents if extent.target in needed)
        return Nest(self._prologue, extents, tuple(self._axes), self._body, self._own_loops)

    def _simplified(self, body: Body) -> Body:
        return simplify(replace(self._kernel, body=body)).body

    def fold_axis(self, axis: int) -> None:
        """Add an outermost axis for the global index along x, y or z, if the threads use it."""
        has_threads = axis in axes_that_matter(self._body, THREAD_IDX)
        if not (has_threads or axis in axes_that_matter(self._body, BLOCK_IDX)):
            return
        size = block_sizes(self._kernel)[axis] if has_threads else const(1)
        type = I64 if BLOCK_IDX[axis] in _widened(self._body) else I32
        index = Var("xyz"[axis], type)
        self._threads[index] = threads = global_extent(axis, size)
        self._ranges.note(index, Interval(0, self._ranges.of(threads).high - 1))
        whole = self._algebra.polynomial(index)
        body = with_global_index(self._body, axis, whole, size, self._algebra)
        self._body = self._simplified(body)
        if axis in axes_read(self._body):
            raise Unknown("threads use their place in the block, and not only that in the grid")
        stop = self._extent(f"threads_{index.name}", threads, type)
        self._axes.insert(0, axis_up_to(index, stop))

    def _extent(self, name: str, count: Expr, type: Scalar) -> Var:
        self._extents.append(Assign(Var(name, type), cast(count, type)))
        return self._extents[-1].target

    def fold_loop(self) -> bool:
        """Make an axis of the loop that is all of a thread's work. Returns whether it could."""
        loop = _loop_with_all_stores(self._body)
        if loop is None or _can_unroll((replace(loop, body=()),), self._ranges):
            return False
        carried = effects(loop).writes & exposed(loop)
        if carried.difference(_globals_among(carried)):
            return False
        known = next(here for s, here in walk_known(self._prologue + self._body) if s is loop)
        start, stop, step = map(known.close, expressions(loop))
        is_int = loop.counter.type.bits == 32 and self._ranges.of(loop.counter).high < I32.max
        value, type = self._algebra.value, I32 if is_int else I64
        strided = [x for x, n in self._threads.items() if value(step) == value(n)]
        if strided and loop.counter.type == I32:  # a signed counter does not overflow
            first = self._algebra.polynomial(start) - value(strided[0])
            start = self._algebra.wrapping(first, type)
        elif strided:
            start = self._algebra.expression(value(start) - value(strided[0]), type)
        changing = effects_of(self._body).writes | {axis.counter for axis in self._axes}
        if (uses(start) | uses(stop)) & changing or may_fault(start) or may_fault(stop):
            return False
        if not (strided or int_value(step) == 1):
            return False
        if not stop.type.signed:
            if not (isinstance(start, Const) and 0 <= start.value <= I32.max):
                return False
            if self._ranges.of(stop).high > (end := self._ranges.of(loop.counter).high + 1):
                stop = binary("min", stop, end)
            stop = self._extent(f"{loop.counter.name}_end", stop, type)
        index = Var(loop.counter.name, type)
        self._ranges.note(index, self._ranges.of(loop.counter))
        inner = substitute_in(loop.body, {loop.counter: cast(index, loop.counter.type)})
        body = self._simplified(replace_statements(self._body, {id(loop): inner}))
        span = Span(index, cast(start, type), stop, const(1, type))
        if not strided:
            self._axes.insert(0, span)
        elif strided[0] in effects_of(body).reads:
            return False
        else:
            self._axes = [span if axis.counter is strided[0] else axis for axis in self._axes]
            del self._threads[strided[0]]
        self._body, self._own_loops = body, (*self._own_loops, index)
        return True


def _can_unroll(body: Body, ranges: Ranges, counters: frozenset[Var] = frozenset()) -> bool:
    """Are all loops short, with bounds that depend only on the counters of the loops around?"""
    for stmt in body:
        inside = counters
        if isinstance(stmt, For):
            inside |= {stmt.counter}
            is_fixed = all(uses(bound) <= counters for bound in expressions(stmt))
            if not (is_fixed and ranges.most_trips(*expressions(stmt)) <= _MOST_UNROLLED):
                return False
        if not all(_can_unroll(inner, ranges, inside) for inner in bodies(stmt)):
            return False
    return True


def _loop_with_all_stores(body: Body) -> For | None:
    """The loop that holds all stores, if what comes before it may as well be repeated."""
    if not body or _globals_among(effects_of(body[:-1]).writes):
        return None
    if any(isinstance(stmt, Print | Assert) for stmt in walk(body[:-1])):
        return None
    last = body[-1]
    if not effects(last).writes.isdisjoint(_globals_among(effects_of(body[:-1]).reads)):
        return None
    if isinstance(last, If) and not last.otherwise and not may_fault(last.condition):
        return _loop_with_all_stores(last.then)
    return last if isinstance(last, For) else None


def _widened(body: Body) -> list[Expr]:
    """What is converted to 64 bits."""
    nodes = (n for stmt in walk(body) for e in expressions(stmt) for n in subexpressions(e))
    return [n.operand for n in nodes if isinstance(n, Cast) and n.type in (I64, U64)]
