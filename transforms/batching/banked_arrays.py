"""Feed a vector's lanes from the shared arrays, without two of them meeting in a bank.

Element j of member k lies in the bank j % 16 or, if the array is skewed, in (j + k) % 16. Lanes
across threads then need a constant stride, and take turns unless it is odd. Lanes across blocks
need only agree on j, whatever it is. Where they do not, as where data decides j, each member may
have a bank to itself.

    lanes { a[t] += a[t - s] }
      =>   banks { read a }  banks { read a's copy }  lanes { compute }  banks { write both }

The lanes themselves see only registers. A copy of the array serves each further read in a cycle.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.hardware.memory import LUTRAM_WORDS
from fcuda_py.ir.build import (
    Code,
    binary,
    cast,
    const,
    flat_index,
    negate,
    power_of_two,
    registers,
    select,
    unrolled,
    when,
)
from fcuda_py.ir.directives import Partition, Storage
from fcuda_py.ir.effects import effects_of, reads_memory, uses
from fcuda_py.ir.expressions import (
    FALSE,
    THREAD_IDX,
    TRUE,
    Array,
    Expr,
    Load,
    Space,
    Var,
)
from fcuda_py.ir.rewrite import (
    map_expressions,
    map_operands,
    rewrite_expression,
)
from fcuda_py.ir.statements import Assign, Body, Declare, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, U32
from fcuda_py.transforms.batching.strides import stride_along
from fcuda_py.transforms.batching.sweeps import MEMBERS, Sweep, at, speculated


class Place(NamedTuple):
    """An element of a member's own copy of a shared array, by its flat position."""

    array: Array
    position: Expr

    @staticmethod
    def of(array: Array, index: tuple[Expr, ...]) -> Place:
        return Place(
            array, cast(flat_index(index[1:] or (const(0),), array.shape[1:] or (1,)), I32)
        )


@dataclass(frozen=True)
class Demand:
    """The distinct places that each lane of a vector reads and writes, with their strides."""

    sweep: Sweep
    reads: dict[Place, int]
    writes: dict[Place, int]
    irregular: set[Array]  # with a stride that is not known, so each lane makes its own accesses
    apart: frozenset[Array]  # those of them whose members each have a bank to themselves

    def _turns(self, array: Array, writes: bool) -> int:
        """How often a vector needs the array's banks. With an even stride, lanes take turns."""
        places = self.writes if writes else self.reads
        strides = [stride for place, stride in places.items() if place.array is array]
        if self.sweep.across == MEMBERS or array in self.irregular:
            return len(strides)
        return sum(math.gcd(n, self.sweep.lanes) if n or writes else 1 for n in strides)

    def _cycles_each(self, array: Array) -> int:
        is_free = array in self.apart and self.sweep.across == MEMBERS
        return self.sweep.lanes if array in self.irregular and not is_free else 1

    @property
    def is_serial(self) -> bool:
        """Do the lanes go to some array one after another?"""
        return any(self._cycles_each(array) > 1 for array in self.irregular)

    def interval(self, copies: int) -> int:
        """The cycles that the busiest array needs, if each may have so many copies."""
        busy = (
            max(-(-self._turns(a, False) // copies), self._turns(a, True)) * self._cycles_each(a)
            for a in {place.array for place in self.reads | self.writes}
        )
        return max(busy, default=1)

    def copies_for(self, array: Array, interval: int) -> int:
        """The fewest copies of the array that serve its reads in so many cycles."""
        return -(-self._turns(array, False) // (interval // self._cycles_each(array)))


def demand_of(
    body: Body, known: Definitions, sweep: Sweep, apart: frozenset[Array], algebra: Algebra
) -> Demand:
    """What the sweep's vectors ask of the shared arrays."""
    demand, changing = Demand(sweep, {}, {}, set(), apart), effects_of(body).writes
    for access in (a for a in find_accesses(body, known) if a.array.space is Space.SHARED):
        if access.index[0] != cast(THREAD_IDX[MEMBERS], I32):
            raise Unknown(f"the blocks of a group would share '{access.array.name}'")
        place, stride = Place.of(access.array, access.index), None
        is_settled = not reads_memory(place.position) and changing.isdisjoint(uses(place.position))
        if sweep.lanes > 1 and is_settled and access.array not in apart:
            stride = stride_along(place.position, sweep.across, sweep.lanes, algebra)
        if not stride or (stride.step and sweep.across == MEMBERS):
            demand.irregular.add(access.array)
        (demand.writes if access.writes else demand.reads)[place] = stride.step if stride else 0
    return demand


class Layout(Enum):
    """What decides an element's bank."""

    CYCLIC = auto()  # its position
    SKEWED = auto()  # its position plus its member
    APART = auto()  # its member


class BankedArray:
    """The memories of one shared array: equal copies, each of rows by banks."""

    def __init__(self, array: Array, banks: int, copies: int, layout: Layout) -> None:
        members = array.shape[0]
        self.banks, self._layout = banks, layout
        self._rows_each = -(-array.size // members // banks)
        shape = members * self._rows_each, banks
        if layout is Layout.APART:
            shape = array.size // banks, banks
        self._size = array.size // members
        names = [array.name, *(f"{array.name}_copy" for _ in range(1, copies))]
        self.copies = [replace(array, name=name, shape=shape) for name in names]

    def declaration(self, copy: Array, is_sliced: bool) -> Declare:
        """If it `is_sliced`, each bank of the copy is several that are short enough for LUTRAM."""
        slices = -(-copy.shape[0] // LUTRAM_WORDS) if is_sliced else 1
        splits = Partition(0, "cyclic", power_of_two(slices)), Partition(1, "complete", self.banks)
        return Declare(copy, Storage(tuple(split for split in splits if split.banks > 1)))

    def row(self, member: Expr, position: Expr) -> Expr:
        return member * self._rows_each + (position >> self.banks.bit_length() - 1)

    def any_row(self, member: Expr, position: Expr) -> Expr:
        """The same, but within the array also for a lane that has no use for it."""
        row, rows = self.row(member, position), self.copies[0].shape[0]
        if rows.bit_count() == 1:
            return row & (rows - 1)
        return cast(binary("min", cast(row, U32), rows - 1), I32)

    def unwrapped_bank(self, member: Expr, position: Expr) -> Expr:
        """The element's bank, before it is taken modulo their number."""
        return position + member if self._layout is Layout.SKEWED else position

    def index(self, member: Expr, position: Expr) -> tuple[Expr, Expr]:
        if self._layout is Layout.APART:
            earlier = member >> self.banks.bit_length() - 1
            return earlier * self._size + position, member & (self.banks - 1)
        return self.row(member, position), self.unwrapped_bank(member, position) & (self.banks - 1)


def with_own_accesses(body: Body, known: Definitions, arrays: dict[Array, BankedArray]) -> Body:
    """A lane's body, in which it goes to these arrays' memories by itself."""
    member, ports = cast(THREAD_IDX[MEMBERS], I32), _ReadPorts(arrays)

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt | Body:
        def in_load(node: Expr) -> Expr:
            if not (isinstance(node, Load) and node.array in arrays):
                return node
            copy = ports.copy_for(Place.of(node.array, tuple(map(known.close, node.index))))
            position = Place.of(node.array, node.index).position
            return Load(copy, arrays[node.array].index(member, position))

        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))
        if not (isinstance(stmt, Store) and stmt.array in arrays):
            return stmt
        code, banked = Code(), arrays[stmt.array]
        position = code.let("position", Place.of(stmt.array, stmt.index).position)
        index, value = banked.index(member, position), code.let("value", stmt.value)
        return *code, *(Store(copy, index, value, loc=stmt.loc) for copy in banked.copies)

    return rewrite_known(body, in_statement, known)


class _ReadPorts:
    """Deals the places that a region reads to the copies of their arrays."""

    def __init__(self, arrays: dict[Array, BankedArray]) -> None:
        self._arrays, self._dealt = arrays, dict[tuple[Place, int], Array]()

    def copy_for(self, place: Place, turn: int = 0) -> Array:
        copies, earlier = self._arrays[place.array].copies, self._dealt
        number = sum(other.array is place.array for other, _ in earlier)
        return earlier.setdefault((place, turn), copies[number % len(copies)])


class Vector:
    """One iteration of a sweep: the code before and after its lanes, and what they access."""

    def __init__(
        self,
        sweep: Sweep,
        coordinates: list[Expr],
        lane: Var,
        arrays: dict[Array, BankedArray],
        algebra: Algebra,
    ) -> None:
        self._sweep, self._lane, self._arrays, self._algebra = sweep, lane, arrays, algebra
        self._first = sweep.thread(coordinates, const(0))
        self._member = cast(self._first[THREAD_IDX[MEMBERS]], I32)
        self.before, self.after = Code(), Code()
        self._ports = _ReadPorts(arrays)
        self._read: dict[Place, Expr] = {}
        self._written: dict[Place, tuple[Array, Array]] = {}  # values, and whether each is set
        self._starts: dict[Place, Expr] = {}
        self._strides: dict[Place, int] = {}

    def on_registers(self, body: Body, known: Definitions, demand: Demand) -> Body:
        """A lane's body, in which registers stand in for the shared arrays."""
        self._strides = demand.reads | demand.writes

        # `known` must follow the source's statements, to give the closed forms of `demand`.
        def in_body(body: Body, known: Definitions) -> Body:
            result: list[Stmt] = []
            for stmt in body:
                new = map_expressions(stmt, lambda expr: in_expression(expr, known))
                if isinstance(new, If):
                    sides = in_body(new.then, known.copy()), in_body(new.otherwise, known.copy())
                    result.append(If(new.condition, *sides, loc=new.loc))
                elif isinstance(new, Store) and new.array in self._arrays:
                    place = Place.of(new.array, tuple(map(known.close, new.index)))
                    result += (replace(s, loc=new.loc) for s in self._store(place, new.value))
                else:
                    result.append(new)
                known.step(stmt)
            return tuple(result)

        def in_expression(expr: Expr, known: Definitions) -> Expr:
            if isinstance(expr, Load) and expr.array in self._arrays:
                return self._load(Place.of(expr.array, tuple(map(known.close, expr.index))))
            return map_operands(expr, lambda part: in_expression(part, known))

        return in_body(body, known.copy())

    def _load(self, place: Place) -> Expr:
        """What the memory held, unless the lane has stored to that element since."""
        if place not in self._read:
            self._read[place] = self._fetch(place)
        value, lane = self._read[place], (self._lane,)
        for is_same, (values, marks) in self._aliases(place):
            value = select(binary("&&", Load(marks, lane), is_same), Load(values, lane), value)
        return value

    def _store(self, place: Place, value: Expr) -> Body:
        """Keep the value for the lane, in place of any that it kept for that element before."""
        if place not in self._written:
            self._written[place] = self._write_back(place)
        (values, marks), lane = self._written[place], (self._lane,)
        stale = [
            Store(others, lane, binary("&&", Load(others, lane), negate(is_same)))
            for is_same, (_, others) in self._aliases(place)
            if others is not marks
        ]
        return Store(values, lane, value), Store(marks, lane, TRUE), *stale

    def _aliases(self, place: Place) -> Iterable[tuple[Expr, tuple[Array, Array]]]:
        """The stores so far that may be to this element, each with the test of whether it is."""
        polynomial = self._algebra.polynomial
        for other, kept in self._written.items():
            if other.array is place.array:
                gap = as_number(polynomial(other.position) - polynomial(place.position))
                if gap is None:
                    yield binary("==", speculated(other.position), place.position), kept
                elif gap == 0:
                    yield TRUE, kept

    def _start(self, place: Place) -> Expr:
        """The position in the first lane."""
        if place not in self._starts:
            start = at(speculated(place.position), self._first)
            self._starts[place] = self.before.let(f"{place.array.name}_at", start)
        return self._starts[place]

    def _first_bank(self, place: Place) -> Expr:
        """The bank of the first lane: a constant, if its alignment tells."""
        banked = self._arrays[place.array]
        first = banked.unwrapped_bank(self._member, at(place.position, self._first))
        bank = alignment_of(self._algebra.polynomial(first)).modulo(banked.banks)
        if bank is None:
            return banked.unwrapped_bank(self._member, self._start(place))
        return const(bank)

    def _bank_step(self, place: Place) -> int:
        return 1 if self._sweep.across == MEMBERS else self._strides[place]

    def _lanes_in_turn(self, place: Place) -> int:
        """How many neighbouring lanes lie in different banks."""
        banks = self._arrays[place.array].banks
        return banks // math.gcd(self._bank_step(place), banks)

    def _turns(self, place: Place) -> range:
        return range(-(-self._sweep.lanes // self._lanes_in_turn(place)))

    def _each_bank(
        self, place: Place, turn: int, visit: Callable[[Var, Var, Expr, Expr], Body]
    ) -> Stmt:
        """`visit` for each bank in a turn, with the lane that it serves and that lane's element."""
        bank, lane, banks = Var("bank", I32), Var("lane", I32), self._arrays[place.array].banks
        count = self._lanes_in_turn(place)
        gap = banks // count  # between the banks that are used
        ahead, inverse = (
            bank - self._first_bank(place),
            pow(self._bank_step(place) // gap, -1, count),
        )
        served = ((ahead >> gap.bit_length() - 1) * inverse & (count - 1)) + turn * count
        member = self._member + lane if self._sweep.across == MEMBERS else self._member
        position = self._start(place) + lane * self._strides[place]
        is_used = binary("==", ahead & (gap - 1), 0)
        body = when(is_used, Assign(lane, served), *visit(bank, lane, member, position))
        return unrolled(bank, banks, body, "banks")

    def _fetch(self, place: Place) -> Expr:
        """Read the place for all lanes, and return a lane's value."""
        banked, name = self._arrays[place.array], f"{place.array.name}_read"
        bank = (self._lane * self._bank_step(place) + self._first_bank(place)) & (banked.banks - 1)
        if self._bank_step(place) == 0:
            row = banked.any_row(self._member, self._start(place))
            return self.before.let(name, Load(self._ports.copy_for(place), (row, bank)))
        turns = self._turns(place)
        read, declaration = registers(name, place.array.type, (len(turns) * banked.banks,))
        self.before.append(declaration)

        def fetch(turn: int, bank: Var, lane: Var, member: Expr, position: Expr) -> Body:
            word = Load(self._ports.copy_for(place, turn), (banked.any_row(member, position), bank))
            return (Store(read, (bank + turn * banked.banks,), word),)

        self.before += [self._each_bank(place, turn, partial(fetch, turn)) for turn in turns]
        own_turn = self._lane / self._lanes_in_turn(place) if turns[1:] else const(0)
        return Load(read, (own_turn * banked.banks + bank,))

    def _write_back(self, place: Place) -> tuple[Array, Array]:
        """Write the place for all lanes, from the registers that are returned."""
        banked, array, i = self._arrays[place.array], place.array, Var("lane", I32)
        values, of_values = registers(f"{array.name}_new", array.type, (banked.banks,))
        marks, of_marks = registers(f"{array.name}_set", BOOL, (banked.banks,))
        idle = Store(marks, (i,), FALSE), Store(values, (i,), const(0, array.type))
        self.before += of_values, of_marks, unrolled(i, banked.banks, idle, "idle")

        def write(bank: Var, lane: Var, member: Expr, position: Expr) -> Body:
            index, value = (banked.row(member, position), bank), Load(values, (lane,))
            return when(Load(marks, (lane,)), *(Store(c, index, value) for c in banked.copies))

        self.after += [self._each_bank(place, turn, write) for turn in self._turns(place)]
        return values, marks
