"""Loops that ask an `hls::burst_maxi` for more than its adapter takes before any data is moved.

The design's control is followed, for one direction of one port at a time, as far as constants
decide it. Any `read()` or `write_response()` is taken to settle all the requests before it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from fcuda_py.hardware.adapter import USUAL_LATENCY, count_bursts, queue_depth
from fcuda_py.hardware.model.bursts import port_latency
from fcuda_py.hardware.model.circuit import Loop
from fcuda_py.hardware.model.trip_counts import Control, Inputs, Unknown, deciders
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Array, Expr, Load
from fcuda_py.ir.hls_design import HlsModule
from fcuda_py.ir.rewrite import expressions, find, subexpressions, walk
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Body, For, If, Request, Scope, Stmt, Store, While

_MOST_FOLLOWED = 2048  # iterations, in all


@dataclass(frozen=True)
class _Open:
    """A request, and the bursts that it is cut into."""

    loc: Loc
    fewest: int
    most: float


def check_request_queues(module: HlsModule) -> Iterator[Diagnostic]:
    requests = find(module.top.body, Request)
    for array, direction in dict.fromkeys((r.array, r.direction) for r in requests):
        port = _Port(module, array, direction == "store")
        port.follow(module.top.body)
        yield from port.findings()


class _Port:
    def __init__(self, module: HlsModule, array: Array, is_store: bool) -> None:
        self._module, self._array, self._is_store = module, array, is_store
        self._interface, body = module.interfaces[array], module.top.body
        deciding = [s for s in walk(body) if isinstance(s, Request | If)]
        used = deciders(body).union(*(uses(e) for s in deciding for e in expressions(s)))
        self._control = Control(body, {}, Inputs(body).behind(used))
        self._open: tuple[_Open, ...] = ()
        self._peaks: set[tuple[_Open, ...]] = set()
        self._unbounded: list[Loc] = []
        self._followed = 0

    def follow(self, body: Body) -> None:
        for stmt in body:
            if self._array not in effects(stmt).symbols:
                self._control.run((stmt,))
                self._control.leaving = None
            elif self._asks(stmt):
                assert isinstance(stmt, Request)
                self._open += (self._request(stmt),)
            elif isinstance(stmt, For | While):
                self._loop(stmt)
            elif isinstance(stmt, If):
                self._branch(stmt)
            elif isinstance(stmt, Scope):
                self.follow(stmt.body)
            else:
                self._control.forget((stmt,), Unknown())
                if self._settles(stmt):
                    self._settle()

    def _asks(self, stmt: Stmt) -> bool:
        if not isinstance(stmt, Request):
            return False
        return stmt.array is self._array and (stmt.direction == "store") == self._is_store

    def _settles(self, stmt: Stmt) -> bool:
        """On such a port an access with an index waits for memory, and any other is a beat."""
        if self._is_store:
            return isinstance(stmt, Store) and stmt.array is self._array and bool(stmt.index)
        loads = (load for expr in expressions(stmt) for load in subexpressions(expr))
        return any(isinstance(e, Load) and e.array is self._array and not e.index for e in loads)

    def _settle(self) -> None:
        self._peaks.add(self._open)
        self._open = ()

    def _known(self, expr: Expr) -> int | None:
        try:
            return self._control.integer(expr)
        except Unknown:
            return None

    def _request(self, request: Request) -> _Open:
        first, count = self._known(request.first), self._known(request.count)
        if count is None:
            return _Open(request.loc, 1, math.inf)
        word = self._interface.word_bits // 8
        longest = self._interface.burst_words(self._is_store) * word
        bursts = count_bursts((first or 0) * word, max(count, 1) * word, longest)
        may_straddle = first is None and count > 1
        return _Open(request.loc, bursts, bursts + 1 if may_straddle else bursts)

    def _branch(self, choice: If) -> None:
        if (holds := self._known(choice.condition)) is not None:
            self.follow(choice.then if holds else choice.otherwise)
            return
        values, before, ends = self._control.values, self._open, []
        for side in (choice.then, choice.otherwise):
            self._control.values, self._open = dict(values), before
            self.follow(side)
            ends.append(self._open)
        self._control.values = values
        self._control.forget((choice,), Unknown())
        self._open = min(ends, key=len) if self._has_settling(choice) else max(ends, key=len)

    def _has_settling(self, stmt: Stmt) -> bool:
        return any(map(self._settles, walk((stmt,))))

    def _loop(self, loop: Loop) -> None:
        """Of a loop that settles requests, the first iteration stands for all."""
        trips = 1
        if any(map(self._asks, walk(loop.body))) and not self._has_settling(loop):
            trips = self._trips(loop)
        for iteration in range(min(trips, max(_MOST_FOLLOWED - self._followed, 1))):
            self._followed += 1
            self._control.enter(loop, iteration)
            self.follow(loop.body)
        self._control.forget((loop,), Unknown())

    def _trips(self, loop: Loop) -> int:
        trips = self._control.trips(loop)
        is_counted = isinstance(loop, For) and None not in map(self._known, expressions(loop))
        if loop.loc in self._control.assumed_trips and not (is_counted or loop.schedule.trips):
            self._unbounded.append(loop.loc)
            return 1
        return trips

    def findings(self) -> Iterator[Diagnostic]:
        self._settle()
        name, way = self._array.name, "write" if self._is_store else "read"
        for loc in self._unbounded:
            message = (
                f"nothing bounds the {way} requests that this loop makes ahead on '{name}', and "
                f"too many deadlock its adapter: ask in batches, with a loop_tripcount"
            )
            yield Diagnostic("warning", "request-queue", message, loc)
        for requests in sorted(self._peaks, key=len, reverse=True):
            if finding := self._overflow(requests):
                yield finding
                return

    def _taken(self, bursts: list[float], latency: int) -> int:
        """The requests whose bursts can all be outstanding, and those that the queue holds."""
        room = self._interface.outstanding(self._is_store)
        started = sum(total <= room for total in accumulate(bursts))
        return started + queue_depth(latency, self._is_store)

    def _overflow(self, requests: tuple[_Open, ...]) -> Diagnostic | None:
        latency = port_latency(self._module, self._array)
        taken = self._taken([request.fewest for request in requests], latency)
        severity: Literal["error", "warning"] = "error"
        limit = f"takes {taken} at latency={latency}"
        if taken >= len(requests):
            stated = self._interface.latency
            taken = self._taken([request.most for request in requests], stated or 0)
            where = f"latency={stated}" if stated else "the Vivado flow's latency of 0"
            severity, limit = "warning", f"may take only {taken} at {where}"
        if taken >= len(requests):
            return None
        message = (
            f"{len(requests)} {'write' if self._is_store else 'read'} requests can be open on "
            f"'{self._array.name}', whose adapter {limit} and then deadlocks: ask for fewer, or "
            f"state latency={max(len(requests), USUAL_LATENCY)}"
        )
        return Diagnostic(severity, "request-queue", message, requests[taken].loc)
