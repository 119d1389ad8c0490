"""Tidy a thread's code for a launch of our own, before its axes are looked for.

    if (p) y[i] = a; else { A(c / h); y[i] = b; }
      =>   q = c / h, once for the launch;  if (p) v = a; else { A(q); v = b; } y[i] = v

A division that the source makes only under a guard would otherwise stay behind that guard, in every
lane and every transfer. The two stores would each get a tile with a ragged edge.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known
from fcuda_py.ir.build import binary, int_value, operation_of
from fcuda_py.ir.effects import effects, uses
from fcuda_py.ir.expressions import Call, Expr, Space, Var
from fcuda_py.ir.rewrite import map_expressions, rewrite, rewrite_expression
from fcuda_py.ir.statements import Assign, Body, If, Stmt, Store, While
from fcuda_py.transforms.space.axes import IterationSpace


def hoist_invariants(space: IterationSpace) -> None:
    """Work out once the quotients and the math functions that are the same in the whole launch."""

    def in_statement(stmt: Stmt, before: Definitions) -> Stmt:
        known = before.inside(stmt) if isinstance(stmt, While) else before

        def in_node(node: Expr) -> Expr:
            op, _, divisor = operation_of(node) or (None, node, node)
            is_dear = op in ("/", "%") and int_value(known.close(divisor)) is None
            if not (is_dear or (isinstance(node, Call) and node.type.is_float)):
                return node
            if not space.is_fixed(closed := known.close(node)):
                return node
            if node.type.is_integer:
                space.demand(binary(">", known.close(divisor), 0))
            name = stmt.target.name if isinstance(stmt, Assign) and stmt.value is node else "fixed"
            return space.let(name, closed)

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))

    space.body = rewrite_known(space.body, in_statement)


def merge_stores(space: IterationSpace) -> None:
    """Store after a branch what both of its arms end by storing."""

    def merged(stmt: Stmt) -> Stmt | Body:
        match stmt:
            case If(_, (*mine, Store() as first), (*theirs, Store() as second)) if (
                (first.array, first.index) == (second.array, second.index)
                and first.array.space is Space.GLOBAL
                and effects(stmt).writes.isdisjoint(uses(first.index[0]))
            ):
                value = Var(f"{first.array.name}_value", first.array.type)
                then = *mine, Assign(value, first.value, loc=first.loc)
                otherwise = *theirs, Assign(value, second.value, loc=second.loc)
                return replace(stmt, then=then, otherwise=otherwise), replace(first, value=value)
        return stmt

    space.body = rewrite(space.body, merged)
