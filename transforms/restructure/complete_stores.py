"""Make a store unconditional, where data decides on it but the thread surely touches the element.

    if (y[i] < 0) y[i] = 0;   =>   v = y[i];  if (v < 0) v = 0;  y[i] = v;

Nobody else may write that element, so it does no harm to write back what it held. The tile then
needs no mask. Of the two elements of a swap, each follows the other's stores if they are the same.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import takewhile

from fcuda_py.analyses.memory.accesses import Access, conjuncts, find_accesses, guarded_loads
from fcuda_py.analyses.memory.ownership import Ownership
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.analyses.threads.uniformity import private_symbols, uses_atomic_results
from fcuda_py.ir.build import all_of, binary, cast, negate, select
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects, effects_of, reads_memory, uses
from fcuda_py.ir.expressions import THREAD_IDX, Array, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    expressions,
    find,
    map_bodies,
    map_expressions,
    map_operands,
    placed,
)
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Store, Threads
from fcuda_py.ir.types import I32, I64

_MOST_ELEMENTS = 8  # of one array at a time: two `float4`


def complete_stores(kernel: Kernel, log: Log) -> Kernel:
    """Turn the stores under tests on data into assignments, and store the results after them."""
    if uses_atomic_results(kernel.body):  # they may hand an element from thread to thread
        return kernel
    completer = _Completer(kernel, log)

    def in_region(region: Stmt, known: Definitions) -> Stmt:
        if isinstance(region, Threads):
            for array in arrays_among(effects(region).writes):
                if array.space is Space.GLOBAL and not (array.may_alias or array.volatile):
                    region = replace(region, body=completer.body(region.body, array, known))
        return region

    body = rewrite_known(kernel.body, in_region)
    return replace(kernel, body=body) if completer.has_changed else kernel


class _Completer:
    def __init__(self, kernel: Kernel, log: Log) -> None:
        self._algebra, self._log = Algebra(Ranges(kernel), private_symbols(kernel.body)), log
        counters = {loop.counter for loop in find(kernel.body, For)}
        self._data = self._algebra.varying - counters - set(THREAD_IDX)
        self._owners = Ownership(kernel, self._algebra)
        self.has_changed = False

    def body(self, body: Body, array: Array, known: Definitions) -> Body:
        """`body` with the array's stores completed, in as large a stretch as can be."""
        if array not in effects_of(body).writes:
            return body
        places = [n for n, stmt in enumerate(body) if array in effects(stmt).symbols]
        first, end, here = places[0], places[-1] + 1, known.copy()
        result: list[Stmt] = []
        for position, stmt in enumerate(body):
            if position == first and (code := self._completed(body[first:end], array, here)):
                return *result, *code, *body[end:]
            nested = self._with_data_tested_last(stmt, here)
            done = map_bodies(nested, partial(self.body, array=array, known=here.inside(stmt)))
            result.append(stmt if done is nested else done)
            here.step(stmt)
        return tuple(result)

    def _with_data_tested_last(self, stmt: Stmt, known: Definitions) -> Stmt:
        """`if (i < n && y[i] < 0) A` as `if (i < n) if (y[i] < 0) A`."""
        if not isinstance(stmt, If) or stmt.otherwise:
            return stmt
        tests = list(conjuncts(stmt.condition))
        plain = list(takewhile(lambda test: not self._follows_data(known.close(test)), tests))
        if not 0 < len(plain) < len(tests):
            return stmt
        inner = replace(stmt, condition=all_of(tests[len(plain) :]))
        return replace(stmt, condition=all_of(plain), then=(inner,))

    def _completed(self, span: Body, array: Array, known: Definitions) -> Body:
        """The statements on variables, between loads and stores. Nothing, if that cannot be."""
        accesses = [access for access in find_accesses(span, known) if access.array is array]
        stores = [access for access in accesses if access.writes]
        values = {store.index[0]: Var(f"{array.name}_held", array.type) for store in stores}
        late = accesses[accesses.index(stores[0]) :]
        is_steered = any(self._follows_data(test) for s in stores for test in s.context.guards)
        if not is_steered or len(values) > _MOST_ELEMENTS or any(map(_is_repeated, accesses)):
            return ()
        if any(map(self._follows_data, values)) or any(a.index[0] not in values for a in late):
            return ()
        if not values.keys() <= _surely_touched(span, array, known):
            return ()
        code = rewrite_known(span, partial(self._on_variables, array=array, values=values), known)
        needed = live_before(code, frozenset(values.values()))
        fetched = [index for index, value in values.items() if value in needed]
        if not all(map(self._owners.follows_every_axis, fetched)):
            return ()
        # Neighbours may race to set a mark, whereas a race to move data is never harmless.
        stored = (store.value for store in find(span, Store) if store.array is array)
        if not all(map(self._follows_data, stored)) and self._owners.neighbours_meet(fetched):
            return ()
        self.has_changed, loc = True, stores[0].loc
        self._log.applied("complete", f"'{array.name}' is stored whatever the data says", loc)
        loads = tuple(Assign(values[index], Load(array, (index,), loc)) for index in fetched)
        results = tuple(Store(array, (index,), value) for index, value in values.items())
        return *placed(loads, loc), *code, *placed(results, loc)

    def _follows_data(self, expr: Expr) -> bool:
        return reads_memory(expr) or not self._data.isdisjoint(uses(expr))

    def _on_variables(
        self, stmt: Stmt, known: Definitions, array: Array, values: dict[Expr, Var]
    ) -> Stmt | Body:
        def in_load(expr: Expr) -> Expr:
            if isinstance(expr, Load) and expr.array is array:
                return values.get(known.close(expr.index[0])) or map_operands(expr, in_load)
            return map_operands(expr, in_load)

        stmt = map_expressions(stmt, in_load)
        if not (isinstance(stmt, Store) and stmt.array is array):
            return stmt
        index = known.close(stmt.index[0])
        code = [Assign(values[index], stmt.value, loc=stmt.loc)]
        for other, value in values.items():
            gap = as_number(self._algebra.polynomial(other) - self._algebra.polynomial(index))
            if other != index and not gap:
                type = I32 if max(other.type.bits, index.type.bits) < 64 else I64
                is_same = binary("==", cast(other, type), cast(index, type))
                code.append(Assign(value, select(is_same, values[index], value), loc=stmt.loc))
        return tuple(code)


def _is_repeated(access: Access) -> bool:
    return access.context.outermost_loop is not None or access.context.atomic


def _surely_touched(body: Body, array: Array, known: Definitions) -> set[Expr]:
    """The closed indices at which every way through `body` accesses the array."""
    found: set[Expr] = set()
    under: dict[Expr, set[Expr]] = {}  # by the conditions that no statement of `body` changes
    known, changed = known.copy(), effects_of(body).writes
    for stmt in body:
        if isinstance(stmt, Assign | Store | If):
            made = [pair for expr in expressions(stmt) for pair in guarded_loads(expr)]
            found |= {known.close(a.index[0]) for a, lazy in made if a.array is array and not lazy}
        if isinstance(stmt, Store) and stmt.array is array:
            found.add(known.close(stmt.index[0]))
        if isinstance(stmt, If):
            then, otherwise = (
                _surely_touched(b, array, known) for b in (stmt.then, stmt.otherwise)
            )
            if changed.isdisjoint(uses(test := known.close(stmt.condition))):
                then = under[test] = then | under.get(test, set())
                otherwise = under[negate(test)] = otherwise | under.get(negate(test), set())
            found |= then & otherwise
        known.step(stmt)
    return found
