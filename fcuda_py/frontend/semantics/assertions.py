"""The static assertions outside functions, which no walk comes to, and at which nvcc stops."""

from __future__ import annotations

from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.declarations import declare_local
from fcuda_py.ir.diagnostics import Refusal


def check_static_assertions(cx: Context) -> None:
    """Those of the file, and of the classes in use. One about host code may be beyond us."""
    assert cx.globals.table
    for scope in (*map(cx.namespace, cx.globals.table.with_inner()), *cx.class_scopes):
        for piece in scope.table.slices if scope.table else ():
            if piece.unit.texts[piece.start] != "static_assert":
                continue
            try:
                cx.at(cx.parse(piece)[0], declare_local, scope)
            except Refusal as refusal:
                if refusal.diagnostic.id == "static-assert":
                    raise
