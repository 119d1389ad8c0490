"""Operators: the user's where one applies, else the built-in ones with C's conversions."""

from __future__ import annotations

import typing
from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import initialization, lookup, objects, overloads, standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Scope, Value, number
from fcuda_py.frontend.semantics.overloads import Resolution
from fcuda_py.frontend.semantics.standard import Level
from fcuda_py.frontend.semantics.types import (
    Arithmetic,
    ArrayType,
    ClassType,
    Enum,
    NullPointer,
    Pointer,
    ScalarType,
)
from fcuda_py.ir import build
from fcuda_py.ir.expressions import COMPARISONS, BinaryOp, Expr, Var

_INTEGER_ONLY = ("%", "&", "|", "^", "<<", ">>")


def overloaded(cx: Context, op: str, operands: Sequence[Value], scope: Scope) -> Value | None:
    """Call the user's `operator op`, if there is one for these operands."""
    has_class = any(isinstance(value.type, ClassType) for value in operands)
    if not has_class and not any(isinstance(value.type, Enum) for value in operands):
        return None
    name, (first, *rest) = f"operator{op}", operands
    resolution = Resolution(cx, user_conversions=has_class)
    if isinstance(first.type, ClassType):
        resolution.consider(lookup.methods(cx, name, first.type.cls), first, rest)
    visible = lookup.functions_of(lookup.find(cx, name, scope.namespace))
    visible += tuple(f for f in lookup.functions_of(lookup.find(cx, name, scope)) if not f.owner)
    free = dict.fromkeys((*visible, *lookup.associated_functions(cx, name, operands)))
    best = resolution.consider(free, None, operands).best()
    if not best or (not has_class and any(rank.level > Level.EXACT for rank in best.ranks[:1])):
        return None
    if best.function.owner:
        return cx.inline(best.instance, first, rest)
    return cx.inline(best.instance, None, operands)


def scalar(cx: Context, value: Value, op: str) -> Value:
    """An operand of a built-in operator. A class may convert itself into one."""
    if isinstance(value.type, ClassType):
        found = overloads.conversion_functions(cx, value)
        options = [c.instance for c in sorted(found, key=lambda c: c.ranks[0].binding or 0)]
        usable = [
            i for i in options if i.result and isinstance(types.referent(i.result), ScalarType)
        ]
        if not usable:
            cx.refuse("no-overload", f"there is no operator {op} for '{value.type}'")
        # Of several, such as a half's, the one to floating point loses nothing.
        chosen = max(usable, key=lambda i: i.result in (types.FLOAT, types.DOUBLE))
        value = cx.inline(chosen, value, ())
    return standard.rvalue(cx, value)


def truth(cx: Context, value: Value) -> Expr:
    return initialization.convert(cx, value, types.BOOL, explicit=True).expr


def binary(cx: Context, symbol: str, left: Value, right: Value) -> Value:
    op = typing.cast(BinaryOp, symbol)
    if isinstance(left.type, ClassType) or isinstance(right.type, ClassType):
        left, right = cx.out.in_order([lambda: scalar(cx, left, op), lambda: scalar(cx, right, op)])
    left, right = standard.rvalue(cx, left), standard.rvalue(cx, right)
    result = _arithmetic(op, left, right) or _on_pointers(cx, op, left, right)
    return result or cx.refuse("type-mismatch", f"'{left.type}' {op} '{right.type}' has no meaning")


def _arithmetic(op: BinaryOp, left: Value, right: Value) -> Value | None:
    a, b = left.type, right.type
    if not (isinstance(a, Arithmetic | Enum) and isinstance(b, Arithmetic | Enum)):
        return None
    if op in _INTEGER_ONLY and (a.scalar.is_float or b.scalar.is_float):
        return None
    shifts = op in ("<<", ">>")
    type = types.promoted(a) if shifts else types.common_type(a, b)
    second = build.cast(right.expr, (types.promoted(b) if shifts else type).scalar)
    result = build.binary(op, build.cast(left.expr, type.scalar), second)
    return Value(types.BOOL if op in COMPARISONS else type, result)


def _on_pointers(cx: Context, op: BinaryOp, left: Value, right: Value) -> Value | None:
    if op in COMPARISONS:
        sides = [addresses.NULL if standard.is_null(v) else v.expr for v in (left, right)]
        if any(side.type != addresses.ADDRESS for side in sides):
            return None
        if not all(isinstance(v.type, ScalarType) for v in (left, right)):
            return None
        return Value(types.BOOL, addresses.compare(op, *sides))
    if op == "+" and isinstance(right.type, Pointer):
        left, right = right, left
    if not isinstance(left.type, Pointer) or op not in ("+", "-"):
        return None
    stride = left.type.target.size or cx.refuse("incomplete-type", "this pointer has no step")
    if op == "-" and isinstance(right.type, Pointer):
        return Value(types.LONG, addresses.distance(left.expr, right.expr, stride))
    if (count := _index(right)) is None:
        return None
    start = addresses.pun(left.expr) if isinstance(left.type.target, types.Void) else left.expr
    return Value(left.type, addresses.advance(start, count, stride if op == "+" else -stride))


def _index(value: Value) -> Expr | None:
    if not isinstance(value.type, Arithmetic | Enum) or value.type.scalar.is_float:
        return None
    return build.cast(value.expr, types.promoted(value.type).scalar)


def subscript(cx: Context, base: Value, index: Value) -> Value:
    if isinstance(base.type, ArrayType) and (position := _index(index := scalar(cx, index, "[]"))):
        return objects.element_of(base, position)
    return dereference(cx, binary(cx, "+", base, index))


def dereference(cx: Context, value: Value) -> Value:
    if isinstance(value.type, types.FunctionName):
        return value
    value = scalar(cx, value, "*")
    if not isinstance(value.type, Pointer) or isinstance(value.type.target, types.Void):
        cx.refuse("type-mismatch", f"the type '{value.type}' does not point at an object")
    return Value(value.type.target, value.expr, True)


def address_of(cx: Context, value: Value) -> Value:
    if isinstance(value.type, types.FunctionName):
        return value
    if not value.lvalue or value.bits:
        cx.refuse("not-assignable", "only an object has an address")
    return Value(Pointer(value.type), value.expr)


def unary(cx: Context, op: str, value: Value) -> Value:
    if op == "!":
        return Value(types.BOOL, build.negate(truth(cx, value)))
    value = scalar(cx, value, op)
    if op == "+" and isinstance(value.type, Pointer | NullPointer):
        return value
    if not isinstance(value.type, Arithmetic | Enum) or (op == "~" and value.type.scalar.is_float):
        cx.refuse("type-mismatch", f"{op} of the type '{value.type}' has no meaning")
    type = types.promoted(value.type)
    operand = build.cast(value.expr, type.scalar)
    return Value(type, operand if op == "+" else build.unary("-" if op == "-" else "~", operand))


def assign(cx: Context, op: str, target: Value, value: Value, scope: Scope, used: bool) -> Value:
    """`target op value`, for `=`, `+=` and the like. If not `used`, the result is not read."""
    if op == "=" and isinstance(target.type, ClassType):
        return _assign_object(cx, target, target.type, value)
    if op != "=" and (result := overloaded(cx, op, [target, value], scope)):
        return result
    _check_assignable(cx, target, op)
    if isinstance(value.type, ClassType):  # its conversion may have effects
        value = cx.convert(value, target.type) if op == "=" else scalar(cx, value, op)
    if op == "=":
        return _store(cx, target, cx.convert(value, target.type), used)
    combined = binary(cx, op[:-1], target, value)
    return _store(cx, target, standard.convert_standard(cx, combined, target.type), used)


def _check_assignable(cx: Context, target: Value, op: str) -> None:
    if isinstance(target.type, types.FunctionName):
        cx.refuse("function-pointer", "a pointer to a function cannot change: use a switch")
    if isinstance(target.type, ClassType):
        cx.refuse("no-overload", f"there is no operator {op} for '{target.type}'")
    if not target.lvalue or target.type.const or not isinstance(target.type, ScalarType):
        cx.refuse("not-assignable", f"this '{target.type}' cannot be assigned to")


def _store(cx: Context, target: Value, value: Value, used: bool) -> Value:
    if isinstance(value.type, types.FunctionName):
        _check_assignable(cx, value, "=")
    block = addresses.block_of(target.expr)
    if not used or (block and block.variable):
        cx.out.write(target, value.expr, target.type.volatile)
        return Value(target.type, target.expr, True, bits=target.bits)
    # Reading the result must not load it from memory again.
    stored = cx.out.hold(value.expr, "assigned")
    place = Value(target.type, cx.out.hold(target.expr, "at"), True, bits=target.bits)
    cx.out.write(place, stored, target.type.volatile)
    return place if place.bits else replace(place, earlier=stored)


def _assign_object(cx: Context, target: Value, type: ClassType, value: Value) -> Value:
    is_same = isinstance(value.type, ClassType) and type.cls in value.type.cls.lineage()
    if not is_same:
        written = overloads.assignment_operators(cx, type.cls)
        if best := Resolution(cx).consider(written, target, [value]).best():
            return cx.inline(best.instance, target, [value])
        target, value = cx.out.in_order([lambda: target, lambda: cx.convert(value, type.plain)])
    if type.const:
        cx.refuse("not-assignable", f"this '{type}' cannot be assigned to")
    objects.copy_object(cx, target, standard.as_base(value, type.cls), assigning=True)
    return Value(type, target.expr, True)


def increment(cx: Context, op: str, target: Value, scope: Scope, used: bool) -> Value:
    """Apply `++` or `--`; with a `p` before it, in the postfix form."""
    symbol, postfix = op[-2:], op[0] == "p"
    if result := overloaded(cx, symbol, [target, number(0)][: 1 + postfix], scope):
        return result
    _check_assignable(cx, target, symbol)
    old = standard.rvalue(cx, target)
    if postfix and used:
        name = f"{old.expr.name}_old" if isinstance(old.expr, Var) else "old"
        old = Value(old.type, cx.out.hold(old.expr, name))
    new = standard.convert_standard(cx, binary(cx, symbol[0], old, number(1)), target.type)
    stored = _store(cx, target, new, used and not postfix)
    return old if postfix else stored
