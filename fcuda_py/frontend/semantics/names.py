"""Resolve qualified names and written types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.frontend.semantics import classes, lookup, templates, types
from fcuda_py.frontend.semantics.binding import template_arguments
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.deduction import as_template
from fcuda_py.frontend.semantics.entities import Entity, FieldName, Scope, Template, Value
from fcuda_py.frontend.semantics.standard import constant_integer
from fcuda_py.frontend.semantics.types import (
    ArrayType,
    ClassType,
    Enum,
    FunctionName,
    Pointer,
    Reference,
    Signature,
    Type,
)
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Name, Node, Part
from fcuda_py.frontend.syntax.type_parser import plain_name


def tag(name: str) -> str:
    """The key of a class or an enumeration, which no variable hides."""
    return f"struct {name}"


def resolve(cx: Context, name: Name, scope: Scope) -> Entity:
    first, *rest = name.parts
    entity = lookup.find(cx, first.text, scope, name.position) if first.text else cx.globals
    if rest and isinstance(entity, Value | FieldName):  # only types and namespaces precede `::`
        outer = (lookup.find_in(cx, first.text, s) for s in scope.outwards())
        entity = next((e for e in outer if isinstance(e, Type | Scope | Template)), None)
    if not entity:
        lookup.refuse_unknown(cx, [part.text for part in name.parts])
    return _members(cx, with_arguments(cx, entity, first, scope), rest, scope)


def _members(cx: Context, entity: Entity, parts: Sequence[Part], scope: Scope) -> Entity:
    for part in parts:
        match entity:
            case Scope():
                inner, outer = entity, entity.qualified("").removesuffix("::")
            case ClassType(cls):
                inner, outer = cls.body.scope, cls.name
            case Enum(outer, members=inner):
                pass
            case _:
                cx.refuse("type-mismatch", f"'{entity}' has no members, such as '{part.text}'")
        member = lookup.find_in(cx, part.text, inner)
        if not member:
            lookup.refuse_unknown(cx, [*outer.split("::"), part.text])
        entity = with_arguments(cx, member, part, scope)
    return entity


def with_arguments(cx: Context, entity: Entity, part: Part, scope: Scope) -> Entity:
    if part.arguments is None:
        return entity
    arguments = template_arguments(cx, part.arguments, scope)
    if template := as_template(entity):
        return templates.instantiate(cx, template, arguments)
    if isinstance(entity, Value) and isinstance(entity.type, FunctionName):
        return Value(replace(entity.type, arguments=arguments))
    return cx.refuse("template-arguments", f"'{part.text}' is not a template")


def resolve_type(cx: Context, node: Node, scope: Scope) -> Type:
    match node:
        case nodes.Fundamental(words) if "__int128" in words:
            name = "__uint128_t" if "unsigned" in words else "__int128_t"
            return cx.resolve_type(plain_name(name, node.coord), cx.globals)
        case nodes.Fundamental(words):
            type = types.fundamental(words)
            return type or cx.refuse("unknown-type", f"'{' '.join(words)}' is not a supported type")
        case Name():
            return _as_type(cx, cx.resolve(node, scope), node)
        case nodes.Qualified(inner, const, volatile):
            return types.qualify(cx.resolve_type(inner, scope), const, volatile)
        case nodes.PointerTo(inner):
            return Pointer(types.referent(cx.resolve_type(inner, scope)))
        case nodes.ReferenceTo(inner, rvalue):
            target = cx.resolve_type(inner, scope)
            collapses = isinstance(target, Reference) and not target.rvalue
            return Reference(types.referent(target), rvalue and not collapses)
        case nodes.ArrayOf(inner, length):
            count = _length(cx, length, scope) if length else None
            return ArrayType(cx.resolve_type(inner, scope), count)
        case nodes.FunctionOf(inner, parameters):
            taken = (types.decayed(cx.resolve_type(p.type, scope)) for p in parameters)
            return Signature(cx.resolve_type(inner, scope), tuple(taken))
        case nodes.ClassDefinition() | nodes.EnumDefinition():
            return classes.define_type(cx, node, scope)
        case nodes.Elaborated(name):
            tagged = lookup.find(cx, tag(name.identifier), scope) if name.identifier else None
            return tagged if isinstance(tagged, Type) else cx.resolve_type(name, scope)
        case nodes.Decltype():
            return _as_type(cx, decltype_entity(cx, node, scope), node)
    return cx.refuse("syntax", "expected a type")


def _as_type(cx: Context, entity: Entity, node: Node) -> Type:
    if isinstance(entity, Template):
        cx.refuse("template-arguments", f"'{entity}' needs its template arguments")
    if not isinstance(entity, Type):
        cx.refuse("type-mismatch", f"'{node if isinstance(node, Name) else 'this'}' is not a type")
    return entity


def _length(cx: Context, node: Node, scope: Scope) -> int:
    length = constant_integer(cx, node, scope)
    if length < 0:
        cx.refuse("array-length", f"an array cannot have {length} elements")
    return length


def type_of(cx: Context, node: Node, scope: Scope) -> Value:
    """The operand of `sizeof` or `decltype`, which may be a type. Only the type is of use."""
    if isinstance(node, nodes.TypeSyntax):
        return Value(cx.resolve_type(node, scope))
    if isinstance(node, Name):
        entity = (
            lookup.find(cx, node.identifier, scope) if node.identifier else cx.resolve(node, scope)
        )
        if isinstance(entity, Type):
            return Value(entity)
        if isinstance(entity, FieldName):
            return Value(entity.owner.layout.by_name[entity.name].type)
    return cx.only_for_type(lambda: cx.evaluate(node, scope))


def decltype_entity(cx: Context, node: nodes.Decltype, scope: Scope) -> Entity:
    """`decltype(x)`, or `decltype(x)::member`."""
    return _members(cx, _decltype(cx, node, scope), node.members, scope)


def _decltype(cx: Context, node: nodes.Decltype, scope: Scope) -> Type:
    value = type_of(cx, node.operand, scope)
    names_variable = isinstance(node.operand, Name | nodes.Member) and not node.parenthesized
    if names_variable or not node.keeps_reference:
        return value.declared or value.type
    return Reference(value.type, value.expiring) if value.lvalue else value.type
