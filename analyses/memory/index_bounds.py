"""Which short stretch of an array holds all that an access can touch, whatever the data?

An index is a base that is the same throughout its region, plus parts that vary. Each of those is
bounded by its type and by the operations that made it: a byte lies below 256, and `key & 63` below
64. Unlike a tile, the stretch need not be touched, or even exist: it must not be fetched blindly.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.memory.delinearise import linear_index
from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, constant_of
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.ir.build import cast, const, flat_index
from fcuda_py.ir.effects import effects_of, own_writes, reads_memory, uses
from fcuda_py.ir.expressions import BLOCK_IDX, THREAD_IDX, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, substitute, walk
from fcuda_py.ir.statements import Assign, Body, For, Threads
from fcuda_py.ir.types import I32, I64

LONGEST_INDEX_RANGE = 4096  # elements; a longer one counts as unknown
_MOST_ASSIGNMENTS = 4  # that are looked through


@dataclass(frozen=True)
class IndexRange:
    """The elements from `base + low` to `base + high`, both included, counted row by row."""

    base: Expr
    low: int
    high: int

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    def element(self, place: Expr) -> Expr:
        """The array's index for a place in the stretch."""
        return self.base + cast(place, self.base.type) + self.low

    def place(self, index: Expr) -> Expr:
        """The reverse of `element`."""
        return cast(cast(index, self.base.type) - self.base, I32) - self.low

    def is_apart_from(self, other: IndexRange) -> bool:
        """Is it certain that the two share no element?"""
        return self.base == other.base and (self.high < other.low or other.high < self.low)


class IndexRanges:
    """Bounds the indices of one kernel."""

    def __init__(self, kernel: Kernel) -> None:
        self._algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))
        writes = Counter(symbol for stmt in walk(kernel.body) for symbol in own_writes(stmt))
        assigns = find(find(kernel.body, Threads), Assign)
        self._only = {a.target: a.value for a in assigns if writes[a.target] == 1}
        self._reaches = kernel.reaches
        self._regular = {*THREAD_IDX, *(loop.counter for loop in find(kernel.body, For))}

    def of(self, accesses: list[Access], changing: Live) -> IndexRange | None:
        """A short stretch for accesses to one array, whose base uses nothing `changing`."""
        choices = [_hull(map(bound, accesses)) for bound in (self._from_start, self._from_base)]
        fitting = [
            reach
            for reach in choices
            if reach and reach.size <= LONGEST_INDEX_RANGE and changing.isdisjoint(uses(reach.base))
        ]
        return min(fitting, key=lambda reach: reach.size, default=None)

    def follows_data(self, access: Access) -> bool:
        """Does its index depend on more than the thread and the loop counters?"""
        index = self._index(access)
        return reads_memory(index) or bool(uses(index) & self._algebra.varying - self._regular)

    def steps_with(self, access: Access, axis: Var) -> bool:
        """Is its element the next one in the next thread along `axis`?"""
        return self.runs_along(access, axis) and not self.follows_data(access)

    def runs_along(self, access: Access, axis: Var) -> bool:
        """Like `steps_with`, from a start that data may choose."""
        linear = linear_index(self._index(access), self._algebra)
        return bool(linear and linear.has_unit_stride(axis))

    def moves_with(self, access: Access, axis: Var) -> bool:
        """Is its index a multiple of `axis`, plus parts that do not depend on that or on data?"""
        whole = self._algebra.polynomial(self._index(access))
        meanings = map(self._algebra.meaning, self._algebra.atoms(whole))
        own = [meaning for meaning in meanings if axis in uses(meaning)]
        return own == [axis] and not self.follows_data(access)

    def _from_start(self, access: Access) -> IndexRange:
        """Bounds counted from element 0. Only a pointer may have elements below that."""
        low, high = self._algebra.ranges.of(self._index(access))
        if reach := self._reaches.get(access.array):
            low, high = (min(max(end, reach[0]), reach[1]) for end in (low, high))
        if size := access.array.size:
            low, high = (min(max(end, 0), size - 1) for end in (low, high))
        return IndexRange(const(0), low, high)

    def _from_base(self, access: Access) -> IndexRange | None:
        """Bounds counted from the uniform part of the index."""
        algebra, index = self._algebra, self._index(access)
        linear = linear_index(index, algebra)
        if not linear or (strides := linear.constant_strides()) is None:
            return None
        low = high = offset = constant_of(linear.base)
        for value, stride in strides.items():
            ends = [stride * end for end in algebra.ranges.of(value)]
            low, high = low + min(ends), high + max(ends)
        if not algebra.is_exact(index):  # its low 32 bits are enough to find the element
            return IndexRange(algebra.wrapping(linear.base - offset, I32), low, high)
        base = algebra.expression(linear.base - offset, I64 if index.type.bits == 64 else I32)
        return IndexRange(base, low, high)

    def _index(self, access: Access) -> Expr:
        """The flat index, with the loads behind it. Those may be stale, but not their bounds."""
        index = flat_index(access.index, access.array.shape)
        for _ in range(_MOST_ASSIGNMENTS):
            index = substitute(index, self._only)
        return index


def _hull(reaches: Iterable[IndexRange | None]) -> IndexRange | None:
    first, *others = reaches
    for other in others:
        if not (first and other and first.base == other.base):
            return None
        first = IndexRange(first.base, min(first.low, other.low), max(first.high, other.high))
    return first


def changed_by(body: Body) -> Live:
    """The symbols that `body` assigns, loop counters included."""
    return effects_of(body).writes | {loop.counter for loop in find(body, For)}


def changed_by_grid(kernel: Kernel) -> Live:
    """The symbols that may differ from block to block."""
    counts = [count for count, _ in kernel.merging.present.values()] if kernel.merging else []
    return changed_by((*counts, *kernel.body)) | set(BLOCK_IDX)
