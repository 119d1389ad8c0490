"""The questions about types that a compiler must answer for <type_traits>."""

from __future__ import annotations

from collections.abc import Callable

from fcuda_py.frontend.semantics import objects, overloads, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Value
from fcuda_py.frontend.semantics.types import ClassType, Enum, Reference, Type


def _is_class(cx: Context, type: Type) -> bool:
    return isinstance(type, ClassType) and not type.cls.is_union and not types.is_int128(type)


def _is_base_of(cx: Context, base: Type, derived: Type) -> bool:
    lineage = derived.cls.lineage() if isinstance(derived, ClassType) else ()
    return any(cls.type == base.plain for cls in lineage)


def _is_convertible(cx: Context, source: Type, target: Type) -> bool:
    is_lvalue = isinstance(source, Reference) and not source.rvalue
    value = Value(types.referent(source), lvalue=True, expiring=not is_lvalue)
    return overloads.conversion_rank(cx, value, target) is not None


def _is_trivially_copyable(cx: Context, type: Type) -> bool:
    return all(objects.copies_plainly(cx, type, assigning) for assigning in (False, True))


# By name: the number of types that it takes, and its answer.
TRAITS: dict[str, tuple[int, Callable[..., bool]]] = {
    "__is_same": (2, lambda _, a, b: a == b),
    "__is_enum": (1, lambda _, type: isinstance(type, Enum)),
    "__is_class": (1, _is_class),
    "__is_base_of": (2, _is_base_of),
    "__is_convertible": (2, _is_convertible),
    "__is_trivially_copyable": (1, _is_trivially_copyable),
}
