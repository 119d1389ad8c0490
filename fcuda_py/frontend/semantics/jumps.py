"""Blocks with labels, and `switch`, as structured control flow.

A forward `goto` leaves a scope that ends at its label, and a backward one repeats a loop:

    A; goto L; B; L: C    =>    scope L { A; exit L; B }  C
    L: A; goto L; B       =>    scope done { while (true) scope L { A; exit L; B; exit done } }

Where loops made in this way overlap, one loop holds them all, and a variable says where to go on.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pycparser import c_ast

from fcuda_py.frontend import limits
from fcuda_py.frontend.semantics import operators, standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.emitter import leaves_always
from fcuda_py.frontend.semantics.entities import Scope
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir import build, statements
from fcuda_py.ir.expressions import FALSE, TRUE, Const, Expr, Var
from fcuda_py.ir.rewrite import find, rewrite
from fcuda_py.ir.statements import Assign, Body, Exit, Label, Stmt, While
from fcuda_py.ir.types import I32


def run_in_sequence(cx: Context, items: Sequence[Node], scope: Scope) -> None:
    """Run statements in turn; after a jump only declarations, which a later label may need."""
    for item in items:
        if not cx.out.has_left:
            cx.execute(item, scope)
        elif isinstance(item, nodes.Declarations) and (cx.frame.labels or cx.frame.breaks):
            _declare_only(cx, item, scope)


def _declare_only(cx: Context, node: nodes.Declarations, scope: Scope) -> None:
    """C++ lets a jump pass only a variable without an initialiser."""
    for item in node.items:
        if not (isinstance(item, nodes.Variable | nodes.Bindings) and _has_value(item)):
            with cx.out.nested() as declaration:
                cx.execute(nodes.Declarations((item,), coord=item.coord), scope)
            cx.frame.prologue += declaration


def _has_value(item: nodes.Variable | nodes.Bindings) -> bool:
    return isinstance(item, nodes.Bindings) or item.initializer is not None


def block(cx: Context, items: Sequence[Node], scope: Scope) -> None:
    segments: list[tuple[Label | None, list[Node]]] = [(None, [])]
    for item in items:
        inner = item
        while isinstance(inner, c_ast.Label):
            segments.append((Label(inner.name), []))
            inner = inner.stmt
        segments[-1][1].append(item)
    if len(segments) == 1:
        return run_in_sequence(cx, items, scope)
    outer, labels = cx.frame.labels, [label for label, _ in segments if label]
    cx.frame.labels = outer | {label.name: label for label in labels}
    bodies = []
    for _, nodes_here in segments:
        with cx.out.nested() as body:
            run_in_sequence(cx, nodes_here, scope)
        bodies.append(tuple(body))
    cx.frame.labels = outer
    return _join(cx, labels, bodies)


def goto(cx: Context, name: str) -> None:
    if name not in cx.frame.labels:
        message = f"'{name}' is not a label in a block around this goto, which cannot enter a block"
        cx.refuse("goto-into-block", message)
    cx.out.leave(cx.frame.labels[name])


def _join(cx: Context, labels: list[Label], bodies: list[Body]) -> None:
    """Label k stands before body k + 1."""
    position = {label: k for k, label in enumerate(labels, 1)}
    for k, body in enumerate(bodies):
        if any(position.get(exit.label, k) < k for exit in find(body, Exit)):
            return _dispatch_loop(cx, position, bodies)
    joined: Sequence[Stmt] = bodies[0]
    for label, body in zip(labels, bodies[1:], strict=True):
        with cx.out.nested() as joined_further:
            cx.out.enclose(label, joined)
            _repeat_at(cx, label, body)
        joined = joined_further
    return cx.out.emit(*joined)


def _repeat_at(cx: Context, label: Label, body: Body) -> None:
    if not any(exit.label is label for exit in find(body, Exit)):
        return cx.out.emit(*body)
    again, loc = Label(label.name), cx.out.loc
    return _forever(
        cx, again, rewrite(body, lambda s: Exit(again, loc=loc) if s == Exit(label) else s)
    )


def _forever(cx: Context, again: Label, body: Sequence[Stmt]) -> None:
    """Run `body` once, and once more whenever it leaves `again`."""
    done, loc = Label("done"), cx.out.loc
    once = statements.Scope(again, (*body, Exit(done, loc=loc)), loc=loc)
    cx.out.emit(statements.Scope(done, (While(TRUE, (once,), loc=loc),), loc=loc))


def _dispatch_loop(cx: Context, position: dict[Label, int], bodies: list[Body]) -> None:
    resume, again, loc = Var("resume", I32), Label("again"), cx.out.loc

    def jump(stmt: Stmt) -> Stmt | Body:
        if not isinstance(stmt, Exit) or stmt.label not in position:
            return stmt
        target = build.const(position[stmt.label])
        return Assign(resume, target, loc=stmt.loc), Exit(again, loc=stmt.loc)

    with cx.out.nested() as guarded:
        for k, body in enumerate(bodies):
            cx.out.branch(build.binary("<=", resume, k), rewrite(body, jump))
    cx.out.emit(Assign(resume, build.const(0), loc=loc))
    _forever(cx, again, guarded)


@dataclass
class _Case:
    """Labels, and the statements up to the next label."""

    values: list[Const] = field(default_factory=list)
    is_default: bool = False
    items: list[Node] = field(default_factory=list)
    matches: Expr = FALSE
    body: Sequence[Stmt] = ()


def switch(cx: Context, node: nodes.Switch, scope: Scope) -> None:
    """An if-else chain. Cases that fall into one another share a link of it."""
    value = cx.evaluate(node.selector, scope)
    if types.is_int128(value.type):
        cx.refuse("type-mismatch", "switch takes at most 64 bits: cast the value, or use if")
    value = operators.scalar(cx, value, "switch")
    if not isinstance(value.type, types.Arithmetic | types.Enum) or value.type.scalar.is_float:
        cx.refuse("type-mismatch", f"switch needs an integer, not '{value.type}'")
    selector = cx.out.hold(build.cast(value.expr, types.promoted(value.type).scalar), "selector")
    items = node.body.block_items or [] if isinstance(node.body, c_ast.Compound) else [node.body]
    before, *cases = _cases(cx, items, selector, scope)
    if len(cases) > limits.STATEMENT_DEPTH:
        cx.refuse(
            "nesting-limit", f"a switch has at most {limits.STATEMENT_DEPTH:,} cases: use a table"
        )
    run_in_sequence(cx, [i for i in before.items if isinstance(i, nodes.Declarations)], scope)
    others = build.all_of(
        build.binary("!=", selector, v)
        for case in cases
        if not case.is_default
        for v in case.values
    )
    done, running = Label("break"), False
    cx.frame.breaks.append(done)
    for case in cases:
        case.matches = (
            others
            if case.is_default
            else _any(build.binary("==", selector, v) for v in case.values)
        )
        with cx.out.nested() as case.body:
            if running or case.matches != FALSE:
                block(cx, case.items, scope)
            else:
                for item in case.items:
                    if isinstance(item, nodes.Declarations):
                        _declare_only(cx, item, scope)
        running = (running or case.matches != FALSE) and not leaves_always(case.body)
    cx.frame.breaks.pop()
    cx.out.enclose(done, _chain(cx, cases))


def _any(conditions: Iterator[Expr]) -> Expr:
    return build.negate(build.all_of(map(build.negate, conditions)))


def _cases(cx: Context, items: Sequence[Node], selector: Expr, scope: Scope) -> list[_Case]:
    """The first has no labels: it is what stands before them."""
    cases = [_Case()]
    for item in items:
        while isinstance(item, c_ast.Case | c_ast.Default):
            if cases[-1].items or len(cases) == 1:
                cases.append(_Case())
            if isinstance(item, c_ast.Case):
                value = standard.constant_integer(cx, item.expr, scope)
                cases[-1].values.append(build.const(value, selector.type))
            else:
                cases[-1].is_default = True
            item = item.stmts[0]
        cases[-1].items.append(item)
    return cases


def _chain(cx: Context, cases: list[_Case]) -> Sequence[Stmt]:
    runs: list[list[_Case]] = [[]]
    for case in cases:
        if case.matches != FALSE or runs[-1]:
            runs[-1].append(case)
            runs += [[]] if leaves_always(case.body) else []
    chain: Sequence[Stmt] = ()
    for run in sorted(filter(None, reversed(runs)), key=lambda r: not any(c.is_default for c in r)):
        entered: Expr = FALSE
        with cx.out.nested() as body:
            for case in run:
                entered = build.binary("||", entered, case.matches)
                cx.out.branch(TRUE if case is run[-1] else entered, case.body)
        is_last_resort = any(case.is_default for case in run) and not isinstance(entered, Const)
        with cx.out.nested() as link:
            cx.out.branch(TRUE if is_last_resort else entered, body, chain)
        chain = link
    return chain
