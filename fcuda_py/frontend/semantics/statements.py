"""Execute a statement: emit what it does. While a constant is evaluated, loops really run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pycparser import c_ast

from fcuda_py.frontend.semantics import (
    calls,
    declarations,
    expressions,
    initialization,
    inlining,
    jumps,
    objects,
    operators,
    standard,
    types,
)
from fcuda_py.frontend.semantics.conditionals import condition
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.emitter import leaves_always
from fcuda_py.frontend.semantics.entities import Scope, Value, number
from fcuda_py.frontend.semantics.folding import lazily
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.semantics.types import ArrayType, BraceList, ClassType
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.frontend.syntax.type_parser import plain_name
from fcuda_py.ir import build
from fcuda_py.ir.expressions import FALSE, TRUE, Const, Expr
from fcuda_py.ir.statements import Label, While

Work = Callable[[], object]


def execute(cx: Context, node: Node, scope: Scope) -> None:
    match node:
        case nodes.Declarations((nodes.ClassDefinition(key="union", name=None) as union,)):
            declarations.declare_anonymous_union(cx, union, scope)
        case nodes.Declarations(items):
            for item in items:
                cx.at(item, declarations.declare_local, scope)
        case c_ast.Compound():
            jumps.block(cx, node.block_items or [], scope.block())
        case nodes.If():
            _if(cx, node, _after_setup(cx, node.setup, scope))
        case nodes.Switch():
            jumps.switch(cx, node, _after_setup(cx, node.setup, scope))
        case nodes.For(setup, test, step, body):
            _for(cx, test, body, step, _after_setup(cx, setup, scope))
        case c_ast.While():
            _for(cx, node.cond, node.stmt, None, scope)
        case c_ast.DoWhile():
            _do_while(cx, node, scope)
        case nodes.RangeFor():
            _range_for(cx, node, scope.block())
        case c_ast.Return():
            inlining.return_from(cx, node.expr, scope)
        case c_ast.Break() | c_ast.Continue():
            targets = cx.frame.breaks if isinstance(node, c_ast.Break) else cx.frame.continues
            cx.out.leave(targets[-1] if targets else cx.refuse("syntax", "this is not in a loop"))
        case c_ast.Goto():
            jumps.goto(cx, node.name)
        case c_ast.Label():
            cx.execute(node.stmt, scope)
        case c_ast.Case() | c_ast.Default():
            cx.refuse("goto-into-block", "this label must stand directly in the block of a switch")
        case c_ast.Pragma() | c_ast.EmptyStatement():
            pass
        case _:
            expressions.discard(cx, node, scope)


def _after_setup(cx: Context, setup: Node | None, scope: Scope) -> Scope:
    inner = scope.block()
    if setup:
        cx.execute(setup, inner)
    return inner


def _if(cx: Context, node: nodes.If, scope: Scope) -> None:
    if node.constexpr:
        test = operators.truth(cx, standard.constant_value(cx, node.condition, scope, types.BOOL))
    else:
        test = condition(cx, node.condition, scope)
    if isinstance(test, Const):
        if taken := node.then if test.value else node.otherwise:
            cx.execute(taken, scope.block())
        return
    cx.out.need_hardware()
    with cx.out.nested() as then:
        cx.execute(node.then, scope.block())
    with cx.out.nested() as otherwise:
        if node.otherwise:
            cx.execute(node.otherwise, scope.block())
    cx.out.branch(test, then, otherwise)


def _for(cx: Context, test: Node | None, body: Node, step: Node | None, scope: Scope) -> None:
    _loop(
        cx,
        lambda: condition(cx, test, scope) if test else TRUE,
        lambda: cx.execute(body, scope.block()),
        lambda _: expressions.discard(cx, step, scope) if step else None,
    )


def _do_while(cx: Context, node: c_ast.DoWhile, scope: Scope) -> None:
    def test_last(done: Label) -> None:
        _leave_unless(cx, condition(cx, node.cond, scope), done)

    _loop(cx, lambda: TRUE, lambda: cx.execute(node.stmt, scope.block()), test_last)


def _leave_unless(cx: Context, test: Expr, label: Label) -> None:
    if test != TRUE:
        with cx.out.nested() as leaving:
            cx.out.leave(label)
        cx.out.branch(build.negate(test), leaving)


def _loop(
    cx: Context, test: Callable[[], Expr], body: Work, step: Callable[[Label], object]
) -> None:
    done = Label("break")
    with cx.out.nested() as whole:
        if cx.out.is_constant:
            while not cx.out.has_left and _is_true(cx, test()):
                _iteration(cx, body, step, done)
        else:
            _emit_loop(cx, test, body, step, done)
    cx.out.enclose(done, whole)


def _is_true(cx: Context, test: Expr) -> bool:
    if not isinstance(test, Const):
        cx.out.need_hardware()
    return test == TRUE


def _emit_loop(
    cx: Context, test: Callable[[], Expr], body: Work, step: Callable[[Label], object], done: Label
) -> None:
    effects, holds = lazily(cx.out, test)
    if holds == FALSE:
        return cx.out.emit(*effects)
    with cx.out.nested() as iteration:
        if effects:
            cx.out.emit(*effects)
            _leave_unless(cx, holds, done)
        _iteration(cx, body, step, done)
    holds = TRUE if effects else holds
    if leaves_always(iteration):  # as in `do { ... } while (0)`
        return cx.out.branch(holds, iteration)
    return cx.out.emit(While(holds, tuple(iteration), loc=cx.out.loc))


def _iteration(cx: Context, body: Work, step: Callable[[Label], object], done: Label) -> None:
    frame, following = cx.frame, Label("continue")
    frame.breaks.append(done)
    frame.continues.append(following)
    with cx.out.nested() as stmts:
        body()
    frame.breaks.pop()
    frame.continues.pop()
    cx.out.enclose(following, stmts)
    if not cx.out.has_left:
        step(done)


def _range_for(cx: Context, node: nodes.RangeFor, scope: Scope) -> None:
    whole = cx.evaluate(node.range, scope)
    if isinstance(whole.type, BraceList) and whole.type.items:
        type = ArrayType(types.decayed(whole.type.items[0].type), None)
        whole = initialization.create(cx, "listed", type, Initializer([whole]))
    start, end, element_at = _elements(cx, objects.pinned(cx, whole, "range"), scope)
    cursor = initialization.create(cx, "index", start.type.plain, Initializer([start]))
    current = plain_name("<element>", node.coord)
    element: Node
    if isinstance(node.element, nodes.Bindings):
        element = replace(node.element, whole=replace(node.element.whole, initializer=current))
    else:
        element = replace(node.element, initializer=current)

    def goes_on() -> Expr:
        custom = operators.overloaded(cx, "!=", [cursor, end], scope)
        return operators.truth(cx, custom or operators.binary(cx, "<", cursor, end))

    def body() -> None:
        inner = Scope(scope, {current.last.text: element_at(cursor)}, local=True)
        cx.at(element, declarations.declare_local, inner)
        cx.execute(node.body, inner)

    _loop(cx, goes_on, body, lambda _: operators.increment(cx, "++", cursor, scope, used=False))


def _elements(
    cx: Context, whole: Value, scope: Scope
) -> tuple[Value, Value, Callable[[Value], Value]]:
    """The ends of a range, as indices or else as iterators, and how to reach an element."""
    if isinstance(whole.type, ArrayType) and whole.type.length is not None:
        return number(0), number(whole.type.length), partial(operators.subscript, cx, whole)
    if not isinstance(whole.type, ClassType):
        cx.refuse("type-mismatch", f"the type '{whole.type}' has no elements to loop over")
    begin, end = (_end_of(cx, whole, name, scope) for name in ("begin", "end"))
    if isinstance(begin.type, ClassType):

        def pointed_at(at: Value) -> Value:
            return operators.overloaded(cx, "*", [at], scope) or operators.dereference(cx, at)

        return begin, end, pointed_at
    count = cx.out.hold(cx.convert(operators.binary(cx, "-", end, begin), types.INT).expr, "count")
    return number(0), Value(types.INT, count), partial(operators.subscript, cx, begin)


def _end_of(cx: Context, whole: Value, name: str, scope: Scope) -> Value:
    method = calls.member_of(cx, whole, plain_name(name, cx.out.loc), scope)
    end = standard.rvalue(cx, calls.call_value(cx, method, whole, ()))
    if isinstance(end.type, ClassType):
        return initialization.create(cx, name, end.type.plain, Initializer([end]))
    return Value(end.type, cx.out.hold(end.expr, name))
