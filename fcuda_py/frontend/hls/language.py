"""C++ that Vitis does not synthesise. It is not refused, since its cost can still be estimated."""

from __future__ import annotations

from fcuda_py.frontend.semantics.types import ClassType, LongDouble, Pointer, Type
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.source import Loc


def check_type(type: Type, loc: Loc) -> Diagnostic | None:
    """What is wrong with computing a value of this type at run time, if anything."""
    if isinstance(type, LongDouble):
        message = "Vitis has no 'long double': use 'double'"
        return Diagnostic("error", "unsupported-type", message, loc)
    if isinstance(type, Pointer) and isinstance(type.target, Pointer):
        message = "only old releases of Vitis take a pointer to a pointer: use an index"
        return Diagnostic("warning", "unsupported-type", message, loc)
    if isinstance(type, ClassType) and type.cls.name == "ostream":
        return printing(loc)
    return None


def printing(loc: Loc) -> Diagnostic:
    """Only a warning, since AMD's own examples print."""
    message = "hardware cannot print: put this under `#ifndef __SYNTHESIS__`"
    return Diagnostic("warning", "system-call", message, loc)
