"""Find threads that work together in a way that a design cannot follow.

In a design, threads take turns between barriers, and the two sides of a branch run one after the
other. So lanes cannot meet across a branch, and no thread can wait for one whose turn comes later.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Set

from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.effects import effects_of, own_reads, reads_memory
from fcuda_py.ir.expressions import THREAD_IDX, WARP_SIZE, Binary, Const, Expr, Symbol, Var
from fcuda_py.ir.rewrite import bodies, expressions, find, operands, walk
from fcuda_py.ir.statements import Assign, Atomic, Body, Exit, If, Store, While


def warn_of_waiting(body: Body, log: Log) -> None:
    for loop in filter(_waits, find(body, While)):
        message = (
            "this loop waits for another thread, but a design runs threads and blocks in turn: "
            "it never ends unless that thread has already had its turn"
        )
        log.warn("spin-wait", message, loop.loc)


def _waits(loop: While) -> bool:
    """Each round does what the last did, until memory changes."""
    atomic = {id(stmt) for outer in find(loop.body, Atomic) for stmt in walk(outer.body)}
    inside, written = effects_of(loop.body), set[Symbol]()
    variables = {symbol for symbol in inside.writes if isinstance(symbol, Var)}
    for stmt in walk(loop.body):
        is_carried = not variables.isdisjoint(own_reads(stmt) - written)
        if is_carried or (isinstance(stmt, Store) and id(stmt) not in atomic):
            return False
        written |= {stmt.target} if isinstance(stmt, Assign) else set()
    reads = any(reads_memory(expr) for stmt in walk([loop]) for expr in expressions(stmt))
    return reads and not inside.synchronises


def check_warp_branches(body: Body, masks: Set[Var]) -> list[str]:
    """Refuse a branch that splits a warp whose lanes must meet. Returns what is assumed instead.

    `masks` are the variables that are set to the mask of a warp operation just before it.
    """
    if len(masks) < 2:
        return []
    lanes, assumptions = _Lanes(body), dict[str, None]()
    for branch, *sides in _alternatives(body):
        first, second = ([s for s in find(side, Assign) if s.target in masks] for side in sides)
        named = {lanes.source(stmt.value) for stmt in first}
        for stmt in second:
            if not any(_overlap(mask, lanes.source(stmt.value)) for mask in named):
                continue
            if lanes.differ(branch.condition):
                raise Refusal(
                    "divergent-warp",
                    "lanes of one warp meet from the two sides of a branch",
                    stmt.loc,
                    f"the condition at {branch.loc} depends on the lane",
                    "choose the operands in the branch, and do one warp operation after it",
                )
            assumptions["all the lanes of a warp operation's mask take the same branch"] = None
    return list(assumptions)


def _alternatives(body: Body) -> Iterator[tuple[If, Body, Body]]:
    """Each branch with its two sides. What follows `if (c) return` is its other side."""
    for position, stmt in enumerate(body, 1):
        if isinstance(stmt, If):
            leaves = stmt.then and isinstance(stmt.then[-1], Exit) and len(stmt.then) > 1
            yield stmt, stmt.then, stmt.otherwise + (body[position:] if leaves else ())
        for inner in bodies(stmt):
            yield from _alternatives(inner)


def _overlap(a: Expr, b: Expr) -> bool:
    if isinstance(a, Const) and isinstance(b, Const):
        return bool(int(a.value) & int(b.value))
    return a is b


class _Lanes:
    """Which values plainly differ between the lanes of a warp."""

    def __init__(self, body: Body) -> None:
        assignments = find(body, Assign)
        counts = Counter(stmt.target for stmt in assignments)
        self._values = {s.target: s.value for s in assignments if counts[s.target] == 1}
        self._differing = {THREAD_IDX[0]}
        for stmt in assignments:
            if self.differ(stmt.value):
                self._differing.add(stmt.target)

    def source(self, expr: Expr) -> Expr:
        """What `expr` is a copy of."""
        seen = set()
        while isinstance(expr, Var) and expr not in seen:
            seen.add(expr)
            value = self._values.get(expr)
            expr = value if isinstance(value, Var | Const) else expr
        return expr

    def differ(self, expr: Expr) -> bool:
        if isinstance(expr, Binary) and self._drops_lane(expr):
            return False
        return (
            expr in self._differing
            if isinstance(expr, Var)
            else any(map(self.differ, operands(expr)))
        )

    def _drops_lane(self, expr: Binary) -> bool:
        """As `t / 32`, `t >> 5`, `t & ~31` and `t < 64` do."""
        right = self.source(expr.right)
        if not isinstance(right, Const):
            return expr.op in ("/", ">>") and not self.differ(right)
        if not right.type.is_integer:
            return False
        if expr.op == ">>":
            return 1 << int(right.value) % 64 >= WARP_SIZE
        bound = right.value + (expr.op in ("<=", ">"))
        return expr.op in ("/", "&", "<", "<=", ">", ">=") and bound > 0 == bound % WARP_SIZE
