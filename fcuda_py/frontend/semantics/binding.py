"""Bind a template's parameters to arguments, and expand packs.

Lists of arguments are flat everywhere. Only in a scope does a pack's name stand for several.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Argument, Pack, Scope, Template, Value
from fcuda_py.frontend.semantics.standard import constant_value, convert_standard
from fcuda_py.frontend.semantics.types import ScalarType, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Header, Name, Node

Bindings = Mapping[str, Argument | Pack]


def names_of(header: Header | None) -> list[str]:
    return [parameter.name for parameter in header or ()]


def mentions_auto(type: Node) -> bool:
    while isinstance(type, nodes.Qualified | nodes.PointerTo | nodes.ReferenceTo):
        type = type.inner
    if isinstance(type, nodes.Decltype):
        type = type.operand
    return isinstance(type, Name) and type.identifier == "auto"


def expand(cx: Context, items: Iterable[Node], scope: Scope) -> Iterator[tuple[Node, Scope]]:
    """Each item with its scope. `pattern...` comes once for each element of its packs."""
    for item in items:
        if not isinstance(item, nodes.Expansion):
            yield item, scope
            continue
        found = {name: scope.bound(name) for name in item.mentions}
        packs = {name: pack.items for name, pack in found.items() if isinstance(pack, Pack)}
        if len({len(elements) for elements in packs.values()}) != 1:
            cx.refuse("template-arguments", "'...' needs a pack, or several of one length")
        for elements in zip(*packs.values(), strict=True):
            names = dict(zip(packs, elements, strict=True))
            yield item.pattern, Scope(scope, {**names}, local=scope.local)


def template_argument(cx: Context, node: Node, scope: Scope) -> Argument:
    if isinstance(node, nodes.TypeSyntax) and not cx.is_value(node, scope):
        return cx.resolve_type(node, scope)
    if isinstance(node, Name) and isinstance(entity := cx.resolve(node, scope), Type | Template):
        return entity
    return constant_value(cx, node, scope)


def template_arguments(cx: Context, items: Iterable[Node], scope: Scope) -> tuple[Argument, ...]:
    return tuple([template_argument(cx, *item) for item in expand(cx, items, scope)])


def by_position(cx: Context, header: Header, arguments: Sequence[Argument]) -> Bindings:
    given: dict[str, Argument | Pack] = {}
    for position, parameter in enumerate(header[: len(arguments)]):
        if parameter.is_pack:
            return given | {parameter.name: Pack(tuple(arguments[position:]))}
        given[parameter.name] = arguments[position]
    if len(arguments) > len(header):
        cx.refuse("template-arguments", f"this template takes at most {len(header)} arguments")
    return given


def bind(
    cx: Context, header: Header, given: Bindings, parent: Scope
) -> tuple[Scope, tuple[Argument, ...]]:
    """A scope in which each parameter has its argument or its default; and those."""
    scope, arguments = Scope(parent), []
    for parameter in header:
        argument = given.get(parameter.name, Pack(()) if parameter.is_pack else None)
        if argument is None and parameter.default:
            argument = template_argument(cx, parameter.default, scope)
        if argument is None:
            message = f"the template argument '{parameter.name}' is not known"
            cx.refuse("template-arguments", message)
        listed = argument.items if isinstance(argument, Pack) else (argument,)
        fitted = [_fitted(cx, parameter, item, scope) for item in listed]
        scope.names[parameter.name] = (
            Pack(tuple(fitted)) if isinstance(argument, Pack) else fitted[0]
        )
        arguments += fitted
    return scope, tuple(arguments)


def _fitted(
    cx: Context, parameter: nodes.TemplateParameter, given: Argument, scope: Scope
) -> Argument:
    if isinstance(given, Value) != bool(parameter.type):
        kind = "a value" if parameter.type else "a type"
        cx.refuse("template-arguments", f"'{parameter.name}' must be {kind}, not '{given}'")
    if not isinstance(given, Value) or not parameter.type or mentions_auto(parameter.type):
        return given
    type = types.decayed(cx.resolve_type(parameter.type, scope))
    if isinstance(given.type, ScalarType):
        return convert_standard(cx, given, type)
    return cx.constantly(lambda: cx.convert(given, type))
