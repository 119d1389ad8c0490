"""Run a warp's 32 threads side by side, so that a shuffle is only wires between the lanes.

    for (lane < 32) { v = x[t]; r = exchange(v, source); y[t] = v + r }
      =>   for (lane < 32) v[lane] = x[t];   for (lane < 32) y[t] = v[lane] + v[source]

Both loops are unrolled in one pipeline, which takes a whole warp in each iteration. What a thread
carries from one to the next is computed again if it is a formula, and is in registers otherwise.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, terms
from fcuda_py.ir.build import cast, const, int_value, negate, refold, registers
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    effects,
    effects_of,
    has_collective,
    reads_memory,
    uses,
    variables_among,
)
from fcuda_py.ir.expressions import WARP_SIZE, Array, Binary, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import (
    find,
    map_expressions,
    rewrite,
    rewrite_expression,
    substitute,
    substitute_in,
    walk,
)
from fcuda_py.ir.statements import Assign, Body, Collective, Declare, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.common.simplify import without_dead_assignments


def run_in_lockstep(kernel: Kernel, log: Log) -> Kernel:
    """Split each loop over a warp's lanes at its shuffles."""
    algebra = Algebra(Ranges(kernel), frozenset())

    def split(loop: Stmt) -> Stmt | Body:
        if not (isinstance(loop, For) and loop.over == "lanes" and has_collective(loop)):
            return loop
        for exchange in find(loop.body, Collective):
            log.applied("lockstep", "a warp's lanes shuffle within one pipeline", exchange.loc)
        return _WarpLoop(replace(loop, body=_with_known_lane(loop, algebra))).loops()

    return replace(kernel, body=rewrite(kernel.body, split))


def _with_known_lane(loop: For, algebra: Algebra) -> Body:
    """Replace `threadIdx.x % 32` by the loop's counter, which is a constant once unrolled."""

    def is_lane(expr: Expr, known: Definitions) -> bool:
        if not (isinstance(expr, Binary) and expr.type.is_integer):
            return False
        modulo = (expr.op, int_value(expr.right)) == ("%", WARP_SIZE) and not expr.type.signed
        if not (modulo or (expr.op, int_value(expr.right)) == ("&", WARP_SIZE - 1)):
            return False
        rest = algebra.polynomial(known.close(expr.left)) - algebra.polynomial(loop.counter)
        return all(factor % WARP_SIZE == 0 for factor, _ in terms(rest))

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        def in_expression(expr: Expr) -> Expr:
            return cast(loop.counter, expr.type) if is_lane(expr, known) else refold(expr)

        if not isinstance(stmt, Assign | Store | If | Collective):
            return stmt
        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_expression))

    return rewrite_known(loop.body, in_statement)


class _WarpLoop:
    def __init__(self, loop: For) -> None:
        self._loop, self._lane = loop, (loop.counter,)
        settings = (stmt for stmt in walk(loop.body) if isinstance(stmt, Assign | Collective))
        self._assigned = Counter(stmt.target for stmt in settings)
        self._registers: dict[Var, tuple[Array, Declare]] = {}

    def loops(self) -> Body:
        """The registers' declarations, and a loop over the lanes for each piece."""
        body = self._loop.body
        carried = self._carried(self._pieces(body))
        self._registers.clear()  # that cut was a trial, to find what needs a formula
        pieces = self._pieces(_with_formulas(body, carried))
        for variable in variables_among(self._carried(pieces)):
            self._registers_of(variable)
        values = {v: Load(array, self._lane) for v, (array, _) in self._registers.items()}
        arrays = [d for d in find(body, Declare) if isinstance(d.symbol, Array)]
        pieces = [
            substitute_in(rewrite(piece, self._with_register_stores), values) for piece in pieces
        ]
        return (
            *dict.fromkeys([*arrays, *(declare for _, declare in self._registers.values())]),
            *(replace(self._loop, body=p) for p in map(without_dead_assignments, pieces) if p),
        )

    def _pieces(self, body: Body) -> list[Body]:
        """Split `body` at its shuffles. All lanes finish one piece before any starts the next."""
        return _joined(map(self._cut, body))

    def _cut(self, stmt: Stmt) -> list[Body]:
        """The statement in pieces, between which the lanes exchange values."""
        if isinstance(stmt, Collective):
            return self._exchange(stmt)
        if not has_collective(stmt):
            return [(stmt,)]
        assert isinstance(stmt, If), "a loop around a shuffle stays outside its region"
        test, parts = stmt.condition, list[list[Body]]()
        if reads_memory(test) or uses(test) & effects(stmt).writes:
            test = Var("taken", BOOL)
            parts.append([(Assign(test, stmt.condition, loc=stmt.loc),)])
        for holds, arm in (test, stmt.then), (negate(test), stmt.otherwise):
            parts.append([(If(holds, p, loc=stmt.loc),) if p else () for p in self._pieces(arm)])
        return _joined(parts)

    def _exchange(self, stmt: Collective) -> list[Body]:
        """A shuffle as two pieces: each lane offers its value, and then reads another's."""
        value, source = stmt.operands
        send: Body = ()
        if not (isinstance(value, Var) and self._assigned[value] == 1 and value is not stmt.target):
            send = (Assign(sent := Var("sent", value.type), value, loc=stmt.loc),)
            value = sent
        lanes = range(WARP_SIZE)
        each = (Definitions(formulas={self._loop.counter: const(lane)}) for lane in lanes)
        if not all(int_value(known.close(source)) in lanes for known in each):
            source = source & (WARP_SIZE - 1)  # a lane that takes no part may hold junk
        return [
            send,
            (Assign(stmt.target, Load(self._registers_of(value), (source,)), loc=stmt.loc),),
        ]

    def _carried(self, pieces: list[Body]) -> set[Var]:
        """The variables that one piece writes and a later one reads."""
        written = itertools.accumulate((effects_of(p).writes for p in pieces), lambda a, b: a | b)
        pairs = zip(written, pieces[1:], strict=False)
        return {v for before, piece in pairs for v in variables_among(before & live_before(piece))}

    def _registers_of(self, variable: Var) -> Array:
        if variable not in self._registers:
            name = f"{variable.name}_lanes"
            self._registers[variable] = registers(name, variable.type, (WARP_SIZE,))
        return self._registers[variable][0]

    def _with_register_stores(self, stmt: Stmt) -> Stmt | Body:
        match stmt:
            case Assign(target, value) if target in self._registers:
                return Store(self._registers_of(target), self._lane, value, loc=stmt.loc)
            case Declare(symbol) if isinstance(symbol, Array) or symbol in self._registers:
                return ()
        return stmt


def _joined(parts: Iterable[list[Body]]) -> list[Body]:
    """Concatenate lists of pieces, each going on with the last piece before it."""
    pieces: list[Body] = [()]
    for first, *others in parts:
        pieces[-1] += first
        pieces += others
    return pieces


def _with_formulas(body: Body, variables: set[Var]) -> Body:
    """Inline the variables' formulas, whose bank Vitis can tell, unlike a register's."""

    def close(stmt: Stmt, known: Definitions) -> Stmt:
        if not isinstance(stmt, Assign | Store | If | Collective):
            return stmt
        formulas = {v: f for v, f in known.formulas.items() if v in variables}
        return map_expressions(stmt, lambda expr: substitute(expr, formulas))

    return rewrite_known(body, close)
