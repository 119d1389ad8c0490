"""Run a function from numbers to a number that calls itself once.

Hardware has no stack. But if the function has no effects, a level can be reached again by
starting over: descend until a level returns, keep its result, and descend to the one above it.

    level = 0; solved = 0;
    while (true) {
        body, with `f(a)` as:  if (level + 1 != solved) { n = a; level++; continue; }  inner
        if (level == 0) break;
        inner = result; solved = level; level = 0; n = first_n;
    }
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import standard
from fcuda_py.frontend.semantics.context import Context, Frame, Replay
from fcuda_py.frontend.semantics.entities import Instance, Value
from fcuda_py.frontend.semantics.types import Arithmetic, Enum
from fcuda_py.ir import build
from fcuda_py.ir.expressions import TRUE, Var
from fcuda_py.ir.rewrite import find, walk
from fcuda_py.ir.statements import Assign, Declare, Exit, If, Label, Scope, Stmt, Store, While
from fcuda_py.ir.types import I32


def _refuse(cx: Context, instance: Instance) -> NoReturn:
    name = instance.function.name
    cx.refuse("recursion", f"'{name}' calls itself, and hardware has no stack: use a loop")


def _parameters(frame: Frame) -> list[Value]:
    names = (parameter.identifier for parameter in frame.instance.function.syntax.type.parameters)
    return [value for name in names if isinstance(value := frame.scope.names[name], Value)]


def call_again(cx: Context, instance: Instance, arguments: Sequence[Value]) -> Value:
    frame, result = cx.frame, instance.result
    on_numbers = all(isinstance(type, Arithmetic | Enum) for type in instance.parameters)
    has_pack = any(declared.is_pack for declared in instance.declarations)
    is_simple = on_numbers and not has_pack and instance.function.mentions_itself
    is_first = frame.instance is instance and not (frame.replay or instance.function.takes_this)
    if not (is_simple and is_first and isinstance(result, Arithmetic | Enum)):
        _refuse(cx, instance)
    frame.replay = replay = Replay(
        Var("level", I32), Var("solved", I32), Var("inner", result.scalar), Label("descend")
    )
    deeper = build.binary("+", replay.level, 1)
    with cx.out.nested() as descent:
        pairs = zip(arguments, instance.parameters, strict=True)
        values = [cx.out.hold(cx.convert(value, type).expr, "next") for value, type in pairs]
        for parameter, value in zip(_parameters(frame), values, strict=True):
            cx.out.store(parameter.expr, value)
        cx.out.emit(Assign(replay.level, deeper, loc=cx.out.loc))
        cx.out.leave(replay.descend)
    cx.out.branch(build.binary("!=", deeper, replay.solved), descent)
    return Value(result, replay.inner)


def emit_replayed(cx: Context, frame: Frame, body: Sequence[Stmt], result: Value) -> Value:
    replay, loc = frame.replay, cx.out.loc
    assert replay
    in_loop = any(Exit(replay.descend) in walk(loop.body) for loop in find(body, While))
    if in_loop or not all(map(_is_harmless, walk(body))):
        _refuse(cx, frame.instance)
    parameters = _parameters(frame)
    firsts = [cx.out.hold(standard.rvalue(cx, parameter).expr, "first") for parameter in parameters]
    zero, done = build.const(0), Label("done")
    with cx.out.nested() as level:
        cx.out.emit(*body, Assign(replay.inner, result.expr, loc=loc))
        cx.out.branch(build.binary("==", replay.level, 0), [Exit(done, loc=loc)])
        cx.out.emit(
            Assign(replay.solved, replay.level, loc=loc), Assign(replay.level, zero, loc=loc)
        )
        for parameter, first in zip(parameters, firsts, strict=True):
            cx.out.store(parameter.expr, first)
    loop = While(TRUE, (Scope(replay.descend, tuple(level), loc=loc),), loc=loc)
    starts = (
        Assign(v, build.const(0, v.type), loc=loc)
        for v in (replay.level, replay.solved, replay.inner)
    )
    cx.out.emit(*starts, Scope(done, (loop,), loc=loc))
    return Value(result.type, replay.inner)


def _is_harmless(stmt: Stmt) -> bool:
    """With numbers for parameters, the only variables within its reach are its own."""
    if isinstance(stmt, Store):
        block = addresses.block_of(stmt.index[0])
        return block is not None and block.is_private
    return isinstance(stmt, Assign | Declare | If | While | Scope | Exit)
