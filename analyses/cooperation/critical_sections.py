"""Which spin-waits acquire a lock that the same thread releases, and where does it do so?"""

from __future__ import annotations

from collections.abc import Set

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier, split_at_block_barriers
from fcuda_py.analyses.cooperation.spin_waits import SpinWait
from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.ir.effects import effects_of, uses
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, Array, Binary, Cast, Const, Expr
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import bodies, find, walk
from fcuda_py.ir.statements import Atomic, Body, Collective, If, Stmt, Store


class CriticalSections:
    """The code from acquiring a lock to releasing it, where no collective or barrier cuts it."""

    def __init__(self, kernel: Kernel, waits: list[SpinWait]) -> None:
        self._waits = {id(wait.loop): wait for wait in waits}
        self._accesses = find_accesses(kernel.body, Definitions())
        self._kernel = kernel
        self.releases: dict[int, Stmt] = {}  # by the `id` of the loop that acquires the lock
        for body in (kernel.body, *(inner for stmt in walk(kernel.body) for inner in bodies(stmt))):
            for segment in split_at_block_barriers(body):
                for position, stmt in enumerate(segment):
                    if id(stmt) in self._waits:
                        self._find_release(self._waits[id(stmt)], segment[position:])

    def is_lock(self, wait: SpinWait) -> bool:
        """Does the loop open a critical section?"""
        return id(wait.loop) in self.releases

    def _find_release(self, wait: SpinWait, rest: Body) -> None:
        """Note the last statement of `rest` that stores to the lock before it is acquired again."""
        attempts = [poll.atomic for poll in wait.polls if poll.kind == "lock" and poll.atomic]
        acquires = {id(store) for store in find(attempts, Store)}
        elements = {(a.array, a.index) for a in self._accesses if id(a.stmt) in acquires}
        if not elements or self._is_ticket_lock(attempts):
            return
        releases = {
            id(access.stmt)
            for access in self._accesses
            if access.writes and (access.array, access.index) in elements
        }
        releases -= acquires
        end = None
        for position, stmt in enumerate(rest):
            is_reacquired = any(self._reacquires(inner, wait) for inner in walk([stmt]))
            if end is not None and is_reacquired:
                break
            if not releases.isdisjoint(map(id, walk([stmt]))):
                end = position
        if end is None:
            return
        if not any(isinstance(s, Collective) or is_block_barrier(s) for s in walk(rest[: end + 1])):
            self.releases[id(wait.loop)] = rest[end]

    def _reacquires(self, stmt: Stmt, wait: SpinWait) -> bool:
        other = self._waits.get(id(stmt))
        return other is not None and not other.polled.isdisjoint(wait.polled)

    def _is_ticket_lock(self, attempts: list[Atomic]) -> bool:
        """Does each thread expect a value of its own, as in `atomicCAS(&next, threadIdx.x, -1)`?"""
        tested = {id(store) for store in find(find(attempts, If), Store)}
        guards = (a.context.guards[-1] for a in self._accesses if id(a.stmt) in tested)
        return any(not uses(guard).isdisjoint(THREAD_IDX + BLOCK_IDX) for guard in guards)

    def is_one_thread(self, body: Body, arrays: Set[Array]) -> bool:
        """Are all the accesses to `arrays` in `body` under one test such as `threadIdx.x == 0`?"""
        kernel, inside = self._kernel, set(map(id, walk(body)))
        rows = kernel.block[1:] != (1, 1) if kernel.block else False
        if rows or not effects_of(kernel.body).reads.isdisjoint(THREAD_IDX[1:]):
            return False
        own = (a for a in self._accesses if a.array in arrays and id(a.stmt) in inside)
        tests = [set(filter(_selects_one_thread, access.context.guards)) for access in own]
        return bool(set.intersection(*tests))


def _selects_one_thread(test: Expr) -> bool:
    match test:
        case Binary("==", Cast(index) | index, Const()):
            return index is THREAD_IDX[0]
    return False
