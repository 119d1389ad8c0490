"""How should an array be partitioned, so that the lanes of a pipeline do not queue for it?

One round of a pipelined thread loop makes a fixed set of accesses: one for each lane and each
iteration of the unrolled loops. Along each dimension, such an access is a constant offset plus a
rest that changes from round to round. Accesses with the same rest keep their distance, so their
offsets tell whether they meet in a bank; accesses with different rests may always meet. A bank
serves one read and one write in a cycle.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fcuda_py.analyses.accesses import Access
from fcuda_py.analyses.polynomials import ONE, ZERO, Algebra, Polynomial, terms
from fcuda_py.analyses.ranges import Interval
from fcuda_py.ir.build import int_value
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import arrays_among, uses
from fcuda_py.ir.expressions import THREAD_IDX, Array, Var

_MOST_REGISTERS = 64  # words in a dimension that is partitioned completely


@dataclass(frozen=True)
class Position:
    """Where one access lies along one dimension."""

    offset: int
    period: int  # the rest is a multiple of this; 0 if there is no rest
    reach: Interval  # of the rest
    rest: tuple[object, ...]  # equal for two accesses only if their rests are equal

    def bank(self, partition: Partition, extent: int) -> tuple[object, int]:
        """The bank is the number, counted from a start that only its equals are known to share."""
        if partition.kind == "block":
            depth = -(-extent // partition.banks)
            first, last = ((self.offset + end) // depth for end in self.reach)
            return (None, first) if first == last else ("any", 0)
        start = None if self.period % partition.banks == 0 else self.rest
        return start, self.offset % partition.banks

    def plus(self, other: Position) -> Position:
        period = math.gcd(self.period, other.period)
        return Position(self.offset + other.offset, period, self.reach, (self.rest, other.rest))


@dataclass(frozen=True)
class Round:
    """The accesses that one round of a pipeline makes to one array."""

    reads: frozenset[tuple[Position, ...]]
    writes: frozenset[tuple[Position, ...]]

    def cycles(self, array: Array, partitions: Sequence[Partition]) -> int:
        if math.prod(p.banks for p in partitions) >= array.size > 0:
            return 1  # registers have no ports
        return max(1, *(_busiest(side, array, partitions) for side in (self.reads, self.writes)))


def _busiest(
    accesses: frozenset[tuple[Position, ...]], array: Array, partitions: Sequence[Partition]
) -> int:
    groups: defaultdict[tuple[object, ...], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for access in accesses:
        banks = [_along(access, p).bank(p, array.shape[p.dimension]) for p in partitions]
        groups[tuple([start for start, _ in banks])][tuple([bank for _, bank in banks])] += 1
    return sum(max(group.values()) for group in groups.values())


def _along(access: tuple[Position, ...], partition: Partition) -> Position:
    position = access[partition.dimension]
    return position.plus(access[partition.dimension - 1]) if partition.skewed else position


def word_round(array: Array, word: int) -> Round:
    """A wide transfer touches that many neighbours in a row, starting anywhere."""
    anywhere = Position(0, 1, Interval(0, array.size), ("word",))
    rows = (anywhere,) * (len(array.shape) - 1)
    lanes = range(min(word, array.shape[-1]))
    return Round(frozenset((*rows, replace(anywhere, offset=lane)) for lane in lanes), frozenset())


def round_of(
    accesses: list[Access], axis: Var, start: int, lanes: int, gap: int | None, algebra: Algebra
) -> Round:
    """`lanes` threads run side by side along `axis`, from `start`. All loops are unrolled.

    The lanes are `gap` threads apart. None stands for a gap that the launch decides.
    """
    sides: dict[bool, set[tuple[Position, ...]]] = {False: set(), True: set()}
    for access in accesses:
        counters = {axis: range(start, start + lanes * (gap or 1), gap or 1)}
        for span in access.context.spans:
            counters[span.counter] = range(
                *(int_value(e) or 0 for e in (span.start, span.stop, span.step))
            )
        parts = [
            _Index(algebra.polynomial(i), list(counters), lanes, gap, algebra) for i in access.index
        ]
        for values in itertools.product(*counters.values()):
            sides[access.writes].add(tuple([part.at(values) for part in parts]))
    return Round(frozenset(sides[False]), frozenset(sides[True]))


class _Index:
    """One index, as a function of the lane and the unrolled counters."""

    def __init__(
        self, index: Polynomial, counters: list[Var], lanes: int, gap: int | None, algebra: Algebra
    ) -> None:
        atoms = [algebra.polynomial(counter) for counter in counters]
        coefficients = {monomial: c for c, monomial in terms(index)}
        self._offset = coefficients.pop(ONE, 0)
        self._factors = [coefficients.pop(atom, 0) for atom in atoms]
        others = sum((c * monomial for monomial, c in coefficients.items()), ZERO)
        inputs = frozenset().union(*(uses(algebra.meaning(a)) for a in algebra.atoms(others)))
        opaque = inputs & algebra.varying - set(counters) - set(THREAD_IDX)
        from_data = bool(opaque or arrays_among(inputs))
        self._tangled = [from_data or counter in inputs for counter in counters]
        self._tangled[0] |= gap is None and self._factors[0] != 0
        stride = lanes if gap == 1 else 1  # of a lane, from round to round
        self._period = math.gcd(self._factors[0] * stride, *coefficients.values())
        self._rest = str(others), self._factors[0]
        last = algebra.ranges.of(counters[0]).high // stride * stride
        last = gap - 1 if gap and gap > 1 else last
        low, high = algebra.interval(others)
        sweep = self._factors[0] * last
        self._reach = Interval(low + min(sweep, 0), high + max(sweep, 0))

    def at(self, values: Sequence[int]) -> Position:
        offset = self._offset + sum(f * v for f, v in zip(self._factors, values, strict=True))
        rest = (*self._rest, *itertools.compress(values, self._tangled))
        return Position(offset, self._period, self._reach, rest)


def best_partitions(array: Array, rounds: list[Round], most: int) -> tuple[Partition, ...]:
    """The fewest banks, up to `most`, with which the rounds take the fewest cycles."""
    if all(r.cycles(array, ()) == 1 for r in rounds):
        return ()
    options = [list(_options(array, d, rounds)) for d in range(len(array.shape))]
    choices = [tuple(filter(None, choice)) for choice in itertools.product(*options)]
    choices = [
        choice for choice in choices if len(choice) == 1 or not any(p.skewed for p in choice)
    ]
    choices.sort(
        key=lambda choice: (math.prod(p.banks for p in choice), any(p.skewed for p in choice))
    )
    best, fewest = choices[0], math.inf
    for choice in choices:
        if math.prod(p.banks for p in choice) > most or fewest == len(rounds):
            break
        if (cycles := sum(r.cycles(array, choice) for r in rounds)) < fewest:
            best, fewest = choice, cycles
    return best


def _options(array: Array, dimension: int, rounds: list[Round]) -> Iterator[Partition | None]:
    yield None
    extent = array.shape[dimension]
    positions = {access[dimension] for r in rounds for access in r.reads | r.writes}
    if 1 < extent <= _MOST_REGISTERS:
        yield Partition(dimension, "complete", extent)
    periods = {position.period for position in positions if position.period}
    for banks in range(2, min(extent, _MOST_REGISTERS + 1)):
        # Otherwise finding the bank would take a divider.
        if banks.bit_count() == 1 or any(period % banks == 0 for period in periods):
            yield Partition(dimension, "cyclic", banks)
    if 0 < dimension == len(array.shape) - 1:
        skews = (banks for banks in (4, 8, 16, 32, 64) if extent % banks == 0)
        yield from (Partition(dimension, "cyclic", banks, skewed=True) for banks in skews)
    # Lanes with a gap between them each sweep a stretch of their own.
    stretches = {-(-extent // (p.reach.high - p.reach.low + 1)) for p in positions if p.period}
    for banks in sorted({2, 4, *stretches} - {1}):
        if extent > banks * 2 or (banks in stretches and extent > banks):
            yield Partition(dimension, "block", banks)
