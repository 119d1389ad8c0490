"""Move a load out of the loops, the grid's included, in which it is invariant.

It may be needed only under some condition. Then it stays where it was, and a flag lets it run only
the first time:

    for (b) { if (c) load t }   =>   for (b) { if (!loaded && c) { load t; loaded = true } }
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from fcuda_py.ir.build import binary, negate
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects
from fcuda_py.ir.expressions import FALSE, TRUE, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_bodies, walk
from fcuda_py.ir.statements import (
    Assign,
    Atomic,
    Body,
    Declare,
    For,
    If,
    Stmt,
    Store,
    Transfer,
    While,
)
from fcuda_py.ir.types import BOOL
from fcuda_py.transforms.common.transfer_parts import split_condition


def hoist_loads(kernel: Kernel, log: Log, flags: bool) -> Kernel:
    """Hoist loop-invariant loads. `flags` allows flags, which keep blocks from overlapping."""
    return replace(kernel, body=_Hoister(kernel.body, flags, log).body(kernel.body, ()))


class _Hoister:
    def __init__(self, body: Body, flags: bool, log: Log) -> None:
        self._flags, self._log = flags, log
        self._stored = {store.array for store in find(body, Store)}
        self._communicates = bool(find(body, Atomic))
        self._written: set[Symbol] = set()  # by the statements passed so far
        self._ahead: dict[int, list[Stmt]] = {}  # what goes before a loop

    def body(self, body: Body, around: tuple[Stmt, ...]) -> Body:
        """`body` with its loads hoisted, out of the loops and branches `around` it too."""
        result: list[Stmt] = []
        for stmt in body:
            if isinstance(stmt, Transfer) and stmt.direction == "load":
                result += self._load(stmt, around)
            elif isinstance(stmt, If | For | While):
                inner = map_bodies(stmt, partial(self.body, around=(*around, stmt)))
                result += [*self._ahead.pop(id(stmt), ()), inner]
            else:
                result.append(stmt)
            self._written |= effects(stmt).writes
        return tuple(result)

    def _load(self, load: Transfer, around: tuple[Stmt, ...]) -> Body:
        """What stays in the load's place. What is hoisted goes to `_ahead`."""
        condition, bare = split_condition(load)
        loops = [stmt for stmt in around if isinstance(stmt, For | While)]
        left = []
        while loops and self._is_invariant(bare, loops):
            left.append(loops.pop())
        certain = condition == TRUE and all(map(_walks_grid, around))
        if not left or load.buffer in self._stored or not (certain or self._flags):
            return (load,)
        whole_grid = not loops and _walks_grid(left[-1])
        span = "the whole grid" if whole_grid else "all rounds of the loops around it"
        self._log.applied("table", f"'{load.array.name}' is fetched once for {span}", load.loc)
        ahead = self._ahead.setdefault(id(left[-1]), [])
        if certain:
            ahead.append(replace(load, body=(Declare(load.buffer), *bare.body)))
            return ()
        loaded = Var(f"{load.array.name}_loaded", BOOL)
        ahead += [Declare(load.buffer), Assign(loaded, FALSE, loc=load.loc)]
        first_time = binary("&&", negate(loaded), condition)
        return (If(first_time, (bare, Assign(loaded, TRUE, loc=load.loc)), loc=load.loc),)

    def _is_invariant(self, load: Transfer, loops: list[For | While]) -> bool:
        """Does the innermost of `loops` leave what the load fetches as it is?"""
        loop = loops[-1]
        counters = {inner.counter for inner in walk([loop]) if isinstance(inner, For)}
        changed = (effects(loop).writes | counters) & effects(load).reads - effects(load).writes
        # What a block reads before it writes anything, no other block may write: that is a race.
        if _walks_grid(loop) and not self._communicates and load.array not in self._written:
            changed -= {load.array}
        return not changed


def _walks_grid(stmt: Stmt) -> bool:
    return isinstance(stmt, For) and stmt.over == "blocks"
