"""What a name can mean: a value, a type, a namespace, a template or a field."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from fcuda_py.frontend.memory.addresses import ADDRESS, NULL, Dimension, Leaf
from fcuda_py.frontend.memory.type_punning import unsigned
from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.bit_fields import Bits
from fcuda_py.frontend.semantics.types import ClassType, Enum, FunctionName, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import NameTable, Slice
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Const, Expr
from fcuda_py.ir.types import BOOL

_LONGEST_SPELLING = 1_000


@dataclass(frozen=True)
class Value:
    """What an expression gives. For an lvalue, an array or a class, `expr` is the address."""

    type: Type
    expr: Expr = NULL
    lvalue: bool = False
    earlier: Expr | None = None  # what reading the lvalue gives, if memory may have changed since
    declared: Type | None = None  # of a variable or a field, where `decltype` gives another type
    expiring: bool = False  # an object that may be moved from, as after `std::move`
    bits: Bits | None = None  # of a bit-field, whose `expr` is the address of its word

    @property
    def is_rvalue(self) -> bool:
        return self.expiring or not self.lvalue

    def __str__(self) -> str:
        """As a template argument."""
        if isinstance(self.type, Enum):
            members = self.type.members.names.items()
            named = (f"{self.type}::{name}" for name, member in members if member == self)
            return next(named, f"{self.type}({build.int_value(self.expr)})")
        if self.type == types.BOOL:
            return "true" if build.int_value(self.expr) else "false"
        is_number = isinstance(self.expr, Const) and not isinstance(self.type, FunctionName)
        return str(build.int_value(self.expr) if is_number else self.type)


NOTHING = Value(types.VOID)


def number(value: int | float, type: types.Arithmetic = types.INT) -> Value:
    return Value(type, build.const(value, type.scalar))


@dataclass(frozen=True)
class Pack:
    """What `Ts...` or `args...` stands for."""

    items: tuple[Argument, ...]


@dataclass(eq=False)
class Scope:
    """Where `table` is set, its declarations are entered into `names` when first looked up."""

    parent: Scope | None
    names: dict[str, Entity | None] = field(default_factory=dict)
    table: NameTable | None = None
    owner: Class | None = None
    local: bool = False
    used: list[Scope] = field(default_factory=list)  # by `using namespace`
    defined: dict[Node, Type] = field(default_factory=dict)  # classes and enumerations

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @property
    def namespace(self) -> Scope:
        return next(scope for scope in self.outwards() if scope.table and not scope.owner)

    def bound(self, name: str) -> Entity | None:
        """Among the names entered so far: local ones, and the parameters of templates."""
        return next((scope.names[name] for scope in self.outwards() if name in scope.names), None)

    def block(self) -> Scope:
        return Scope(self, local=True)

    def qualified(self, name: str) -> str:
        for scope in self.outwards():
            if scope.local:
                break
            if scope.owner:
                return f"{scope.owner.spelling}::{name}"
            if scope.table:
                return scope.table.qualified(name)
        return name


@dataclass(frozen=True)
class Field:
    """A data member or, if `is_base`, a base class."""

    name: str
    type: Type
    offset: int
    default: Node | None = None
    is_base: bool = False
    mutable: bool = False
    bits: Bits | None = None


@dataclass(frozen=True)
class FieldName:
    owner: Class
    name: str


@dataclass(frozen=True)
class ClassLayout:
    parts: tuple[Field, ...] = ()  # the bases, then the fields
    by_name: dict[str, Field] = field(default_factory=dict)  # also those of anonymous members
    size: int = 1
    alignment: int = 1
    used_size: int = 0  # where a derived class may put its first field
    holds_union: bool = False


@dataclass(frozen=True)
class ClassBody:
    scope: Scope
    bases: tuple[Class, ...] = ()
    syntax: nodes.ClassDefinition | None = None  # None for a lambda
    dependent_bases: tuple[Class, ...] = ()


@dataclass(eq=False)
class Class:
    """Its members are read, and a template is instantiated, only when something needs them."""

    name: str
    home: Scope
    define: Callable[[Class], ClassBody]
    lay_out: Callable[[Class], ClassLayout]
    template: Template | None = None
    arguments: tuple[Argument, ...] = ()
    copyable: bool = True
    copies_plainly: dict[bool, bool] = field(default_factory=dict)  # by whether it assigns

    @cached_property
    def type(self) -> ClassType:
        return ClassType(self)

    @cached_property
    def body(self) -> ClassBody:
        return self.define(self)

    @cached_property
    def layout(self) -> ClassLayout:
        return self.lay_out(self)

    @property
    def is_union(self) -> bool:
        return self.body.syntax is not None and self.body.syntax.key == "union"

    @property
    def spelling(self) -> str:
        return self.home.qualified(self.name) + self._spelled_arguments

    @cached_property
    def _spelled_arguments(self) -> str:
        """Cut short, since `Pair<T, T>` doubles the text each time that it is nested."""
        arguments = ", ".join(map(str, self.arguments))[:_LONGEST_SPELLING]
        return f"<{arguments}>" if self.template else ""

    @cached_property
    def leaves(self) -> list[tuple[Leaf, Type]]:
        found = []
        for part in self.layout.parts:
            hidden = part.is_base or not part.name or part.name.startswith("__")
            for leaf, type in types.leaves(part.type):
                path = leaf.path if hidden else (part.name, *leaf.path)
                found.append((replace(leaf, path=path, offset=leaf.offset + part.offset), type))
        overlaid = self.is_union or any(part.bits for part in self.layout.parts)
        return self._as_words(found) if overlaid and found else found

    def _as_words(self, overlaid: list[tuple[Leaf, Type]]) -> list[tuple[Leaf, Type]]:
        scalars = {leaf.type for leaf, _ in overlaid}
        word = unsigned(min(self.layout.alignment, *(scalar.bytes for scalar in scalars)))
        only = next(iter(scalars))
        if scalars == {only} and only not in (ADDRESS, BOOL) and only.bytes == word.bytes:
            word = only
        rows = (Dimension(self.layout.size // word.bytes, word.bytes),)
        return [(Leaf((), word, 0, rows), types.Arithmetic(str(word), word))]

    def lineage(self) -> Iterator[Class]:
        """This class, then its bases."""
        yield self
        for base in self.body.bases:
            yield from base.lineage()

    def offset_of(self, base: Class) -> int | None:
        if base is self:
            return 0
        for part in self.layout.parts if base in self.lineage() else ():
            inherits = part.is_base and isinstance(part.type, ClassType) and part.type.cls
            if inherits and (inner := inherits.offset_of(base)) is not None:
                return part.offset + inner
        return None


@dataclass(eq=False)
class Template:
    """Of a class, an alias or a variable."""

    name: str
    scope: Scope
    primaries: list[Templated]
    specializations: list[Templated]
    instances: dict[tuple[Argument, ...], Entity] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.scope.qualified(self.name)


@dataclass(eq=False)
class Function:
    """One declaration of a function or of a function template."""

    name: str
    scope: Scope
    parse: Callable[[], nodes.Function]
    piece: Slice | None = None  # None for a lambda
    owner: Class | None = None  # None for a friend too
    instances: dict[tuple[Argument, ...], Instance] = field(default_factory=dict)

    @cached_property
    def syntax(self) -> nodes.Function:
        return self.parse()

    @property
    def in_library(self) -> bool:
        return self.piece is not None and self.piece.in_library

    @cached_property
    def mentions_itself(self) -> bool:
        piece = self.piece
        return piece is not None and piece.unit.texts[piece.start : piece.end].count(self.name) > 1

    @property
    def takes_this(self) -> bool:
        return self.owner is not None and "static" not in self.syntax.specifiers


@dataclass(eq=False)
class Instance:
    """A function, with its template parameters bound in `scope`."""

    function: Function
    scope: Scope
    arguments: tuple[Argument, ...]
    parameters: tuple[Type, ...]
    result: Type | None  # None: `auto`
    declarations: tuple[nodes.Variable, ...]  # of each parameter: a pack's is repeated
    definition: Instance | None = None  # the declaration that has the body, once it is found
    statics: dict[Node, Value] = field(default_factory=dict)

    def name_parameters(self, values: Sequence[Value], scope: Scope) -> None:
        for declared in self.function.syntax.type.parameters:
            own = [v for v, d in zip(values, self.declarations, strict=True) if d is declared]
            scope.names[declared.identifier] = Pack(tuple(own)) if declared.is_pack else own[0]

    def __str__(self) -> str:
        return f"{self.function.name}({', '.join(map(str, self.parameters))})"


Templated: TypeAlias = nodes.ClassDefinition | nodes.Alias | nodes.Variable
Argument: TypeAlias = Type | Value | Template
Entity: TypeAlias = Type | Value | Template | Scope | FieldName | Pack
