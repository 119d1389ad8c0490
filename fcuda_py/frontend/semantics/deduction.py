"""Deduce template arguments, by matching a type as it is written against a type as it is.

Matching only collects what it can, and fails only on a contradiction. The caller then substitutes
the result and checks that it fits, so patterns that cannot be deduced need no special care.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from fcuda_py.frontend.semantics import types
from fcuda_py.frontend.semantics.binding import names_of, template_arguments
from fcuda_py.frontend.semantics.context import Context, is_fatal
from fcuda_py.frontend.semantics.entities import (
    Argument,
    Class,
    ClassBody,
    ClassLayout,
    Pack,
    Scope,
    Template,
    Value,
    number,
)
from fcuda_py.frontend.semantics.types import (
    ArrayType,
    BraceList,
    ClassType,
    Pointer,
    Reference,
    Type,
)
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Header, Name, Node
from fcuda_py.ir import build
from fcuda_py.ir.diagnostics import Refusal

T = TypeVar("T")


class Deduction:
    def __init__(self, cx: Context, unknowns: Sequence[str], scope: Scope) -> None:
        self.cx = cx
        self.unknowns = unknowns
        self.scope = scope
        self.found: dict[str, Argument | Pack] = {}

    def from_argument(self, pattern: Node, argument: Value) -> bool:
        """Deduce template arguments from passing `argument` to a parameter of type `pattern`."""
        type = argument.type
        if isinstance(type, BraceList):
            array = pattern.inner if isinstance(pattern, nodes.ReferenceTo) else None
            if not (isinstance(array, nodes.ArrayOf) and type.items):
                return True
            return self.match(array, ArrayType(types.decayed(type.items[0].type), len(type.items)))
        if isinstance(pattern, nodes.ReferenceTo):
            forwards = pattern.rvalue and isinstance(pattern.inner, Name) and not argument.is_rvalue
            return self.match(pattern.inner, Reference(type) if forwards else type)
        if isinstance(pattern, nodes.ArrayOf):
            pattern = nodes.PointerTo(pattern.inner, coord=pattern.coord)
        return self.match(pattern, types.decayed(type))

    def match(self, pattern: Node, actual: Argument) -> bool:
        match pattern, actual:
            case Name(identifier=str(name)), _ if name in self.unknowns:
                return _same(self.found.setdefault(name, actual), actual)
            case nodes.Qualified(inner, const, volatile), Type():
                return self.match(inner, _without(actual, const, volatile))
            case nodes.PointerTo(inner), Pointer(target):
                return self.match(inner, target)
            case nodes.ReferenceTo(inner), Reference(target):
                return self.match(inner, target)
            case nodes.ArrayOf(inner, length), ArrayType(element, count):
                fits = not length or count is None or self.match(length, number(count, types.SIZE))
                return fits and self.match(inner, element)
            case nodes.Elaborated(name), _:
                return self.match(name, actual)
            case Name(last=nodes.Part(arguments=tuple(patterns))), Type():
                return self._match_instance(pattern, patterns, actual)
        return True

    def from_arguments(self, patterns: Sequence[Node], arguments: Sequence[Value]) -> bool:
        return self._each(patterns, arguments, Deduction.from_argument)

    def match_all(self, patterns: Sequence[Node], actuals: Sequence[Argument]) -> bool:
        return self._each(patterns, actuals, Deduction.match)

    def _each(
        self,
        patterns: Sequence[Node],
        actuals: Sequence[T],
        match: Callable[[Deduction, Node, T], bool],
    ) -> bool:
        last = patterns[-1] if patterns else None
        if not isinstance(last, nodes.Expansion):
            return all(match(self, p, actual) for p, actual in zip(patterns, actuals, strict=False))
        rest = actuals[len(patterns) - 1 :]
        apart = [Deduction(self.cx, self.unknowns, self.scope) for _ in rest]
        if not all(match(own, last.pattern, item) for own, item in zip(apart, rest, strict=True)):
            return False
        for name in (name for name in last.mentions if name in self.unknowns):
            elements = [item for own in apart if isinstance(item := own.found.get(name), Argument)]
            if len(elements) == len(rest):
                self.found.setdefault(name, Pack(tuple(elements)))
        return self._each(patterns[:-1], actuals, match)

    def _match_instance(self, name: Name, patterns: Sequence[Node], actual: Type) -> bool:
        if name.parts[0].text in self.unknowns:
            if len(name.parts) > 1 or not (isinstance(actual, ClassType) and actual.cls.template):
                return True
            self.found.setdefault(name.last.text, actual.cls.template)
            return self.match_all(patterns, actual.cls.arguments)
        template = self._template_named(name)
        if template and isinstance(alias := template.primaries[0], nodes.Alias):
            own = [parameter.name for parameter in alias.template or ()]
            inner = Deduction(self.cx, own, template.scope)
            inner.match(alias.type, actual)
            if own and isinstance(pack := inner.found.get(own[0]), Pack):
                return self.match_all(patterns, pack.items)
            pairs = zip(patterns, map(inner.found.get, own), strict=False)
            return all(self.match(p, found) for p, found in pairs if isinstance(found, Argument))
        derived = self.cx.class_of(actual)
        for cls in derived.lineage() if template and derived else ():
            if cls.template is template:
                return self.match_all(patterns, cls.arguments)
        return True

    def _template_named(self, name: Name) -> Template | None:
        if any(part.arguments is not None for part in name.parts[:-1]):
            return None
        bare = Name((*name.parts[:-1], nodes.Part(name.last.text)), coord=name.coord)
        return as_template(self.cx.resolve(bare, self.scope))


def as_template(entity: object) -> Template | None:
    """Within a class template, its name means both the class and the template."""
    if isinstance(entity, ClassType):
        return entity.cls.template
    return entity if isinstance(entity, Template) else None


def _without(type: Type, const: bool, volatile: bool) -> Type:
    if isinstance(type, ArrayType):
        return ArrayType(_without(type.element, const, volatile), type.length)
    return replace(type, const=type.const and not const, volatile=type.volatile and not volatile)


def deduce_auto(cx: Context, pattern: Node, value: Value, scope: Scope) -> Type:
    if isinstance(pattern, nodes.Decltype):
        return Reference(value.type, value.expiring) if value.lvalue else value.type
    if isinstance(value.type, BraceList) and len(value.type.items) == 1:
        value = value.type.items[0]
    deduction = Deduction(cx, ["auto"], scope)
    deduction.from_argument(pattern, value)
    if "auto" not in deduction.found:
        cx.refuse("type-mismatch", f"'auto' cannot be deduced from '{value.type}'")
    return cx.resolve_type(pattern, Scope(scope, dict(deduction.found)))


def unless_ill_formed(substitute: Callable[[], T]) -> T | None:
    """Substitution failure is not an error."""
    try:
        return substitute()
    except Refusal as refusal:
        if is_fatal(refusal):
            raise
        return None


def spelled_apart(
    cx: Context, header: Header, patterns: Sequence[Node], parent: Scope
) -> tuple[Argument, ...] | None:
    """The patterns, with something unlike anything else for each parameter."""
    scope = Scope(parent)
    for position, parameter in enumerate(header):
        cls = Class(parameter.name, parent, lambda _: ClassBody(scope), lambda _: ClassLayout())
        unique: Argument = number(7919 + position) if parameter.type else cls.type
        scope.names[parameter.name] = Pack((unique, unique)) if parameter.is_pack else unique
    return unless_ill_formed(lambda: template_arguments(cx, patterns, scope))


def covers(
    cx: Context,
    header: Header,
    patterns: Sequence[Node],
    scope: Scope,
    actuals: Sequence[Argument],
    with_defaults: Callable[[Sequence[Argument]], Sequence[Argument]] = tuple,
) -> Scope | None:
    """The bindings under which `patterns` spell exactly `actuals`, if there are any."""
    deduction = Deduction(cx, names_of(header), scope)
    if not unless_ill_formed(lambda: deduction.match_all(patterns, actuals)):
        return None
    bound = Scope(scope, dict(deduction.found))
    spelled = unless_ill_formed(lambda: with_defaults(template_arguments(cx, patterns, bound)))
    if spelled is None or len(spelled) != len(actuals):
        return None
    return bound if all(map(_same, spelled, actuals)) else None


def _same(a: Argument | Pack, b: Argument) -> bool:
    """Numbers are compared before they are converted to their parameter's type."""
    if isinstance(a, Value) and isinstance(b, Value) and types.is_integer(a.type):
        return types.is_integer(b.type) and build.int_value(a.expr) == build.int_value(b.expr)
    return a == b
