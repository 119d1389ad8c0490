"""How should an array be partitioned, so that the lanes of a pipeline do not queue for it?

One round of a pipelined thread loop makes a fixed set of accesses: one for each lane and each
iteration of the unrolled loops. Along each dimension, such an access is a constant offset plus a
rest that changes from round to round. Accesses with the same rest keep their distance, so their
offsets tell whether they meet in a bank. A bank serves one read and one write in a cycle.

Vitis gives an access a port on every bank that it might use. So if the rest does not fix the bank,
only the lanes of one access share a cycle, and only because we rotate them over the banks.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.scalars.ranges import Interval
from fcuda_py.analyses.symbolic.polynomials import ONE, ZERO, Algebra, Polynomial, terms
from fcuda_py.ir.build import int_value
from fcuda_py.ir.directives import Partition
from fcuda_py.ir.effects import arrays_among, uses
from fcuda_py.ir.expressions import THREAD_IDX, Array, Binary, Cast, Var

_MOST_REGISTERS = 64  # words in a dimension that is partitioned completely


class Position(NamedTuple):
    """Where one access lies along one dimension."""

    offset: int
    period: int  # the rest is a multiple of this; 0 if there is no rest
    reach: Interval  # of the rest
    rest: tuple[object, ...]  # equal for two accesses only if their rests are equal
    steady: bool = True  # all lanes have the same rest

    def bank(self, partition: Partition, extent: int) -> tuple[int, object]:
        """A class of banks that it is known to lie in, and which of them, counted from its rest."""
        if partition.kind == "block":
            depth = -(-extent // partition.banks)
            first, last = ((self.offset + end) // depth for end in self.reach)
            return (first, None) if first == last else (-1, None)
        classes = math.gcd(self.period, partition.banks)
        turns = partition.kind == "complete" or partition.banks.bit_count() == 1
        return (
            self.offset % classes,
            self.offset % partition.banks if turns and self.steady else None,
        )

    def plus(self, other: Position) -> Position:
        period = math.gcd(self.period, other.period)
        return Position(
            self.offset + other.offset,
            period,
            self.reach,
            (self.rest, other.rest),
            self.steady and other.steady,
        )


Element: TypeAlias = tuple[Position, ...]
Sweep: TypeAlias = frozenset[Element]  # one access, as all the lanes make it


@dataclass(frozen=True)
class Round:
    """The accesses that one round of a pipeline makes to one array."""

    reads: frozenset[Sweep]
    writes: frozenset[Sweep]

    @property
    def elements(self) -> set[Element]:
        return {element for sweep in self.reads | self.writes for element in sweep}

    def cycles(self, shape: tuple[int, ...], partitions: Sequence[Partition]) -> int:
        if math.prod(p.banks for p in partitions) >= math.prod(shape) > 0:
            return 1  # registers have no ports
        return max(1, *(_busiest(side, shape, partitions) for side in (self.reads, self.writes)))


def _busiest(
    sweeps: frozenset[Sweep], shape: tuple[int, ...], partitions: Sequence[Partition]
) -> int:
    places = {
        element: [_along(element, p).bank(p, shape[p.dimension]) for p in partitions]
        for element in frozenset().union(*sweeps)
    }
    if any(known < 0 for place in places.values() for known, _ in place):
        return len(places)
    classes = {e: (_moduli(e, partitions), *[known for known, _ in p]) for e, p in places.items()}
    plain, rotated = Counter(classes.values()), Counter[object]()
    for sweep in sweeps:
        most: dict[object, int] = {}
        for (own, _), n in Counter((classes[e], tuple(places[e])) for e in sweep).items():
            most[own] = max(most.get(own, 0), n)
        rotated.update(most)
    worst: dict[object, int] = {}
    for own, count in plain.items():
        worst[own[0]] = max(worst.get(own[0], 0), min(count, rotated[own]))
    return sum(worst.values())


def _moduli(element: Element, partitions: Sequence[Partition]) -> tuple[int, ...]:
    """Classes that are counted by different moduli may always meet."""
    cyclic = (p for p in partitions if p.kind != "block")
    return tuple([math.gcd(_along(element, p).period, p.banks) for p in cyclic])


def _along(access: Element, partition: Partition) -> Position:
    position = access[partition.dimension]
    return position.plus(access[partition.dimension - 1]) if partition.skewed else position


def word_round(array: Array, word: int) -> Round:
    """A wide transfer touches that many neighbours in a row, starting anywhere."""
    anywhere = Position(0, 1, Interval(0, array.size), ("word",))
    rows = (anywhere,) * (len(array.shape) - 1)
    lanes = range(min(word, array.shape[-1]))
    sweep = frozenset((*rows, anywhere._replace(offset=lane)) for lane in lanes)
    return Round(frozenset([sweep]), frozenset())


def round_of(
    accesses: list[Access], axis: Var, start: int, lanes: int, gap: int | None, algebra: Algebra
) -> Round:
    """`lanes` threads run side by side along `axis`, from `start`. All loops are unrolled.

    The lanes are `gap` threads apart. None stands for a gap that the launch decides.
    """
    sides: dict[bool, set[Sweep]] = {False: set(), True: set()}
    for access in accesses:
        counters = {axis: range(start, start + lanes * (gap or 1), gap or 1)}
        for span in access.context.spans:
            counters[span.counter] = range(
                *(int_value(e) or 0 for e in (span.start, span.stop, span.step))
            )
        parts = [
            _Index(algebra.polynomial(i), list(counters), lanes, gap, start, algebra)
            for i in access.index
        ]
        threads, *loops = counters.values()
        for rounds in itertools.product(*loops):
            sweep = (tuple([part.at((t, *rounds)) for part in parts]) for t in threads)
            sides[access.writes].add(frozenset(sweep))
    return Round(frozenset(sides[False]), frozenset(sides[True]))


class _Index:
    """One index, as a function of the lane and the unrolled counters."""

    def __init__(
        self,
        index: Polynomial,
        counters: list[Var],
        lanes: int,
        gap: int | None,
        start: int,
        algebra: Algebra,
    ) -> None:
        atoms = [algebra.polynomial(counter) for counter in counters]
        coefficients = {monomial: c for c, monomial in terms(index)}
        self._offset = coefficients.pop(ONE, 0)
        self._factors = [coefficients.pop(atom, 0) for atom in atoms]
        others = sum((c * monomial for monomial, c in coefficients.items()), ZERO)
        digits = {
            monomial: digit
            for monomial in (coefficients if gap == 1 and start % lanes == 0 else ())
            if (digit := _digit(monomial, counters[0], algebra))
            and math.lcm(digit.base, lanes) in (digit.base, lanes)
        }
        self._digits = [(coefficients[monomial], digit) for monomial, digit in digits.items()]
        self._lanes = lanes
        atoms = [a for m in coefficients if m not in digits for a in algebra.atoms(m)]
        inputs = frozenset().union(*(uses(algebra.meaning(a)) for a in atoms))
        opaque = inputs & algebra.varying - set(counters) - set(THREAD_IDX)
        from_data = bool(opaque or arrays_among(inputs))
        self._tangled = [from_data or counter in inputs for counter in counters]
        self._tangled[0] |= gap is None and self._factors[0] != 0
        stride = lanes if gap == 1 else 1  # of a lane, from round to round
        periods = [c for m, c in coefficients.items() if m not in digits]
        periods += [c * digit.period(lanes) for c, digit in self._digits]
        self._period = math.gcd(self._factors[0] * stride, *periods)
        self._rest = str(others), self._factors[0]
        last = algebra.ranges.of(counters[0]).high // stride * stride
        last = gap - 1 if gap and gap > 1 else last
        low, high = algebra.interval(others)
        sweep = self._factors[0] * last
        self._reach = Interval(low + min(sweep, 0), high + max(sweep, 0))

    def at(self, values: Sequence[int]) -> Position:
        offset = self._offset + sum(f * v for f, v in zip(self._factors, values, strict=True))
        offset += sum(c * digit.of(values[0] % self._lanes) for c, digit in self._digits)
        rest = (*self._rest, *itertools.compress(values, self._tangled))
        steady = not (self._tangled[0] or self._digits)
        return Position(offset, self._period, self._reach, rest, steady)


class _Digit(NamedTuple):
    """`thread / base` or `thread % base`: the lane fixes one part of it, the round another."""

    is_quotient: bool
    base: int

    def of(self, lane: int) -> int:
        return lane // self.base if self.is_quotient else lane % self.base

    def period(self, lanes: int) -> int:
        return max(lanes // self.base, 1) if self.is_quotient else lanes * (self.base > lanes)


def _digit(monomial: Polynomial, thread: Var, algebra: Algebra) -> _Digit | None:
    meaning = algebra.meaning(monomial) if monomial.is_Symbol else None
    while isinstance(meaning, Cast):
        meaning = meaning.operand
    if not isinstance(meaning, Binary) or (amount := int_value(meaning.right) or 0) <= 0:
        return None
    if algebra.polynomial(meaning.left) != algebra.polynomial(thread):
        return None
    base = {"/": amount, "%": amount, ">>": 1 << min(amount, 31), "&": amount + 1}.get(meaning.op)
    is_mask = meaning.op != "&" or (amount + 1).bit_count() == 1
    return _Digit(meaning.op in ("/", ">>"), base) if base and is_mask else None


@lru_cache(maxsize=256)  # the tuner's designs differ little
def best_partitions(
    shape: tuple[int, ...], rounds: tuple[Round, ...], most: int
) -> tuple[Partition, ...]:
    """The fewest banks, up to `most`, with which the rounds take the fewest cycles."""

    @cache
    def cycles(choice: tuple[Partition, ...]) -> int:
        return sum(one.cycles(shape, choice) for one in rounds)

    def banks(choice: tuple[Partition, ...]) -> int:
        return math.prod(p.banks for p in choice)

    def improving(choices: Iterable[tuple[Partition, ...]]) -> list[tuple[Partition, ...]]:
        """Those that are faster than all with fewer banks."""
        kept: list[tuple[Partition, ...]] = [()]
        for choice in sorted(choices, key=banks):
            if banks(choice) > most or cycles(kept[-1]) == len(rounds):
                break
            kept += [choice] * (cycles(choice) < cycles(kept[-1]))
        return kept

    alone = [improving((p,) for p in _options(shape, d, rounds)) for d in range(len(shape))]
    together = [tuple(itertools.chain(*choice)) for choice in itertools.product(*alone)]
    registers = tuple(Partition(d, "complete", n) for d, n in enumerate(shape) if n > 1)
    skews = (n for n in (4, 8, 16, 32, 64) if len(shape) > 1 and shape[-1] % n == 0)
    skewed = [(Partition(len(shape) - 1, "cyclic", n, skewed=True),) for n in skews]
    return improving([*together, *skewed, *[registers] * (max(shape) <= _MOST_REGISTERS)])[-1]


def _options(
    shape: tuple[int, ...], dimension: int, rounds: Iterable[Round]
) -> Iterator[Partition]:
    extent = shape[dimension]
    each = [{element[dimension] for element in one.elements} for one in rounds]
    if all(len(positions) < 2 for positions in each):
        return
    if 1 < extent <= _MOST_REGISTERS:
        yield Partition(dimension, "complete", extent)
    periods = {position.period for positions in each for position in positions if position.period}
    for banks in range(2, min(extent, _MOST_REGISTERS + 1)):
        # Otherwise finding the bank would take a divider.
        if banks.bit_count() == 1 or any(period % banks == 0 for period in periods):
            yield Partition(dimension, "cyclic", banks)
    # Lanes with a gap between them each sweep a stretch of their own.
    reaches = {position.reach for positions in each for position in positions if position.period}
    stretches = {-(-extent // (reach.high - reach.low + 1)) for reach in reaches}
    for banks in sorted({2, 4, *stretches} - {1}):
        if extent > banks * 2 or (banks in stretches and extent > banks):
            yield Partition(dimension, "block", banks)
