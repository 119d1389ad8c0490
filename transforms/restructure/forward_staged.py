"""Read global memory in place of a shared array that loops fill, several elements for each thread.

    for (y = t / 8; y < 64; y += 32) s[y][t % 8] = a[y * n + t % 8];  barrier;  ... s[r][c] ...
      =>   ... a[r * n + c] ...

`forward_shared` solves one store's index for its thread. This pass runs the stores of all threads
instead, and finds how the source's address steps from one element to the next. So it makes no
difference whether they go by vectors, by flat numbers or transposed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.analyses.symbolic.patterns import (
    Digit,
    Patterns,
    Row,
    Sum,
    digits_of,
    factored,
    polynomials,
)
from fcuda_py.analyses.symbolic.polynomials import ONE, from_terms, terms
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, int_value, loop, negate, refold, select
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    on_chip_arrays,
    own_reads,
    reads_memory,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import THREAD_IDX, TRUE, Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    bodies,
    find,
    map_expressions,
    rewrite,
    rewrite_expression,
    substitute,
    walk,
)
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Store, Threads, While
from fcuda_py.ir.types import I32
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.restructure.forward_shared import only_moves

_MOST_STORES = 128  # in one thread


def forward_staged(kernel: Kernel, log: Log) -> Kernel:
    """Replace the loads of each shared array that holds an evenly spaced part of a global one."""
    shared = [array for array in on_chip_arrays(kernel.body) if array.space is Space.SHARED]
    if not (shared and kernel.block):
        return kernel
    counted = replace(kernel, body=rewrite(kernel.body, _in_unit_steps))
    patterns, body = Patterns(Ranges(counted), kernel.block), counted.body
    for array in shared:
        try:
            body = _forwarded(body, array, _contents(array, counted, patterns))
        except Unknown:  # `forward_shared` has the next try, and the remark
            continue
        message = f"'{array.name}' only stages global data, so its readers take that from a tile"
        log.applied("staged", message, array.loc)
    return kernel if body is counted.body else simplify(replace(kernel, body=body))


def _in_unit_steps(stmt: Stmt) -> Stmt:
    """Count a short loop's iterations, so that the alignment of its counter shows in indices."""
    if not isinstance(stmt, For) or int_value(stmt.step) == 1 or find(stmt.body, Threads):
        return stmt
    if not (trips := constant_trips(stmt)) or trips > _MOST_STORES:
        return stmt
    turn = Var(f"{stmt.counter.name}_turn", I32)
    counter = Assign(
        stmt.counter, stmt.start + cast(turn, stmt.step.type) * stmt.step, loc=stmt.loc
    )
    return replace(loop(turn, 0, trips, (counter, *stmt.body), stmt.name), loc=stmt.loc)


class _Stored(NamedTuple):
    """One store of a thread, in closed form."""

    threads: Expr  # which make it
    element: tuple[Expr, ...]
    value: Expr


@dataclass(frozen=True)
class _Contents:
    """What a staging array holds, by the digits of an element's index."""

    patterns: Patterns
    first: tuple[int, ...]  # the least index that is written
    digits: tuple[dict[Var, tuple[int, int]], ...]  # by dimension: each with its unit and extent
    value: Expr

    def at(self, load: Load, known: Definitions) -> Expr:
        """What the load gives. Raises `Unknown` unless its element is sure to be written."""
        values: dict[Var, Expr] = {}
        for dimension, position in enumerate(load.index):
            own = self.digits[dimension]
            if [*own.values()] == [(1, load.array.shape[dimension])]:
                values[next(iter(own))] = cast(position, I32)
            else:
                values |= self._split(known.close(position), dimension)
        return substitute(self.value, values)

    def _split(self, position: Expr, dimension: int) -> Iterator[tuple[Var, Expr]]:
        """The digits of a position along one dimension, each with its value."""
        algebra = self.patterns.algebra
        if reads_memory(position) or not algebra.is_exact(position):
            raise Unknown("data decides which element is read")
        position = rewrite_expression(position, lambda node: factored(node, algebra))
        rest = algebra.polynomial(position) - self.first[dimension]
        for digit, (unit, extent) in reversed(self.digits[dimension].items()):
            own = from_terms((c // unit, m) for c, m in terms(rest) if m != ONE and c % unit == 0)
            own += algebra.interval(rest - unit * own).low // unit
            rest -= unit * own
            low, high = algebra.interval(own)
            if low < 0 or high >= extent:
                raise Unknown("it may be read where no thread has written")
            yield digit, algebra.expression(own, I32)
        if terms(rest):
            raise Unknown("it may be read where no thread has written")


def _forwarded(body: Body, array: Array, contents: _Contents) -> Body:
    """`body` with each load from the array replaced by what was staged there."""

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        known = known.inside(stmt) if isinstance(stmt, While) else known

        def in_load(expr: Expr) -> Expr:
            is_staged = isinstance(expr, Load) and expr.array is array
            return contents.at(expr, known) if is_staged and isinstance(expr, Load) else expr

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))

    return rewrite_known(body, in_statement)


def _contents(array: Array, kernel: Kernel, patterns: Patterns) -> _Contents:
    """What the array holds once it is staged. Raises `Unknown` unless that is a plain copy."""
    region, known, readers = _staging_region(array, kernel.body)
    stores = _Executor(array, patterns).run(region.body, dict(known.formulas), TRUE)
    changing = (effects_of(readers).writes | private_symbols(kernel.body)) - set(THREAD_IDX)
    written = effects_of(kernel.body).writes
    rows, outlines, exact = dict[tuple[int, ...], Row](), set[Expr](), list[list[bool]]()
    for threads, index, value in stores:
        is_steady = all(
            source.space is Space.GLOBAL
            and not (source.may_alias or source.volatile or kernel.in_place_with(source))
            for source in arrays_among(uses(value))
        )
        if not (is_steady and only_moves(value)) or uses(value) & (
            changing | written & {*arrays_among(uses(value))}
        ):
            raise Unknown("it holds more than a copy")
        sums: list[Sum] = []
        outlines.add(patterns.outline(value, sums))
        exact.append([each.is_exact for each in sums])
        tables = patterns.table(threads), patterns.rows(sums), *map(patterns.table, index)
        for is_made, row, *element in zip(*tables, strict=True):
            if is_made and rows.setdefault(tuple(element), row) != row:
                raise Unknown("an element is written twice")
    if len(outlines) != 1 or not rows:
        raise Unknown("its stores differ")
    count, first = len(exact[0]), min(rows)
    digits, parts = [dict[Var, tuple[int, int]]() for _ in array.shape], [(rows[first], ONE)]
    for dimension, unit, digit in _digits_of_elements(rows, count):
        digits[dimension][variable := Var("digit", I32)] = unit, digit.extent
        parts.append((digit.step, patterns.algebra.polynomial(variable)))
    values = zip(polynomials(count, parts), map(all, zip(*exact, strict=True)), strict=True)
    return _Contents(patterns, first, tuple(digits), patterns.filled(outlines.pop(), values))


def _digits_of_elements(
    rows: dict[tuple[int, ...], Row], count: int
) -> Iterator[tuple[int, int, Digit]]:
    """The counters that go through the elements, each with its dimension and its unit there."""
    # The index joins the row, as further sums after the first `count`.
    indexed = [
        {**rows[element], **{(count + d, ONE): n for d, n in enumerate(element) if n}}
        for element in sorted(rows)
    ]
    for extent, step in digits_of(indexed):
        moved = [(number - count, unit) for (number, _), unit in step.items() if number >= count]
        if len(moved) != 1:
            raise Unknown("its elements do not form a box")
        yield *moved[0], Digit(extent, {p: n for p, n in step.items() if p[0] < count})


def _staging_region(array: Array, body: Body) -> tuple[Threads, Definitions, Body]:
    """The one region that writes the array, and the code from there to its last read."""
    writers = [stmt for stmt in walk(body) if isinstance(stmt, Store) and stmt.array is array]
    reads = sum(array in own_reads(stmt) for stmt in walk(body))
    for inner in (body, *(inner for stmt in walk(body) for inner in bodies(stmt))):
        for position, region in enumerate(inner):
            if isinstance(region, Threads) and array in effects(region).writes:
                rest = inner[position + 1 :]
                last = max((n for n, s in enumerate(rest) if array in effects(s).reads), default=-1)
                readers, own = rest[: last + 1], set(map(id, walk(region.body)))
                follow = sum(array in own_reads(stmt) for stmt in walk(readers)) == reads
                if follow and own.issuperset(map(id, writers)):
                    known = next(known for stmt, known in walk_known(body) if stmt is region)
                    return region, known, readers
    raise Unknown("it is not written in one place before it is read")


class _Executor:
    """Runs a region on formulas, for all threads at once, and gathers its stores to one array."""

    def __init__(self, array: Array, patterns: Patterns) -> None:
        self._array, self._patterns = array, patterns

    def run(self, body: Body, values: dict[Var, Expr], threads: Expr) -> list[_Stored]:
        """The stores that the `threads` make in `body`. `values` follow its assignments."""
        stores: list[_Stored] = []
        for stmt in body:
            match stmt:
                case Assign(target, value):
                    values[target] = _closed(value, values)
                case Store(array, index, value) if array is self._array:
                    place = tuple(self._table(part, values) for part in index)
                    stores.append(_Stored(threads, place, _closed(value, values)))
                case If():
                    stores += self._branch(stmt, values, threads)
                case For() if self._array in effects(stmt).writes:
                    stores += self._loop(stmt, values, threads)
                case _ if self._array in effects(stmt).writes:
                    raise Unknown("it is written in a loop that cannot be counted")
                case _:
                    _forget(stmt, values)
            if len(stores) > _MOST_STORES:
                raise Unknown("each thread fills too much of it")
        return stores

    def _table(self, expr: Expr, values: dict[Var, Expr]) -> Expr:
        if not self._patterns.is_table(closed := _closed(expr, values)):
            raise Unknown("more than the thread decides which element is written")
        return closed

    def _branch(self, branch: If, values: dict[Var, Expr], threads: Expr) -> list[_Stored]:
        test, others = _closed(branch.condition, values), dict(values)
        by_thread = self._patterns.is_table(test)
        taking, leaving = (
            binary("&&", threads, t) if by_thread else threads for t in (test, negate(test))
        )
        then = self.run(branch.then, values, taking)
        otherwise = self.run(branch.otherwise, others, leaving)
        for variable in variables_among(effects(branch).writes):
            values[variable] = select(
                test, values.get(variable, variable), others.get(variable, variable)
            )
        if by_thread:
            return then + otherwise
        if [store[:2] for store in then] != [store[:2] for store in otherwise]:
            raise Unknown("some elements may keep what they held")
        pairs = zip(then, otherwise, strict=True)
        return [a._replace(value=select(test, a.value, b.value)) for a, b in pairs]

    def _loop(self, stmt: For, values: dict[Var, Expr], threads: Expr) -> list[_Stored]:
        start, stop = self._table(stmt.start, values), self._table(stmt.stop, values)
        step, table = int_value(_closed(stmt.step, values)), self._patterns.table
        spans = [end - first for first, end in zip(table(start), table(stop), strict=True)]
        if not step or (trips := math.ceil(max(spans) / step)) > _MOST_STORES:
            raise Unknown("each thread fills too much of it")
        stores = []
        for number in range(trips):  # a thread that has left the loop does not come back
            values[stmt.counter] = counter = start + number * step
            stores += self.run(stmt.body, values, binary("&&", threads, binary("<", counter, stop)))
        _forget(stmt, values)
        return stores


def _closed(expr: Expr, values: dict[Var, Expr]) -> Expr:
    return rewrite_expression(expr, lambda e: values.get(e, e) if isinstance(e, Var) else refold(e))


def _forget(stmt: Stmt, values: dict[Var, Expr]) -> None:
    """Let what the statement assigns stand for itself. No copy may then depend on it."""
    for variable in variables_among(effects(stmt).writes):
        values.pop(variable, None)
