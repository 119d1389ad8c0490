"""Call a function by walking its body in place.

    y = clamp(x);    =>    v = x;  scope { if (v < 0) { r = 0; exit }  r = v }  y = r;

A function whose only `return` comes last needs neither the scope nor the result variable.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import (
    deduction,
    functions,
    initialization,
    recursion,
    standard,
    types,
)
from fcuda_py.frontend.semantics.context import Context, Frame
from fcuda_py.frontend.semantics.entities import NOTHING, Class, Instance, Scope, Value
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.semantics.types import ClassType, Pointer, Reference, ScalarType, Type, Void
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import CONSTRUCTOR
from fcuda_py.frontend.syntax.parser import parse_body
from fcuda_py.ir.expressions import Call, Const, Space
from fcuda_py.ir.statements import Atomic


def inline(cx: Context, instance: Instance, this: Value | None, given: Sequence[Value]) -> Value:
    node, result = instance.function.syntax, instance.result
    if cx.unevaluated and result:
        return _as_returned(Value(types.referent(result)), result)
    if "__global__" in node.specifiers:
        cx.refuse("dynamic-parallelism", "a kernel cannot call another: make that one __device__")
    defaults = instance.declarations[len(given) :]
    arguments = [
        *given,
        *(cx.evaluate(p.initializer, instance.scope) for p in defaults if p.initializer),
    ]
    definition = functions.definition_of(cx, instance)
    if not definition.function.syntax.body:
        return _external(cx, instance, arguments)
    if instance.function.takes_this and not this:
        cx.refuse("type-mismatch", f"'{instance}' needs an object to be called on")
    this = this if instance.function.takes_this else None
    if "constexpr" in node.specifiers and _may_be_constant(cx, instance, this, arguments):
        value = cx.if_constant(lambda: _call(cx, definition, this, arguments))
        if value:
            return value
    return _call(cx, definition, this, arguments)


def _may_be_constant(
    cx: Context, instance: Instance, this: Value | None, arguments: Sequence[Value]
) -> bool:
    def is_constant(value: Value) -> bool:
        block = addresses.block_of(value.expr)
        return (
            block.space is Space.ROM or not block.leaves if block else isinstance(value.expr, Const)
        )

    gives_number = isinstance(instance.result, types.Arithmetic | types.Enum)
    known = all(map(is_constant, [this, *arguments] if this else arguments))
    return gives_number and known and not cx.out.is_constant


def _external(cx: Context, instance: Instance, arguments: Sequence[Value]) -> Value:
    """The prelude declares without a body what the C library or the backend supplies."""
    function, result = instance.function, instance.result
    if not (function.in_library and isinstance(result, types.Arithmetic)):
        if function.syntax.specifiers.isdisjoint(("__device__", "delete")):
            cx.refuse("host-function", f"'{instance}' is a host function: mark it __device__")
        message = f"'{instance}' has no definition in this file: #include the file that has it"
        cx.refuse("undefined-function", message)
    pairs = zip(arguments, instance.parameters, strict=True)
    values = cx.out.in_order(partial(cx.convert, value, type) for value, type in pairs)
    return Value(result, Call(function.name, tuple(value.expr for value in values), result.scalar))


def _call(cx: Context, instance: Instance, this: Value | None, arguments: Sequence[Value]) -> Value:
    if not cx.out.is_constant and any(frame.instance is instance for frame in cx.frames):
        return recursion.call_again(cx, instance, arguments)
    function, scope = instance.function, instance.scope.block()
    first_serial = addresses.next_serial()
    if this and function.owner and function.piece:  # in a lambda, `this` is the one outside
        address = cx.out.hold(standard.as_base(this, function.owner).expr, "self")
        scope.names["this"] = Value(Pointer(functions.this_type(function)), address)
    instance.name_parameters(list(_parameters(cx, instance, arguments)), scope)
    return run(cx, Frame(instance, scope, instance.result, first_serial=first_serial))


def _parameters(cx: Context, instance: Instance, arguments: Sequence[Value]) -> Iterator[Value]:
    may_recur = instance.function.mentions_itself  # and then they all change
    for declared, type, value in zip(
        instance.declarations, instance.parameters, arguments, strict=False
    ):
        const = isinstance(declared.type, nodes.Qualified) and declared.type.const
        name, type = declared.identifier or "unused", types.qualify(type, const and not may_recur)
        yield initialization.create(cx, name, type, Initializer([value]), temporary=True)


def run(cx: Context, frame: Frame) -> Value:
    """Walk the body, with the parameters already in the frame's scope."""
    node = frame.instance.function.syntax
    body = parse_body(node)
    cx.frames.append(frame)
    try:
        with cx.deeper("calls"), cx.out.nested() as frame.body:
            if frame.instance.function.name == CONSTRUCTOR:
                _construct_parts(cx, frame, body)
            cx.execute(body.block, frame.scope)
    finally:
        cx.frames.pop()
    result, is_atomic = _result(cx, frame), "__fcuda_atomic__" in node.specifiers
    with cx.out.nested() as whole:
        cx.out.emit(*frame.prologue)
        cx.out.enclose(frame.exit, frame.body)
        if is_atomic and isinstance(result.type, ScalarType):
            result = replace(result, expr=cx.out.hold(result.expr, "old"))
    if frame.replay:
        return recursion.emit_replayed(cx, frame, whole, result)
    if is_atomic:
        cx.out.synchronise(Atomic(tuple(whole), loc=cx.out.loc))
    else:
        cx.out.emit(*whole)
    return result


def _result(cx: Context, frame: Frame) -> Value:
    type = frame.result_type
    if not type or isinstance(type, Void):
        return NOTHING
    if frame.result:
        return _as_returned(frame.result, type)
    slot = frame.slot or _slot(cx, frame, type)  # it may never return a value
    if isinstance(type, Reference):
        return _as_returned(Value(type.target, cx.out.load(slot.expr, type.scalar)), type)
    return _as_returned(standard.rvalue(cx, slot), type)


def _as_returned(value: Value, type: Type) -> Value:
    expiring = isinstance(type, Reference) and type.rvalue
    return replace(value, lvalue=isinstance(type, Reference), expiring=expiring)


def _slot(cx: Context, frame: Frame, type: Type) -> Value:
    with cx.out.nested() as declaration:
        name = frame.instance.function.name
        frame.slot = cx.out.new(
            f"{name}_result" if name.isidentifier() else "result", type.plain, True
        )
        if isinstance(type, ScalarType):
            cx.out.declare(addresses.block_at(frame.slot.expr))
    frame.prologue += declaration
    return frame.slot


def return_from(cx: Context, node: nodes.Node | None, scope: Scope) -> None:
    frame = cx.frame
    value = cx.evaluate(node, scope) if node else NOTHING
    if not frame.result_type:
        pattern = frame.instance.function.syntax.type.inner
        frame.result_type = deduction.deduce_auto(cx, pattern, value, scope)
    type = frame.result_type
    if isinstance(type, Void):
        pass
    elif cx.out.body is frame.body and not frame.slot:
        frame.result = initialization.convert(cx, _expiring(value, frame), type)
    else:
        initialization.initialize(cx, frame.slot or _slot(cx, frame, type), Initializer([value]))
    cx.out.leave(frame.exit)


def _expiring(value: Value, frame: Frame) -> Value:
    """A local object that is returned need not be copied."""
    block = addresses.block_of(value.expr)
    is_own = block and block.is_private and block.serial > frame.first_serial
    if (
        block
        and is_own
        and isinstance(frame.result_type, ClassType)
        and value.expr is block.address
    ):
        block.temporary = True
        return replace(value, lvalue=False)
    return value


def _construct_parts(cx: Context, frame: Frame, body: nodes.FunctionBody) -> None:
    cls, this = frame.instance.function.owner, frame.scope.names["this"]
    assert cls
    assert isinstance(this, Value)
    place = Value(cls.type, this.expr, True)
    written = {
        _initialized_part(cx, cls, name, frame.scope): given for name, given in body.initializers
    }
    if "" in written:  # it delegates to another constructor
        initialization.initialize(
            cx, place, initialization.initializer(cx, written[""], frame.scope)
        )
    else:
        initialization.initialize_parts(cx, place, cls, written, frame.scope)


def _initialized_part(cx: Context, cls: Class, name: nodes.Name, scope: Scope) -> str:
    if name.identifier in cls.layout.by_name:
        return name.last.text
    type = cx.resolve_type(name, scope)
    if not isinstance(type, ClassType) or type.cls not in (cls, *cls.body.bases):
        cx.refuse("initializer", f"'{name}' is neither a field nor a base of '{cls.name}'")
    return "" if type.cls is cls else type.cls.spelling
