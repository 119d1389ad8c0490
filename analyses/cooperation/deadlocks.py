"""Does a block wait for a later one?

Interpreting a few blocks gives a witness: a spin-wait that never ends while they run one after
another, and does end while they run concurrently. Flags and counters are taken to start at zero,
or at the goal if they only count down. The code must be free of exits.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier
from fcuda_py.analyses.cooperation.interpreter import Launch, Thread, YieldPoint, slice_for
from fcuda_py.analyses.cooperation.spin_waits import SpinWait, find_spin_waits, modified_arrays
from fcuda_py.ir.build import const
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import GRID_DIM, WARP_SIZE, Array, Binary, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Body, Collective, Store, While

_BLOCKS = 3
_STALL_LIMIT = 12  # iterations that see the same while no one else changes anything
_WAIT_ITERATIONS = 64
_MAX_GRID_STEPS = 400_000


@dataclass(frozen=True)
class Deadlock:
    """In a grid of `blocks`, block number `block` never leaves a loop."""

    loc: Loc  # of the loop
    block: int
    blocks: int


def find_deadlock(kernel: Kernel, waits: list[SpinWait]) -> Deadlock | None:
    """A witness that one of `waits` needs a later block to run, if one is found."""
    polled = {array for wait in waits for array in wait.polled}
    if not any(array.space is Space.GLOBAL for array in polled & modified_arrays(kernel.body)):
        return None
    atomic = arrays_among(effects_of(find(kernel.body, Atomic)).writes)
    shared = (a for a in arrays_among(effects_of(kernel.body).writes) if a.space is Space.SHARED)
    tracked = {a for a in (*polled, *atomic, *shared) if not a.type.is_float}
    body = slice_for(kernel.body, polled, tracked)
    for goal in _BLOCKS, _BLOCKS * Launch.of(kernel, None, None).threads:  # the likely arguments
        if deadlock := _find_witness(kernel, body, tracked, goal):
            return deadlock
    return None


def _find_witness(kernel: Kernel, body: Body, tracked: set[Array], goal: int) -> Deadlock | None:
    """Run the blocks in order, with `goal` for each argument, and concurrently if one is stuck."""
    launch = Launch.of(kernel, _BLOCKS, lambda _: goal)
    initial = {array: goal for array in tracked if _only_counts_down(array, body)}
    launch = replace(launch, tracked=tracked, initial=initial)
    stuck = _Scheduler(launch, body).run(concurrently=False)
    if not stuck:
        return None
    grid = _Scheduler(launch, body, stuck)
    grid.run(concurrently=True)
    return Deadlock(stuck.loop.loc, stuck.block, grid.blocks) if grid.is_unstuck else None


def _only_counts_down(array: Array, body: Body) -> bool:
    values = [store.value for store in find(body, Store) if store.array is array]
    changes = [value for value in values if isinstance(value, Binary)]
    return bool(changes) and all(change.op == "-" for change in changes)


class _Stuck(NamedTuple):
    block: int
    rank: int
    loop: While
    yields: int  # that the thread has made outside the loop


class _Scheduler:
    """Runs a launch round-robin. `watched` is where a thread was stuck in an earlier run."""

    def __init__(self, launch: Launch, body: Body, watched: _Stuck | None = None) -> None:
        self._waits = {id(w.loop): set(map(id, walk([w.loop]))) for w in find_spin_waits(body)}
        max_iterations = {id(loop): _BLOCKS + 1 for loop in find(body, While)}
        max_iterations |= dict.fromkeys(self._waits, _WAIT_ITERATIONS)
        self._launch = replace(launch, max_iterations=max_iterations, memory={}, clobbered=set())
        self._body, self._watched = body, watched
        self._steps = 0
        self._stuck: _Stuck | None = None
        self.blocks = min(int(launch.values[GRID_DIM[0]].const.value), _BLOCKS)
        self.is_unstuck = False  # whether the watched thread has got past that place

    def run(self, concurrently: bool) -> _Stuck | None:
        """Run until all blocks end, a thread is stuck, or the watched one is no longer."""
        blocks = [self._run_block(number) for number in range(self.blocks)]
        while blocks and not (self._stuck or self.is_unstuck or self._steps > _MAX_GRID_STEPS):
            running = blocks if concurrently else blocks[:1]
            ended = [block for block in running if not next(block, False)]
            blocks = [block for block in blocks if block not in ended]
        return self._stuck

    def _run_block(self, number: int) -> Iterator[bool]:
        """Run one block, yielding after each pass over its threads."""
        threads = [Thread(self._launch, number, rank) for rank in range(self._launch.threads)]
        runs = {thread: self._run_thread(thread, number) for thread in threads}
        points: dict[Thread, YieldPoint | None] = {}
        while threads:
            points |= {thread: next(runs[thread], None) for thread in threads}
            live = {thread: point for thread, point in points.items() if point}
            threads = [t for t, point in live.items() if not is_block_barrier(point)] or list(live)
            _resolve_votes({t: point for t in threads if isinstance(point := live[t], Collective)})
            yield True

    def _run_thread(self, thread: Thread, block: int) -> Iterator[YieldPoint]:
        """Run one thread, yielding at barriers, at votes, and after each iteration of a wait."""
        outside = Counter[int]()
        history: dict[int, tuple[object, int]] = {}  # by loop: what it last saw, and how often
        watched = self._watched
        if watched and (watched.block, watched.rank) != (block, thread.rank):
            watched = None
        for point in thread.run(self._body):
            self._steps, thread.steps = self._steps + thread.steps, 0
            elsewhere = [loop for loop, inside in self._waits.items() if id(point) not in inside]
            outside.update(elsewhere)
            if len(elsewhere) == len(self._waits):  # it may be on its way to ending a wait
                thread.note_change()
            if watched and outside[id(watched.loop)] > watched.yields:
                break
            if isinstance(point, While) and id(point) in self._waits:
                observed = self._observation(thread, point)
                before, times = history.get(id(point), (None, 0))
                history[id(point)] = observed, times + 1 if observed == before else 0
                if times > _STALL_LIMIT and not self._stuck:
                    self._stuck = _Stuck(block, thread.rank, point, outside[id(point)])
                yield point
            elif is_block_barrier(point) or _is_vote(point):
                yield point
        self.is_unstuck |= watched is not None

    def _observation(self, thread: Thread, loop: While) -> object:
        """What the thread has accessed in this iteration, and how much the others have changed."""
        thread.evaluate(loop.condition)
        touched = [(access.element, access.value.const) for access in thread.trace]
        thread.trace.clear()
        return touched, self._launch.changes - thread.changes


def _is_vote(point: YieldPoint) -> bool:
    return isinstance(point, Collective) and point.op == "ballot"


def _resolve_votes(voters: dict[Thread, Collective]) -> None:
    """Give the threads that have come to a vote together its result."""

    def group(thread: Thread) -> tuple[int, int]:
        stmt = voters[thread]
        return id(stmt), thread.rank // WARP_SIZE if stmt.op == "ballot" else 0

    for _, together in itertools.groupby(sorted(voters, key=group), group):
        votes = {thread: thread.evaluate(voters[thread].operands[0]) for thread in together}
        if not all(vote.known for vote in votes.values()):
            continue
        lanes = [thread.rank % WARP_SIZE for thread, vote in votes.items() if vote.const.value]
        stmt = voters[next(iter(votes))]
        result = sum(1 << lane for lane in lanes) if stmt.op == "ballot" else len(lanes)
        for thread in votes:
            thread.assign(stmt.target, const(result, stmt.target.type))
