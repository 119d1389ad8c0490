"""Does a block wait for a later one?

A rehearsal of a few blocks gives an example: a wait that never ends while they run one after
another, and does end while they run side by side. Flags and counters are taken to start at zero,
or at the goal if they only count down.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.cooperation.sample_launch import (
    Guess,
    Launch,
    Pause,
    Thread,
    holds_the_block,
    sample_block,
    sliced,
)
from fcuda_py.analyses.cooperation.waits import Wait, changed_arrays, find_waits
from fcuda_py.ir.build import const
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import GRID_DIM, WARP_SIZE, Array, Binary, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Body, Collective, Store, While

_BLOCKS = 3
_PATIENCE = 12  # rounds that see the same while no one else changes anything
_ROUNDS_OF_A_WAIT = 64
_MOST_STEPS = 400_000


@dataclass(frozen=True)
class Deadlock:
    loc: Loc  # of the loop
    block: int
    blocks: int


def wait_for_later_block(kernel: Kernel, waits: list[Wait]) -> Deadlock | None:
    """The code must be free of exits."""
    polled = {array for wait in waits for array in wait.polled}
    if not any(array.space is Space.GLOBAL for array in polled & changed_arrays(kernel.body)):
        return None
    tickets = arrays_among(effects_of(find(kernel.body, Atomic)).writes)
    shared = (a for a in arrays_among(effects_of(kernel.body).writes) if a.space is Space.SHARED)
    followed = {a for a in (*polled, *tickets, *shared) if not a.type.is_float}
    body = sliced(kernel.body, polled, followed)
    width, height, depth = sample_block(kernel)
    for goal in _BLOCKS, _BLOCKS * width * height * depth:  # what an argument is likely to be
        if deadlock := _rehearse(kernel, body, followed, goal):
            return deadlock
    return None


def _rehearse(kernel: Kernel, body: Body, followed: set[Array], goal: int) -> Deadlock | None:
    launch = Launch.of(kernel, _BLOCKS, lambda _: goal)
    initial = {array: goal for array in followed if _only_counts_down(array, body)}
    launch = replace(launch, followed=followed, initial=initial)
    stuck = _Grid(launch, body).run(side_by_side=False)
    if not stuck:
        return None
    grid = _Grid(launch, body, stuck)
    grid.run(side_by_side=True)
    return Deadlock(stuck.loop.loc, stuck.block, grid.blocks) if grid.is_freed else None


def _only_counts_down(array: Array, body: Body) -> bool:
    values = [store.value for store in find(body, Store) if store.array is array]
    changes = [value for value in values if isinstance(value, Binary)]
    return bool(changes) and all(change.op == "-" for change in changes)


class _Stuck(NamedTuple):
    block: int
    rank: int
    loop: While
    pauses: int  # that the thread has made outside the loop


class _Grid:
    def __init__(self, launch: Launch, body: Body, watched: _Stuck | None = None) -> None:
        """`watched` is where a thread was stuck in an earlier run."""
        self._waits = {id(w.loop): set(map(id, walk([w.loop]))) for w in find_waits(body)}
        rounds = {id(loop): _BLOCKS + 1 for loop in find(body, While)}
        rounds |= dict.fromkeys(self._waits, _ROUNDS_OF_A_WAIT)
        self._launch = replace(launch, rounds=rounds, memory={}, lost=set())
        self._body, self._watched = body, watched
        self._steps = 0
        self._stuck: _Stuck | None = None
        self.blocks = min(int(launch.values[GRID_DIM[0]].value), _BLOCKS)
        self.is_freed = False  # whether the watched thread has got past that place

    def run(self, side_by_side: bool) -> _Stuck | None:
        blocks = [self._block(number) for number in range(self.blocks)]
        while blocks and not (self._stuck or self.is_freed or self._steps > _MOST_STEPS):
            running = blocks if side_by_side else blocks[:1]
            ended = [block for block in running if not next(block, False)]
            blocks = [block for block in blocks if block not in ended]
        return self._stuck

    def _block(self, number: int) -> Iterator[bool]:
        """Pauses after each pass over its threads."""
        threads = [Thread(self._launch, number, rank) for rank in range(self._launch.threads)]
        runs = {thread: self._thread(thread, number) for thread in threads}
        stops: dict[Thread, Pause | None] = {}
        while threads:
            stops |= {thread: next(runs[thread], None) for thread in threads}
            live = {thread: stop for thread, stop in stops.items() if stop}
            threads = [t for t, stop in live.items() if not holds_the_block(stop)] or list(live)
            _count_votes({t: stop for t in threads if isinstance(stop := live[t], Collective)})
            yield True

    def _thread(self, thread: Thread, block: int) -> Iterator[Pause]:
        """Pauses at barriers, at votes, and after each round of a wait."""
        outside = Counter[int]()
        history: dict[int, tuple[object, int]] = {}  # by loop: what it last saw, and how often
        watched = self._watched
        if watched and (watched.block, watched.rank) != (block, thread.rank):
            watched = None
        for pause in thread.run(self._body):
            self._steps, thread.steps = self._steps + thread.steps, 0
            elsewhere = [loop for loop, inside in self._waits.items() if id(pause) not in inside]
            outside.update(elsewhere)
            if len(elsewhere) == len(self._waits):  # it may be on its way to ending a wait
                thread.note_change()
            if watched and outside[id(watched.loop)] > watched.pauses:
                break
            if isinstance(pause, While) and id(pause) in self._waits:
                view = self._view(thread, pause)
                before, times = history.get(id(pause), (None, 0))
                history[id(pause)] = view, times + 1 if view == before else 0
                if times > _PATIENCE and not self._stuck:
                    self._stuck = _Stuck(block, thread.rank, pause, outside[id(pause)])
                yield pause
            elif holds_the_block(pause) or _is_vote(pause):
                yield pause
        self.is_freed |= watched is not None

    def _view(self, thread: Thread, loop: While) -> object:
        """What the thread has touched in this round, and how much the others have changed."""
        thread.value(loop.condition)
        touched = [(touch.element, touch.value) for touch in thread.touches]
        thread.touches.clear()
        return touched, self._launch.changes - thread.changes


def _is_vote(pause: Pause) -> bool:
    return isinstance(pause, Collective) and pause.op == "ballot"


def _count_votes(voters: dict[Thread, Collective]) -> None:
    """Give the threads that have come to a vote together its result."""

    def group(thread: Thread) -> tuple[int, int]:
        stmt = voters[thread]
        return id(stmt), thread.rank // WARP_SIZE if stmt.op == "ballot" else 0

    for _, together in itertools.groupby(sorted(voters, key=group), group):
        votes = {thread: thread.value(voters[thread].operands[0]) for thread in together}
        if any(isinstance(vote, Guess) for vote in votes.values()):
            continue
        lanes = [thread.rank % WARP_SIZE for thread, vote in votes.items() if vote.value]
        stmt = voters[next(iter(votes))]
        result = sum(1 << lane for lane in lanes) if stmt.op == "ballot" else len(lanes)
        for thread in votes:
            thread.assign(stmt.target, const(result, stmt.target.type))
