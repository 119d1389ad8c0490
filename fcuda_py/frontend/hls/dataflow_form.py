"""Is a dataflow region in canonical form? If not, Vitis warns and regroups the code by itself."""

from __future__ import annotations

from collections.abc import Iterator

from pycparser import c_ast

from fcuda_py.frontend.hls.sites import Site
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.source import NOWHERE


def check_form(region: Site, function: Site) -> Iterator[Diagnostic]:
    problems = [problem for item in _items(region.body) for problem in _of_statement(item)]
    if loop := region.owner:
        if not _counts_from_zero(loop):
            problems.append((loop, "a dataflow loop must read `for (int i = 0; i < n; i++)`"))
        elif _items(function.body) != [loop]:
            problems.append((loop, "a dataflow loop must be the only statement of its function"))
    for node, message in problems:
        yield Diagnostic("warning", "dataflow-form", message, node.coord or NOWHERE)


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


def _of_statement(item: Node) -> Iterator[tuple[Node, str]]:
    match item:
        case nodes.Declarations(declared):
            for variable in (d for d in declared if isinstance(d, nodes.Variable)):
                if "static" in variable.specifiers:
                    yield variable, "a dataflow region's channels must not be static"
        case nodes.Call(nodes.Name(identifier="__fcuda_assert")):
            pass
        case nodes.Call(_, arguments):
            for argument in arguments:
                if not isinstance(argument, nodes.Name | nodes.Literal):
                    yield argument, "a task's argument must be a plain variable: compute it inside"
        case _:
            yield item, "a dataflow region may hold only declarations and calls: make this a task"


def _counts_from_zero(loop: Node) -> bool:
    match loop:
        case nodes.For(
            nodes.Declarations((nodes.Variable(initializer=nodes.Literal(_, ("0",))),)),
            c_ast.BinaryOp(op="<", left=nodes.Name()),
            c_ast.UnaryOp(op="++" | "p++")
            | c_ast.Assignment(op="+=", rvalue=nodes.Literal(_, ("1",))),
        ):
            return True
    return False
