"""Bring barriers out from under conditions that threads disagree on.

The condition becomes a per-thread predicate, and each segment between barriers tests it again:

    if (c) { A; barrier; B }      =>   m = c; if (m) A; barrier; if (m) B
    while (c) { A; barrier }      =>   m = c; while (any m) { if (m) A; barrier; m = m && c }

This serves threads that have returned early, warp operations in a branch, and our own cuts.
Uniform statements are speculated, so that they still run once for the block. Where one could
fault or spin in a block with no active thread, `if (any m)` protects it.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import (
    Live,
    killed_by,
    live_before,
    live_inside,
    with_liveness,
)
from fcuda_py.analyses.threads.uniformity import Uniformity, find_uniformity
from fcuda_py.ir.build import binary, const, negate
from fcuda_py.ir.effects import effects, effects_of, may_fault, uses, variables_among
from fcuda_py.ir.expressions import FALSE, TRUE, Array, Binary, Const, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, map_bodies
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assign,
    Barrier,
    Body,
    Collective,
    Declare,
    For,
    If,
    Stmt,
    Store,
    While,
)
from fcuda_py.ir.types import BOOL


def predicate_barriers(kernel: Kernel) -> Kernel:
    """Predicate all divergent control that holds a barrier."""
    return replace(kernel, body=predicate_body(kernel.body))


def predicate_body(body: Body, after: Live = frozenset(), varying: Live = frozenset()) -> Body:
    """Predicate `body`, and start again if that makes another variable vary."""
    original = effects_of(body).symbols
    uniformity = find_uniformity(body, after, varying)
    while True:
        predicated = _Predicator(uniformity).body(body, after, TRUE, frozenset())
        varying = find_uniformity(predicated, after, uniformity.varying).varying & original
        if varying <= uniformity.varying:
            return predicated
        uniformity = find_uniformity(body, after, varying | uniformity.varying)


class _Predicator:
    def __init__(self, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self._needs_active_thread = False  # whether the current arm is unsafe with none active

    def body(self, body: Body, after: Live, predicate: Expr, kept: Live) -> Body:
        """Put `body` under `predicate`. The inactive threads still need the values of `kept`."""
        result: list[Stmt] = []
        pending: list[Stmt] = []  # to go under the predicate

        def flush() -> None:
            is_guarded = pending and predicate != TRUE
            result.extend(_guarded(predicate, tuple(pending), kept) if is_guarded else pending)
            pending.clear()

        for stmt, live in with_liveness(body, after):
            if effects(stmt).synchronises:
                flush()
                result += self._synchronising(stmt, live, predicate, kept)
            elif predicate != TRUE and self._can_speculate(stmt, kept):
                if any(effects(stmt).conflicts(effects(earlier)) for earlier in pending):
                    flush()
                result.append(stmt)
            else:
                pending.append(stmt)
        flush()
        return tuple(result)

    def _can_speculate(self, stmt: Stmt, kept: Live) -> bool:
        """May inactive threads run it too? Notes if that takes at least one active thread."""
        if effects(stmt).writes & kept:
            return False
        if isinstance(stmt, Declare):
            return True
        if isinstance(stmt, Assign | Collective) and not any(map(may_fault, expressions(stmt))):
            return True  # harmless for an inactive thread, and it keeps formulas known
        if isinstance(stmt, Assign) and stmt.target not in self._uniformity.varying:
            self._needs_active_thread = True
            return True
        return False

    def _synchronising(self, stmt: Stmt, after: Live, predicate: Expr, kept: Live) -> Body:
        """Predicate a statement that is or holds a barrier."""
        if not isinstance(stmt, If | For | While):
            return (stmt,)
        inside = live_inside(stmt, after)
        if self._uniformity.has_uniform_head(stmt):
            may_spin = isinstance(stmt, While) and not _is_halving_loop(stmt)
            self._needs_active_thread |= may_spin or any(map(may_fault, expressions(stmt)))
            return (map_bodies(stmt, lambda inner: self.body(inner, inside, predicate, kept)),)
        match stmt:
            case If():
                return self._branch(stmt, after, predicate, kept)
            case While():
                return self._loop(stmt, after, predicate, kept)
        counter, loc = stmt.counter, stmt.loc
        step = Assign(counter, counter + stmt.step, loc=loc)
        loop = While(binary("<", counter, stmt.stop), (*stmt.body, step), stmt.name, loc=loc)
        return self.body((Assign(counter, stmt.start, loc=loc), loop), after, predicate, kept)

    def _branch(self, branch: If, after: Live, predicate: Expr, kept: Live) -> Body:
        taken, other, loc = Var("active", BOOL), Var("active", BOOL), branch.loc
        result: Body = (Assign(taken, binary("&&", predicate, branch.condition), loc=loc),)
        kept_for_others = kept | after | live_before(branch.otherwise)
        result += self._arm(branch.then, after, taken, kept_for_others, loc)
        if branch.otherwise:
            result += (Assign(other, binary("&&", predicate, negate(taken)), loc=loc),)
            result += self._arm(branch.otherwise, after, other, kept | after, loc)
        return result

    def _arm(self, body: Body, after: Live, predicate: Var, kept: Live, loc: Loc) -> Body:
        outer, self._needs_active_thread = self._needs_active_thread, False
        predicated = self.body(body, after, predicate, kept)
        if self._needs_active_thread:
            vote, anyone = _vote(predicate, loc)
            predicated = (*vote, If(anyone, predicated, loc=loc))
        self._needs_active_thread = outer
        return predicated

    def _loop(self, loop: While, after: Live, predicate: Expr, kept: Live) -> Body:
        active, outer = Var("active", BOOL), self._needs_active_thread
        vote, anyone = _vote(active, loop.loc)
        body = self.body(loop.body, live_inside(loop, after), active, kept | after)
        self._needs_active_thread = outer
        start = Assign(active, binary("&&", predicate, loop.condition), loc=loop.loc)
        again = Assign(active, binary("&&", active, loop.condition), loc=loop.loc)
        return start, *vote, replace(loop, condition=anyone, body=(*body, again, *vote))


def _guarded(predicate: Expr, pending: Body, kept: Live) -> Body:
    """`if (predicate) pending`, after declaring dead what it overwrites and no one else needs."""
    fresh = variables_among(killed_by(pending) - live_before(pending) - kept - uses(predicate))
    loc = pending[0].loc
    return *(Declare(variable, loc=loc) for variable in fresh), If(predicate, pending, loc=loc)


def _is_halving_loop(loop: While) -> bool:
    """Is it `while (s > 0) { ... s /= 2 }`, which ends whatever `s` is?"""
    match loop.condition, loop.body:
        case Binary(">", Var() as s, Const(0)), [*rest, Assign(target, Binary(op, old, Const(by)))]:
            shrinks = (op == "/" and by > 1) or (op == ">>" and 0 < by < s.type.bits)
            alone = target is old is s and s not in effects_of(rest).writes
            return shrinks and alone and s.type.is_integer
    return False


def _vote(predicate: Var, loc: Loc) -> tuple[Body, Expr]:
    """Statements after which the expression tells whether `predicate` holds in any thread."""
    anyone, only, cut = Array("anyone", BOOL, (1,), Space.SHARED), (const(0),), Barrier("cut")
    yes = If(predicate, (Store(anyone, only, TRUE, loc=loc),), loc=loc)
    return (Store(anyone, only, FALSE, loc=loc), cut, yes, cut), Load(anyone, only, loc)
