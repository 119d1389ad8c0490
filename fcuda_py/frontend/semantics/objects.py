"""Reach into objects, and copy them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.memory.addresses import ADDRESS, Dimension
from fcuda_py.frontend.memory.lowering import counted_loop
from fcuda_py.frontend.semantics import overloads, standard, types
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Class, Field, FieldName, Instance, Value
from fcuda_py.frontend.semantics.overloads import Resolution
from fcuda_py.frontend.semantics.types import ArrayType, ClassType, Reference, Type
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Expr, Var
from fcuda_py.ir.types import I32, Scalar

_LONGEST_UNROLLED = 8


def part_of(whole: Value, part: Field) -> Value:
    """A base or a field as it is stored, even if it is a reference."""
    type = types.qualify(part.type, whole.type.const and not part.mutable, whole.type.volatile)
    address = addresses.member(whole.expr, part.offset)
    return Value(type, address, True, declared=part.type, expiring=whole.is_rvalue, bits=part.bits)


def field_of(cx: Context, whole: Value, name: FieldName) -> Value:
    if not (isinstance(whole.type, ClassType) and name.owner in whole.type.cls.lineage()):
        cx.refuse("type-mismatch", f"'{whole.type}' has no member '{name.name}'")
    place = part_of(standard.as_base(whole, name.owner), name.owner.layout.by_name[name.name])
    if isinstance(place.type, Reference):
        return Value(place.type.target, cx.out.load(place.expr, ADDRESS), True, declared=place.type)
    return place


def element_of(array: Value, index: Expr) -> Value:
    assert isinstance(array.type, ArrayType)
    step = addresses.subscript if array.type.length else addresses.advance
    address = step(array.expr, index, array.type.element.size)
    return Value(array.type.element, address, True, expiring=array.expiring)


def repeat(cx: Context, start: int, stop: int, work: Callable[[Expr], None]) -> None:
    """`work(i)` for each i in the range: written out if it is short, else as a loop."""
    if stop - start <= _LONGEST_UNROLLED or cx.out.is_constant:
        for i in range(start, stop):
            cx.step()
            work(build.const(i))
    else:
        loop(cx, build.const(stop - start), lambda i: work(build.binary("+", i, start)))


def loop(cx: Context, count: Expr, work: Callable[[Expr], None]) -> None:
    counter = Var("i", I32)
    with cx.out.nested() as body:
        work(counter)
    if body:
        cx.out.emit(*counted_loop(counter, count, tuple(body), cx.out.loc))


def for_scalars(
    cx: Context, type: Type, work: Callable[[Scalar, Callable[[Expr], Expr]], None]
) -> None:
    """Visit each scalar of a type, with the function from an object's address to the scalar's."""

    def visit(scalar: Scalar, rest: tuple[Dimension, ...], reach: Callable[[Expr], Expr]) -> None:
        if not rest:
            return work(scalar, reach)

        def row(i: Expr) -> None:
            visit(scalar, rest[1:], lambda at: addresses.subscript(reach(at), i, rest[0].stride))

        return repeat(cx, 0, rest[0].length, row)

    for leaf, _ in types.leaves(type):
        visit(leaf.type, leaf.dimensions, partial(addresses.member, offset=leaf.offset))


def zero(cx: Context, place: Value) -> None:
    """Fill a new object with zeros. A constant's cells are zero already."""
    if not cx.out.is_constant:
        store = cx.out.store
        for_scalars(
            cx, place.type, lambda type, reach: store(reach(place.expr), build.const(0, type))
        )


def copy_bytes(cx: Context, target: Value, source: Value) -> None:
    to, origin = target.expr, source.expr
    if sum(math.prod(leaf.shape) for leaf, _ in types.leaves(target.type)) > 1:
        # In `node = nodes[node.next]`, the first field copied may change the address.
        to, origin = cx.out.hold(to, "to"), cx.out.hold(origin, "from")

    def copy(type: Scalar, reach: Callable[[Expr], Expr]) -> None:
        value = cx.out.load(reach(origin), type, source.type.volatile)
        cx.out.store(reach(to), value, target.type.volatile)

    for_scalars(cx, target.type, copy)


def copy_object(cx: Context, target: Value, source: Value, *, assigning: bool) -> None:
    """What a copy constructor or a copy assignment does, whether the user wrote it or not."""
    type = target.type
    if isinstance(type, ClassType) and not type.cls.copyable:
        cx.refuse("mutable-lambda", "a mutable lambda cannot be copied: pass it by reference")
    if source.bits:
        return cx.out.write(target, cx.out.read(source))
    if copies_plainly(cx, type, assigning):
        return copy_bytes(cx, target, source)
    target, source = pinned(cx, target), replace(pinned(cx, source), expiring=source.is_rvalue)
    if isinstance(type, ArrayType):

        def copy_element(i: Expr) -> None:
            copy_object(cx, element_of(target, i), element_of(source, i), assigning=assigning)

        return repeat(cx, 0, type.length or 0, copy_element)
    assert isinstance(type, ClassType)
    if copier := _user_copier(cx, type.cls, source, assigning):
        cx.inline(copier, target, [source])
        return None
    for part in type.cls.layout.parts:
        copy_object(cx, part_of(target, part), part_of(source, part), assigning=assigning)
    return None


def pinned(cx: Context, place: Value, name: str = "at") -> Value:
    """The same object, whatever later happens to the variables in its address."""
    return Value(place.type, cx.out.hold(place.expr, name), True)


def _user_copier(cx: Context, cls: Class, source: Value, assigning: bool) -> Instance | None:
    written = (
        overloads.assignment_operators(cx, cls) if assigning else overloads.constructors(cx, cls)
    )
    plain = (f for f in written if not (f.piece and f.piece.is_template))
    resolution = Resolution(cx, user_conversions=False)
    resolution.consider(plain, Value(cls.type, lvalue=True) if assigning else None, [source])
    resolution.viable = [
        candidate
        for candidate in resolution.viable
        if types.referent(candidate.instance.parameters[0]).plain == cls.type
        and "delete" not in candidate.function.syntax.specifiers
    ]
    best = resolution.best()
    return best.instance if best else None


def copies_plainly(cx: Context, type: Type, assigning: bool) -> bool:
    type = types.innermost(type)
    if not isinstance(type, ClassType):
        return True
    known = type.cls.copies_plainly
    if assigning not in known:
        inner = all(copies_plainly(cx, part.type, assigning) for part in type.cls.layout.parts)
        sources = (Value(type.plain, lvalue=True, expiring=moved) for moved in (False, True))
        copiers = (_user_copier(cx, type.cls, source, assigning) for source in sources)
        known[assigning] = inner and not any(copiers)
    return known[assigning]
