"""Find what an identifier means in a scope. Functions of one name are gathered into one value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NoReturn

from fcuda_py.frontend.prelude.refusals import refusal_for
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Class, Entity, Function, Scope, Value
from fcuda_py.frontend.semantics.types import ClassType, Enum, FunctionName, Pointer, innermost
from fcuda_py.frontend.syntax.name_table import UnknownName

FRIENDS = "friend "  # before a name, the key of the friends that a class defines


def functions_of(entity: Entity | None) -> tuple[Function, ...]:
    type = entity.type if isinstance(entity, Value) else None
    return type.functions if isinstance(type, FunctionName) else ()


def function_value(name: str, functions: Iterable[Function]) -> Value:
    return Value(FunctionName(name, tuple(dict.fromkeys(functions))))


def find(cx: Context, name: str, scope: Scope, position: float = math.inf) -> Entity | None:
    """Unqualified lookup from the token at `position`: the innermost scope with the name decides.

    What C++ does not see from there serves only where nothing else does.
    """
    unseen = None
    outer: Scope | None = scope
    while outer:
        if outer.used or outer.table or outer.owner:
            if entity := find_in(cx, name, outer):
                if outer.local:
                    return _with_enclosing(cx, name, entity, outer)
                if _is_seen(cx, name, outer, position):
                    return entity
                unseen = unseen or entity
        elif entity := outer.names.get(name):
            return entity
        outer = outer.parent
    return unseen


def _is_seen(cx: Context, name: str, scope: Scope, position: float) -> bool:
    """Not if it is declared further down, or in a base that depends on a template's parameter."""
    if scope.owner:
        body = scope.owner.body
        seen = (base.body.scope for base in body.bases if base not in body.dependent_bases)
        return bool(own(cx, name, scope)) or any(find_in(cx, name, base) for base in seen)
    pieces = scope.table.declared.get(name) if scope.table else None
    return not (pieces and cx.unit.library_length <= position < pieces[0].start)


def _with_enclosing(cx: Context, name: str, entity: Entity, block: Scope) -> Entity:
    """`using namespace` in a block hides nothing: its names join those outside the function."""
    outer = find(cx, name, block.parent) if block.parent and name not in block.names else None
    if outer and functions_of(entity) and functions_of(outer):
        return function_value(name, functions_of(entity) + functions_of(outer))
    return outer or entity


def find_in(cx: Context, name: str, scope: Scope) -> Entity | None:
    """Qualified lookup: in a class and its bases, or a namespace and those that it uses."""
    if scope.owner:
        inherited = (find_in(cx, name, base.body.scope) for base in scope.owner.body.bases)
        return own(cx, name, scope) or next(filter(None, inherited), None)
    scopes = [scope]
    for reached in scopes:
        scopes += [used for used in reached.used if used not in scopes]
    found = [entity for reached in scopes if (entity := own(cx, name, reached))]
    if len(found) > 1 and functions_of(found[0]):
        return function_value(name, (f for entity in found for f in functions_of(entity)))
    return found[0] if found else None


def own(cx: Context, name: str, scope: Scope) -> Entity | None:
    if name not in scope.names and scope.table:
        scope.names[name] = cx.declare(name, scope)
    return scope.names.get(name)


def methods(cx: Context, name: str, cls: Class) -> tuple[Function, ...]:
    return functions_of(find_in(cx, name, cls.body.scope))


def own_methods(cx: Context, name: str, cls: Class) -> tuple[Function, ...]:
    return functions_of(own(cx, name, cls.body.scope))


def associated_functions(cx: Context, name: str, arguments: Sequence[Value]) -> list[Function]:
    """Argument-dependent lookup: the friends of each argument's class, and its namespace."""
    found: list[Function] = []
    for argument in arguments:
        type = innermost(
            argument.type.target if isinstance(argument.type, Pointer) else argument.type
        )
        lineage = list(type.cls.lineage()) if isinstance(type, ClassType) else []
        homes = [type.members] if isinstance(type, Enum) else [cls.home for cls in lineage]
        for cls in lineage:
            found += own_methods(cx, FRIENDS + name, cls)
        for home in homes:
            found += functions_of(find_in(cx, name, home.namespace))
    return found


def refuse_library(cx: Context, path: Sequence[str]) -> None:
    """Refuse an undeclared name that belongs to a library which we know, and do not support."""
    if refusal := refusal_for("::".join(path), cx.out.loc):
        raise refusal


def refuse_unknown(cx: Context, path: Sequence[str]) -> NoReturn:
    raise UnknownName("::".join(path), cx.out.loc).explained(cx.missing_headers)
