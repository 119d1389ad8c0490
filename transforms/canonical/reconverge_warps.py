"""Let threads stop and go on later, where one thread loop after another cannot order them.

That is so where a thread waits for one whose turn comes later, and where lanes meet from the two
sides of a branch. The code is then run again and again. Each thread runs on to its next *stop*, a
warp operation or the end of a round of a wait, and notes the stop's number in `at`:

    A; r = shuffle(v); B   =>   do {
                                    if (at == 0) { A; offer = v; at = -1 }
                                    else if (at == 1) { r = received; at = 0 }
                                    if (at == 0) B
                                    if (at < 0 && its lanes are there) at = -at
                                } while (at != 0)

A stop with a mask waits for the lanes that the mask names, wherever they stop. One without keeps
the lockstep of older GPUs: it waits for the lanes that are further behind. If the block comes to
a standstill, it no longer waits for those that wait themselves.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fcuda_py.analyses.cooperation.convergence_points import Meetings
from fcuda_py.analyses.cooperation.sample_launch import holds_the_block
from fcuda_py.analyses.cooperation.waits import Wait
from fcuda_py.analyses.scalars.liveness import live_before, walk_live
from fcuda_py.ir.build import all_of, binary, cast, const, int_value, negate, select, thread_rank
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, effects_of, variables_among
from fcuda_py.ir.expressions import FALSE, TRUE, WARP_SIZE, Array, Bitcast, Expr, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, rewrite, walk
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

PATIENCE = 10_000  # rounds that change nothing, after which a simulation stops

_ONLY = (const(0),)
_NO_MASK = const(0, U32)


def reconverge_warps(kernel: Kernel, log: Log) -> Kernel:
    if len(find(kernel.body, Collective)) < 2 or not _has_choices(kernel.body):
        return kernel
    meetings = Meetings(kernel)

    def within(body: Body) -> Body:
        result: list[Stmt] = []
        for run in between_block_barriers(body):
            span = range(0) if any(map(holds_the_block, walk(run))) else meetings.span(run)
            result += (map_bodies(stmt, within) for stmt in run[: span.start])
            if span:
                message = "lanes may meet from the two sides of a branch, so threads take turns"
                log.applied("turns", message, run[span.start].loc)
                result += take_turns(run[span.start : span.stop], [], kernel)
            result += (map_bodies(stmt, within) for stmt in run[span.stop :])
        return tuple(result)

    return replace(kernel, body=within(kernel.body))


def _has_choices(body: Body) -> bool:
    return any(find([branch], Collective) for branch in find(body, If))


def between_block_barriers(body: Body) -> list[Body]:
    """`body` in pieces. A statement that holds a `__syncthreads` is a piece of its own."""
    pieces: list[Body] = [()]
    for stmt in body:
        if effects(stmt).synchronises and any(map(holds_the_block, walk([stmt]))):
            pieces += (stmt,), ()
        else:
            pieces[-1] += (stmt,)
    return [piece for piece in pieces if piece]


def take_turns(body: Body, waits: Sequence[Wait], kernel: Kernel) -> Body:
    """`body` is a stretch of the kernel with no `__syncthreads`. `waits` are loops in it."""
    loc = body[0].loc
    board = _Board(body, kernel.threads, loc)
    code = _Resumable(board, waits)
    arrays = [stmt for stmt in find(body, Declare) if isinstance(stmt.symbol, Array)]
    turn = rewrite(code.body(body, idle=False), lambda stmt: () if stmt in arrays else stmt)
    after = next(live for stmt, live in walk_live(kernel.body) if stmt is body[-1])
    fresh = variables_among(effects_of(body).writes - live_before(body, after))
    declares = (*dict.fromkeys(arrays), *(Declare(variable, loc=loc) for variable in fresh))
    may_stick = all(wait.endless for wait in waits)
    return *declares, *_at(loc, board.rounds(turn, code.stops, may_stick))


def _at(loc: Loc, body: Iterable[Stmt]) -> Body:
    return rewrite(tuple(body), lambda stmt: stmt if stmt.loc.line else replace(stmt, loc=loc))


class _Board:
    """Where the threads post their stops, and how they tell from it that they may go on."""

    def __init__(self, body: Body, threads: int, loc: Loc) -> None:
        def shared(name: str, type: Scalar, size: int) -> Array:
            return Array(name, type, (size,), Space.SHARED, temporary=True, loc=loc)

        is_wide = any(stmt.target.type.bits > 32 for stmt in find(body, Collective))
        self.word = word = U64 if is_wide else U32
        self.at = Var("at", I32)  # 0: running; -n: held at stop n; n: free to go on from there
        self.mask, self.offer, self.source = Var("mask", U32), Var("offer", word), Var("from", U32)
        self.received, self.votes = Var("received", word), Var("votes", U32)
        size = -(-threads // WARP_SIZE) * WARP_SIZE
        self._stops, self._masks = shared("stops", I32, size), shared("masks", U32, size)
        self._offers, self._moved = shared("offers", word, size), shared("moved", BOOL, 1)
        self._first = thread_rank() / WARP_SIZE * WARP_SIZE

    def progress(self) -> Stmt:
        return Store(self._moved, _ONLY, TRUE)

    def rounds(self, turn: Body, stops: int, may_stick: bool) -> Body:
        going, quiet, me = Var("going", BOOL), Var("quiet_rounds", I32), (thread_rank(),)
        body: list[Stmt] = [
            Store(self._moved, _ONLY, FALSE),
            Barrier("cut"),
            *turn,
            Store(self._stops, me, const(0) - self.at),
            Store(self._masks, me, self.mask),
            Store(self._offers, me, self.offer),
            Barrier("cut"),
            Assign(quiet, select(Load(self._moved, _ONLY), const(0), quiet + 1)),
            If(binary("<", self.at, 0), self._release(binary(">", quiet, stops))),
            Assign(going, binary("!=", self.at, 0)),
        ]
        if may_stick:
            message = "threads wait for something that neither their block nor an earlier one does"
            body.append(Assert(binary("<", quiet, stops + PATIENCE), message))
        lane = Var("lane", U32)
        absent = Store(self._stops, (self._first + lane,), const(0))
        zeros = self.at, self.mask, self.offer, self.source, self.received, self.votes, quiet
        return (
            *_each_lane(lane, (absent,)),
            *(Assign(variable, const(0, variable.type)) for variable in zeros),
            Assign(going, TRUE),
            While(going, (*body, Barrier("cut")), "turns"),
        )

    def _release(self, standstill: Expr) -> Body:
        lane, held = Var("lane", U32), Var("held", BOOL)
        stop, mask = Var("other_stop", I32), Var("other_mask", U32)
        other, own = (self._first + lane,), const(0) - self.at
        bit, has_mask = const(1, U32) << lane, binary("!=", self.mask, 0)
        is_here = select(has_mask, binary("==", mask, self.mask), binary("==", stop, own))
        is_excused = binary("&&", standstill, binary("!=", mask, 0))
        is_awaited = select(
            has_mask,
            binary("!=", self.mask & bit, 0),
            binary("&&", binary("<", stop, own), negate(is_excused)),
        )
        vote = Assign(self.votes, self.votes | bit)
        meet = If(
            is_here,
            (If(binary("!=", Load(self._offers, other), 0), (vote,)),),
            (If(is_awaited, (Assign(held, TRUE),)),),
        )
        look = (
            Assign(stop, Load(self._stops, other)),
            Assign(mask, Load(self._masks, other)),
            If(binary("!=", stop, 0), (meet,)),
        )
        receive = Load(self._offers, (self._first + self.source,))
        return (
            Assign(held, FALSE),
            Assign(self.votes, const(0, U32)),
            *_each_lane(lane, look),
            Assign(self.received, receive),
            If(negate(held), (Assign(self.at, own),)),
        )


def _each_lane(lane: Var, body: Body) -> Body:
    step = Assign(lane, lane + 1)
    return Assign(lane, const(0, U32)), While(binary("<", lane, WARP_SIZE), (*body, step), "lanes")


class _Resumable:
    """Rewrites code so that a thread skips to where it stopped, and skips all after a new stop."""

    def __init__(self, board: _Board, waits: Sequence[Wait]) -> None:
        self._board, self._waits = board, {id(wait.loop) for wait in waits}
        self._running = binary("==", board.at, 0)
        self.stops = 0

    def _has_stops(self, stmt: Stmt) -> bool:
        return effects(stmt).synchronises or not self._waits.isdisjoint(map(id, walk([stmt])))

    def body(self, body: Body, idle: bool) -> Body:
        """`idle` says that every round of a wait comes by here, so that this is no progress."""
        result: list[Stmt] = []
        plain: list[Stmt] = []
        for stmt in (*body, None):
            if stmt and not self._has_stops(stmt):
                plain.append(stmt)
                continue
            if plain:
                result.append(If(self._running, tuple(plain), loc=plain[0].loc))
                plain.clear()
            if stmt:
                result += _at(stmt.loc, self._statement(stmt, idle))
        return tuple(result)

    def _statement(self, stmt: Stmt, idle: bool) -> Body:
        first = self.stops + 1
        match stmt:
            case If(condition, then, otherwise):
                then = self.body(then, False)
                enters = self._enters(condition, first)
                return (If(enters, then, self.body(otherwise, False)),)
            case While():
                return self._loop(stmt)
            case Collective():
                return (self._operation(stmt, idle),)
        return (self._stop(_NO_MASK, idle),)

    def _enters(self, condition: Expr, first: int) -> Expr:
        """A running thread asks the condition. Others enter if they stopped in there."""
        at = self._board.at
        inside = all_of([binary(">=", at, first), binary("<=", at, self.stops)])
        return select(self._running, condition, inside)

    def _loop(self, loop: While) -> Body:
        first, waits = self.stops + 1, id(loop) in self._waits
        body = self.body(loop.body, waits)
        if any(map(_has_no_mask, walk(loop.body))):  # no lane starts a round ahead of the others
            body += (self._stop(_NO_MASK, waits),)
        if not waits:
            return (replace(loop, condition=self._enters(loop.condition, first), body=body),)
        only_itself = const(1, U32) << (thread_rank() % WARP_SIZE)
        again = self._stop(only_itself, True)
        body += (If(self._enters(loop.condition, self.stops), (again,)),)
        done = If(self._running, (self._board.progress(),))
        return replace(loop, condition=self._enters(loop.condition, first), body=body), done

    def _operation(self, stmt: Collective, idle: bool) -> Stmt:
        board, target = self._board, stmt.target
        if stmt.op == "sync":
            return self._stop(stmt.mask, idle)
        offer = Assign(board.offer, _as_word(stmt.operands[0], board.word))
        if stmt.op == "ballot":
            return self._stop(stmt.mask, idle, (offer,), (Assign(target, board.votes),))
        source = Assign(board.source, cast(stmt.operands[1], U32) % WARP_SIZE)
        take = Assign(target, _from_word(board.received, target.type))
        return self._stop(stmt.mask, idle, (offer, source), (take,))

    def _stop(self, mask: Expr, idle: bool, before: Body = (), after: Body = ()) -> Stmt:
        self.stops += 1
        at = self._board.at
        halt = (*before, Assign(self._board.mask, mask), Assign(at, const(-self.stops)))
        go_on = (*after, Assign(at, const(0)))
        if not idle:
            go_on += (self._board.progress(),)
        return If(self._running, halt, (If(binary("==", at, self.stops), go_on),))


def _has_no_mask(stmt: Stmt) -> bool:
    return isinstance(stmt, Barrier) or (isinstance(stmt, Collective) and not int_value(stmt.mask))


def _as_word(value: Expr, word: Scalar) -> Expr:
    return cast(
        Bitcast(value, Scalar("uint", value.type.bits)) if value.type.is_float else value, word
    )


def _from_word(word: Expr, type: Scalar) -> Expr:
    return (
        Bitcast(cast(word, Scalar("uint", type.bits)), type) if type.is_float else cast(word, type)
    )
