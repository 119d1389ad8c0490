"""Which of a thread's statements lead to each of its stores?

    a = x[i]; s = a * 2; t = a * 3; y[i] = s; y[i + 1] = t;
      =>   { s = x[i] * 2; y[i] = s; }  and  { t = x[i] * 3; y[i + 1] = t; }

Indices and plain loads are put in closed form first, so that a slice does not show which of them
it shared with another.
"""

from __future__ import annotations

from collections import defaultdict

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.effects import arrays_among, effects, effects_of, own_reads
from fcuda_py.ir.expressions import Array, Call, Const, Expr, Load, Select, Symbol, Var
from fcuda_py.ir.rewrite import bodies, find, map_bodies, map_expressions, rewrite_expressions
from fcuda_py.ir.statements import Assign, Body, Stmt, Store

_MOST_SLICES = 256


def slices_of(body: Body) -> list[Body]:
    """The slice for the first store to each array, that for the second, and so on.

    `body` has only `For` and `If` for control, and only global arrays.
    """
    body, stores = _closed(body), defaultdict[Array, list[Store]](list)
    for store in find(body, Store):
        stores[store.array].append(store)
    counts = set(map(len, stores.values()))
    if len(counts) != 1 or max(counts) > _MOST_SLICES:
        raise Unknown("they do not come in equal groups")
    feeds, needs = defaultdict[Symbol, set[Symbol]](set), dict[int, frozenset[Symbol]]()

    def note(inner: Body, control: frozenset[Symbol]) -> None:
        for stmt in inner:
            needs[id(stmt)] = reads = control | own_reads(stmt)
            if isinstance(stmt, Assign):
                feeds[stmt.target] |= reads
            for nested in bodies(stmt):
                note(nested, reads)

    note(body, frozenset())
    slices = []
    for group in zip(*stores.values(), strict=True):
        needed = reachable({symbol for store in group for symbol in needs[id(store)]}, feeds)
        slices.append(_sliced(body, {*needed, *stores}, set(map(id, group))))
    return slices


def _sliced(body: Body, needed: set[Symbol], stores: set[int]) -> Body:
    """`body` with only the statements that write what is `needed`."""
    kept: list[Stmt] = []
    for stmt in (stmt for stmt in body if not needed.isdisjoint(effects(stmt).writes)):
        if not isinstance(stmt, Store) or id(stmt) in stores:
            stmt = map_bodies(stmt, lambda inner: _sliced(inner, needed, stores))
            if not bodies(stmt) or any(bodies(stmt)):
                kept.append(stmt)
    return tuple(kept)


def _closed(body: Body) -> Body:
    """`body` in closed form. A load of what is never written counts as a function of its index."""
    acts = effects_of(body)
    names = {array: f"load {array.serial}" for array in arrays_among(acts.reads - acts.writes)}
    arrays = {name: array for array, name in names.items()}

    def as_call(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.array in names:
            return Call(names[expr.array], expr.index, expr.type)
        return expr

    def as_load(expr: Expr) -> Expr:
        is_load = isinstance(expr, Call) and expr.function in arrays
        return (
            Load(arrays[expr.function], expr.arguments)
            if is_load and isinstance(expr, Call)
            else expr
        )

    def is_free(value: Expr) -> bool:
        if isinstance(value, Select):
            return is_free(value.then) and is_free(value.otherwise)
        is_load = isinstance(value, Call) and value.function in arrays
        return is_load or isinstance(value, Const | Var) or not value.type.is_float

    closed = rewrite_known(
        rewrite_expressions(body, as_call),
        lambda stmt, known: map_expressions(stmt, known.close),
        Definitions(keeps=is_free),
    )
    return rewrite_expressions(closed, as_load)
