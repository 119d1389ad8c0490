"""Explicit conversions. We need not tell the kinds of cast apart, except `reinterpret_cast`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import initialization, overloads, standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import NOTHING, Value
from fcuda_py.frontend.semantics.initialization import EMPTY_BRACES, Initializer
from fcuda_py.frontend.semantics.types import ClassType, Pointer, Reference, ScalarType, Type, Void


def cast(cx: Context, value: Value, type: Type, reinterprets: bool = False) -> Value:
    if isinstance(type, Void):
        return NOTHING
    if isinstance(type, Reference):
        return replace(_to_reference(cx, value, type, reinterprets), expiring=type.rvalue)
    if reinterprets and isinstance(type, Pointer) and _are_other_classes(value.type, type):
        assert isinstance(value.type, Pointer)
        cx.note_cast(value.expr, value.type.target, type.target)
        return Value(type.plain, addresses.pun(standard.rvalue(cx, value).expr))
    return initialization.convert(cx, value, type, explicit=True)


def _are_other_classes(source: Type, target: Pointer) -> bool:
    if not (isinstance(source, Pointer) and isinstance(source.target, ClassType)):
        return False
    return source.target.plain != target.target.plain


def _to_reference(cx: Context, value: Value, type: Reference, reinterprets: bool) -> Value:
    target = type.target
    converts = value.type.plain != target.plain and overloads.conversion_rank(cx, value, type)
    if not value.lvalue and not isinstance(value.type, ClassType):
        return initialization.convert(cx, value, type)
    if converts and not reinterprets:
        return initialization.convert(cx, value, type)
    cx.note_cast(value.expr, value.type, target)
    return standard.retarget(value, value.type, target)


def construct(cx: Context, type: Type, arguments: Sequence[Value]) -> Value:
    """`type(arguments...)`."""
    if len(arguments) == 1 or isinstance(type, Void):
        return cast(cx, arguments[0] if arguments else NOTHING, type)
    if isinstance(type, ScalarType) and not arguments:
        return initialization.convert(cx, EMPTY_BRACES, type)
    given = Initializer(arguments or [EMPTY_BRACES], direct=True)
    return replace(
        initialization.create(cx, "temp", types.referent(type), given, True), lvalue=False
    )
