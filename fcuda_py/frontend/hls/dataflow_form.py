"""Is a dataflow region in canonical form? If not, Vitis warns and regroups the code by itself.

It rejects a dataflow loop that has a second exit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pycparser import c_ast

from fcuda_py.frontend.hls.sites import Site
from fcuda_py.frontend.semantics import standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.deduction import unless_ill_formed
from fcuda_py.frontend.semantics.entities import Scope, Value
from fcuda_py.frontend.semantics.types import FunctionName, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.source import NOWHERE

_Problems = Iterator[tuple[Node, str]]
_JUMPS: dict[type[Node], str] = {
    c_ast.Break: "break",
    c_ast.Continue: "continue",
    c_ast.Return: "return",
    c_ast.Goto: "goto",
}


def check_form(cx: Context, region: Site, function: Site, scope: Scope) -> Iterator[Diagnostic]:
    """The faults in the form of a dataflow region, once it has been walked."""
    form = _Form(cx, region, function, scope)
    items, problems = _items(region.body), list[tuple[Node, str]]()
    if region.owner:
        labels = {node.name for node in _within(region.body) if isinstance(node, c_ast.Label)}
        for jump in _exits(region.body, labels):
            message = (
                f"this '{_JUMPS[type(jump)]}' is a second exit from a dataflow loop, which Vitis "
                f"rejects: bound the loop instead, or test the condition in each task"
            )
            yield Diagnostic("error", "dataflow-exit", message, jump.coord or NOWHERE)
        items = [item for item in items if not any(_exits(item, labels))]
        problems += form.of_loop(region.owner)
    problems += [problem for item in items for problem in form.of_statement(item)]
    for node, message in problems:
        yield Diagnostic("warning", "dataflow-form", message, node.coord or NOWHERE)


@dataclass(frozen=True)
class _Form:
    cx: Context
    region: Site
    function: Site
    scope: Scope

    def of_loop(self, loop: Node) -> _Problems:
        if not (bound := _bound_from_zero(loop)):
            yield loop, "a dataflow loop must read `for (int i = 0; i < n; i++)`"
        elif _items(self.function.body) != [loop]:
            yield loop, "a dataflow loop must be the only statement of its function"
        elif not (self._is_parameter(bound) or self._is_constant(bound)):
            yield bound, "a dataflow loop's bound must be a constant or an argument of its function"

    def of_statement(self, item: Node) -> _Problems:
        match item:
            case nodes.Declarations(declared):
                for variable in (d for d in declared if isinstance(d, nodes.Variable)):
                    if "static" in variable.specifiers:
                        yield variable, "a dataflow region's channels must not be static"
                    elif variable.initializer and self._computes(variable.initializer):
                        yield variable, "a dataflow region must not compute a value: use a task"
            case nodes.Call(nodes.Name(identifier="__fcuda_assert")):
                pass
            case nodes.Call(_, arguments):
                for argument in (a for a in arguments if not _is_plain(a)):
                    yield argument, "a task's argument must be a plain variable: compute it inside"
                yield from self._of_signature(item)
            case _:
                message = "a dataflow region may hold only declarations and calls: make this a task"
                yield item, message

    def _of_signature(self, call: nodes.Call) -> _Problems:
        if not (task := self.region.calls.get(call.coord)):
            return
        if task.result != types.VOID:
            yield call, "a task must return 'void': pass its result by reference"
        for argument, (value, type) in zip(call.arguments, task.arguments, strict=False):
            is_variable = isinstance(argument, nodes.Name)
            if is_variable and _converts(value, type) and not self._is_constant(argument):
                change = f"from '{value.type.plain}' to '{types.referent(type).plain}'"
                yield argument, f"a task's argument must not be converted, as here {change}"

    def _computes(self, initializer: Node) -> bool:
        if isinstance(initializer, nodes.Arguments | nodes.Braces):
            return any(map(self._computes, initializer.items))
        is_inert = _is_plain(initializer) or isinstance(initializer, nodes.Lambda)
        return not (is_inert or self._is_constant(initializer))

    def _is_parameter(self, node: Node) -> bool:
        names = {parameter.identifier for parameter in self.function.parameters}
        return isinstance(node, nodes.Name) and node.identifier in names

    def _is_constant(self, node: Node) -> bool:
        def compute() -> Value:
            return standard.constant_value(self.cx, node, self.scope)

        return bool(unless_ill_formed(lambda: self.cx.if_constant(compute)))


def _nested(statement: Node | None) -> list[Node]:
    """The statements directly inside it."""
    match statement:
        case c_ast.Compound():
            return list(statement.block_items or ())
        case c_ast.Case() | c_ast.Default():
            return list(statement.stmts or ())
        case c_ast.Label() | c_ast.While() | c_ast.DoWhile():
            return [statement.stmt]
        case nodes.For() | nodes.RangeFor() | nodes.Switch():
            return [statement.body]
        case nodes.If(then=then, otherwise=otherwise):
            return [then, otherwise] if otherwise else [then]
    return []


def _within(statement: Node | None) -> Iterator[Node]:
    for inner in _nested(statement):
        yield inner
        yield from _within(inner)


def _exits(statement: Node | None, labels: set[str]) -> Iterator[Node]:
    """The jumps that leave it, other than to one of the `labels`."""
    if isinstance(statement, c_ast.Goto) and statement.name in labels:
        return
    if statement and type(statement) in _JUMPS:
        yield statement
    caught: tuple[type[Node], ...] = ()
    if isinstance(statement, nodes.For | nodes.RangeFor | c_ast.While | c_ast.DoWhile):
        caught = c_ast.Break, c_ast.Continue
    elif isinstance(statement, nodes.Switch):
        caught = (c_ast.Break,)
    for inner in _nested(statement):
        yield from (jump for jump in _exits(inner, labels) if not isinstance(jump, caught))


def _is_plain(node: Node) -> bool:
    return isinstance(node, nodes.Name | nodes.Literal)


def _converts(value: Value, parameter: Type) -> bool:
    """Adding `const`, the decay of an array and taking a base class change nothing."""
    if isinstance(value.type, FunctionName):
        return False
    taken = types.decayed(types.referent(parameter))
    rank = standard.standard_rank(value, taken)
    is_base = rank and isinstance(taken, types.ClassType)
    return not (is_base or (rank and rank.level is standard.Level.EXACT))


def _items(block: Node | None) -> list[Node]:
    """The statements, without their labels, and without those that do nothing."""
    found = []
    for item in getattr(block, "block_items", None) or ():
        while isinstance(item, c_ast.Label):
            item = item.stmt
        is_bare_return = isinstance(item, c_ast.Return) and not item.expr
        if not (isinstance(item, c_ast.Pragma | c_ast.EmptyStatement) or is_bare_return):
            found.append(item)
    return found


def _bound_from_zero(loop: Node) -> Node | None:
    match loop:
        case nodes.For(
            nodes.Declarations((nodes.Variable(initializer=nodes.Literal(_, ("0",))),)),
            c_ast.BinaryOp(op="<", left=nodes.Name(), right=c_ast.Node() as bound),
            c_ast.UnaryOp(op="++" | "p++")
            | c_ast.Assignment(op="+=", rvalue=nodes.Literal(_, ("1",))),
        ):
            return bound
    return None
