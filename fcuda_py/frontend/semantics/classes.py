"""Define classes and enumerations, and lay classes out as the C++ ABI does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.frontend import limits
from fcuda_py.frontend.memory.type_punning import unsigned
from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.binding import expand, template_argument
from fcuda_py.frontend.semantics.bit_fields import Bits
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import (
    Class,
    ClassBody,
    ClassLayout,
    Field,
    FieldName,
    Scope,
    Value,
    number,
)
from fcuda_py.frontend.semantics.standard import constant_integer
from fcuda_py.frontend.semantics.types import Arithmetic, ClassType, Enum, ScalarType, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import CONSTRUCTOR, DESTRUCTOR, NameTable, Slice
from fcuda_py.ir import build
from fcuda_py.ir.diagnostics import Refusal

UNNAMED = "<unnamed>"
_PACKED_ENUMS = (*types.SMALL_INTEGERS, *types.INTEGER_RANKS)


def define_type(
    cx: Context, node: nodes.ClassDefinition | nodes.EnumDefinition, scope: Scope
) -> Type:
    """The same node gives the same type, however many declarators share it."""
    if node not in scope.defined:
        name = node.name.last.text if node.name else UNNAMED
        if isinstance(node, nodes.EnumDefinition):
            scope.defined[node] = _define_enum(cx, name, node, scope)
        else:
            define = partial(class_body, cx, node, scope)
            scope.defined[node] = Class(name, scope, define, partial(lay_out, cx)).type
    return scope.defined[node]


def _define_enum(cx: Context, name: str, node: nodes.EnumDefinition, scope: Scope) -> Enum:
    members, values, value = Scope(scope), {}, -1
    fixed = cx.resolve_type(node.underlying, scope).plain if node.underlying else None
    if fixed and not (isinstance(fixed, Arithmetic) and types.is_integer(fixed)):
        cx.refuse("type-mismatch", f"an enumeration cannot be based on '{fixed}'")
    for enumerator, given in node.enumerators:
        value = values[enumerator] = constant_integer(cx, given, members) if given else value + 1
        members.names[enumerator] = number(value, _holding([value]))
    choices = _PACKED_ENUMS if node.packed and not node.scoped else types.INTEGER_RANKS
    underlying = fixed if isinstance(fixed, Arithmetic) else _holding([*values.values()], choices)
    keeps_sign = fixed or node.scoped or min(values.values(), default=0) < 0
    in_bits = underlying.scalar if keeps_sign else unsigned(underlying.size)
    type = Enum(scope.qualified(name), underlying, node.scoped, members, in_bits)
    for enumerator, value in values.items():
        members.names[enumerator] = Value(type, build.const(value, type.scalar))
    return type


def _holding(values: list[int], choices: Sequence[Arithmetic] = types.INTEGER_RANKS) -> Arithmetic:
    fits = (t for t in choices if all(t.scalar.wrap(v) == v for v in values))
    return next(fits, types.SIZE)


def class_body(cx: Context, node: nodes.ClassDefinition, parent: Scope, cls: Class) -> ClassBody:
    scope = Scope(parent, {cls.name: cls.type}, node.members, cls)
    parameters = {n for s in parent.outwards() if not (s.table or s.local) for n in s.names}
    bases, dependent = list[Class](), list[Class]()
    with cx.deeper("classes"):
        for written in node.bases:
            found = [_base(cx, *item, cls) for item in expand(cx, [written.type], parent)]
            bases += found
            dependent += found if parameters.intersection(written.mentions) else []
    for name in _anonymous_members(cx, node.members) if node.members else ():
        scope.names[name] = FieldName(cls, name)
    return ClassBody(scope, tuple(bases), node, tuple(dependent))


def _base(cx: Context, node: nodes.Node, scope: Scope, derived: Class) -> Class:
    base = cx.resolve_type(node, scope)
    if not isinstance(base, ClassType) or derived in base.cls.lineage():
        cx.refuse("type-mismatch", f"'{base}' cannot be a base class of '{derived.name}'")
    return base.cls


def _anonymous(cx: Context, piece: Slice) -> nodes.ClassDefinition | None:
    """`union { ... };` as a member."""
    if piece.names or piece.words.isdisjoint(("struct", "union", "class")):
        return None
    first = cx.parse(piece)[0]
    return first if isinstance(first, nodes.ClassDefinition) else None


def _anonymous_members(cx: Context, members: NameTable) -> Iterator[str]:
    for piece in members.slices:
        if (inner := _anonymous(cx, piece)) and inner.members:
            yield from inner.members.declared
            yield from _anonymous_members(cx, inner.members)


def lay_out(cx: Context, cls: Class) -> ClassLayout:
    node = cls.body.syntax
    if not node or not node.members:
        cx.refuse("incomplete-type", f"'{cls.spelling}' is declared but not defined")
    _check_supported(node.members)
    cx.class_scopes.append(cls.body.scope)
    parts, end, alignment = list[Field](), 0, alignment_of(cx, node.attributes, cls.body.scope)
    used_bits = 0
    with cx.deeper("classes"):
        for member in _members(cx, cls, node.members):
            part, (own_alignment, is_packed) = member.field, _alignment_in(node, member)
            if part.bits:
                start = 0 if cls.is_union else used_bits
                part, last_bit = _place_bits(cx, part, start, own_alignment, is_packed)
            else:
                size = _size_among(cx, member, parts)
                start = end or int(_starts_like_base(part, parts))
                offset = 0 if cls.is_union or not size else _round_up(start, own_alignment)
                part, last_bit = replace(part, offset=offset), 8 * (offset + size)
            used_bits = max(used_bits, last_bit)
            end = _round_up(used_bits, 8) // 8
            cx.has_unaligned |= own_alignment < part.type.alignment
            if part.name or not part.bits:
                parts.append(part)
                alignment = max(alignment, own_alignment)
    if sum(1 for part in parts for _ in types.leaves(part.type)) > limits.FIELDS:
        cx.refuse("size-limit", f"'{cls.name}' has more than {limits.FIELDS:,} fields: use arrays")
    size, has_bits = _round_up(max(end, 1), alignment), any(part.bits for part in parts)
    holds_union = cls.is_union or has_bits or any(types.holds_union(part.type) for part in parts)
    used = end if not end or _reuses_padding(cls, parts) else size
    return ClassLayout(tuple(parts), dict(_by_name(parts)), size, alignment, used, holds_union)


@dataclass(frozen=True)
class _Member:
    """A base or a field that is still to be placed."""

    field: Field
    asked: int = 1  # the alignment that its own attribute asks for
    packed: bool = False
    overlaps: bool = False


def _alignment_in(node: nodes.ClassDefinition, member: _Member) -> tuple[int, bool]:
    """A member's alignment in this class, and whether packing applies to it."""
    type, limit = member.field.type, node.attributes.packing
    if member.packed or (node.attributes.packed and (member.field.is_base or _is_plain(type))):
        limit = 1
    natural = types.alignment(type)
    return max(min(natural, limit or natural), member.asked), limit is not None


def _is_plain(type: Type) -> bool:
    """A class's `packed` attribute passes over the fields that C could not have declared."""
    type = types.innermost(type)
    if not isinstance(type, ClassType) or types.is_int128(type) or not type.cls.body.syntax:
        return True
    parts = list(type.cls.layout.parts)
    return not _reuses_padding(type.cls, parts) and all(_is_plain(part.type) for part in parts)


def _size_among(cx: Context, member: _Member, earlier: list[Field]) -> int:
    part = member.field
    size = _base_size(part.type) if part.is_base or member.overlaps else part.type.size
    if member.overlaps and not size and any(other.type == part.type for other in earlier):
        cx.refuse("attribute", f"[[no_unique_address]] is not supported on a second '{part.type}'")
    return size


def _place_bits(
    cx: Context, part: Field, start: int, alignment: int, is_packed: bool
) -> tuple[Field, int]:
    """Unless packed, it never straddles two words of its type. Returns where it ends, in bits."""
    bits, word = part.bits, 8 * part.type.size
    assert bits
    if not bits.width:
        start = _round_up(start, 8 * alignment)
    elif not is_packed and start % word + bits.width > word:
        start = _round_up(start, word)
    offset, shift = (
        divmod(start, 8) if is_packed else (start // word * part.type.size, start % word)
    )
    if shift + bits.width > 64:
        cx.refuse("packed", f"the bit-field '{part.name}' spans nine bytes: split it in two")
    placed = replace(bits, shift=shift, packed=is_packed)
    return replace(part, offset=offset, bits=placed), start + bits.width


def field_named(cx: Context, type: Type, name: str) -> Field:
    """The field, with its offset in the whole of `type`, also where a base declares it."""
    cls = type.cls if isinstance(type, ClassType) else None
    for owner in cls.lineage() if cls else ():
        if cls and (field := owner.layout.by_name.get(name)) and not field.bits:
            return replace(field, offset=field.offset + (cls.offset_of(owner) or 0))
    return cx.refuse("unknown-name", f"'{type}' has no field '{name}' with an address")


def _check_supported(members: NameTable) -> None:
    for piece in members.slices:
        if "virtual" in piece.words:
            message = "virtual functions are not supported: use a template or a switch"
            raise Refusal("virtual", message, piece.loc)
        is_empty = piece.unit.texts[piece.end - 2] in ("{", "default")
        if DESTRUCTOR in piece.names and "__device__" in piece.words and not is_empty:
            message = "destructors that do something are not supported: call a method instead"
            raise Refusal("destructor", message, piece.loc)


def _members(cx: Context, cls: Class, members: NameTable) -> Iterator[_Member]:
    scope = cls.body.scope
    for base in cls.body.bases:
        yield _Member(Field(base.spelling, base.type, 0, is_base=True))
    for piece in members.slices:
        if anonymous := _anonymous(cx, piece):
            yield _Member(Field("", define_type(cx, anonymous, scope), 0))
        elif not piece.is_function and piece.words.isdisjoint(
            ("static", "typedef", "using", "friend")
        ):
            for item in (
                cx.parse(piece) if (piece.names or _pads(piece)) and not piece.is_template else ()
            ):
                if isinstance(item, nodes.Variable):
                    yield _field(cx, item, scope)


def _pads(piece: Slice) -> bool:
    """`int : 3;`"""
    return ":" in piece.unit.texts[piece.start : piece.end]


def _field(cx: Context, node: nodes.Variable, scope: Scope) -> _Member:
    type, bits = cx.resolve_type(node.type, scope), None
    if node.bits:
        width = constant_integer(cx, node.bits, scope)
        if not (
            isinstance(type, ScalarType) and types.is_integer(type) and 0 <= width <= 8 * type.size
        ):
            raise Refusal(
                "type-mismatch", f"the type '{type}' has no {width} bits to give", node.coord
            )
        bits = Bits(0, width, type.in_bits if isinstance(type, Enum) else type.scalar)
    mutable = "mutable" in node.specifiers
    field = Field(node.identifier, type, 0, node.initializer, mutable=mutable, bits=bits)
    given = node.attributes
    return _Member(field, alignment_of(cx, given, scope), given.packed, given.overlaps)


def alignment_of(cx: Context, attributes: nodes.Attributes, scope: Scope) -> int:
    given = (template_argument(cx, node, scope) for node in attributes.alignments)
    sizes = (
        types.alignment(a) if isinstance(a, Type) else build.int_value(a.expr)
        for a in given
        if isinstance(a, Type | Value)
    )
    return max([1, *filter(None, sizes)])


def _starts_like_base(part: Field, bases: list[Field]) -> bool:
    """Two objects of one class never share an address, even if they are empty."""
    type = types.innermost(part.type)
    lineage = type.cls.lineage() if isinstance(type, ClassType) else ()
    return any(base.type == cls.type for cls in lineage for base in bases if base.is_base)


def _base_size(type: Type) -> int:
    return type.cls.layout.used_size if isinstance(type, ClassType) else type.size


def _reuses_padding(cls: Class, parts: list[Field]) -> bool:
    """A derived class may use the tail padding of any base that C could not have declared."""
    members = cls.body.scope.table
    assert members
    constructs = any(piece.has_body for piece in members.declared.get(CONSTRUCTOR, ()))
    hides = any(piece.is_hidden for part in parts for piece in members.declared.get(part.name, ()))
    return constructs or hides or any(part.is_base or part.default for part in parts)


def _by_name(parts: list[Field]) -> Iterator[tuple[str, Field]]:
    for part in parts:
        if not part.name and isinstance(part.type, ClassType):
            for name, inner in part.type.cls.layout.by_name.items():
                yield name, replace(inner, offset=part.offset + inner.offset)
        elif not part.is_base:
            yield part.name, part


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
