"""Turn `return`, `break`, `continue` and `goto` into plain conditions.

A thread loop cannot jump, so no exit may stay. Where an arm always leaves, the rest of the scope
simply moves into the other arm. Elsewhere a flag remembers that the thread has left:

    if (i >= n) return;  A          =>   if (i < n) { A }
    while (c) { A; if (d) break; }  =>   left = false; while (!left && c) { A; left = d; }

No code is ever duplicated.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.threads.divergent_barriers import always_exits
from fcuda_py.ir.build import all_of, binary, negate
from fcuda_py.ir.effects import effects, in_order
from fcuda_py.ir.expressions import FALSE, TRUE, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies
from fcuda_py.ir.statements import Assign, Body, Exit, If, Label, Scope, Stmt, While
from fcuda_py.ir.types import BOOL

Labels = frozenset[Label]


def remove_exits(kernel: Kernel) -> Kernel:
    """Replace every `Scope` and `Exit` by branches and flags."""
    return replace(kernel, body=_Remover().body(kernel.body, frozenset()))


class _Remover:
    def __init__(self) -> None:
        self._flags: dict[Label, Var] = {}

    def body(self, body: Body, ending: Labels) -> Body:
        """Rewrite `body`. The scopes in `ending` end with it, so leaving them needs no flag."""
        done: list[Stmt] = []
        for position, stmt in enumerate(body):
            if not effects(stmt).exits:
                done += self._statement(stmt, frozenset())
                continue
            rest = () if always_exits((stmt,)) else body[position + 1 :]
            if isinstance(stmt, If) and always_exits(stmt.then):
                stmt, rest = replace(stmt, otherwise=stmt.otherwise + rest), ()
            elif isinstance(stmt, If) and always_exits(stmt.otherwise):
                stmt, rest = replace(stmt, then=stmt.then + rest), ()
            done += self._statement(stmt, frozenset() if rest else ending)
            if rest:
                done.append(If(self._not_exited(stmt), self.body(rest, ending), loc=rest[0].loc))
            break
        return tuple(done)

    def _statement(self, stmt: Stmt, ending: Labels) -> Body:
        match stmt:
            case Exit(label):
                return () if label in ending else (Assign(self._flag(label), TRUE, loc=stmt.loc),)
            case Scope(label, body):
                inner = self.body(body, ending | {label})
                flag = self._flags.pop(label, None)
                return (Assign(flag, FALSE, loc=stmt.loc), *inner) if flag else inner
            case While(condition, body):
                inner = self.body(body, frozenset())
                condition = binary("&&", self._not_exited(stmt), condition)
                return (replace(stmt, condition=condition, body=inner),)
        return (self._simplified(map_bodies(stmt, lambda inner: self.body(inner, ending))),)

    def _simplified(self, stmt: Stmt) -> Stmt:
        """`if (c) left = true;` is `left = c;`, since a thread that gets there has not left."""
        match stmt:
            case If(condition, (), otherwise) if otherwise:
                return self._simplified(If(negate(condition), otherwise, loc=stmt.loc))
            case If(condition, (Assign(flag, value),), ()) if flag in self._flags.values():
                return Assign(flag, condition, loc=stmt.loc) if value == TRUE else stmt
        return stmt

    def _flag(self, label: Label) -> Var:
        if label not in self._flags:
            self._flags[label] = Var(f"did_{label.name}", BOOL)
        return self._flags[label]

    def _not_exited(self, stmt: Stmt) -> Expr:
        """The condition that a thread has taken none of the exits in `stmt`."""
        flags = (flag for label, flag in self._flags.items() if label in effects(stmt).exits)
        return all_of(map(negate, in_order(flags)))
