"""`&&`, `||` and `?:`: lazy expressions where their operands have no effects, else branches."""

from __future__ import annotations

from collections.abc import Callable

from pycparser import c_ast

from fcuda_py.frontend.semantics import initialization, operators, overloads, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import NOTHING, Scope, Value
from fcuda_py.frontend.semantics.folding import Folder, lazily
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.semantics.types import Arithmetic, ClassType, Enum, Pointer, ScalarType, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Const, Expr, Var
from fcuda_py.ir.statements import Assign, Stmt
from fcuda_py.ir.types import BOOL


def condition(cx: Context, node: Node, scope: Scope) -> Expr:
    return operators.truth(cx, cx.evaluate(node, scope))


def logical(cx: Context, node: c_ast.BinaryOp, scope: Scope) -> Value:
    left = condition(cx, node.left, scope)
    if build.int_value(left) == (node.op == "||"):
        return Value(types.BOOL, left)
    if isinstance(left, Const):
        return Value(types.BOOL, condition(cx, node.right, scope))
    effects, right = lazily(cx.out, lambda: condition(cx, node.right, scope))
    if not effects:
        return Value(types.BOOL, build.binary(node.op, left, right))
    result, loc = Var("holds", BOOL), cx.out.loc
    cx.out.emit(Assign(result, left, loc=loc))
    undecided = result if node.op == "&&" else build.negate(result)
    cx.out.branch(undecided, [*effects, Assign(result, right, loc=loc)])
    return Value(types.BOOL, result)


def conditional(cx: Context, node: nodes.Conditional, scope: Scope) -> Value:
    test = condition(cx, node.condition, scope)
    if isinstance(test, Const):
        return _decided(cx, node, bool(test.value), scope)
    folder, bodies, values = Folder(), list[list[Stmt]](), list[Value]()
    for side in (node.then, node.otherwise):
        with cx.out.nested() as body:
            values.append(cx.evaluate(side, scope))
        bodies.append(body)
    type, is_lvalue = _result_type(cx, *values)

    def on_each_side(work: Callable[[Value], Expr]) -> list[Expr]:
        results = []
        for body, value in zip(bodies, values, strict=True):
            with cx.out.nested() as more:
                results.append(work(value))
            body += more
        return results

    if is_lvalue:
        return Value(type, _choice(cx, test, bodies, on_each_side(lambda v: v.expr), folder), True)
    if isinstance(type, ScalarType):
        sides = on_each_side(lambda value: cx.convert(value, type).expr)
        return Value(type, _choice(cx, test, bodies, sides, folder))
    result = cx.out.new("chosen", type, True) if isinstance(type, ClassType) else NOTHING

    def copy(value: Value) -> Expr:
        if result is not NOTHING:
            initialization.initialize(cx, result, Initializer([value]))
        return result.expr

    on_each_side(copy)
    cx.out.branch(test, *bodies)
    return Value(type, result.expr)


def _choice(
    cx: Context, test: Expr, bodies: list[list[Stmt]], sides: list[Expr], folder: Folder
) -> Expr:
    (then, a), (otherwise, b) = map(folder.fold, bodies, sides)
    if not then and not otherwise:
        return build.select(test, a, b)
    result, loc = Var("chosen", a.type), cx.out.loc
    cx.out.branch(
        test, [*then, Assign(result, a, loc=loc)], [*otherwise, Assign(result, b, loc=loc)]
    )
    return result


def _decided(cx: Context, node: nodes.Conditional, first: bool, scope: Scope) -> Value:
    """The side that is not taken still has a say in the type."""
    taken, skipped = (node.then, node.otherwise) if first else (node.otherwise, node.then)
    value = cx.evaluate(taken, scope)
    if isinstance(skipped, nodes.Unsupported):
        return value
    type, is_lvalue = _result_type(cx, value, cx.only_for_type(lambda: cx.evaluate(skipped, scope)))
    if is_lvalue:
        return Value(type, value.expr, True, value.earlier)
    return value if isinstance(type, types.Void | types.FunctionName) else cx.convert(value, type)


def _result_type(cx: Context, first: Value, second: Value) -> tuple[Type, bool]:
    """And whether the result is an lvalue."""
    are_objects = all(
        value.lvalue and not (value.earlier or value.bits) for value in (first, second)
    )
    if are_objects and first.type.plain == second.type.plain:
        return types.qualify(first.type, second.type.const, second.type.volatile), True
    a, b = types.decayed(first.type), types.decayed(second.type)
    if isinstance(a, types.FunctionName) and not cx.unevaluated and a != b:
        cx.refuse("function-pointer", "a function cannot be chosen at run time: use an if")
    if a == b:
        return a, False
    if isinstance(a, Arithmetic | Enum) and isinstance(b, Arithmetic | Enum):
        return types.common_type(a, b), False
    if types.is_int128(a) or types.is_int128(b):
        sides = [Value(a, lvalue=True), Value(b, lvalue=True)]
        if total := cx.only_for_type(lambda: operators.overloaded(cx, "+", sides, cx.globals)):
            return total.type, False
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        target = b.target if isinstance(b.target, types.Void) else a.target
        both = [types.innermost(pointer.target) for pointer in (a, b)]
        const, volatile = any(t.const for t in both), any(t.volatile for t in both)
        return Pointer(types.qualify(target, const, volatile)), False
    for value, type in ((first, b), (second, a)):
        if overloads.conversion_rank(cx, value, type):
            return type, False
    return cx.refuse("type-mismatch", f"the two sides of ?: are '{a}' and '{b}'")
