"""Bound the data that a region touches, by moving long loops out of it in strips.

    threads { for (k < n) A }   =>   for (k0 < n; k0 += 64) threads { for (j < min(64, n - k0)) A }

A strip is as long as the tiles allow. A loop that already takes the block a step at a time, as a
grid-stride loop does, moves out whole.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.memory.accesses import Access, Span, find_accesses
from fcuda_py.analyses.memory.addresses import address_of
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, terms
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, distance, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import expressions, map_bodies
from fcuda_py.ir.statements import Assign, Body, For, If, Stmt, Threads
from fcuda_py.ir.types import I64, U32, U64
from fcuda_py.transforms.common.cut_regions import cut_regions, with_cut
from fcuda_py.transforms.common.simplify import simplify

_STRIP_LENGTHS = (256, 128, 64, 32, 16, 8, 4)
_DEEPEST_NEST = 4
_SPARSEST = 4  # elements of a tile for each one that is touched


def strip_mine(kernel: Kernel, log: Log, largest_tile: int, longest_strip: int) -> Kernel:
    """Move out of their regions the uniform loops whose tiles would exceed `largest_tile`."""
    for _ in range(_DEEPEST_NEST):  # a loop can move out only once those around it have
        miner = _StripMiner(kernel, largest_tile, longest_strip, log)
        cut = cut_regions(kernel, miner.place_cuts)
        if not miner.changed:
            break
        kernel = simplify(cut)
    return kernel


class _StripMiner:
    def __init__(self, kernel: Kernel, largest_tile: int, longest_strip: int, log: Log) -> None:
        self._algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))
        self._threads, self._largest, self._log = kernel.threads, largest_tile, log
        self._lengths = [length for length in _STRIP_LENGTHS if length <= longest_strip]
        self.changed = False

    def place_cuts(self, region: Threads, known: Definitions) -> Body:
        return self._body(region.body, known)

    def _body(self, body: Body, known: Definitions) -> Body:
        known, result = known.copy(), []
        for stmt in body:
            result.append(self._mined(stmt, known))
            known.step(stmt)
        return tuple(result)

    def _mined(self, stmt: Stmt, known: Definitions) -> Stmt:
        """Put a cut in a loop whose footprint is too large, strip-mining it where that helps."""
        if isinstance(stmt, If):
            return map_bodies(stmt, lambda inner: self._body(inner, known))
        if not isinstance(stmt, For):
            return stmt
        start, stop, step = map(known.close, expressions(stmt))
        if not all(map(self._algebra.is_uniform, (start, stop, step))):
            return stmt
        accesses = [a for a in find_accesses((stmt,), known) if a.array.space is Space.GLOBAL]
        if all(self._fits(access, None) for access in accesses):
            return stmt
        self.changed = True
        loop = replace(stmt, start=start, stop=stop, step=step)
        lengths = self._lengths if int_value(step) == 1 else []
        strip = next((n for n in lengths if all(self._fits(a, n) for a in accesses)), None)
        if strip is None:
            message = "each round of this loop has bursts of its own"
            self._log.applied("strip-mine", message, loop.loc)
            return with_cut(loop)
        self._log.applied("strip-mine", f"this loop runs in strips of {strip}", loop.loc)
        return with_cut(self._in_strips(loop, strip))

    def _in_strips(self, loop: For, strip: int) -> For:
        """Make a nest of the loop, in which no step overflows though it may end at `INT_MAX`."""
        counter, start, stop = loop.counter, loop.start, loop.stop
        type, (low, high) = counter.type, self._algebra.ranges.of(counter)
        has_room = high - min(low, 0) + strip <= type.max
        first = Var(f"{counter.name}_strip", type if has_room else I64 if type.bits == 32 else U64)
        origin: Expr = const(0, first.type)
        if type.bits == 64 and not has_room:  # no type is wider, so count from 0
            origin, start, stop = cast(start, U64), origin, distance(start, stop)
        start, stop = cast(start, first.type), cast(stop, first.type)
        left = stop - first
        length = binary("min", cast(left, U32) if first.type.bits > type.bits else left, strip)
        offset = Var(f"{counter.name}_in_strip", type)
        place = cast(origin + first, type) + offset
        body = (Assign(counter, place, loc=loop.loc), *loop.body)
        inner = For(offset, const(0, type), cast(length, type), loop.step, body, loop.name)
        step, name = const(strip, first.type), f"{counter.name}_strips"
        return For(first, start, stop, step, (replace(inner, loc=loop.loc),), name, loc=loop.loc)

    def _fits(self, access: Access, strip: int | None) -> bool:
        """Is its tile small enough with the outermost loop cut to `strip`? Or past helping?"""
        try:
            address = address_of(access, self._algebra)
        except Unknown:  # tile_accesses says why it gets no tile
            return True
        spans = [span for span in access.context.spans if span.counter in uses(access.index[0])]
        if not all(self._algebra.is_uniform(span.step) for span in spans) or not spans:
            return True
        if any(int_value(span.step) is None for span in spans):
            return False
        box, count = 1, self._threads
        for span in spans:
            count *= self._trip_count(span, access, strip)
        for coordinate in address.coordinates:
            width = 1
            for factor, atom in terms(coordinate):
                low, high = self._algebra.interval(atom)
                own = [s for s in spans if s.counter in uses(self._algebra.meaning(atom))]
                reach = (
                    sum(self._trip_count(s, access, strip) - 1 for s in own) if own else high - low
                )
                if self._algebra.meaning(atom) not in self._algebra.varying:
                    reach += self._threads
                width += abs(factor) * min(high - low, reach)
            box *= width
        return min(box, count * _SPARSEST) <= self._largest

    def _trip_count(self, span: Span, access: Access, strip: int | None) -> int:
        """An upper bound on the loop's trip count, with the outermost loop cut to `strip`."""
        if strip and span is access.context.spans[0]:
            return strip
        low, high = self._algebra.ranges.of(span.counter)
        length = self._algebra.polynomial(span.stop) - self._algebra.polynomial(span.start)
        return max(1, min(high - low + 1, self._algebra.interval(length).high))
