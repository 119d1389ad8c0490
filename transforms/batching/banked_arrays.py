"""Feed a vector's lanes from the shared arrays, without two of them meeting in a bank.

Element j of member k lies in the bank j % 16 or, if the array is skewed, in (j + k) % 16. Lanes
across threads then need an odd stride. Lanes across blocks need only agree on j, whatever it is.

    lanes { a[t] += a[t - s] }
      =>   banks { read a }  banks { read a's copy }  lanes { compute }  banks { write both }

The lanes themselves see only registers. A copy of the array serves each further read in a cycle.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from fcuda_py.analyses.memory.accesses import Access, find_accesses
from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.symbolic.polynomials import Algebra, as_number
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
    Binary,
    Expr,
    Load,
    Select,
    Space,
    Var,
)
from fcuda_py.ir.rewrite import (
    map_expressions,
    map_operands,
    rewrite,
    rewrite_expression,
    subexpressions,
)
from fcuda_py.ir.statements import Assign, Body, Declare, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32, U32
from fcuda_py.transforms.batching.sweeps import MEMBERS, Sweep, at, speculated, stride_along

_MOST_CHOICES = 2  # in one index, each of which doubles its loads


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

    reads: dict[Place, int]
    writes: dict[Place, int]

    def interval(self, copies: int) -> int:
        """The cycles that the busiest array needs, if each may have so many copies."""
        reads = (-(-n // copies) for n in Counter(p.array for p in self.reads).values())
        return max(1, *reads, *Counter(p.array for p in self.writes).values(), 0)


def _shared_accesses(body: Body, known: Definitions) -> list[Access]:
    return [a for a in find_accesses(body, known) if a.array.space is Space.SHARED]


def demand_of(body: Body, known: Definitions, sweep: Sweep, algebra: Algebra) -> Demand | None:
    """What the sweep's vectors ask of the shared arrays. None if lanes could meet in a bank."""
    demand, changing = Demand({}, {}), effects_of(body).writes
    for access in _shared_accesses(body, known):
        place, stride = Place.of(access.array, access.index), 0
        if sweep.lanes > 1:
            if reads_memory(place.position) or not changing.isdisjoint(uses(place.position)):
                return None
            step = stride_along(place.position, sweep.across, algebra)
            if step is None or (found := as_number(step)) is None:
                return None
            stride = found
            is_broadcast = stride == 0 and not access.writes
            if not (stride == 0 if sweep.across == MEMBERS else stride % 2 or is_broadcast):
                return None
        (demand.writes if access.writes else demand.reads)[place] = stride
    return demand


def without_chosen_indices(body: Body, known: Definitions) -> Body:
    """`a[max(t - 1, low)]` as a choice between `a[t - 1]` and `a[low]`, whose strides are known."""

    def is_choice(node: Expr) -> bool:
        chooses = isinstance(node, Select) or (
            isinstance(node, Binary) and node.op in ("min", "max")
        )
        return chooses and THREAD_IDX[0] in uses(node)

    def split(load: Expr, choices: int) -> Expr:
        choice = next(filter(is_choice, subexpressions(load)), None)
        if not (choice and choices):
            return load
        if isinstance(choice, Binary):
            test = binary("<" if choice.op == "min" else ">", choice.left, choice.right)
            choice_of = test, choice.left, choice.right
        else:
            assert isinstance(choice, Select)
            choice_of = choice.condition, choice.then, choice.otherwise
        sides = (split(_replaced(load, choice, side), choices - 1) for side in choice_of[1:])
        return Select(choice_of[0], *sides)

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt:
        def in_node(node: Expr) -> Expr:
            if isinstance(node, Load) and node.array.space is Space.SHARED:
                chosen = split(known.close(node), _MOST_CHOICES)
                return chosen if isinstance(chosen, Select) else node
            return node

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))

    return rewrite_known(body, in_statement, known)


def _replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    return new if expr == old else map_operands(expr, lambda part: _replaced(part, old, new))


class BankedArray:
    """The memories of one shared array: equal copies, each of rows by banks."""

    def __init__(self, array: Array, banks: int, copies: int, skewed: bool) -> None:
        members = array.shape[0]
        self.banks, self._skewed = banks, skewed
        self._rows_each = -(-array.size // members // banks)
        shape = members * self._rows_each, banks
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

    def turn(self, member: Expr, position: Expr) -> Expr:
        """The element's bank, before it is taken modulo their number."""
        return position + member if self._skewed else position

    def index(self, member: Expr, position: Expr) -> tuple[Expr, Expr]:
        return self.row(member, position), self.turn(member, position) & (self.banks - 1)


def in_one_lane(body: Body, arrays: dict[Array, BankedArray]) -> Body:
    """The body of a region with one lane, on the arrays' memories."""
    member, ports = cast(THREAD_IDX[MEMBERS], I32), _ReadPorts(arrays)

    def in_load(node: Expr) -> Expr:
        if not (isinstance(node, Load) and node.array in arrays):
            return node
        place = Place.of(node.array, node.index)
        return Load(ports.copy_for(place), arrays[node.array].index(member, place.position))

    def in_statement(stmt: Stmt) -> Stmt | Body:
        stmt = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_load))
        if not (isinstance(stmt, Store) and stmt.array in arrays):
            return stmt
        code, banked = Code(), arrays[stmt.array]
        position = code.let("position", Place.of(stmt.array, stmt.index).position)
        index, value = banked.index(member, position), code.let("value", stmt.value)
        return *code, *(Store(copy, index, value, loc=stmt.loc) for copy in banked.copies)

    return rewrite(body, in_statement)


class _ReadPorts:
    """Deals the places that a region reads to the copies of their arrays."""

    def __init__(self, arrays: dict[Array, BankedArray]) -> None:
        self._arrays, self._dealt = arrays, dict[Place, Array]()

    def copy_for(self, place: Place) -> Array:
        copies, earlier = self._arrays[place.array].copies, self._dealt
        number = sum(other.array is place.array for other in earlier)
        return earlier.setdefault(place, copies[number % len(copies)])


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
        turn = banked.turn(self._member, at(place.position, self._first))
        bank = alignment_of(self._algebra.polynomial(turn)).modulo(banked.banks)
        return banked.turn(self._member, self._start(place)) if bank is None else const(bank)

    def _bank_step(self, place: Place) -> int:
        return 1 if self._sweep.across == MEMBERS else self._strides[place]

    def _each_bank(self, place: Place, visit: Callable[[Var, Var, Expr, Expr], Body]) -> Stmt:
        """`visit` for each bank, with the lane that it serves, and that lane's element."""
        bank, lane, banks = Var("bank", I32), Var("lane", I32), self._arrays[place.array].banks
        inverse = pow(self._bank_step(place), -1, banks)
        served = Assign(lane, (bank - self._first_bank(place)) * inverse & (banks - 1))
        member = self._member + lane if self._sweep.across == MEMBERS else self._member
        position = self._start(place) + lane * self._strides[place]
        return unrolled(bank, banks, (served, *visit(bank, lane, member, position)), "banks")

    def _fetch(self, place: Place) -> Expr:
        """Read the place for all lanes, and return a lane's value."""
        banked, memory = self._arrays[place.array], self._ports.copy_for(place)
        name, last = f"{memory.name}_read", banked.banks - 1
        if self._bank_step(place) == 0:
            row = banked.any_row(self._member, self._start(place))
            return self.before.let(name, Load(memory, (row, self._first_bank(place) & last)))
        read, declaration = registers(name, memory.type, (banked.banks,))

        def fetch(bank: Var, lane: Var, member: Expr, position: Expr) -> Body:
            return (Store(read, (bank,), Load(memory, (banked.any_row(member, position), bank))),)

        each = self._each_bank(place, fetch)
        self.before += declaration, each
        return Load(read, ((self._lane * self._bank_step(place) + self._first_bank(place)) & last,))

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

        self.after.append(self._each_bank(place, write))
        return values, marks
