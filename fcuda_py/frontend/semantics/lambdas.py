"""A lambda is an empty class whose `operator()` sees a scope of its own.

Every call is inlined, so captures need no fields: one by reference is the outer variable itself,
and one by value is a copy made where the lambda is written.
"""

from __future__ import annotations

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import initialization, lookup, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import (
    Class,
    ClassBody,
    ClassLayout,
    Function,
    Scope,
    Value,
)
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.syntax import nodes
from fcuda_py.ir.expressions import Space


def closure(cx: Context, node: nodes.Lambda, scope: Scope) -> Value:
    captured = _visible_now(node, scope)
    copied = _capture(cx, node, scope, captured)
    members = Scope(captured)
    cls = Class("lambda", captured, lambda _: ClassBody(members), lambda _: ClassLayout())
    cls.copyable = node.function.type.const or not copied  # copies would share their state
    call = Function("operator()", captured, lambda: node.function, owner=cls)
    members.names["operator()"] = lookup.function_value("operator()", [call])
    return Value(cls.type, cx.out.new("lambda", cls.type, True).expr)


def _visible_now(node: nodes.Lambda, scope: Scope) -> Scope:
    """Names that the function declares later must not reach the lambda's body."""
    if not scope.local:
        return scope.block()
    assert scope.parent
    outer = _visible_now(node, scope.parent) if scope.parent.local else scope.parent
    names = {name: scope.names[name] for name in (*node.mentions, "this") if name in scope.names}
    return Scope(outer, names, local=True, used=list(scope.used))


def _capture(cx: Context, node: nodes.Lambda, scope: Scope, captured: Scope) -> bool:
    """Enter the copies into `captured`, and tell whether there were any."""
    explicit = {capture.name: capture for capture in node.captures}
    default, copied = explicit.get(""), False
    for name in node.mentions:
        capture = explicit.get(name, default)
        if capture and capture.initializer:
            value: Value | None = cx.evaluate(capture.initializer, scope)
        else:
            value = _local_variable(name, scope) if capture and not capture.by_reference else None
        if not (capture and value) or (name == "this" and name not in explicit):
            continue
        captured.names[name] = _captured(cx, capture, name, value, node.function.type.const)
        copied = copied or not capture.by_reference
    return copied


def _local_variable(name: str, scope: Scope) -> Value | None:
    holder = next((s for s in scope.outwards() if name in s.names), None)
    value = holder.names[name] if holder and holder.local else None
    if not isinstance(value, Value) or not (value.lvalue or name == "this"):
        return None
    block = addresses.block_of(value.expr)
    is_static = block and block.space in (Space.SHARED, Space.GLOBAL) and not value.declared
    return None if is_static and name != "this" else value


def _captured(cx: Context, capture: nodes.Capture, name: str, value: Value, const: bool) -> Value:
    if name == "this" and isinstance(value.type, types.Pointer):  # `[*this]`
        whole = Value(value.type.target, value.expr, True)
        return Value(
            value.type, initialization.create(cx, "self", whole.type, Initializer([whole])).expr
        )
    type = types.decayed(value.type) if capture.initializer else value.type
    type = types.Reference(value.type) if capture.by_reference else types.qualify(type, const)
    return initialization.create(cx, name, type, Initializer([value]), temporary=False)
