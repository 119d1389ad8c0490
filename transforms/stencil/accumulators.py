"""Find the places in which all threads of a scan meet: a flag that they raise, or a running total.

    if (changed) *flag = 1;        atomicMax(largest, v);

Each lane keeps its own part in a register, and memory is updated once after each pass.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.reductions import identity, update_in
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.liveness import Live, rewrite_live
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import Code, binary, const, in_registers, registers, tree, unrolled
from fcuda_py.ir.effects import effects_of, may_fault, uses
from fcuda_py.ir.expressions import FALSE, TRUE, Array, BinaryOp, Expr, Load, Space, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Atomic, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32
from fcuda_py.transforms.stencil.grid_to_nest import Nest

_FLOAT_TOTALS = 12  # an adder takes fewer cycles than this


@dataclass(frozen=True)
class Accumulator:
    """One element of global memory, which the threads change and do not otherwise touch."""

    array: Array
    index: Expr
    rule: BinaryOp | Expr  # how an operand is added, or the value of a flag


def find_accumulators(nest: Nest) -> tuple[Nest, dict[Array, Accumulator]]:
    """The nest in which a thread stores its operand to a stand-in, and what each stands for.

    Raises `Unknown` for an atomic that is no accumulator.
    """
    counters = [axis.counter for axis in nest.axes] + [s.counter for s in find(nest.body, For)]
    changing = effects_of(nest.body).writes | set(counters)
    updates: dict[Array, BinaryOp] = {}  # each marks the store that stands for one atomic
    targets: dict[Array, Array] = {}
    stand_ins: dict[Accumulator, Array] = {}

    def as_store(stmt: Stmt, after: Live) -> Stmt:
        if not isinstance(stmt, Atomic):
            return stmt
        update = None if stmt.volatile else update_in(stmt, after, reorders_floats=True)
        if not update or update.store.array.space is not Space.GLOBAL:
            raise Unknown("it has an atomic whose order matters")
        marked = replace(update.store.array)
        updates[marked], targets[marked] = update.op, update.store.array
        return Store(marked, (update.index,), update.operand, loc=stmt.loc)

    def is_fixed(expr: Expr) -> bool:
        return changing.isdisjoint(uses(expr)) and not may_fault(expr)

    def to_stand_in(stmt: Stmt, known: Definitions) -> Stmt:
        if not (isinstance(stmt, Store) and stmt.array.space is Space.GLOBAL):
            return stmt
        index, value = known.close(stmt.index[0]), known.close(stmt.value)
        if stmt.array in updates and not is_fixed(index):
            raise Unknown("it has atomics in many places")
        if not (is_fixed(index) and (stmt.array in updates or is_fixed(value))):
            return stmt
        array = targets.get(stmt.array, stmt.array)
        accumulator = Accumulator(array, index, updates.get(stmt.array, value))
        stand_in = stand_ins.setdefault(accumulator, replace(array))
        return Store(stand_in, (const(0),), stmt.value, loc=stmt.loc)

    body = rewrite_live(nest.body, as_store) if find(nest.body, Atomic) else nest.body
    body = rewrite_known(body, to_stand_in, nest.known())
    others = effects_of((*nest.prologue, *body)).symbols
    for accumulator in stand_ins:
        rules = {other.rule for other in stand_ins if other.array is accumulator.array}
        if accumulator.array in others or len(rules) > 1:
            raise Unknown(f"threads meet in '{accumulator.array.name}' in more than one way")
    return replace(nest, body=body), {array: found for found, array in stand_ins.items()}


class LaneTotals:
    """The registers in which the lanes gather their parts of one accumulator.

    The lanes' parts of one step go through a tree into a ring of totals. Each of those comes round
    again only when its adder is done.
    """

    def __init__(self, accumulator: Accumulator, lanes: int) -> None:
        self._of, array = accumulator, accumulator.array
        self._op = accumulator.rule if isinstance(accumulator.rule, str) else None
        self._touched = Var(f"{array.name}_touched", BOOL)
        self._parts, _ = registers(f"{array.name}_parts", array.type, (lanes,))
        length = _FLOAT_TOTALS if array.type.is_float else 1
        self._ring, _ = registers(f"{array.name}_totals", array.type, (length,))

    def start_pass(self) -> Body:
        return Assign(self._touched, FALSE), *self._cleared(self._ring)

    def start_step(self) -> Body:
        return self._cleared(self._parts)

    def _cleared(self, array: Array) -> Body:
        """Declare the registers, and fill them with the operation's identity."""
        if not self._op:
            return ()
        # Only minus zero leaves every float as it is.
        nothing = const(-0.0, array.type) if array.type.is_float else identity(self._op, array.type)
        clear = Store(array, (i := Var("i", I32),), nothing)
        return in_registers(array), unrolled(i, array.size, (clear,), "clear")

    def add(self, lane: Var, operand: Expr) -> Body:
        """The code with which a lane does its part."""
        code: Body = (Assign(self._touched, TRUE),)
        if self._op:
            total = binary(self._op, Load(self._parts, (lane,)), operand)
            code += (Store(self._parts, (lane,), total),)
        return code

    def end_step(self) -> Body:
        if not self._op:
            return ()
        code, ring, i = Code(), self._ring, Var("i", I32)
        total = code.let("total", binary(self._op, Load(ring, (const(0),)), self._sum(self._parts)))
        if ring.size > 1:
            code.append(
                unrolled(i, ring.size - 1, (Store(ring, (i,), Load(ring, (i + 1,))),), "turn")
            )
        return *code, Store(ring, (const(ring.size - 1),), total)

    def end_pass(self) -> Stmt:
        """The code that updates memory, unless no thread would."""
        rule, array, index = self._of.rule, self._of.array, (self._of.index,)
        if isinstance(rule, str):
            rule = binary(rule, Load(array, index), self._sum(self._ring))
        return If(self._touched, (Store(array, index, rule),))

    def _sum(self, array: Array) -> Expr:
        assert self._op
        return tree(self._op, [Load(array, (const(n),)) for n in range(array.size)])
