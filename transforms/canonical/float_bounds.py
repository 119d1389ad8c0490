"""Work out in integers the loop bounds that are written in floats, with the very same results.

    j < ceilf(x)    =>   whole = (long)x; end = whole + ((float)whole < x); j < end

A test of floats would leave its loop uncounted, and a call of `ceilf` its trip count unknown.
"""

from __future__ import annotations

from collections import defaultdict

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.analyses.scalars.loop_limits import MIRRORED, Limits
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.ir.build import Code, binary, cast, const
from fcuda_py.ir.effects import effects, may_fault, own_reads, uses
from fcuda_py.ir.expressions import Binary, Call, Cast, Expr, Symbol, Var
from fcuda_py.ir.rewrite import find, map_expressions, placed, rewrite_expression
from fcuda_py.ir.statements import Assign, Body, Stmt, While
from fcuda_py.ir.types import F32, F64, I32, I64

_EXACT = 1 << 24  # a float holds every integer up to this
_BEYOND = 1 << 33  # more than any counter of 32 bits
_ROUNDS_UP = {"ceil": True, "ceilf": True, "floor": False, "floorf": False}


def without_roundings(body: Body) -> Body:
    """Replace `(int)ceilf(x)` and `(int)floorf(x)` where a loop's test depends on them."""
    inputs: defaultdict[Symbol, set[Symbol]] = defaultdict(set)
    for assign in find(body, Assign):
        inputs[assign.target] |= uses(assign.value)
    deciding = reachable({s for loop in find(body, While) for s in own_reads(loop)}, inputs)
    if not deciding:
        return body

    def in_statement(stmt: Stmt, known: Definitions) -> Stmt | Body:
        if not (isinstance(stmt, While) or (isinstance(stmt, Assign) and stmt.target in deciding)):
            return stmt
        here, code = known.inside(stmt), Code()

        def in_node(expr: Expr) -> Expr:
            match expr:
                case Var():
                    return here.close(expr)
                case Cast(operand, type) if type == I32 and (rounding := _rounding(operand)):
                    number, up = rounding
                    whole = cast(number, I32)
                    if not may_fault(number) and effects(stmt).writes.isdisjoint(uses(number)):
                        number = code.let("unrounded", number)
                        whole = code.let("whole", cast(number, I32))
                    is_cut = binary("<" if up else ">", cast(whole, number.type), number)
                    has_room = binary("!=", whole, I32.max if up else I32.min)
                    return binary(
                        "+" if up else "-", whole, cast(binary("&&", is_cut, has_room), I32)
                    )
            return expr

        new = map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))
        return *placed(tuple(code), stmt.loc), new

    return rewrite_known(body, in_statement, Definitions(lambda v: bool(_rounding(v)), False))


def _rounding(expr: Expr) -> tuple[Expr, bool] | None:
    """The argument of `ceil` or `floor`, and whether it is `ceil`."""
    match expr:
        case Cast(operand, type) if (operand.type, type) == (F32, F64):
            return _rounding(operand)
        case Call(function, (number,)) if function in _ROUNDS_UP:
            return number, _ROUNDS_UP[function]
    return None


def as_integer_test(test: Expr, limits: Limits, code: Code) -> Expr:
    """`(float)j < x` as `j < end`, for a rising `j`. `code` computes the end, once."""
    if not (isinstance(test, Binary) and test.op in MIRRORED and test.left.type.is_float):
        return test
    op, left, bound = test.op, test.left, test.right
    if op in (">", ">="):
        op, left, bound = MIRRORED[op], bound, left
    moving = limits.progression(left.operand) if isinstance(left, Cast) else None
    if not (isinstance(left, Cast) and moving and limits.is_invariant(bound)) or op == "!=":
        return test
    lowest = limits.range(moving.first).low if moving.never_wraps else moving.type.min
    rises = not moving.falls and limits.range(moving.step).low > 0
    if not rises or moving.type.bits > 32 or (left.type == F32 and lowest < -_EXACT):
        return test
    name = moving.variable.name
    number, up = _rounding(bound) or (bound, op == "<")
    number = code.let(f"{name}_bound", number)
    # A NaN becomes the least `long`, so the loop does not start.
    clamped = binary("max", binary("min", cast(number, I64), _BEYOND), -_BEYOND)
    whole = code.let(f"{name}_whole", clamped)
    is_cut = binary("<" if up else ">", cast(whole, number.type), number)
    end = code.let(f"{name}_end", binary("+" if up else "-", whole, cast(is_cut, I64)))
    if left.type == F32:
        end = _with_rounded_counter(end, op == "<=", name, code)
    return binary("<" if op == "<" else "<=", cast(left.operand, I64), end)


def _with_rounded_counter(end: Expr, is_inclusive: bool, name: str, code: Code) -> Expr:
    """Above 2^24 several integers round to the float `end`: the least of them, or the greatest."""
    exact = code.let(f"{name}_float", cast(end, F32))
    sliver = exact * const(1.25 / _EXACT if is_inclusive else -1 / _EXACT, F32)
    # The sliver is over half a unit in the last place, so the sum is the neighbouring float.
    middle = code.let(f"{name}_middle", end + (cast(exact + sliver, I64) - end) / 2)
    rounds_away = cast(binary("!=", cast(middle, F32), exact), I64)
    return middle - rounds_away if is_inclusive else middle + rounds_away
