"""Which variables differ between the threads of a block?

`threadIdx` does, and the rest follows by taint, until nothing new is tainted:

- data: a variable computed from a varying one, or from a private array;
- control: a variable assigned under a varying condition and still needed after it;
- placement: a variable that a thread loop would carry from one thread into the next.

A load from a uniform address is uniform, since in a race-free kernel nobody changes the element
meanwhile. After an atomic whose result is used that no longer holds: it may be a lock.
The code must be free of exits, and its variables split into webs, or this is too conservative.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from fcuda_py.analyses.scalars.liveness import Live, exposed, live_inside, walk_live, with_liveness
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.analyses.threads.divergence import divergence_sources
from fcuda_py.ir.effects import effects, effects_of, own_reads, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import THREAD_IDX, Expr, Symbol, Var
from fcuda_py.ir.rewrite import bodies, find
from fcuda_py.ir.statements import (
    Assign,
    Atomic,
    Barrier,
    Body,
    Collective,
    For,
    If,
    Stmt,
    Threads,
    While,
)

_THREAD = THREAD_IDX[0]


@dataclass(frozen=True)
class Uniformity:
    """The symbols that may differ between the threads of a block."""

    varying: frozenset[Symbol]

    def is_uniform(self, expr: Expr) -> bool:
        return self.varying.isdisjoint(uses(expr))

    def has_uniform_head(self, stmt: Stmt) -> bool:
        """Do all threads agree on the statement's own expressions, such as its condition?"""
        return self.varying.isdisjoint(own_reads(stmt))


def find_uniformity(
    body: Body, after: Live = frozenset(), varying: Live = frozenset()
) -> Uniformity:
    """Find what varies in `body`, given what is live `after` it and known to be `varying`."""
    flow = _TaintGraph()
    flow.trace(body, after, locked=False)
    sources = divergence_sources(effects_of(body).symbols) | varying
    return Uniformity(frozenset(reachable(sources, flow.taints)))


def may_lock(stmt: Stmt, after: Live) -> bool:
    """Is this an atomic through which threads may learn of one another's progress?"""
    return isinstance(stmt, Atomic) and bool(variables_among(effects(stmt).writes & after))


def uses_atomic_results(body: Body) -> bool:
    """Does the code use the result of an atomic?"""
    return any(may_lock(stmt, live) for stmt, live in walk_live(body))


def may_spin(body: Body) -> bool:
    """Could a thread spin on a lock? Then its holder must be let run on to the release."""
    return any(uses_atomic_results((loop,)) for loop in find(body, While))


class _TaintGraph:
    def __init__(self) -> None:
        self.taints: defaultdict[Symbol, set[Symbol]] = defaultdict(set)

    def _link(self, sources: frozenset[Symbol] | set[Symbol], targets: frozenset[Symbol]) -> None:
        variables = {target for target in targets if isinstance(target, Var)}
        for source in sources:
            self.taints[source] |= variables

    def trace(self, body: Body, after: Live, locked: bool) -> bool:
        """Record how taint can flow. `locked` says that a lock may be held, before and after."""
        seen: set[Symbol] = set()  # since the last barrier
        for stmt, live in with_liveness(body, after):
            written = effects(stmt).writes
            match stmt:
                case Assign():
                    # To change a uniform variable that it uses, a region would have to end.
                    unstable = locked and (reads_memory(stmt.value) or stmt.target in seen)
                    self._link({_THREAD} if unstable else uses(stmt.value), written)
                case Collective() | Threads():
                    self._link({_THREAD}, written)
                case Atomic():
                    self._link({_THREAD}, written)
                    locked |= may_lock(stmt, live)
                case Barrier(kind="block"):
                    locked = False
                case If() | For() | While():
                    locked = self._trace_control(stmt, live, locked)
            if effects(stmt).synchronises:
                seen.clear()
            else:
                seen |= effects(stmt).symbols
        return locked

    def _trace_control(self, stmt: If | For | While, after: Live, locked: bool) -> bool:
        written = effects(stmt).writes
        self._link(own_reads(stmt), written & after)
        if isinstance(stmt, For):
            self._link(uses(stmt.start) | uses(stmt.step), frozenset([stmt.counter]))
        if not effects(stmt).synchronises:
            self._link({_THREAD}, written & after if locked else frozenset())
            self._link({_THREAD}, written & exposed(stmt) - after)
        elif isinstance(stmt, If):  # both arms will run, one after the other
            crossing = effects_of(stmt.then).writes & effects_of(stmt.otherwise).reads
            self._link(own_reads(stmt), crossing)
        inside = live_inside(stmt, after)
        ends = [self.trace(inner, inside, locked) for inner in bodies(stmt)]
        if any(ends) and not locked and not isinstance(stmt, If):
            self.trace(stmt.body, inside, True)
        return locked or any(ends)


def private_symbols(body: Body) -> Live:
    """All that can differ between threads, or within a region's run, once regions are formed."""
    regions = find(body, Threads)
    written = variables_among(effects_of(regions).writes)
    return frozenset([*THREAD_IDX, *written, *(loop.counter for loop in find(regions, For))])
