"""Give new objects their values: conversions, constructors and lists in braces."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.semantics import binding, objects, overloads, standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Class, Field, Instance, Scope, Value, number
from fcuda_py.frontend.semantics.overloads import Resolution
from fcuda_py.frontend.semantics.types import (
    ArrayType,
    BraceList,
    ClassType,
    FunctionName,
    Pointer,
    Reference,
    ScalarType,
    Signature,
    Type,
)
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Const, Space

EMPTY_BRACES = Value(BraceList(()))


@dataclass(frozen=True)
class Initializer:
    """`= value`, or if `direct`, `(values...)` or `{...}`."""

    values: Sequence[Value]
    direct: bool = False


def evaluations(cx: Context, items: Sequence[Node], scope: Scope) -> list[Callable[[], Value]]:
    return [partial(cx.evaluate, *item) for item in binding.expand(cx, items, scope)]


def evaluate_all(cx: Context, items: Sequence[Node], scope: Scope) -> list[Value]:
    return cx.out.in_order(evaluations(cx, items, scope))


def initializer(cx: Context, node: Node | None, scope: Scope) -> Initializer | None:
    if isinstance(node, nodes.Arguments):
        return Initializer(evaluate_all(cx, node.items, scope) or [EMPTY_BRACES], True)
    return Initializer([cx.evaluate(node, scope)], isinstance(node, nodes.Braces)) if node else None


def convert(cx: Context, value: Value, type: Type, explicit: bool = False) -> Value:
    """A value of `type`. For a reference, that is the lvalue which it binds to."""
    if isinstance(type, Reference):
        return _bound(cx, value, type)
    if isinstance(type, FunctionName) and value.type.plain == type.plain:
        return value
    if isinstance(type, ClassType | ArrayType):
        made = create(cx, "temp", type, Initializer([value], explicit), temporary=True)
        return replace(made, lvalue=False)
    if isinstance(value.type, BraceList) and isinstance(type, ScalarType):
        if len(items := value.type.items) > 1:
            cx.refuse("initializer", f"'{type}' takes one value, not {len(items)}")
        return convert(cx, items[0], type, explicit) if items else _zero(type)
    if found := overloads.conversion_function(cx, value, type, explicit):
        value = cx.inline(found[0], value, ())
    elif not explicit and not standard.standard_rank(value := standard.rvalue(cx, value), type):
        cx.refuse("type-mismatch", f"'{value.type}' cannot be converted to '{type}'")
    return standard.convert_standard(cx, value, type)


def _zero(type: ScalarType) -> Value:
    return Value(type.plain, build.const(0, type.scalar))


def _bound(cx: Context, value: Value, reference: Reference) -> Value:
    target = reference.target
    if isinstance(value.type, BraceList) and len(value.type.items) == 1:
        (only,) = value.type.items
        value = only if standard.direct_binding(only, reference) else value
    if isinstance(value.type, FunctionName):
        return convert(cx, value, types.decayed(target))
    as_lvalue = Reference(target) if value.lvalue else reference
    if standard.direct_binding(replace(value, expiring=False), as_lvalue):
        return standard.retarget(value, value.type, target)
    if standard.binds_temporary(reference):
        return create(cx, "temp", target, Initializer([value]), temporary=True)
    if found := overloads.conversion_function(cx, value, reference):
        return _bound(cx, cx.inline(found[0], value, ()), reference)
    return cx.refuse("type-mismatch", f"'{reference}' cannot refer to this '{value.type}'")


def create(
    cx: Context, name: str, type: Type, given: Initializer | None, temporary: bool = False
) -> Value:
    """A new private variable, a parameter or a temporary."""
    if isinstance(type, types.Void | Signature | BraceList):
        cx.refuse("type-mismatch", f"a variable cannot be of type '{type}'")
    if isinstance(type, ScalarType | FunctionName):
        return _create_scalar(cx, name, type, given, temporary)
    if given and len(given.values) == 1 and (adopted := _adopt(cx, name, type, given.values[0])):
        adopted.temporary = temporary
        return Value(type, adopted.address, True)
    place = cx.out.new(name, _with_length(cx, name, type, given), temporary)
    initialize(cx, place, given)
    return place


def _create_scalar(
    cx: Context, name: str, type: Type, given: Initializer | None, temporary: bool
) -> Value:
    if not given:
        if isinstance(type, Reference):
            cx.refuse("initializer", f"the reference '{name}' needs a value")
        place = cx.out.new(name, type, temporary)
        cx.out.declare(addresses.block_at(place.expr))
        return place
    value = _scalar_value(cx, type, given)
    if isinstance(value.type, FunctionName):
        return value
    if isinstance(type, Reference):
        return Value(value.type, cx.out.hold(value.expr, name), True, declared=type)
    is_known = isinstance(value.expr, Const) or cx.out.is_constant
    if type.const and is_known and not isinstance(type, Pointer):
        return cx.out.constant(name, type, value.expr)
    place = cx.out.new(name, type, temporary)
    cx.out.store(place.expr, value.expr)
    cx.out.note_origin(place, value.expr)
    return place


def _scalar_value(cx: Context, type: Type, given: Initializer) -> Value:
    if len(given.values) > 1:
        cx.refuse("initializer", f"'{type}' takes one value, not {len(given.values)}")
    is_class = isinstance(given.values[0].type, ClassType)
    return convert(cx, given.values[0], type, given.direct and is_class)


def _adopt(cx: Context, name: str, type: Type, value: Value) -> addresses.Block | None:
    """A temporary that would only be copied becomes the new object itself."""
    if value.lvalue or value.type.plain != type.plain:
        return None
    block = addresses.block_of(value.expr)
    space = Space.ROM if cx.out.is_constant else Space.PRIVATE
    if (
        not block
        or value.expr is not block.address
        or not block.temporary
        or block.space is not space
    ):
        return None
    if block.size != type.size:
        return None
    block.name = name
    return block


def _with_length(cx: Context, name: str, type: Type, given: Initializer | None) -> Type:
    if not isinstance(type, ArrayType) or type.length is not None:
        return type
    source = given.values[0].type if given else None
    if isinstance(source, ArrayType):
        return ArrayType(type.element, source.length)
    if not isinstance(source, BraceList):
        cx.refuse("array-length", f"the array '{name}' needs a length")
    items, length = deque(source.items), 0
    while items:
        length += 1
        _pass_over(cx, type.element, items)
    return ArrayType(type.element, length)


def _pass_over(cx: Context, type: Type, items: deque[Value]) -> None:
    """Drop the items that one object of `type` takes."""
    if not _takes_several(cx, type, items[0]):
        items.popleft()
        return
    for inner in _inner_types(type):
        if items:
            _pass_over(cx, inner, items)


def _inner_types(type: Type) -> list[Type]:
    if isinstance(type, ArrayType):
        return [type.element] * (type.length or 0)
    assert isinstance(type, ClassType)
    return [part.type for part in _listed_parts(type.cls)]


def _listed_parts(cls: Class) -> Sequence[Field]:
    return cls.layout.parts[:1] if cls.is_union else cls.layout.parts


def _takes_several(cx: Context, type: Type, first: Value) -> bool:
    """Whether the braces around this member were left out, as in `int a[2][2] = {1, 2, 3, 4}`."""
    if isinstance(first.type, BraceList) or isinstance(type, ScalarType):
        return False
    if isinstance(type, ArrayType):
        return bool(type.length) and not _is_text_for(type, first)
    is_aggregate = isinstance(type, ClassType) and overloads.is_aggregate(cx, type.cls)
    return (
        is_aggregate and bool(_inner_types(type)) and not overloads.conversion_rank(cx, first, type)
    )


def _is_text_for(type: ArrayType, value: Value) -> bool:
    is_bytes = isinstance(type.element, types.Arithmetic) and type.element.size == 1
    return is_bytes and isinstance(value.type, ArrayType)


def initialize(cx: Context, place: Value, given: Initializer | None) -> None:
    type = place.type
    if isinstance(type, ClassType):
        _initialize_class(cx, Value(type.plain, place.expr, True), type.cls, given)
    elif isinstance(type, ArrayType):
        _initialize_array(cx, place, type, given)
    elif given:
        value = _scalar_value(cx, type, given)
        if isinstance(value.type, FunctionName):
            message = "a pointer to a function can only be a constant: use a switch or a template"
            cx.refuse("function-pointer", message)
        cx.out.write(place, value.expr)


def _initialize_array(
    cx: Context, place: Value, type: ArrayType, given: Initializer | None
) -> None:
    if not given:
        if isinstance(types.innermost(type), ClassType):
            objects.repeat(
                cx,
                0,
                type.length or 0,
                lambda i: initialize(cx, objects.element_of(place, i), None),
            )
        return
    source = given.values[0]
    if _is_text_for(type, source) and (block := addresses.block_of(source.expr)) in cx.strings:
        source = Value(BraceList(tuple(number(byte) for byte in cx.strings[block][: type.length])))
    if isinstance(source.type, BraceList):
        _from_list(cx, place, source.type)
    elif types.unqualified(source.type) == types.unqualified(type):
        objects.copy_object(cx, place, source, assigning=False)
    else:
        cx.refuse("initializer", f"an array needs values in braces, not '{source.type}'")


def _initialize_class(cx: Context, place: Value, cls: Class, given: Initializer | None) -> None:
    values = given.values if given else ()
    if len(values) == 1 and isinstance(braces := values[0].type, BraceList):
        values = braces.items
        copies = len(values) == 1 and _is_a(values[0], cls)
        if overloads.is_aggregate(cx, cls) and not copies:
            return _from_list(cx, place, braces)
    elif given and not given.direct and not _is_a(values[0], cls):
        return _convert_into(cx, place, cls, values[0])
    if len(values) == 1 and _is_a(values[0], cls):
        return objects.copy_object(cx, place, standard.as_base(values[0], cls), assigning=False)
    resolution = Resolution(cx).consider(overloads.constructors(cx, cls), None, values)
    if best := resolution.best():
        _construct(cx, place, cls, best.instance, values)
    elif not values:
        if given:
            objects.zero(cx, place)
        initialize_parts(cx, place, cls, {}, cls.body.scope)
    elif len(values) == 1 and overloads.conversion_function(cx, values[0], cls.type, True):
        _convert_into(cx, place, cls, values[0], explicit=True)
    else:
        listed = ", ".join(str(value.type) for value in values)
        cx.refuse("no-overload", f"'{cls.spelling}' has no constructor for ({listed})")
    return None


def _construct(
    cx: Context, place: Value, cls: Class, constructor: Instance, values: Sequence[Value]
) -> None:
    """One that is inherited makes only its own base; the other parts get their defaults."""
    owner = constructor.function.owner
    if not owner or owner is cls:
        cx.inline(constructor, place, values)
        return
    for part in cls.layout.parts:
        inner = objects.part_of(place, part)
        if part.is_base and isinstance(part.type, ClassType) and owner in part.type.cls.lineage():
            _construct(cx, inner, part.type.cls, constructor, values)
        else:
            initialize(cx, inner, _default_of(cx, place, cls, part))


def _is_a(value: Value, cls: Class) -> bool:
    return isinstance(value.type, ClassType) and cls in value.type.cls.lineage()


def _convert_into(
    cx: Context, place: Value, cls: Class, value: Value, explicit: bool = False
) -> None:
    if constructor := overloads.converting_constructor(cx, value, cls):
        _construct(cx, place, cls, constructor, [value])
    elif found := overloads.conversion_function(cx, value, cls.type, explicit):
        initialize(cx, place, Initializer([cx.inline(found[0], value, ())]))
    else:
        cx.refuse("type-mismatch", f"'{value.type}' cannot be converted to '{cls.spelling}'")


def initialize_parts(
    cx: Context, place: Value, cls: Class, written: Mapping[str, Node], scope: Scope
) -> None:
    """What a constructor does before its body. `written` is its list of initialisers."""
    for part in cls.layout.parts:
        inner = objects.part_of(place, part)
        if part.name in written:
            initialize(cx, inner, initializer(cx, written[part.name], scope))
        elif not part.name and isinstance(part.type, ClassType):
            initialize_parts(cx, inner, part.type.cls, written, scope)
        elif not cls.is_union or (part.default and not written):
            initialize(cx, inner, _default_of(cx, place, cls, part))


def _default_of(cx: Context, place: Value, cls: Class, part: Field) -> Initializer | None:
    scope = Scope(cls.body.scope, {"this": Value(Pointer(cls.type), place.expr)}, local=True)
    return initializer(cx, part.default, scope)


def _from_list(cx: Context, place: Value, braces: BraceList) -> None:
    items = deque(braces.items)
    if isinstance(place.type, ClassType) and any(braces.designators):
        _fill_class(cx, place, place.type.cls, items, deque(braces.designators))
    else:
        _fill(cx, place, items)
    if items:
        cx.refuse("initializer", f"too many values for '{place.type}'")


def _fill(cx: Context, place: Value, items: deque[Value]) -> None:
    """Initialise an array or an aggregate from as many items as it takes."""
    if isinstance(place.type, ClassType):
        return _fill_class(cx, place, place.type.cls, items, deque())
    assert isinstance(place.type, ArrayType)
    length, done = place.type.length or 0, _fill_numbers(cx, place, place.type, items)
    while items and done < length:
        _fill_one(cx, objects.element_of(place, build.const(done)), items)
        done += 1
    if not (cx.out.is_constant and isinstance(types.innermost(place.type), ScalarType)):
        empty = Initializer([EMPTY_BRACES])
        objects.repeat(
            cx, done, length, lambda i: initialize(cx, objects.element_of(place, i), empty)
        )
    return None


def _fill_numbers(cx: Context, place: Value, type: ArrayType, items: deque[Value]) -> int:
    """A quicker way through the plain numbers that a constant table starts with: how many."""
    start, element, done = addresses.fixed(place.expr), type.element, 0
    if not (cx.out.is_constant and start and isinstance(element, types.Arithmetic)):
        return 0
    block, offset = start
    while items and done < (type.length or 0) and not block.untyped and _is_number(items[0]):
        block.cells[offset + done * element.size] = build.cast(items.popleft().expr, element.scalar)
        done += 1
    return done


def _is_number(value: Value) -> bool:
    return (
        isinstance(value.type, types.Arithmetic)
        and isinstance(value.expr, Const)
        and not value.lvalue
    )


def _fill_class(
    cx: Context, place: Value, cls: Class, items: deque[Value], names: deque[str | None]
) -> None:
    parts = cls.layout.parts
    if cls.is_union:
        objects.zero(cx, place)
        parts = tuple(part for part in parts if not names or part.name == names[0])[:1]
    for part in parts:
        inner = objects.part_of(place, part)
        if items and (not names or names[0] in (None, part.name)):
            _fill_one(cx, inner, items)
            names = deque(list(names)[1:])
        elif not cls.is_union:
            initialize(cx, inner, _default_of(cx, place, cls, part) or Initializer([EMPTY_BRACES]))


def _fill_one(cx: Context, place: Value, items: deque[Value]) -> None:
    if _takes_several(cx, place.type, items[0]):
        _fill(cx, place, items)
    else:
        initialize(cx, place, Initializer([items.popleft()]))
