"""Work out what a call calls, and reach the members of objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fcuda_py.frontend.semantics import casts, guides, lookup, names, objects, operators, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Entity, FieldName, Scope, Template, Value, number
from fcuda_py.frontend.semantics.initialization import evaluate_all, evaluations
from fcuda_py.frontend.semantics.overloads import Resolution
from fcuda_py.frontend.semantics.primitives import PRIMITIVES
from fcuda_py.frontend.semantics.traits import TRAITS
from fcuda_py.frontend.semantics.types import ClassType, FunctionName, Pointer, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import CONVERSION, DESTRUCTOR, UnknownName
from fcuda_py.frontend.syntax.nodes import Name, Node


def call(cx: Context, node: nodes.Call, scope: Scope) -> Value:
    callee = node.callee
    if isinstance(callee, nodes.TypeSyntax) and not cx.is_value(callee, scope):
        type = cx.resolve_type(callee, scope)
        return casts.construct(cx, type, evaluate_all(cx, node.arguments, scope))
    if isinstance(callee, Name):
        return _call_name(cx, callee, node.arguments, scope)
    if not isinstance(callee, nodes.Member):
        target, *arguments = evaluate_all(cx, (callee, *node.arguments), scope)
        return call_value(cx, target, None, arguments)
    steps = evaluations(cx, node.arguments, scope)
    this, *arguments = cx.out.in_order([partial(object_of, cx, callee, scope), *steps])
    return call_value(cx, member_of(cx, this, callee.name, scope), this, arguments)


def _call_name(cx: Context, name: Name, written: Sequence[Node], scope: Scope) -> Value:
    text, is_bare = name.last.text, len(name.parts) == 1
    if text in TRAITS and len(written) == TRAITS[text][0]:
        return number(
            TRAITS[text][1](cx, *(cx.resolve_type(t, scope) for t in written)), types.BOOL
        )
    entity = lookup.find(cx, text, scope, name.position) if is_bare else None
    if text in PRIMITIVES and not _is_defined(entity) and name.parts[0].text in (text, "", "std"):
        return _primitive(cx, text, evaluate_all(cx, written, scope))
    if is_bare and not entity:
        lookup.refuse_library(cx, [text])
    entity = _declared_before(cx, entity if is_bare else cx.resolve(name, scope), name)
    try:
        arguments = evaluate_all(cx, written, scope)
    except UnknownName:
        if entity:
            raise
        lookup.refuse_unknown(cx, [text])  # more likely a macro than a function
    if is_bare:
        entity = names.with_arguments(
            cx, _with_associated(cx, text, entity, arguments), name.last, scope
        )
    assert entity
    if isinstance(entity, Template):
        entity = guides.deduce_class(cx, entity, arguments)
    if isinstance(entity, Type):
        return casts.construct(cx, entity, arguments)
    this = this_object(cx, scope) if any(f.owner for f in lookup.functions_of(entity)) else None
    return call_value(cx, value_of(cx, entity, name, scope), this, arguments)


def _declared_before(cx: Context, entity: Entity | None, use: Name) -> Entity | None:
    """An overload that comes later in the file takes no part, though it might fit better."""
    functions = lookup.functions_of(entity)
    earlier = tuple(f for f in functions if f.owner or not f.piece or f.piece.start < use.position)
    is_named = isinstance(entity, Value) and functions and functions[0].name == use.last.text
    if not (is_named and earlier) or use.position < cx.unit.library_length:
        return entity
    assert isinstance(entity, Value) and isinstance(entity.type, FunctionName)
    return Value(replace(entity.type, functions=earlier))


def _is_defined(entity: Entity | None) -> bool:
    """A bare prototype of `printf` still means ours."""
    functions = lookup.functions_of(entity)
    return any(f.piece and f.piece.has_body for f in functions) if functions else bool(entity)


def _primitive(cx: Context, name: str, arguments: Sequence[Value]) -> Value:
    least, most, work = PRIMITIVES[name]
    if not least <= len(arguments) <= most:
        cx.refuse("no-overload", f"'{name}' takes {least} arguments, not {len(arguments)}")
    return work(cx, *arguments)


def _with_associated(
    cx: Context, name: str, found: Entity | None, arguments: Sequence[Value]
) -> Entity:
    type = found.type if isinstance(found, Value) else None
    is_free = isinstance(type, FunctionName) and type.name == name and not type.signature
    if found and not (is_free and not any(f.owner for f in lookup.functions_of(found))):
        return found
    if associated := lookup.associated_functions(cx, name, arguments):
        return lookup.function_value(name, (*lookup.functions_of(found), *associated))
    return found or lookup.refuse_unknown(cx, [name])


def call_value(cx: Context, target: Value, this: Value | None, arguments: Sequence[Value]) -> Value:
    if isinstance(target.type, ClassType):
        operator = lookup.methods(cx, "operator()", target.type.cls)
        this, target = target, lookup.function_value(f"{target.type}::operator()", operator)
    name = target.type
    if not isinstance(name, FunctionName):
        if isinstance(name, Pointer) and isinstance(name.target, types.Signature):
            message = "a function cannot be chosen at run time: use a switch or a template"
            cx.refuse("function-pointer", message)
        cx.refuse("type-mismatch", f"the type '{name}' cannot be called")
    if name.signature and len(arguments) == len(name.signature.parameters):
        pairs = zip(arguments, name.signature.parameters, strict=True)
        arguments = [cx.convert(value, type) for value, type in pairs]
    resolution = Resolution(cx).consider(name.functions, this, arguments, name.arguments)
    if best := resolution.best():
        return cx.inline(best.instance, this, arguments)
    if resolution.failure:
        raise resolution.failure
    if not name.functions:
        cx.refuse("host-function", f"'{name}' is not a device function: mark it __device__")
    listed = ", ".join(str(argument.type) for argument in arguments)
    return cx.refuse("no-overload", f"no '{name}' takes ({listed})")


def this_object(cx: Context, scope: Scope) -> Value | None:
    this = lookup.find(cx, "this", scope)
    return operators.dereference(cx, this) if isinstance(this, Value) else None


def value_of(cx: Context, entity: Entity, name: Name, scope: Scope) -> Value:
    if isinstance(entity, Value):
        return entity
    if isinstance(entity, FieldName) and (this := this_object(cx, scope)):
        return objects.field_of(cx, this, entity)
    if isinstance(entity, FieldName) and cx.unevaluated:
        return objects.field_of(cx, Value(entity.owner.type, lvalue=True), entity)
    if isinstance(entity, Template):
        cx.refuse("template-arguments", f"'{name}' needs its template arguments")
    return cx.refuse("type-mismatch", f"'{name}' is not a value here")


def object_of(cx: Context, node: nodes.Member, scope: Scope) -> Value:
    whole = cx.evaluate(node.base, scope)
    if not node.arrow:
        return whole
    while result := operators.overloaded(cx, "->", [whole], scope):
        cx.step()
        whole = result
    return operators.dereference(cx, whole)


def member_of(cx: Context, whole: Value, name: Name, scope: Scope) -> Value:
    if not isinstance(whole.type, ClassType):
        cx.refuse("type-mismatch", f"the type '{whole.type}' has no member '{name}'")
    cls = whole.type.cls
    if name.last.text in (CONVERSION, DESTRUCTOR):
        cx.refuse("unsupported", "conversions and destructors cannot be called by name")
    if len(name.parts) > 1:
        qualifier = cx.resolve_type(
            replace(name, parts=name.parts[:-1]), Scope(scope, {cls.name: cls.type})
        )
        cls = qualifier.cls if isinstance(qualifier, ClassType) else cls
    entity = lookup.find_in(cx, name.last.text, cls.body.scope)
    if isinstance(entity, FieldName):
        return objects.field_of(cx, whole, entity)
    if not entity:
        cx.refuse("unknown-name", f"'{whole.type.plain}' has no member '{name}'")
    return value_of(cx, names.with_arguments(cx, entity, name.last, scope), name, scope)
