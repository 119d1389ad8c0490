"""The types of C++, with the sizes that they have on the GPU under Linux."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from fcuda_py.frontend.memory.addresses import ADDRESS, Dimension, Leaf
from fcuda_py.ir import types as ir
from fcuda_py.ir.types import Scalar

if TYPE_CHECKING:
    from fcuda_py.frontend.semantics.entities import Argument, Class, Function, Scope, Value


@dataclass(frozen=True)
class Type:
    const: bool = field(default=False, kw_only=True)
    volatile: bool = field(default=False, kw_only=True)
    aligned: int = field(default=0, kw_only=True, compare=False)  # by an attribute of its typedef

    @cached_property
    def plain(self) -> Self:
        return replace(self, const=False, volatile=False) if self.const or self.volatile else self

    @property
    def size(self) -> int:
        return 1

    @property
    def alignment(self) -> int:
        return self.size

    def spelled(self) -> str:
        return "void"

    def __str__(self) -> str:
        qualifiers = ("const " if self.const else "") + ("volatile " if self.volatile else "")
        if isinstance(self, Pointer):
            return f"{self.spelled()}{qualifiers}".rstrip()
        return qualifiers + self.spelled()


@dataclass(frozen=True)
class Void(Type):
    pass


@dataclass(frozen=True)
class ScalarType(Type):
    """One whose values are expressions of the IR."""

    @property
    def scalar(self) -> Scalar:
        return ADDRESS

    @property
    def size(self) -> int:
        return self.scalar.bytes


@dataclass(frozen=True)
class Arithmetic(ScalarType):
    name: str
    representation: Scalar

    @property
    def scalar(self) -> Scalar:
        return self.representation

    def spelled(self) -> str:
        return self.name


class LongDouble(Arithmetic):
    """Device code computes with it as with a double, but it takes up the room of the host's."""

    @property
    def size(self) -> int:
        return 16


@dataclass(frozen=True)
class Enum(ScalarType):
    name: str
    underlying: Arithmetic
    scoped: bool
    members: Scope
    in_bits: Scalar  # as a bit-field, which has a sign only if it needs one

    @property
    def scalar(self) -> Scalar:
        return self.underlying.scalar

    def spelled(self) -> str:
        return self.name


@dataclass(frozen=True)
class NullPointer(ScalarType):
    def spelled(self) -> str:
        return "decltype(nullptr)"


@dataclass(frozen=True)
class Pointer(ScalarType):
    target: Type

    def spelled(self) -> str:
        return f"{self.target} *"


@dataclass(frozen=True)
class Reference(ScalarType):
    """No value has this type. In memory, a reference is a pointer."""

    target: Type
    rvalue: bool = False

    def spelled(self) -> str:
        return f"{self.target} {'&&' if self.rvalue else '&'}"


@dataclass(frozen=True)
class ArrayType(Type):
    """Its qualifiers are those of its element."""

    element: Type
    length: int | None

    @property
    def size(self) -> int:
        return (self.length or 0) * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def spelled(self) -> str:
        return f"{self.element}[{self.length or ''}]"


@dataclass(frozen=True)
class ClassType(Type):
    cls: Class

    @property
    def size(self) -> int:
        return self.cls.layout.size

    @property
    def alignment(self) -> int:
        return self.cls.layout.alignment

    def spelled(self) -> str:
        return self.cls.spelling


@dataclass(frozen=True)
class Signature(Type):
    result: Type
    parameters: tuple[Type, ...]

    def spelled(self) -> str:
        return f"{self.result}({', '.join(map(str, self.parameters))})"


@dataclass(frozen=True)
class FunctionName(Type):
    """The type of a function's name, which says which functions it is: all calls are direct."""

    name: str
    functions: tuple[Function, ...]
    arguments: tuple[Argument, ...] | None = None
    signature: Signature | None = None  # of the pointer that it was assigned to

    def spelled(self) -> str:
        return self.name + (f"<{', '.join(map(str, self.arguments))}>" if self.arguments else "")


@dataclass(frozen=True)
class BraceList(Type):
    """The type of `{1, x}`, until it meets what it initialises."""

    items: tuple[Value, ...]
    designators: tuple[str | None, ...] = ()

    def spelled(self) -> str:
        return "{...}"


VOID = Void()
BOOL = Arithmetic("bool", ir.BOOL)
CHAR = Arithmetic("char", ir.I8)
INT, UNSIGNED = Arithmetic("int", ir.I32), Arithmetic("unsigned int", ir.U32)
LONG, SIZE = Arithmetic("long", ir.I64), Arithmetic("unsigned long", ir.U64)
LONG_LONG = Arithmetic("long long", ir.I64)
UNSIGNED_LONG_LONG = Arithmetic("unsigned long long", ir.U64)
FLOAT, DOUBLE = Arithmetic("float", ir.F32), Arithmetic("double", ir.F64)

INTEGER_RANKS = (INT, UNSIGNED, LONG, SIZE, LONG_LONG, UNSIGNED_LONG_LONG)
SMALL_INTEGERS = (
    *(Arithmetic("unsigned char", ir.U8), Arithmetic("signed char", ir.I8)),
    *(Arithmetic("unsigned short", ir.U16), Arithmetic("short", ir.I16)),
)
_FUNDAMENTAL: dict[str, Type] = {
    type.spelled(): type
    for type in (
        *(VOID, BOOL, CHAR, FLOAT, DOUBLE, *INTEGER_RANKS, *SMALL_INTEGERS),
        *(Arithmetic("char16_t", ir.U16), Arithmetic("char32_t", ir.U32)),
        *(Arithmetic("wchar_t", ir.I32), LongDouble("long double", ir.F64)),
    )
} | {"_Bool": BOOL}


def fundamental(words: tuple[str, ...]) -> Type | None:
    """The type that keywords spell, in any order."""
    signs = [word for word in words if word in ("signed", "unsigned")]
    rest = sorted((word for word in words if word not in signs), key=lambda word: word != "long")
    if "int" in rest and ("long" in rest or "short" in rest):
        rest.remove("int")
    if signs == ["signed"] and rest != ["char"]:
        signs = []
    return _FUNDAMENTAL.get(" ".join(signs + (rest or ["int"])))


def qualify(type: Type, const: bool, volatile: bool = False) -> Type:
    if not (const or volatile) or isinstance(type, Reference):
        return type
    if isinstance(type, ArrayType):
        return ArrayType(qualify(type.element, const, volatile), type.length)
    return replace(type, const=type.const or const, volatile=type.volatile or volatile)


def unqualified(type: Type) -> Type:
    if isinstance(type, ArrayType):
        return ArrayType(unqualified(type.element), type.length)
    return type.plain


def innermost(type: Type) -> Type:
    return innermost(type.element) if isinstance(type, ArrayType) else type


def alignment(type: Type) -> int:
    """As its typedef's attribute has it, if there is one."""
    inner = type.element if isinstance(type, ArrayType) else None
    return type.aligned or (alignment(inner) if inner else type.alignment)


def is_int128(type: Type) -> bool:
    """The prelude has these two as classes."""
    return isinstance(type, ClassType) and type.cls.name in ("__int128_t", "__uint128_t")


def referent(type: Type) -> Type:
    return type.target if isinstance(type, Reference) else type


def decayed(type: Type) -> Type:
    """The type that a value has when it is passed or copied."""
    if isinstance(type, ArrayType):
        return Pointer(type.element)
    return Pointer(type) if isinstance(type, Signature) else type.plain


def is_integer(type: Type) -> bool:
    return isinstance(type, Arithmetic | Enum) and not type.scalar.is_float


def promoted(type: Arithmetic | Enum) -> Arithmetic:
    plain = type.underlying if isinstance(type, Enum) else type.plain
    if plain.scalar.is_float or plain in INTEGER_RANKS:
        return plain
    low, high = plain.scalar.min, plain.scalar.max
    return next((t for t in INTEGER_RANKS if t.scalar.min <= low and high <= t.scalar.max), plain)


def common_type(left: Arithmetic | Enum, right: Arithmetic | Enum) -> Arithmetic:
    """The usual arithmetic conversions."""
    a, b = promoted(left), promoted(right)
    if a is b:
        return a
    if {a, b} == {SIZE, LONG_LONG}:
        return UNSIGNED_LONG_LONG
    return max(a, b, key=lambda t: (t.scalar.is_float, t.scalar.bits, t.scalar.max, len(t.name)))


def leaves(type: Type) -> Iterator[tuple[Leaf, Type]]:
    """The scalars in an object of this type. A union counts as plain words."""
    if isinstance(type, ScalarType):
        yield Leaf((), type.scalar), type
    elif isinstance(type, ArrayType):
        outer = Dimension(type.length or 0, type.element.size)
        for leaf, inner in leaves(type.element):
            yield replace(leaf, dimensions=(outer, *leaf.dimensions)), inner
    elif isinstance(type, ClassType):
        yield from type.cls.leaves


def holds_union(type: Type) -> bool:
    type = innermost(type)
    return isinstance(type, ClassType) and type.cls.layout.holds_union
