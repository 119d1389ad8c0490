"""Deduce a class template's arguments from those of its constructor, as in `View v(p, n)`.

Each constructor stands for a function template that returns the class. These compete with the
user's deduction guides and with a copy, by the usual rules of overloading.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from fcuda_py.frontend.semantics import functions, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Function, Template, Value
from fcuda_py.frontend.semantics.overloads import Resolution
from fcuda_py.frontend.semantics.types import Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import CONSTRUCTOR, NameTable, guide_name
from fcuda_py.frontend.syntax.nodes import Name, Node, Part
from fcuda_py.frontend.syntax.type_parser import plain_name


def deduce_class(cx: Context, template: Template, arguments: Sequence[Value]) -> Type:
    primaries = [p for p in template.primaries if isinstance(p, nodes.ClassDefinition)]
    primary = next((p for p in primaries if p.members), None)
    if not primary or not primary.members:
        cx.refuse("template-arguments", f"'{template}' needs its template arguments")
    header = max((p.template or () for p in primaries), key=_count_defaults)
    implied = _Implied(cx, primary, primary.members, header).guides()
    candidates = [
        *_written_guides(cx, template),
        *(Function(template.name, template.scope, partial(replace, node)) for node in implied),
    ]
    best = Resolution(cx).consider(candidates, None, arguments).first_unbeaten()
    if not best or not best.instance.result:
        listed = ", ".join(str(types.decayed(argument.type)) for argument in arguments)
        message = f"the template arguments of '{template}' do not follow from ({listed})"
        cx.refuse("template-arguments", f"{message}: write them out")
    return best.instance.result


def _count_defaults(header: nodes.Header) -> int:
    return sum(parameter.default is not None for parameter in header)


def _written_guides(cx: Context, template: Template) -> Iterator[Function]:
    table = template.scope.table
    for piece in table.declared.get(guide_name(template.name), ()) if table else ():
        yield functions.declared_function(cx, template.name, piece, template.scope, None)


class _Implied:
    """The guides that follow from a class template's definition."""

    def __init__(
        self, cx: Context, primary: nodes.ClassDefinition, members: NameTable, header: nodes.Header
    ) -> None:
        assert primary.name
        self._cx, self._members, self._loc = cx, members, primary.coord
        own = primary.template or ()  # an earlier declaration may have the defaults
        pairs = zip(own, header, strict=False)
        self._header = tuple(replace(p, default=p.default or other.default) for p, other in pairs)
        self._self = Part(primary.name.last.text, tuple(map(self._as_argument, own)))

    def _as_argument(self, parameter: nodes.TemplateParameter) -> Node:
        name = plain_name(parameter.name, self._loc)
        if parameter.is_pack:
            return nodes.Expansion(name, (parameter.name,), coord=self._loc)
        return name

    def guides(self) -> Iterator[nodes.Function]:
        """In the order that breaks a tie: the copy, plain constructors, then templates."""
        itself = Name((self._self,), coord=self._loc)
        yield self._guide((), (nodes.Variable(None, itself, coord=self._loc),))
        pieces = [p for p in self._members.declared.get(CONSTRUCTOR, ()) if p.is_function]
        for piece in sorted(filter(self._cx.is_device_code, pieces), key=lambda p: p.is_template):
            constructor = self._cx.parse(piece)[-1]
            assert isinstance(constructor, nodes.Function)
            parameters = self._from_outside(constructor.type.parameters)
            header = self._from_outside(constructor.template or ())
            yield self._guide(header, tuple(map(self._without_forwarding, parameters)))
        if not pieces:
            yield self._guide((), ())

    def _guide(self, own: nodes.Header, parameters: tuple[nodes.Variable, ...]) -> nodes.Function:
        type = nodes.FunctionOf(Name((self._self,), coord=self._loc), parameters, coord=self._loc)
        return nodes.Function(None, type, template=self._header + own, coord=self._loc)

    def _without_forwarding(self, parameter: nodes.Variable) -> nodes.Variable:
        """`T &&` takes only rvalues, where T is a parameter of the class."""
        type = parameter.type
        if not (isinstance(type, nodes.ReferenceTo) and isinstance(type.inner, Name)):
            return parameter
        if all(type.inner.identifier != own.name for own in self._header):
            return parameter
        inner = nodes.Qualified(type.inner, False, False, coord=type.coord)
        return replace(parameter, type=replace(type, inner=inner))

    def _from_outside(self, syntax: Any) -> Any:
        """The same syntax, with the class and its members named as from outside it."""
        match syntax:
            case tuple():
                return tuple(map(self._from_outside, syntax))
            case Part(text, arguments):
                return Part(text, self._from_outside(arguments))
            case Name():
                return self._name_from_outside(syntax)
            case nodes.Variable():
                return replace(syntax, type=self._from_outside(syntax.type))
            case nodes.Expansion(pattern):
                return replace(syntax, pattern=self._from_outside(pattern))
            case nodes.TypeSyntax() | nodes.TemplateParameter():
                inner = {field.name: getattr(syntax, field.name) for field in fields(syntax)}
                return replace(syntax, **{key: self._from_outside(v) for key, v in inner.items()})
        return syntax

    def _name_from_outside(self, name: Name) -> Node:
        first, *rest = parts = self._from_outside(name.parts)
        if first == Part(self._self.text):
            return replace(name, parts=(self._self, *rest))
        pieces = self._members.declared.get(first.text)
        if not pieces:
            return replace(name, parts=parts)
        is_alias = name.identifier and not pieces[0].words.isdisjoint(("typedef", "using"))
        for item in self._cx.parse(pieces[0]) if is_alias else ():
            if isinstance(item, nodes.Alias) and item.identifier == first.text:
                with self._cx.deeper("declarations"):  # `value_type` is as good as the T it names
                    aliased: Node = self._from_outside(item.type)
                return aliased
        return replace(name, parts=(self._self, *parts))
