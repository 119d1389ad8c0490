"""Which atomics only add to an element, so that they may be gathered in any order and grouping?

An *update* is `a[i] = a[i] op v` for a commutative and associative `op`, where nobody looks at
the old value. Floating-point addition is not associative, but a GPU takes such updates in any
order, so the source does not settle how their sum is rounded. The caller says whether it counts.
"""

from __future__ import annotations

from dataclasses import dataclass

from fcuda_py.analyses.scalars.liveness import Live
from fcuda_py.analyses.threads.uniformity import may_lock
from fcuda_py.ir.build import const, flat_index, unary
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import Binary, BinaryOp, Const, Expr, Load, Var
from fcuda_py.ir.rewrite import substitute
from fcuda_py.ir.statements import Assign, Atomic, Store
from fcuda_py.ir.types import Scalar

_COMMUTATIVE = ("+", "&", "|", "^", "min", "max")


@dataclass(frozen=True, eq=False)
class Update:
    """An atomic that does `array[index] = array[index] op operand`, and nothing else."""

    atomic: Atomic
    store: Store  # the one in `atomic`
    index: Expr  # row by row; like `operand`, in terms of what is known before `atomic`
    op: BinaryOp
    operand: Expr


def identity(op: BinaryOp, type: Scalar) -> Const:
    """The operand that changes nothing."""
    return const({"&": -1, "min": type.max, "max": type.min}.get(op, 0), type)


def update_in(atomic: Atomic, after: Live, reorders_floats: bool) -> Update | None:
    """The atomic as an update, if it is one. `after` is what is live after it."""
    *steps, store = atomic.body
    if may_lock(atomic, after) or not isinstance(store, Store):
        return None
    values: dict[Var, Expr] = {}
    for step in steps:
        if not isinstance(step, Assign):
            return None
        values[step.target] = substitute(step.value, values)
    *index, value = (substitute(expr, values) for expr in (*store.index, store.value))
    if not (isinstance(value, Binary) and value.left == Load(store.array, tuple(index))):
        return None
    op, operand = value.op, value.right
    if op == "-":
        op, operand = "+", unary("-", operand)
    flat = flat_index(tuple(index), store.array.shape)
    regroups = op in _COMMUTATIVE and (reorders_floats or not value.type.is_float)
    if not regroups or store.array in uses(operand) | uses(flat):
        return None
    return Update(atomic, store, flat, op, operand)
