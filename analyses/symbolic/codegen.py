"""From a set of points back to IR: loops that visit it, a run of consecutive points at a time.

isl generates the loops. Their bounds are computed in 32 bits where ranges prove that safe, and
otherwise in 64, since `n - 256 * blockIdx.x` must be right for any `n`. A bound that may not fit
there either is `Unknown`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import islpy as isl

from fcuda_py.analyses.symbolic.sets import Points, Polyhedra
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, int_value, select
from fcuda_py.ir.expressions import COMPARISONS, Binary, BinaryOp, Cast, Expr, Var
from fcuda_py.ir.statements import Assign, Body, For, If
from fcuda_py.ir.types import BOOL, I32, I64

Run = Callable[[Sequence[Expr], Expr], Body]  # given the first point and the length

_BINARY: dict[str, BinaryOp] = {
    "add": "+", "sub": "-", "mul": "*", "min": "min", "max": "max",
    "div": "/", "pdiv_q": "/", "pdiv_r": "%", "zdiv_r": "%",
    "and_": "&&", "and_then": "&&", "or_": "||", "or_else": "||",
    "eq": "==", "le": "<=", "lt": "<", "ge": ">=", "gt": ">",
}  # fmt: skip
_TOO_WIDE = "its bounds may not fit in 64 bits"
_MOST_RUNS = 12  # places in the code, not at run time


def scan(sets: Polyhedra, points: Points, run: Run) -> Body:
    """Loops that call `run` on each run of points. Raises `Unknown` if they lie one by one."""
    if points.is_empty():
        return ()
    if points.involves_locals() and (solid := _between_ends(points)).is_equal(points):
        points = solid
    isl.DEFAULT_CONTEXT.set_ast_build_scale_strides(0)
    schedule = isl.UnionMap.from_map(points.identity().set_tuple_name(isl.dim_type.in_, "run"))
    reader = _AstReader(sets, run, points.dim(isl.dim_type.set))
    return reader.statement(_builder(sets, points).node_from_schedule_map(schedule))


def _between_ends(points: Points) -> Points:
    """Each row from its first point to its last.

    Whole vectors under a guard, as in `4 * (c / 4) < n`, have no gaps, but isl would test each.
    """
    column = points.dim(isl.dim_type.set) - 1
    rows = isl.Map.from_range(points).move_dims(isl.dim_type.in_, 0, isl.dim_type.out, 0, column)
    after = rows.lexmin().apply_range(isl.Map("{ [a] -> [c] : c >= a }"))
    before = rows.lexmax().apply_range(isl.Map("{ [b] -> [c] : c <= b }"))
    return (after & before).wrap().flatten().coalesce()


def least(sets: Polyhedra, points: Points, dimension: int) -> Expr:
    """The least value along a dimension. It means nothing when the set is empty."""
    return _evaluate(sets, points, points.dim_min(dimension), points.params())


def extreme(sets: Polyhedra, points: Points, dimension: int, greatest: bool) -> Expr:
    """Like `least`, at either end, and as a `min` or a `max` where that says the same."""
    value = (points.dim_max(dimension) if greatest else points.dim_min(dimension)).coalesce()
    pieces = [isl.PwAff.from_aff(aff) for _, aff in value.get_pieces()]
    ways: tuple[tuple[BinaryOp, Callable[[isl.PwAff, isl.PwAff], isl.PwAff]], ...] = (
        ("min", isl.PwAff.min),
        ("max", isl.PwAff.max),
    )
    for op, combine in ways:
        if reduce(combine, pieces).intersect_domain(value.domain()).is_equal(value):
            sides = dict.fromkeys(_evaluate(sets, points, piece, None) for piece in pieces)
            type = max((side.type for side in sides), key=lambda t: t.bits)
            return reduce(lambda a, b: binary(op, a, b), [cast(side, type) for side in sides])
    return _evaluate(sets, points, value, points.params())


def is_inhabited(sets: Polyhedra, points: Points, given: Points | None = None) -> Expr:
    """Whether the set has a point. It means nothing when `given` has none."""
    builder = _builder(sets, points)
    builder = builder if given is None else builder.restrict(given.params())
    test = builder.expr_from_set(points.params().coalesce())
    return cast(_AstReader(sets, lambda *_: (), 0).expression(test), BOOL)


def end(sets: Polyhedra, points: Points, dimension: int) -> Expr:
    """One more than the greatest value along a dimension that is not negative, or 0 if empty."""
    past = points.dim_max(dimension).add_constant_val(1)
    zero = isl.PwAff.zero_on_domain(isl.LocalSpace.from_space(past.get_domain_space()))
    return _evaluate(sets, points, past.union_max(zero), None)


def _evaluate(sets: Polyhedra, points: Points, value: isl.PwAff, where: Points | None) -> Expr:
    builder = _builder(sets, points)
    builder = builder if where is None else builder.restrict(where)
    return _AstReader(sets, lambda *_: (), 0).expression(builder.expr_from_pw_aff(value.coalesce()))


def _builder(sets: Polyhedra, points: Points) -> isl.AstBuild:
    return isl.AstBuild.from_context(sets.facts_about(points))


class _AstReader:
    """Turns the loops and expressions that isl generates into IR."""

    def __init__(self, sets: Polyhedra, run: Run, rank: int) -> None:
        self._sets, self._run, self._column = sets, run, f"c{rank - 1}"
        self._ranges = sets.algebra.ranges
        self._counters: dict[str, Expr] = {}
        self._runs = 0

    def statement(self, node: isl.AstNode) -> Body:
        match _kind(node):
            case "block":
                children = node.block_get_children()
                parts = [self.statement(children.get_at(i)) for i in range(children.n_ast_node())]
                return tuple(stmt for part in parts for stmt in part)
            case "if_":
                otherwise = self.statement(node.if_get_else()) if node.if_has_else() else ()
                then = self.statement(node.if_get_then())
                return (If(self.expression(node.if_get_cond()), then, otherwise),)
            case "for_":
                return self._loop(node)
        return self._visit(node, const(1))

    def _visit(self, user: isl.AstNode, length: Expr) -> Body:
        self._runs += 1
        if self._runs > _MOST_RUNS:
            raise Unknown("the elements that it touches have too irregular an outline")
        return self._run([self.expression(a) for a in _operands(user.user_get_expr())[1:]], length)

    def _loop(self, node: isl.AstNode) -> Body:
        name, body = node.for_get_iterator().get_id().get_name(), node.for_get_body()
        start = self.expression(node.for_get_init())
        if node.for_is_degenerate():
            self._counters[name] = start
            return self.statement(body)
        test, step = node.for_get_cond(), node.for_get_inc().get_val().to_python()
        stop = self.expression(test.get_op_arg(1))
        stop = self._plus(stop, 1) if _kind(test) == "le" else stop
        if name == self._column:
            if step != 1 or _kind(body) != "user":
                raise Unknown("it skips elements")
            return self._columns(body, start, stop)
        type = max(start.type, stop.type, key=lambda t: t.bits)
        if self._ranges.of(stop).high + step - 1 > type.max:
            type = I64
        self._counters[name] = row = Var("row", type)
        bounds = cast(start, type), cast(stop, type), const(step, type)
        self._ranges.note_loop(row, *bounds)
        return (For(row, *bounds, self.statement(body), "rows"),)

    def _columns(self, user: isl.AstNode, start: Expr, stop: Expr) -> Body:
        """The innermost loop, as one run."""
        setup: list[Assign] = []

        def named(name: str, value: Expr) -> Expr:
            if int_value(value) is None:
                setup.append(Assign(Var(name, value.type), value))
                self._ranges.note(setup[-1].target, self._ranges.of(value))
                return setup[-1].target
            return value

        self._counters[self._column] = first = named("first", start)
        offset = int_value(first)
        length = self._binary("-", stop, first) if offset is None else self._plus(stop, -offset)
        count = named("count", length)
        return *setup, If(binary(">", count, 0), self._visit(user, count))

    def expression(self, node: isl.AstExpr) -> Expr:
        if (op := _kind(node)) == "int":
            return _constant(node.get_val().to_python())
        if op == "id":
            return self._named(node.get_id().get_name())
        operands = [self.expression(a) for a in _operands(node)]
        if op == "minus":
            return self._binary("-", const(0), operands[0])
        if op in ("cond", "select"):
            type = max(operands[1].type, operands[2].type, key=lambda t: t.bits)
            return select(operands[0], cast(operands[1], type), cast(operands[2], type))
        if op == "fdiv_q":
            return self._floor_division(*operands)
        return reduce(lambda left, right: self._binary(_BINARY[op], left, right), operands)

    def _named(self, name: str) -> Expr:
        if name in self._counters:
            return self._counters[name]
        algebra, monomial = self._sets.algebra, self._sets.parameters[name]
        if (type := algebra.type_for(monomial)) is None or not type.signed:
            raise Unknown(_TOO_WIDE)
        return algebra.expression(monomial, type)

    def _binary(self, op: BinaryOp, left: Expr, right: Expr) -> Expr:
        if left.type == BOOL:
            return binary(op, left, right)
        match op, left:
            case "+", Binary("-", zero, subtracted) if int_value(zero) == 0:
                return self._binary("-", right, subtracted)
            case "+", Binary("*", factor, other) if (int_value(factor) or 0) < 0:
                positive = _constant(-(int_value(factor) or 0))
                return self._binary("-", right, self._binary("*", positive, other))
        wide = binary(op, cast(left, I64), cast(right, I64))
        unfolded = Binary(op, cast(left, I64), cast(right, I64))
        if op in ("+", "-", "*") and self._ranges.may_overflow(unfolded):
            raise Unknown(_TOO_WIDE)
        fits = op in COMPARISONS or self._ranges.of(wide).fits(I32)
        return binary(op, left, right) if fits and left.type == right.type else wide

    def _plus(self, expr: Expr, amount: int) -> Expr:
        """`min(255, n - 1) + 1` is `min(256, n)`."""
        match expr:
            case _ if (value := int_value(expr)) is not None:
                return _constant(value + amount)
            case Binary("min" | "max" as op, left, right):
                return self._binary(op, self._plus(left, amount), self._plus(right, amount))
            case Binary("+" | "-" as op, left, right) if (value := int_value(right)) is not None:
                amount += value if op == "+" else -value
                return self._plus(left, amount)
            case Cast(operand) if operand.type == I32:
                return self._plus(operand, amount)
        return self._binary("+", expr, _constant(amount)) if amount else expr

    def _floor_division(self, dividend: Expr, divisor: Expr) -> Expr:
        amount = int_value(divisor) or 1
        if amount.bit_count() == 1:
            return dividend >> (amount.bit_length() - 1)
        wide = cast(dividend, I64)
        lowered = cast(self._binary("-", wide, const(amount - 1, I64)), I64)
        return select(binary("<", wide, 0), lowered, wide) / amount


def _kind(node: isl.AstNode | isl.AstExpr) -> str:
    """isl's name for the node's type, or for its operator."""
    kind = node.get_type()
    if isinstance(node, isl.AstNode):
        return isl.ast_node_type(kind).name
    name = isl.ast_expr_type(kind).name
    return isl.ast_expr_op_type(node.get_op_type()).name if name == "op" else name


def _operands(node: isl.AstExpr) -> list[isl.AstExpr]:
    return [node.get_op_arg(i) for i in range(node.get_op_n_arg())]


def _constant(value: int) -> Expr:
    if not I64.min < value < I64.max:
        raise Unknown(_TOO_WIDE)
    return const(value, I32 if I32.min < value <= I32.max else I64)
