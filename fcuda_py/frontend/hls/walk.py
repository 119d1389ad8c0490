"""Walk HLS C++ as the front end walks CUDA, but keep what Vitis sees: calls, loops and pragmas.

Which array a pragma names is known only after pointers are lowered. So the pragma leaves a load
from its subject in the body, as a probe that is read and removed afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from pycparser import c_ast

from fcuda_py.frontend.hls.checking import CheckingElaborator
from fcuda_py.frontend.hls.dataflow_form import check_form
from fcuda_py.frontend.hls.library import instance_of, number_argument
from fcuda_py.frontend.hls.pragma_text import PragmaText, Tokens, spell, split_pragma
from fcuda_py.frontend.hls.sites import Invocation, Site
from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.memory.addresses import Block
from fcuda_py.frontend.semantics import functions, standard, types
from fcuda_py.frontend.semantics.deduction import unless_ill_formed
from fcuda_py.frontend.semantics.entities import Instance, Scope, Value
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import NameTable, Unit
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.frontend.syntax.parser import Parser, parse_body
from fcuda_py.ir import statements
from fcuda_py.ir.directives import Schedule
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.hls_design import Directive
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.source import Loc
from fcuda_py.ir.statements import Assign, Label, Stmt, While

T = TypeVar("T")

_Loop = nodes.For | nodes.RangeFor | c_ast.While | c_ast.DoWhile
_NAMES = ("variable", "port", "ports", "bundle", "mode", "type", "impl", "name")  # never numbers


class DesignWalker(CheckingElaborator):
    """Elaborates a design, and gathers its pragmas, calls and loops."""

    def __init__(self, unit: Unit, root: NameTable, missing_headers: tuple[str, ...]) -> None:
        super().__init__(unit, root, missing_headers)
        self.directives: list[Directive] = []
        self.in_library: set[int] = set()  # the places of the library's own directives
        self.probes: dict[Var, int] = {}
        self.calls: dict[Label, Site] = {}
        self.loops: dict[int, tuple[Schedule, Site]] = {}  # by the id of a loop's placeholder
        self.stream_depths: dict[Block, int] = {}
        self._root = root
        self._sites: list[Site] = []
        self._labels: dict[int, str] = {}

    @contextmanager
    def inside(self, site: Site) -> Iterator[list[Stmt]]:
        self._sites.append(site)
        try:
            with self.out.nested() as body:
                yield body
            if site.dataflow_scope:
                self.findings += check_form(self, site, self._function, site.dataflow_scope)
        finally:
            self._sites.pop()
        if self._sites:
            self._sites[-1].declared += site.declared

    @property
    def _function(self) -> Site:
        return next(site for site in reversed(self._sites) if site.kind == "function")

    def execute(self, node: Node, scope: Scope) -> None:
        if self.out.is_constant or self.unevaluated:
            super().execute(node, scope)
        elif isinstance(node, c_ast.Pragma):
            self.at(node, lambda *_: self._pragma(node, scope), scope)
        elif isinstance(node, _Loop):
            self._loop(node, scope)
        elif isinstance(node, c_ast.Compound) and node is not self._sites[-1].body:
            with self.inside(Site("block", node)) as body:
                super().execute(node, scope)
            self.out.emit(*body)
        elif not self.extension(node, scope):
            if isinstance(node, c_ast.Label):
                self._labels[id(node.stmt)] = node.name
            super().execute(node, scope)
            if isinstance(node, nodes.Declarations):
                self._note_variables(node, scope)

    def _note_variables(self, node: nodes.Declarations, scope: Scope) -> None:
        for item in node.items:
            value = scope.names.get(item.identifier) if isinstance(item, nodes.Variable) else None
            if not (isinstance(value, Value) and (block := addresses.block_of(value.expr))):
                continue
            if stream := instance_of(value.type, "stream"):
                self.stream_depths[block] = number_argument(stream, 1)
            if not isinstance(value.declared, types.Reference):
                self._sites[-1].declared.append(block)

    def _loop(self, node: _Loop, scope: Scope) -> None:
        if isinstance(node, nodes.For | nodes.RangeFor):
            keyword, site = "for", Site("loop", node.body, node)
        else:
            keyword, site = "while", Site("loop", node.stmt, node)
        name, placeholder = self._labels.get(id(node), keyword), Schedule()
        self.loops[id(placeholder)] = placeholder, site

        def mark(stmt: Stmt) -> Stmt:
            if isinstance(stmt, statements.Scope) and stmt.label.name == "break":
                return replace(stmt, body=(*stmt.body[:-1], mark(stmt.body[-1])))
            if isinstance(stmt, While) and id(stmt.schedule) not in self.loops:
                return replace(stmt, name=name, schedule=placeholder)
            return stmt

        with self.inside(site) as body:
            super().execute(node, scope)
        self.out.emit(*body[:-1], *map(mark, body[-1:]))

    def inline(self, instance: Instance, this: Value | None, arguments: Sequence[Value]) -> Value:
        if instance.function.in_library or self.out.is_constant or self.unevaluated:
            return super().inline(instance, this, arguments)
        definition = functions.definition_of(self, instance).function.syntax
        if not definition.body:
            message = f"'{instance}' has no definition in this file: #include the file that has it"
            self.refuse("undefined-function", message)
        site = Site("function", parse_body(definition).block, parameters=definition.type.parameters)
        with self.inside(site) as body:
            result = super().inline(instance, this, arguments)
        passed = tuple(zip(arguments, instance.parameters, strict=False))
        self._sites[-1].calls[self.out.loc] = Invocation(passed, result.type)
        if self._stays_a_module(site, instance, body):
            self.out.emit(self.call(instance.function.name, site, body))
        else:
            self.out.emit(*body)
        return result

    def _stays_a_module(self, site: Site, instance: Instance, body: list[Stmt]) -> bool:
        """Vitis inlines what asks for it, and small functions that only compute a value."""
        own = [self.directives[place] for place in site.directives]
        if any(directive.name == "inline" and directive.is_on for directive in own):
            return False
        return bool(own or instance.result == types.VOID or find(body, While))

    def call(self, name: str, site: Site, body: Sequence[Stmt]) -> statements.Scope:
        self.calls[label := Label(name)] = site
        return statements.Scope(label, tuple(body), loc=self.out.loc)

    # Pragmas

    def _pragma(self, node: c_ast.Pragma, scope: Scope) -> None:
        loc = node.coord or self.out.loc
        text = split_pragma(node.string, loc)
        if not text or (text.condition and self._number(text.condition, scope) == 0):
            return
        site = self._sites[-1]
        numbers = {
            key: number
            for key, value in text.options.items()
            if key not in _NAMES and value and (number := self._number(value, scope)) is not None
        }
        directive = replace(
            as_written(text, loc),
            place=site.kind,
            in_top=self._function is self._sites[0],
            before_loop=_precedes_loop(node, site.body),
            loop=site.owner.coord if site.owner else None,
            numbers=numbers,
        )
        site.directives.append(len(self.directives))
        if self.unit.in_library(loc):
            self.in_library.add(len(self.directives))
        named = text.options.get("variable") or text.options.get("port")
        self.directives.append(self._with_subject(directive, named, scope) if named else directive)
        if text.name == "dataflow" and site.kind != "block":
            site.dataflow_scope = scope

    def _number(self, tokens: Tokens, scope: Scope) -> int | None:
        if len(tokens) == 1 and tokens[0].text.isdecimal() and len(tokens[0].text) < 10:
            return int(tokens[0].text)
        return self._parsed_as(tokens, lambda node: standard.constant_integer(self, node, scope))

    def _parsed_as(self, tokens: Tokens, meaning: Callable[[Node], T]) -> T | None:
        def read() -> T:
            return meaning(Parser(Unit(tokens), 0, self._root).type_or_value())

        return unless_ill_formed(read)

    def _with_subject(self, directive: Directive, named: Tokens, scope: Scope) -> Directive:
        first = next((named[:i] for i, token in enumerate(named) if token.text == ","), named)
        value = self._parsed_as(first, lambda node: self.evaluate(node, scope))
        if not value:
            return directive
        is_bound = directive.name == "bind_op" and isinstance(value.type, types.Arithmetic)
        scalars = [standard.rvalue(self, value).expr] if is_bound else []
        for element in scalars or self.first_elements(value):
            self.probes[probe := Var("probe", element.type)] = len(self.directives)
            self.out.emit(Assign(probe, element, loc=self.out.loc))
        type = value.type
        whole = types.ArrayType(type.target, None) if isinstance(type, types.Pointer) else type
        rank = max((len(leaf.dimensions) for leaf, _ in types.leaves(whole)), default=0)
        return replace(directive, subject=(), rank=rank)


def as_written(text: PragmaText, loc: Loc) -> Directive:
    """The directive, before any of its names or numbers are looked up."""
    return Directive(text.name, {key: spell(value) for key, value in text.options.items()}, loc)


def _precedes_loop(pragma: Node, block: Node | None) -> bool:
    items = getattr(block, "block_items", None) or []
    later = items[items.index(pragma) + 1 :] if pragma in items else []
    following = next((item for item in later if not isinstance(item, c_ast.Pragma)), None)
    while isinstance(following, c_ast.Label):
        following = following.stmt
    return isinstance(following, _Loop)
