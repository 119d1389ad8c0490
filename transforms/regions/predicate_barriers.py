"""Bring barriers out from under conditions that threads disagree on.

The condition becomes a per-thread mask, and each stretch between barriers tests it again:

    if (c) { A; barrier; B }      =>   m = c; if (m) A; barrier; if (m) B
    while (c) { A; barrier }      =>   m = c; while (any m) { if (m) A; barrier; m = m && c }

This serves threads that have returned early, warp operations in a branch, and our own cuts.
Uniform statements stay outside the mask, so that they still run once for the block. Where one
could fault or spin in a block with no active thread, `if (any m)` protects it.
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
    return replace(kernel, body=mask_body(kernel.body))


def mask_body(body: Body, after: Live = frozenset(), varying: Live = frozenset()) -> Body:
    """A variable that ends up under a mask varies. Where that is news, start again knowing it."""
    original = effects_of(body).symbols
    uniformity = find_uniformity(body, after, varying)
    while True:
        masked = _Masker(uniformity).body(body, after, TRUE, frozenset())
        varying = find_uniformity(masked, after, uniformity.varying).varying & original
        if varying <= uniformity.varying:
            return masked
        uniformity = find_uniformity(body, after, varying | uniformity.varying)


class _Masker:
    def __init__(self, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self._needs_a_thread = False  # whether the arm in hand is unsafe with none active

    def body(self, body: Body, after: Live, mask: Expr, kept: Live) -> Body:
        """`kept` are the variables whose values the inactive threads still need."""
        result: list[Stmt] = []
        run: list[Stmt] = []  # waits to go under the mask

        def end_run() -> None:
            result.extend(_under(mask, tuple(run), kept) if run and mask != TRUE else run)
            run.clear()

        for stmt, live in with_liveness(body, after):
            if effects(stmt).synchronises:
                end_run()
                result += self._synchronising(stmt, live, mask, kept)
            elif mask != TRUE and self._runs_unmasked(stmt, live, kept):
                if any(effects(stmt).conflicts(effects(earlier)) for earlier in run):
                    end_run()
                result.append(stmt)
            else:
                run.append(stmt)
        end_run()
        return tuple(result)

    def _runs_unmasked(self, stmt: Stmt, after: Live, kept: Live) -> bool:
        written = effects(stmt).writes
        if written & kept:
            return False
        if isinstance(stmt, Declare):
            return True
        if isinstance(stmt, Assign | Collective) and not any(map(may_fault, expressions(stmt))):
            return True  # harmless for an inactive thread, and it keeps formulas known
        if isinstance(stmt, Assign) and stmt.target not in self._uniformity.varying:
            self._needs_a_thread = True
            return True
        return False

    def _synchronising(self, stmt: Stmt, after: Live, mask: Expr, kept: Live) -> Body:
        if not isinstance(stmt, If | For | While):
            return (stmt,)
        inside = live_inside(stmt, after)
        if self._uniformity.has_uniform_head(stmt):
            may_spin = isinstance(stmt, While) and not _halves(stmt)
            self._needs_a_thread |= may_spin or any(map(may_fault, expressions(stmt)))
            return (map_bodies(stmt, lambda inner: self.body(inner, inside, mask, kept)),)
        match stmt:
            case If():
                return self._branch(stmt, after, mask, kept)
            case While():
                return self._loop(stmt, after, mask, kept)
        step = Assign(stmt.counter, stmt.counter + stmt.step, loc=stmt.loc)
        loop = While(
            binary("<", stmt.counter, stmt.stop), (*stmt.body, step), stmt.name, loc=stmt.loc
        )
        return self.body((Assign(stmt.counter, stmt.start, loc=stmt.loc), loop), after, mask, kept)

    def _branch(self, branch: If, after: Live, mask: Expr, kept: Live) -> Body:
        taken, other = Var("active", BOOL), Var("active", BOOL)
        result: list[Stmt] = [Assign(taken, binary("&&", mask, branch.condition), loc=branch.loc)]
        waiting = kept | after | live_before(branch.otherwise)
        result += self._arm(branch.then, after, taken, waiting, branch.loc)
        if branch.otherwise:
            result.append(Assign(other, binary("&&", mask, negate(taken)), loc=branch.loc))
            result += self._arm(branch.otherwise, after, other, kept | after, branch.loc)
        return tuple(result)

    def _arm(self, body: Body, after: Live, mask: Var, kept: Live, loc: Loc) -> Body:
        outer, self._needs_a_thread = self._needs_a_thread, False
        masked = self.body(body, after, mask, kept)
        if self._needs_a_thread:
            vote, anyone = _vote(mask, loc)
            masked = (*vote, If(anyone, masked, loc=loc))
        self._needs_a_thread = outer
        return masked

    def _loop(self, loop: While, after: Live, mask: Expr, kept: Live) -> Body:
        active, outer = Var("active", BOOL), self._needs_a_thread
        vote, anyone = _vote(active, loop.loc)
        body = self.body(loop.body, live_inside(loop, after), active, kept | after)
        self._needs_a_thread = outer
        start = Assign(active, binary("&&", mask, loop.condition), loc=loop.loc)
        again = Assign(active, binary("&&", active, loop.condition), loc=loop.loc)
        return start, *vote, replace(loop, condition=anyone, body=(*body, again, *vote))


def _under(mask: Expr, run: Body, kept: Live) -> Body:
    """What `run` overwrites, and no inactive thread needs, must not seem to live on past it."""
    fresh = variables_among(killed_by(run) - live_before(run) - kept - uses(mask))
    return *(Declare(v, loc=run[0].loc) for v in fresh), If(mask, run, loc=run[0].loc)


def _halves(loop: While) -> bool:
    """Is it `while (s > 0) { ... s /= 2 }`, which ends whatever `s` is?"""
    match loop.condition, loop.body:
        case Binary(">", Var() as s, Const(0)), [*rest, Assign(target, Binary(op, old, Const(by)))]:
            shrinks = (op == "/" and by > 1) or (op == ">>" and 0 < by < s.type.bits)
            alone = target is old is s and s not in effects_of(rest).writes
            return shrinks and alone and s.type.is_integer
    return False


def _vote(mask: Var, loc: Loc) -> tuple[Body, Expr]:
    """Statements after which the expression tells whether `mask` holds in any thread."""
    anyone, only, cut = Array("anyone", BOOL, (1,), Space.SHARED), (const(0),), Barrier("cut")
    yes = If(mask, (Store(anyone, only, TRUE, loc=loc),), loc=loc)
    return (Store(anyone, only, FALSE, loc=loc), cut, yes, cut), Load(anyone, only, loc)
