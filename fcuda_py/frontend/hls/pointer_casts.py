"""Casts that take an object for one of another type: of a pointer, or to a reference."""

from __future__ import annotations

from fcuda_py.frontend.hls.library import Sized
from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.types import ClassType, Pointer, Type
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.expressions import Expr
from fcuda_py.ir.source import Loc


class PointerCasts:
    """A `void *` that was stored may point at any type whose pointer has become one before."""

    def __init__(self) -> None:
        self._erased: dict[Type, Expr] = {}  # with the latest such address

    def check(self, address: Expr, source: Type, target: Type, loc: Loc) -> Diagnostic | None:
        source, target = types.innermost(source).plain, types.innermost(target).plain
        if _are_related(source, target):
            return None
        if target == types.VOID:
            self._erased[source] = address
            return None
        origins = self._origins(address) if source == types.VOID else [source]
        if not origins or any(_are_related(origin, target) for origin in origins):
            return None
        listed = " or ".join(f"'{origin}'" for origin in origins)
        between = f"a pointer or a reference to {listed} to one to '{target}'"
        if _is_class(target) or all(map(_is_class, origins)):
            message = f"Vitis cannot cast {between}: declare the object with the type it is used as"
            return Diagnostic("error", "pointer-cast", message, loc)
        message = f"not every release of Vitis can cast {between}: use a union for the bits"
        return Diagnostic("warning", "pointer-cast", message, loc)

    def _origins(self, address: Expr) -> list[Type]:
        certain = [type for type, latest in self._erased.items() if latest is address]
        return certain or list(self._erased)


def _is_class(type: Type) -> bool:
    return isinstance(type, Sized | ClassType)


def _are_related(a: Type, b: Type) -> bool:
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return _are_related(a.target.plain, b.target.plain)
    if isinstance(a, ClassType) and isinstance(b, ClassType):
        return a.cls in b.cls.lineage() or b.cls in a.cls.lineage()
    return a == b
