"""Turn the statements that compute a value back into one expression.

Inlining `min(n, 32)` assigns to its parameters. In a loop's condition, or on the right of `&&`,
that would cost a branch. Where statements only give values to objects of their own, we run them
symbolically instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.memory.addresses import AddressOf, Block
from fcuda_py.frontend.semantics.emitter import Emitter
from fcuda_py.ir import build
from fcuda_py.ir.expressions import Expr, Load, Var
from fcuda_py.ir.rewrite import rewrite_expression, subexpressions
from fcuda_py.ir.statements import Assign, Declare, If, Stmt, Store
from fcuda_py.ir.types import BOOL

_LARGEST = 200  # nodes in a folded value: beyond that, a branch reads better

_Values = dict[Var | tuple[Block, int], Expr]


def lazily(out: Emitter, compute: Callable[[], Expr]) -> tuple[list[Stmt], Expr]:
    """The value, and the statements that must run first. Nothing is emitted."""
    folder = Folder()
    with out.nested() as body:
        value = compute()
    return folder.fold(body, value)


class Folder:
    """Folds away only what was made after it."""

    def __init__(self) -> None:
        self._first_variable = Var("", BOOL).serial
        self._first_block = addresses.next_serial()

    def fold(self, body: list[Stmt], value: Expr) -> tuple[list[Stmt], Expr]:
        values: _Values = {}
        if not body or not self._run(body, values):
            return body, value
        folded = _substituted(value, values)
        return (body, value) if self._dangles(folded) else ([], folded)

    def _run(self, body: Sequence[Stmt], values: _Values) -> bool:
        for stmt in body:
            match stmt:
                case Declare():
                    continue
                case If(condition, then, otherwise):
                    if not self._branch(_substituted(condition, values), then, otherwise, values):
                        return False
                    continue
                case Assign(target, value) if target.serial > self._first_variable:
                    key: Var | tuple[Block, int] | None = target
                case Store(_, (address,), value):
                    key = self._own_cell(_substituted(address, values), value)
                case _:
                    return False
            if not key or _is_large(new := _substituted(value, values)):
                return False
            values[key] = new
        return True

    def _own_cell(self, address: Expr, value: Expr) -> tuple[Block, int] | None:
        place = addresses.fixed(address)
        if not place or place[0].serial < self._first_block or place[0].variable:
            return None
        leaf = place[0].leaf_at.get(place[1])
        return place if leaf and leaf.type == value.type and place[0].is_private else None

    def _branch(
        self, condition: Expr, then: Sequence[Stmt], otherwise: Sequence[Stmt], values: _Values
    ) -> bool:
        first, second = dict(values), dict(values)
        if not (self._run(then, first) and self._run(otherwise, second)):
            return False
        for key, value in (first | second).items():
            other = first.get(key, value)
            values[key] = value if other is value else build.select(condition, other, value)
        return not any(map(_is_large, values.values()))

    def _dangles(self, expr: Expr) -> bool:
        """Whether `expr` still mentions an object that the folded statements made."""
        for node in subexpressions(expr):
            if isinstance(node, AddressOf):
                if node.block.is_private and node.block.serial > self._first_block:
                    return True
            elif isinstance(node, Var) and node.serial > self._first_variable:
                return True
        return False


def _is_large(expr: Expr) -> bool:
    return next(islice(subexpressions(expr), _LARGEST, None), None) is not None


def _substituted(expr: Expr, values: _Values) -> Expr:
    def change(node: Expr) -> Expr:
        if isinstance(node, Var):
            return values.get(node, node)
        if isinstance(node, Load) and (place := addresses.fixed(node.index[0])):
            known = values.get(place[0].variable or place)
            return known if known and known.type == node.type else node
        return build.refold(node) if node.type != BOOL else node

    return rewrite_expression(expr, change)
