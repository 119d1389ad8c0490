"""Instantiate templates of classes, aliases and variables, choosing among specialisations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fcuda_py.frontend.semantics import classes, deduction
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import (
    Argument,
    Class,
    ClassBody,
    Entity,
    Scope,
    Template,
    Templated,
)
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node


def instantiate(cx: Context, template: Template, given: Sequence[Argument]) -> Entity:
    given = tuple(given)
    if given not in template.instances:
        with cx.deeper("templates"):
            headers = (primary.template or () for primary in template.primaries)
            header = max(headers, key=lambda h: sum(p.default is not None for p in h))
            bound = deduction.by_position(cx, header, given)
            _, arguments = deduction.bind(cx, header, bound, template.scope)
            if arguments not in template.instances:
                template.instances[arguments] = _new_instance(cx, template, arguments)
        template.instances[given] = template.instances[arguments]
    return template.instances[given]


def _new_instance(cx: Context, template: Template, arguments: tuple[Argument, ...]) -> Entity:
    if isinstance(template.primaries[0], nodes.ClassDefinition):
        define, lay_out = partial(_class_body, cx, template), partial(classes.lay_out, cx)
        return Class(template.name, template.scope, define, lay_out, template, arguments).type
    node, scope = _choose(cx, template, arguments)
    if isinstance(node, nodes.Variable):
        return cx.define_variable(node, scope)
    assert isinstance(node, nodes.Alias)
    return cx.resolve_type(node.type, scope)


def _class_body(cx: Context, template: Template, cls: Class) -> ClassBody:
    node, scope = _choose(cx, template, cls.arguments)
    assert isinstance(node, nodes.ClassDefinition)
    return classes.class_body(cx, node, scope, cls)


def _choose(
    cx: Context, template: Template, arguments: tuple[Argument, ...]
) -> tuple[Templated, Scope]:
    """The most specialised definition that fits, and the bindings of its parameters."""
    best: tuple[Templated, Scope] | None = None
    for node in template.specializations:
        scope = _covers(cx, template, node, arguments)
        if scope and (not best or _specializes(cx, template, node, best[0])):
            best = node, scope
    if best:
        return best
    defined = (
        p for p in template.primaries if not isinstance(p, nodes.ClassDefinition) or p.members
    )
    primary = next(defined, template.primaries[0])
    names = deduction.names_of(primary.template)
    return primary, Scope(template.scope, dict(zip(names, arguments, strict=True)))


def _patterns(node: Templated) -> tuple[Node, ...]:
    return (node.name and node.name.last.arguments) or ()


def _covers(
    cx: Context, template: Template, node: Templated, arguments: Sequence[Argument]
) -> Scope | None:
    header = node.template or ()
    scope = deduction.covers(cx, header, _patterns(node), template.scope, arguments)
    return scope if scope and len(scope.names) == len(header) else None


def _specializes(cx: Context, template: Template, node: Templated, other: Templated) -> bool:
    """Whether `other` accepts all that `node` accepts."""
    spelled = deduction.spelled_apart(cx, node.template or (), _patterns(node), template.scope)
    return spelled is not None and _covers(cx, template, other, spelled) is not None
