"""Expressions as C text, with no more casts and brackets than it takes."""

from __future__ import annotations

import math

from fcuda_py.backend.names import Names
from fcuda_py.ir.expressions import (
    COMPARISONS,
    Array,
    Binary,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    Load,
    Select,
    Unary,
    Var,
)
from fcuda_py.ir.types import BOOL, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Scalar

C_TYPES = {
    BOOL: "bool", F32: "float", F64: "double",
    I8: "signed char", I16: "short", I32: "int", I64: "long long",
    U8: "unsigned char", U16: "unsigned short", U32: "unsigned", U64: "unsigned long long",
}  # fmt: skip
_SUFFIXES = {U32: "u", I64: "LL", U64: "ULL"}
_RANKED = (I32, U32, I64, U64)  # C converts to the later of two by itself

_CONDITIONAL, _PREFIX, _PRIMARY = 0, 11, 12
_PRECEDENCE = {
    "||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, "<=": 7, ">": 7, ">=": 7,
    "<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}  # fmt: skip
_UNCLEAR = ("||", "|", "^", "&", "<<", ">>")  # few remember how these bind, so bracket below them


def literal(value: int | float, type: Scalar) -> str:
    """A number as C++ spells it in this type."""
    if type == BOOL:
        return "true" if value else "false"
    if type.is_integer:
        suffix = _SUFFIXES.get(type, "")
        if value == type.min and type.signed and type.bits >= 32:
            return f"({value + 1}{suffix} - 1)"
        return (
            f"{int(value):#x}{suffix}"
            if value > I32.max and not type.signed
            else f"{value}{suffix}"
        )
    if not math.isfinite(value):
        text = ("-" if math.copysign(1, value) < 0 else "") + (
            "NAN" if math.isnan(value) else "INFINITY"
        )
        return text if type == F32 else f"(double){text}"
    if type == F64:
        return repr(value)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return f"{next(short for short in candidates if F32.wrap(short) == value)!r}f"


def string_literal(text: str) -> str:
    escapes = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "?": "\\?"}
    characters = map(chr, text.encode(errors="surrogateescape"))
    return '"{}"'.format(
        "".join(escapes.get(c, c if " " <= c <= "~" else f"\\{ord(c):03o}") for c in characters)
    )


def helper_name(expr: Expr) -> str | None:
    """The function that the node's text calls, if any."""
    match expr:
        case Call(function):
            return function
        case Binary(op="min" | "max"):
            return f"{expr.op}_{expr.type}"
        case Bitcast(_, type):
            return f"fcuda_bits_to_f{type.bits}" if type.is_float else f"fcuda_f{type.bits}_to_bits"
    return None


class ExpressionPrinter:
    """Prints expressions with only the brackets and casts that C++ needs."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def __call__(self, expr: Expr) -> str:
        return self._text(expr)[0]

    def assigned(self, expr: Expr) -> str:
        """For a place that has the type already, and widens or changes sign by itself."""
        if isinstance(expr, Const):
            return self(_plainest(expr))
        return self(expr.operand if isinstance(expr, Cast) and _widens(expr) else expr)

    def element(self, array: Array, index: tuple[Expr, ...]) -> str:
        return self._names[array] + "".join(f"[{self._promoted(i, _CONDITIONAL)}]" for i in index)

    def factor(self, expr: Expr) -> str:
        """Print an operand of `*`."""
        return self._operand(expr, _PRECEDENCE["*"])

    def _operand(self, expr: Expr, least: int) -> str:
        text, precedence = self._text(expr)
        return text if precedence >= least else f"({text})"

    def _promoted(self, expr: Expr, least: int) -> str:
        if isinstance(expr, Cast) and expr.type == I32 and expr.operand.type.bits < 32:
            expr = expr.operand
        return self._operand(expr, least)

    def _text(self, expr: Expr) -> tuple[str, int]:
        match expr:
            case Var():
                return self._names[expr], _PRIMARY
            case Const(value, type):
                return literal(value, type), _PREFIX
            case Load(array, index):
                return self.element(array, index), _PRIMARY
            case Unary(op, operand):
                return op + self._promoted(operand, _PRIMARY), _PREFIX
            case Cast(operand, type):
                return f"({C_TYPES[type]}){self._operand(operand, _PREFIX)}", _PREFIX
            case Bitcast(operand, type):
                call = f"{helper_name(expr)}({self(operand)})"
                return (f"({C_TYPES[type]}){call}", _PREFIX) if type.signed else (call, _PRIMARY)
            case Select(condition, then, otherwise):
                sides = (self._operand(side, _CONDITIONAL + 1) for side in (condition, then))
                return "{} ? {} : {}".format(*sides, self(otherwise)), _CONDITIONAL
            case Call(function, arguments):
                return f"{function}({', '.join(map(self, arguments))})", _PRIMARY
            case Binary("min" | "max", left, right):
                return (
                    f"{helper_name(expr)}({self.assigned(left)}, {self.assigned(right)})",
                    _PRIMARY,
                )
            case Binary():
                return self._infix(expr), _PRECEDENCE[expr.op]

    def _infix(self, expr: Binary) -> str:
        op, left, right, level = expr.op, expr.left, expr.right, _PRECEDENCE[expr.op]
        if op in ("+", "-", "*") or (op in COMPARISONS and left.type == I64):
            if isinstance(right, Cast) and _converts_by_itself(right):
                right = right.operand
            elif isinstance(left, Cast) and _converts_by_itself(left):
                left = left.operand
        if (
            left is expr.left
            and right is expr.right
            and isinstance(right, Const)
            and not isinstance(left, Const)
        ):
            right = _plainest(right)
        below = level + 1
        if op in _UNCLEAR:
            below = _PRECEDENCE["=="] if op == "||" else _PREFIX
        elif op in COMPARISONS:
            below = _PRECEDENCE["+"]
        chains = isinstance(left, Binary) and _PRECEDENCE.get(left.op) == level
        on_left = level if chains and op not in COMPARISONS else below
        return f"{self._promoted(left, on_left)} {op} {self._promoted(right, below)}"


def _plainest(constant: Const) -> Const:
    """For a place whose type is settled by something else: the number without its suffix."""
    return (
        Const(constant.value, I32)
        if constant.type in _RANKED and 0 <= constant.value <= I32.max
        else constant
    )


def _widens(cast: Cast) -> bool:
    source = cast.operand.type
    return cast.type.is_integer and not source.is_float and source.bits <= cast.type.bits


def _converts_by_itself(cast: Cast) -> bool:
    """Would C make this conversion, given another operand that has the type?"""
    if cast.type not in _RANKED or cast.operand.type not in _RANKED:
        return False
    return _RANKED.index(cast.operand.type) < _RANKED.index(cast.type)
