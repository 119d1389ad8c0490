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
from fcuda_py.ir.build import any_of, binary, const, registers, tree, unrolled
from fcuda_py.ir.effects import effects_of, may_fault, uses
from fcuda_py.ir.expressions import FALSE, TRUE, Array, BinaryOp, Expr, Load, Space, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Atomic, Body, For, If, Stmt, Store
from fcuda_py.ir.types import BOOL, I32
from fcuda_py.transforms.stencil.grid_to_nest import Nest


@dataclass(frozen=True)
class Accumulator:
    """One element of global memory, which the threads change and do not otherwise touch."""

    array: Array
    index: Expr
    rule: BinaryOp | Expr  # how an operand is added, or the value of a flag


def find_accumulators(nest: Nest, reorders_floats: bool) -> tuple[Nest, dict[Array, Accumulator]]:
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
        update = None if stmt.volatile else update_in(stmt, after, reorders_floats)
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
    """The registers in which the lanes keep their parts of one accumulator."""

    def __init__(self, accumulator: Accumulator, lanes: int) -> None:
        self._of, self._lanes, array = accumulator, lanes, accumulator.array
        self._touched, touched = registers(f"{array.name}_touched", BOOL, (lanes,))
        self._parts, parts = registers(f"{array.name}_parts", array.type, (lanes,))
        self._declarations = (touched, parts) if isinstance(accumulator.rule, str) else (touched,)

    def clear(self) -> Body:
        """The code before a pass."""
        lane, rule = Var("lane", I32), self._of.rule
        clear: Body = (Store(self._touched, (lane,), FALSE),)
        if isinstance(rule, str):
            clear += (Store(self._parts, (lane,), identity(rule, self._parts.type)),)
        return *self._declarations, unrolled(lane, self._lanes, clear, "clear")

    def add(self, lane: Var, operand: Expr) -> Body:
        """The code with which a lane does its part."""
        code: Body = (Store(self._touched, (lane,), TRUE),)
        if isinstance(rule := self._of.rule, str):
            code += (
                Store(self._parts, (lane,), binary(rule, Load(self._parts, (lane,)), operand)),
            )
        return code

    def merge(self) -> Stmt:
        """The code after a pass, which leaves memory alone unless a thread would not."""
        lanes, index = [(const(n),) for n in range(self._lanes)], (self._of.index,)
        if isinstance(rule := self._of.rule, str):
            total = tree(rule, [Load(self._parts, lane) for lane in lanes])
            value = binary(rule, Load(self._of.array, index), total)
        else:
            value = rule
        touched = any_of(Load(self._touched, lane) for lane in lanes)
        return If(touched, (Store(self._of.array, index, value),))
