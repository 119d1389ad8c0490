"""What HLS C++ adds to C++'s expressions: integers of any width, and `memcpy` as a burst."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from fcuda_py.frontend.hls.library import SIGNED, Sized, instance_of, number_argument
from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import casts, initialization, lookup, names, standard, types
from fcuda_py.frontend.semantics.elaborator import UnmarkedElaborator
from fcuda_py.frontend.semantics.entities import NOTHING, Class, Entity, Scope, Value
from fcuda_py.frontend.semantics.primitives import PRIMITIVES
from fcuda_py.frontend.semantics.types import Arithmetic, ArrayType, ClassType, Pointer, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import NameTable, Unit
from fcuda_py.frontend.syntax.nodes import Name, Node, Part
from fcuda_py.frontend.syntax.type_parser import plain_name
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Call, Expr, Load, Var
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import I64, Scalar

MEMCPY = "memcpy"  # as a `Call` of the first element of each side, and a count of elements
REQUEST = "fcuda_request"  # likewise, of an element of the port, and library.h's other arguments

_WIDEST = 32768
_LONGEST_BIT_CAST = 8  # bytes
_BASE = "<base>"


class ExtendedElaborator(UnmarkedElaborator):
    def __init__(self, unit: Unit, root: NameTable, missing_headers: tuple[str, ...]) -> None:
        super().__init__(unit, root, missing_headers)
        self._has_sized = "fcuda_members" in root.declared

    def class_of(self, type: Type) -> Class | None:
        return type.cls if isinstance(type, Sized | ClassType) else None

    def resolve(self, name: Name, scope: Scope) -> Entity:
        first, *rest = name.parts
        if first.text == "hls" and len(rest) == 1 and self._is_only_global(rest[0].text):
            return super().resolve(replace(name, parts=tuple(rest)), self.globals)
        if rest and isinstance(owner := lookup.find(self, first.text, scope), Sized):
            scope = Scope(scope, {first.text: owner.cls.type})
        entity = super().resolve(name, scope)
        if isinstance(entity, ClassType) and entity.cls.name in SIGNED and entity.cls.template:
            bits = number_argument(entity.cls, 0)
            if not 0 < bits <= _WIDEST:
                self.refuse("type-mismatch", f"'{entity}' must have from 1 to {_WIDEST} bits")
            scalar = Scalar("int" if SIGNED[entity.cls.name] else "uint", bits)
            return Sized(entity.cls.spelling, scalar, entity.cls)
        return entity

    def _is_only_global(self, name: str) -> bool:
        """hls_math.h repeats <cmath> in the namespace `hls`."""
        namespace = lookup.find(self, "hls", self.globals)
        is_own = isinstance(namespace, Scope) and lookup.find_in(self, name, namespace)
        return not is_own and bool(lookup.find(self, name, self.globals))

    def evaluate(self, node: Node, scope: Scope) -> Value:
        return self.extension(node, scope) or super().evaluate(node, scope)

    def extension(self, node: Node, scope: Scope) -> Value | None:
        """The value of an expression that plain C++ would get wrong; None for any other."""
        match node:
            case nodes.Call(Name(last=Part("memcpy")), (_, _, _) as arguments):
                return self.at(node, lambda *_: self._memcpy(arguments, scope), scope)
            case nodes.Call(Name(last=Part(text)), arguments) if text == REQUEST:
                return self._request(arguments, scope)
            case nodes.Call(Name(last=Part(text)) as name, arguments) if text in SIGNED:
                if isinstance(sized := self.resolve(name, scope), Sized):
                    values = initialization.evaluate_all(self, arguments, scope)
                    return casts.construct(self, sized, values)
            case c_ast.BinaryOp(op=">>") if self._is_stream(node.left, scope):
                read = nodes.Member(
                    node.left, plain_name("read", self.out.loc), False, coord=node.coord
                )
                return self.evaluate(nodes.Call(read, (node.right,), coord=node.coord), scope)
            case nodes.Call() | nodes.Index() | nodes.Member() if self._has_sized:
                return self._member_of_sized(node, scope)
        return None

    def _is_stream(self, node: Node, scope: Scope) -> bool:
        is_object = isinstance(node, Name | nodes.Index | nodes.Member)
        return is_object and bool(instance_of(names.type_of(self, node, scope).type, "stream"))

    def _member_of_sized(self, node: Node, scope: Scope) -> Value | None:
        """`x.range(7, 0)`, `x(7, 0)` and `x[3]` go to the library's class of such members."""
        match node:
            case nodes.Index(base) | nodes.Member(base, _, False):
                inner = self._with_base(base, scope, Sized)
                return super().evaluate(replace(node, base=plain_name(_BASE, node.coord)), inner)
            case nodes.Call(nodes.Member(base, name, arrow), arguments):
                base = c_ast.UnaryOp("*", base, node.coord) if arrow else base
            case nodes.Call(base, arguments) if self._is_sized(base, scope):
                name = plain_name("range", node.coord)
            case _:
                return None
        callee = nodes.Member(plain_name(_BASE, node.coord), name, False, coord=node.coord)
        call = nodes.Call(callee, arguments, coord=node.coord)
        return super().evaluate(call, self._with_base(base, scope, Arithmetic))

    def _is_sized(self, node: Node, scope: Scope) -> bool:
        if isinstance(node, Name):
            entity = lookup.find(self, node.identifier, scope) if node.identifier else None
            return isinstance(entity, Value) and isinstance(entity.type, Sized)
        is_object = isinstance(node, nodes.Index | nodes.Call | c_ast.UnaryOp)
        return is_object and isinstance(names.type_of(self, node, scope).type, Sized)

    def _with_base(self, base: Node, scope: Scope, wrapped: type[Arithmetic]) -> Scope:
        """A sum of two such integers is a plain one here, and must still have their methods."""
        value = self.evaluate(base, scope)
        inner = Scope(scope, {_BASE: value}, local=True)
        if isinstance(value.type, wrapped):
            loc = self.out.loc
            width = nodes.Literal("number", (str(value.type.scalar.bits),), coord=loc)
            wrapper = Name((Part("fcuda_members_of", (width,)),), coord=loc)
            call = nodes.Call(wrapper, (plain_name(_BASE, loc),), coord=loc)
            inner.names[_BASE] = super().evaluate(call, inner)
        return inner

    def _memcpy(self, arguments: tuple[Node, ...], scope: Scope) -> Value:
        written = (*map(_without_casts, arguments[:2]), arguments[2])
        *ends, size = initialization.evaluate_all(self, written, scope)
        count = self.convert(size, types.SIZE).expr
        firsts = [self.first_elements(end)[:1] for end in ends]
        is_short = (build.int_value(count) or _LONGEST_BIT_CAST + 1) <= _LONGEST_BIT_CAST
        blocks = [addresses.block_of(end.expr) for end in ends]
        has_object = any(b and not any(leaf.dimensions for leaf in b.leaves) for b in blocks)
        if not all(firsts) or (is_short and has_object):
            return PRIMITIVES["memcpy"][2](self, *ends, size)
        (target,), (source,) = firsts
        elements = build.binary("/", build.cast(count, I64), source.type.bytes)
        marker = Call(MEMCPY, (target, source, elements), I64)
        self.out.emit(Assign(Var(MEMCPY, I64), marker, loc=self.out.loc))
        return NOTHING

    def _request(self, arguments: tuple[Node, ...], scope: Scope) -> Value:
        memory, *rest = initialization.evaluate_all(self, arguments, scope)
        numbers = [standard.rvalue(self, value).expr for value in rest]
        marker = Call(REQUEST, (self.first_elements(memory)[0], *numbers), I64)
        self.out.emit(Assign(Var(REQUEST, I64), marker, loc=self.out.loc))
        return NOTHING

    def first_elements(self, value: Value) -> list[Expr]:
        """A load from each array that holds a part of this object, or of what it points at."""
        type, address = value.type, value.expr
        if isinstance(type, Pointer):
            type, address = type.target, standard.rvalue(self, value).expr
        elif not isinstance(type, ArrayType | ClassType):
            return []
        return [
            Load(addresses.memory(leaf.type), (addresses.member(address, leaf.offset),))
            for leaf, _ in types.leaves(type)
            if leaf.type != addresses.ADDRESS
        ]


def _without_casts(node: Node) -> Node:
    while isinstance(node, c_ast.Cast | nodes.NamedCast):
        node = node.expr if isinstance(node, c_ast.Cast) else node.operand
    return node
