"""Rotate many threads through the one pipeline that takes their steps.

    while (!stop) { restore slot; if (vacant) start the next thread; step; save slot; next slot; }

With as many slots as a step takes cycles, a thread's state is saved before its turn comes again,
which the `dependence` pragmas say. The loop ends after a whole rotation of vacant slots. It hears
of that a few steps late, which keeps the test off the critical path, and is harmless: a step of a
vacant slot does nothing.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.analyses.threads.independence import may_read_back
from fcuda_py.hardware.model.bursts import USUAL_WRITE_LATENCY
from fcuda_py.hardware.parts import Part
from fcuda_py.hardware.quick_costs import Latencies
from fcuda_py.ir.build import all_of, binary, cast, const, loop, negate, select
from fcuda_py.ir.directives import Dependence, Schedule
from fcuda_py.ir.effects import arrays_among, effects_of, variables_among
from fcuda_py.ir.expressions import FALSE, Array, Expr, Space, Symbol, Var
from fcuda_py.ir.statements import Assign, Body, Declare, If, Stmt, While
from fcuda_py.ir.types import BOOL, I32, U32
from fcuda_py.transforms.common.iteration_space import Share
from fcuda_py.transforms.decoupling.reorder_queues import ReorderQueue
from fcuda_py.transforms.decoupling.state_machine import RUNNING, VACANT, to_state_machine
from fcuda_py.transforms.decoupling.thread_contexts import Slots
from fcuda_py.transforms.decoupling.work_items import WorkItems

_SLOT_MULTIPLE, _MOST_SLOTS = 32, 1024
_SWITCH_CYCLES = 8  # cycles to restore a slot, admit a thread and save the slot
_STOP_DELAY = 3  # steps


def _written_buffers(thread: Body) -> list[Array]:
    return [a for a in arrays_among(effects_of(thread).writes) if a.space is Space.GLOBAL]


def slots_needed(thread: Body, queued: list[Array], part: Part) -> int:
    """The cycles from the start of a step until all that the next one reads has been saved."""
    machine = to_state_machine(thread)
    latencies = Latencies(machine.step, part)
    on_chip = map(latencies.of, [machine.resume, *machine.state, *queued])
    read_back = [a for a in _written_buffers(thread) if may_read_back(thread, a)]
    cycles = max([*on_chip, *(latencies.of(a) + USUAL_WRITE_LATENCY for a in read_back)])
    return min(math.ceil((cycles + _SWITCH_CYCLES) / _SLOT_MULTIPLE) * _SLOT_MULTIPLE, _MOST_SLOTS)


class RoundRobin:
    """The loop of an engine's compute task, which takes one step of another slot in each cycle."""

    def __init__(
        self, thread: Body, items: WorkItems, queues: list[ReorderQueue], slots: int
    ) -> None:
        self._thread, self._work_items, self._queues = thread, items, queues
        self._machine, self.slots = to_state_machine(thread), Slots(slots)
        self._item, self._items = Var("next_item", U32), items.count
        self._occupied = Var("occupied", BOOL)
        own: list[Symbol] = [self._machine.resume, *(s for queue in queues for s in queue.state)]
        if queues:  # a slot takes every so many work-items, and neighbours stay neighbours
            own.append(self._item)
        self._state = self._machine.state.union(own)

    def code(self, share: Share, steps: int, bank_arrays: bool) -> Body:
        """The loop and its setup, for a `share` of the work-items that typically takes `steps`."""
        slots, queues = self.slots, self._queues
        first, stride = share.cyclic(slots.count if queues else 1)
        visit = self._visit(stride)
        passing = variables_among(effects_of(visit).writes & live_before(visit) - self._state)
        kept = {self._item, *(flag for queue in queues for flag in queue.flags)}
        visit = (*(Declare(v) for v in passing if v not in kept), *visit)
        vacancies = Var("vacancies", I32)
        stops = [Var("stop", BOOL), *(Var(f"stop_in_{n + 1}", BOOL) for n in range(_STOP_DELAY))]
        body = (
            *slots.around(visit, self._state, bank_arrays),
            *(Assign(sooner, later) for sooner, later in itertools.pairwise(stops)),
            Assign(stops[-1], binary(">=", vacancies, slots.count)),
            Assign(vacancies, select(self._occupied, const(0), vacancies + 1)),
            self._advance(),
        )
        trips = slots.count, steps + 2 * slots.count
        schedule = Schedule(pipeline=1, trips=trips, dependences=self._dependences())
        return (
            *self._machine.names,
            self._work_items.set_count(),
            *(Declare(array) for array in slots.arrays.values()),
            *self._start(first),
            *(stmt for queue in queues for stmt in queue.start()),
            *(Assign(counter, const(0)) for counter in (slots.slot, vacancies)),
            *(Assign(stop, FALSE) for stop in stops),
            While(negate(stops[0]), body, "rotate", schedule),
        )

    def _start(self, first: Expr) -> Body:
        """Vacate all slots, and say which work-item comes first."""
        slots, slot = self.slots, Var("slot", I32)
        values = {self._machine.resume: VACANT, self._item: cast(first + slot, U32)}
        clear = loop(slot, 0, slots.count, slots.clear(values, slot), "vacate")
        return (clear,) if self._queues else (clear, Assign(self._item, cast(first, U32)))

    def _visit(self, stride: int) -> Body:
        """Drain the current slot's queues, admit a work-item if it is vacant, and take a step."""
        resume, item, queues = self._machine.resume, self._item, self._queues
        has_thread = binary("!=", resume, VACANT)
        admit = (
            Assign(self._work_items.item, item),
            Assign(item, item + stride),
            Assign(resume, RUNNING),
        )
        room = Var("has_room", BOOL)
        has_room = [room] if queues else []
        may_admit = all_of([*has_room, negate(has_thread), binary("<", item, self._items)])
        vacant = all_of([negate(has_thread), *(negate(q.holds_results) for q in queues)])
        step = self._machine.step
        return (
            *self._votes(has_thread),
            *(queue.pop() for queue in queues),
            *(Assign(flag, all_of(q.has_room for q in queues)) for flag in has_room),
            If(may_admit, admit),
            Assign(self._occupied, negate(vacant)),
            *((If(room, step),) if queues else step),
        )

    def _votes(self, has_thread: Expr) -> Iterator[Stmt]:
        """Tell each queue whether to wait for this slot: not if stalled, or two could deadlock."""
        works, has_item = Var("has_work", BOOL), binary("<", self._item, self._items)
        if self._queues:
            yield Assign(works, binary("||", has_thread, has_item))
        for queue in self._queues:
            others = (other.has_room for other in self._queues if other is not queue)
            yield from queue.vote(all_of([works, *others]))

    def _advance(self) -> If:
        """Go on to the next slot."""
        slot = self.slots.slot
        wrap = Assign(slot, const(0)), *(s for q in self._queues for s in q.end_rotation())
        is_last = binary("==", slot, self.slots.count - 1)
        return If(is_last, wrap, (Assign(slot, slot + 1),))

    def _dependences(self) -> tuple[Dependence, ...]:
        """The loop's dependences. Threads of a race-free kernel have none through global memory."""
        distance = self.slots.count

        def off_chip(array: Array) -> list[Dependence]:
            if may_read_back(self._thread, array):
                return [Dependence(array, distance)]
            later = [Dependence(array, distance, "war"), Dependence(array, distance, "waw")]
            return [Dependence(array, None, "raw"), *later]

        on_chip = [Dependence(array, distance) for array in self.slots.arrays.values()]
        return *on_chip, *(claim for a in _written_buffers(self._thread) for claim in off_chip(a))
