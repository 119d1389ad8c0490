"""Tie the parts of the walk together. A subclass can step in at any of these points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.frontend.semantics import (
    declarations,
    expressions,
    initialization,
    inlining,
    names,
    statements,
    variables,
)
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.entities import Entity, Instance, Scope, Value
from fcuda_py.frontend.semantics.types import Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import Slice
from fcuda_py.frontend.syntax.nodes import Node


class Elaborator(Context):
    def evaluate(self, node: Node, scope: Scope) -> Value:
        return self.at(node, expressions.evaluate, scope)

    def execute(self, node: Node, scope: Scope) -> None:
        self.at(node, statements.execute, scope)

    def resolve(self, name: nodes.Name, scope: Scope) -> Entity:
        return names.resolve(self, name, scope)

    def resolve_type(self, node: Node, scope: Scope) -> Type:
        return self.at(node, names.resolve_type, scope)

    def is_value(self, node: nodes.TypeSyntax, scope: Scope) -> bool:
        if not (isinstance(node, nodes.Decltype) and node.members):
            return False
        return isinstance(names.decltype_entity(self, node, scope), Value)

    def declare(self, name: str, scope: Scope) -> Entity | None:
        return declarations.declare(self, name, scope)

    def define_variable(self, variable: nodes.Variable, scope: Scope) -> Value:
        return variables.define_static(self, variable, scope)

    def convert(self, value: Value, type: Type) -> Value:
        return initialization.convert(self, value, type)

    def inline(self, instance: Instance, this: Value | None, arguments: Sequence[Value]) -> Value:
        return inlining.inline(self, instance, this, arguments)


class UnmarkedElaborator(Elaborator):
    """For plain C and C++, in which every function and variable is the device's."""

    def is_device_code(self, piece: Slice) -> bool:
        return True

    def define_variable(self, variable: nodes.Variable, scope: Scope) -> Value:
        on_chip = replace(variable, specifiers=variable.specifiers | {"__device__"})
        return super().define_variable(on_chip, scope)
