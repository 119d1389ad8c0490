"""Does a block wait for a later one?

A rehearsal of a few blocks gives an example, if it never ends while they run one after another,
and does end while they run side by side. Flags and counters are taken to start at zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fcuda_py.analyses.rehearsal import Launch, Thread, holds_the_block, sample_block, sliced
from fcuda_py.analyses.waits import Wait, changed_arrays, find_waits
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import GRID_DIM, Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Atomic, Body, While

_BLOCKS = 3
_PATIENCE = 12  # rounds that see the same while no one else changes anything
_MOST_ROUNDS = 64
_MOST_STEPS = 150_000


@dataclass(frozen=True)
class Deadlock:
    loc: Loc  # of the loop
    block: int
    blocks: int


class _Stuck(Exception):
    def __init__(self, loc: Loc, block: int) -> None:
        self.loc, self.block = loc, block


class _TooLong(Exception):
    pass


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
    for argument in _BLOCKS, _BLOCKS * width * height * depth:  # what a goal is likely to be
        if deadlock := _rehearse(kernel, body, followed, argument):
            return deadlock
    return None


def _rehearse(kernel: Kernel, body: Body, followed: set[Array], argument: int) -> Deadlock | None:
    launch = Launch.of(kernel, _BLOCKS, lambda _: argument)
    rounds = {id(wait.loop): _MOST_ROUNDS for wait in find_waits(body)}
    launch = replace(launch, followed=followed, rounds=rounds)
    try:
        _Grid(launch, body).run(side_by_side=False)
    except _TooLong:
        return None
    except _Stuck as stuck:
        grid = _Grid(launch, body)
        try:
            grid.run(side_by_side=True)
        except (_Stuck, _TooLong):
            return None
        return Deadlock(stuck.loc, stuck.block, grid.blocks)
    return None


class _Grid:
    def __init__(self, launch: Launch, body: Body) -> None:
        self._launch, self._body = replace(launch, memory={}, lost=set()), body
        self.blocks = min(int(launch.values[GRID_DIM[0]].value), _BLOCKS)
        self._steps = 0

    def run(self, side_by_side: bool) -> None:
        blocks = [self._block(number) for number in range(self.blocks)]
        while blocks:
            running = blocks if side_by_side else blocks[:1]
            ended = [block for block in running if not next(block, False)]
            blocks = [block for block in blocks if block not in ended]

    def _block(self, number: int) -> Iterator[bool]:
        """Pauses whenever its threads can only wait."""
        threads = [self._thread(number, rank) for rank in range(self._launch.threads)]
        while threads:
            going, threads = threads, []
            while going:
                stops = [(thread, next(thread, None)) for thread in going]
                threads += [thread for thread, stop in stops if stop == "barrier"]
                if going := [thread for thread, stop in stops if stop == "wait"]:
                    yield True

    def _thread(self, block: int, rank: int) -> Iterator[str]:
        thread = Thread(self._launch, block, rank)
        history: dict[int, tuple[object, int]] = {}  # by loop: what it last saw, and how often
        for pause in thread.run(self._body):
            self._steps += thread.steps
            thread.steps = 0
            if self._steps > _MOST_STEPS:
                raise _TooLong
            if holds_the_block(pause):
                yield "barrier"
            elif isinstance(pause, While) and id(pause) in self._launch.rounds:
                thread.value(pause.condition)
                view = self._view(thread)
                before, times = history.get(id(pause), (None, 0))
                times = times + 1 if view == before else 0
                history[id(pause)] = view, times
                if times > _PATIENCE:
                    raise _Stuck(pause.loc, block)
                yield "wait"
        self._steps += thread.steps

    def _view(self, thread: Thread) -> object:
        """What the thread has touched in this round, and how much the others have changed."""
        touched = [(touch.element, touch.value) for touch in thread.touches]
        thread.touches.clear()
        return touched, self._launch.changes - thread.changes
