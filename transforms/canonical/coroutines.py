"""Run threads as coroutines, where one thread loop after another cannot order them.

The code is run again and again. Each thread runs on to its next *yield point*, a warp operation or
the end of an iteration of a spin-wait, and notes the point's number in `at`:

    A; r = shuffle(v); B   =>   do {
                                    if (at == 0) { A; offer = v; at = -1 }
                                    else if (at == 1) { r = received; at = 0 }
                                    if (at == 0) B
                                    if (at < 0 && its lanes are there) at = -at
                                } while (at != 0)

A yield point with a mask waits for the lanes that the mask names, wherever they yield. One without
keeps the lockstep of older GPUs: it waits for the lanes that are further behind. If the block
stalls, it no longer waits for those that wait themselves.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier, split_at_block_barriers
from fcuda_py.analyses.cooperation.spin_waits import SpinWait
from fcuda_py.analyses.scalars.liveness import live_before, walk_live
from fcuda_py.ir.build import all_of, binary, cast, const, int_value, negate, select, thread_rank
from fcuda_py.ir.effects import effects, effects_of, variables_among
from fcuda_py.ir.expressions import FALSE, TRUE, WARP_SIZE, Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import (
    Assert,
    Assign,
    Barrier,
    Body,
    Collective,
    Declare,
    If,
    Stmt,
    Store,
    While,
)
from fcuda_py.ir.types import BOOL, I32, U32, U64, Scalar

MAX_IDLE_ITERATIONS = 10_000  # after so many that change nothing, a simulation stops

_BodyMap = Callable[[Body], Body]
_SCALAR = (const(0),)
_NO_MASK = const(0, U32)


def rewrite_spans(
    body: Body, span_of: Callable[[Body], range], inside: _BodyMap, outside: _BodyMap
) -> Body:
    """Between block barriers, rewrite one span by `inside`, and the rest by `outside`."""
    result: list[Stmt] = []
    for segment in split_at_block_barriers(body):
        span = range(0) if any(map(is_block_barrier, walk(segment))) else span_of(segment)
        result += outside(segment[: span.start])
        if span:
            result += inside(segment[span.start : span.stop])
        result += outside(segment[span.stop :])
    return tuple(result)


def as_coroutines(body: Body, waits: Sequence[SpinWait], kernel: Kernel) -> Body:
    """Turn part of the kernel with no `__syncthreads` into coroutines. `waits` are loops in it."""
    loc = body[0].loc
    scheduler = _WarpScheduler(body, kernel.threads, loc)
    code = _Coroutine(scheduler, waits)
    arrays = [stmt for stmt in find(body, Declare) if isinstance(stmt.symbol, Array)]
    resume = rewrite(code.body(body, is_polling=False), lambda stmt: () if stmt in arrays else stmt)
    after = next(live for stmt, live in walk_live(kernel.body) if stmt is body[-1])
    fresh = variables_among(effects_of(body).writes - live_before(body, after))
    declares = (*dict.fromkeys(arrays), *(Declare(variable, loc=loc) for variable in fresh))
    may_deadlock = all(wait.is_unbounded for wait in waits)
    loop = scheduler.loop(resume, code.yield_points, may_deadlock)
    return *declares, *_with_default_loc(loc, loop)


def _with_default_loc(loc: Loc, body: Body) -> Body:
    return rewrite(body, lambda stmt: stmt if stmt.loc.line else replace(stmt, loc=loc))


class _WarpScheduler:
    """Builds the code by which threads publish their yield points, and learn when to resume."""

    def __init__(self, body: Body, threads: int, loc: Loc) -> None:
        def shared(name: str, type: Scalar, size: int) -> Array:
            return Array(name, type, (size,), Space.SHARED, temporary=True, loc=loc)

        is_wide = any(stmt.target.type.bits > 32 for stmt in find(body, Collective))
        self.word = word = U64 if is_wide else U32
        self.state = Var("at", I32)  # 0: running; -n: suspended at yield point n; n: may resume
        self.mask, self.sent, self.source = Var("mask", U32), Var("offer", word), Var("from", U32)
        self.received, self.votes = Var("received", word), Var("votes", U32)
        size = -(-threads // WARP_SIZE) * WARP_SIZE
        self._states, self._masks = shared("stops", I32, size), shared("masks", U32, size)
        self._sent, self._progressed = shared("offers", word, size), shared("moved", BOOL, 1)
        self._first_lane = thread_rank() / WARP_SIZE * WARP_SIZE

    def progress(self) -> Stmt:
        """A statement which records that the block has not stalled."""
        return Store(self._progressed, _SCALAR, TRUE)

    def loop(self, resume: Body, yield_points: int, may_deadlock: bool) -> Body:
        """The loop that runs `resume` for all threads until each has finished."""
        unfinished, idle, slot = Var("going", BOOL), Var("quiet_rounds", I32), (thread_rank(),)
        body: list[Stmt] = [
            Store(self._progressed, _SCALAR, FALSE),
            Barrier("cut"),
            *resume,
            Store(self._states, slot, const(0) - self.state),
            Store(self._masks, slot, self.mask),
            Store(self._sent, slot, self.sent),
            Barrier("cut"),
            Assign(idle, select(Load(self._progressed, _SCALAR), const(0), idle + 1)),
            If(binary("<", self.state, 0), self._release(binary(">", idle, yield_points))),
            Assign(unfinished, binary("!=", self.state, 0)),
        ]
        if may_deadlock:
            message = "threads wait for something that neither their block nor an earlier one does"
            body.append(Assert(binary("<", idle, yield_points + MAX_IDLE_ITERATIONS), message))
        lane = Var("lane", U32)
        absent = Store(self._states, (self._first_lane + lane,), const(0))
        zeros = self.state, self.mask, self.sent, self.source, self.received, self.votes, idle
        return (
            *_each_lane(lane, (absent,)),
            *(Assign(variable, const(0, variable.type)) for variable in zeros),
            Assign(unfinished, TRUE),
            While(unfinished, (*body, Barrier("cut")), "turns"),
        )

    def _release(self, is_stalled: Expr) -> Body:
        """Let a suspended thread resume if no lane that it awaits is elsewhere."""
        lane, blocked = Var("lane", U32), Var("held", BOOL)
        other_point, mask = Var("other_stop", I32), Var("other_mask", U32)
        other, own = (self._first_lane + lane,), const(0) - self.state
        bit, has_mask = const(1, U32) << lane, binary("!=", self.mask, 0)
        is_partner = select(has_mask, binary("==", mask, self.mask), binary("==", other_point, own))
        is_excused = binary("&&", is_stalled, binary("!=", mask, 0))
        is_awaited = select(
            has_mask,
            binary("!=", self.mask & bit, 0),
            binary("&&", binary("<", other_point, own), negate(is_excused)),
        )
        vote = Assign(self.votes, self.votes | bit)
        compare = If(
            is_partner,
            (If(binary("!=", Load(self._sent, other), 0), (vote,)),),
            (If(is_awaited, (Assign(blocked, TRUE),)),),
        )
        inspect = (
            Assign(other_point, Load(self._states, other)),
            Assign(mask, Load(self._masks, other)),
            If(binary("!=", other_point, 0), (compare,)),
        )
        receive = Load(self._sent, (self._first_lane + self.source,))
        return (
            Assign(blocked, FALSE),
            Assign(self.votes, const(0, U32)),
            *_each_lane(lane, inspect),
            Assign(self.received, receive),
            If(negate(blocked), (Assign(self.state, own),)),
        )


def _each_lane(lane: Var, body: Body) -> Body:
    """A loop over the lanes of a warp."""
    step = Assign(lane, lane + 1)
    return Assign(lane, const(0, U32)), While(binary("<", lane, WARP_SIZE), (*body, step), "lanes")


class _Coroutine:
    """Rewrites code so that a thread skips to where it yielded, and skips all after a new yield."""

    def __init__(self, scheduler: _WarpScheduler, waits: Sequence[SpinWait]) -> None:
        self._scheduler, self._waits = scheduler, {id(wait.loop) for wait in waits}
        self._running = binary("==", scheduler.state, 0)
        self.yield_points = 0

    def _may_yield(self, stmt: Stmt) -> bool:
        return effects(stmt).synchronises or not self._waits.isdisjoint(map(id, walk([stmt])))

    def body(self, body: Body, is_polling: bool) -> Body:
        """The resumable form of `body`. Resuming is no progress where a spin-wait `is_polling`."""
        result: list[Stmt] = []
        for yields, group in itertools.groupby(body, self._may_yield):
            if yields:
                for stmt in group:
                    result += _with_default_loc(stmt.loc, self._statement(stmt, is_polling))
            else:
                plain = tuple(group)
                result.append(If(self._running, plain, loc=plain[0].loc))
        return tuple(result)

    def _statement(self, stmt: Stmt, is_polling: bool) -> Body:
        first = self.yield_points + 1
        match stmt:
            case If(condition, then, otherwise):
                then = self.body(then, False)
                enters = self._enters(condition, first)
                return (If(enters, then, self.body(otherwise, False)),)
            case While():
                return self._loop(stmt)
            case Collective():
                return (self._collective(stmt, is_polling),)
        return (self._yield(_NO_MASK, is_polling),)

    def _enters(self, condition: Expr, first: int) -> Expr:
        """A running thread enters by `condition`, another if it resumes from `first` on."""
        state = self._scheduler.state
        inside = all_of([binary(">=", state, first), binary("<=", state, self.yield_points)])
        return select(self._running, condition, inside)

    def _loop(self, loop: While) -> Body:
        first, waits = self.yield_points + 1, id(loop) in self._waits
        body = self.body(loop.body, waits)
        if any(map(_has_no_mask, walk(loop.body))):  # no lane starts an iteration early
            body += (self._yield(_NO_MASK, waits),)
        if not waits:
            return (replace(loop, condition=self._enters(loop.condition, first), body=body),)
        only_itself = const(1, U32) << (thread_rank() % WARP_SIZE)
        again = self._yield(only_itself, True)
        body += (If(self._enters(loop.condition, self.yield_points), (again,)),)
        done = If(self._running, (self._scheduler.progress(),))
        return replace(loop, condition=self._enters(loop.condition, first), body=body), done

    def _collective(self, stmt: Collective, is_polling: bool) -> Stmt:
        scheduler, target = self._scheduler, stmt.target
        if stmt.op == "sync":
            return self._yield(stmt.mask, is_polling)
        sent = Assign(scheduler.sent, _as_word(stmt.operands[0], scheduler.word))
        if stmt.op == "ballot":
            return self._yield(stmt.mask, is_polling, (sent,), (Assign(target, scheduler.votes),))
        source = Assign(scheduler.source, cast(stmt.operands[1], U32) % WARP_SIZE)
        take = Assign(target, _from_word(scheduler.received, target.type))
        return self._yield(stmt.mask, is_polling, (sent, source), (take,))

    def _yield(self, mask: Expr, is_polling: bool, before: Body = (), after: Body = ()) -> Stmt:
        """A new yield point, with what to do `before` suspending and `after` resuming."""
        self.yield_points += 1
        state, published = self._scheduler.state, self._scheduler.mask
        suspend = *before, Assign(published, mask), Assign(state, const(-self.yield_points))
        on_resume = (*after, Assign(state, const(0)))
        if not is_polling:
            on_resume += (self._scheduler.progress(),)
        return If(self._running, suspend, (If(binary("==", state, self.yield_points), on_resume),))


def _has_no_mask(stmt: Stmt) -> bool:
    return isinstance(stmt, Barrier) or (isinstance(stmt, Collective) and not int_value(stmt.mask))


def _as_word(value: Expr, word: Scalar) -> Expr:
    bits = Bitcast(value, Scalar("uint", value.type.bits)) if value.type.is_float else value
    return cast(bits, word)


def _from_word(word: Expr, type: Scalar) -> Expr:
    bits = cast(word, Scalar("uint", type.bits) if type.is_float else type)
    return Bitcast(bits, type) if type.is_float else bits
