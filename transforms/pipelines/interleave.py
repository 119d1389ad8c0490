"""Interleave the statements of merged threads, under masks where they may disagree.

    if (c) { A; B }   =>   m_0 = c_0; m_1 = c_1;  if (m_0) A_0; if (m_1) A_1;  if (m_0) B_0; ...
    while (c) A       =>   m_0 = c_0; ...  while (m_0 || m_1) { if (m_0) A_0; ...  m_0 &= c_0; ... }

What all of them would compute alike is computed once. A statement that cannot fault needs no mask,
unless an idle thread still needs the value that it overwrites.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from fcuda_py.analyses.scalars.liveness import (
    Live,
    killed,
    killed_by,
    live_before,
    live_inside,
    with_liveness,
)
from fcuda_py.analyses.scalars.trip_counts import can_pipeline, is_rolled
from fcuda_py.analyses.threads.lane_uniformity import Divergence, LaneUniformity
from fcuda_py.ir.build import any_of, binary, const, negate, select
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import (
    arrays_among,
    effects,
    effects_of,
    may_fault,
    reads_memory,
    variables_among,
)
from fcuda_py.ir.expressions import TRUE, Binary, Call, Expr, Load, Select, Var
from fcuda_py.ir.rewrite import (
    expressions,
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    rename_variables,
    subexpressions,
    substitute_in,
)
from fcuda_py.ir.statements import Assign, Atomic, Body, Declare, For, If, Print, Stmt, While
from fcuda_py.ir.types import BOOL

_VERDICTS = {
    Divergence.UNIFORM: "is uniform: the merged threads take it together",
    Divergence.THREAD: "depends on the thread's number",
    Divergence.DATA: "depends on data",
}


@dataclass(frozen=True)
class _Predicates:
    masks: tuple[Expr, ...]  # whether each lane takes part
    kept: Live = frozenset()  # the variables whose values the others still need


class Interleaver:
    """Rewrites the body of a loop over lanes as one thread that does the work of them all."""

    def __init__(self, lanes: For, count: int, log: Log) -> None:
        self.lane, self.lanes, self.log = lanes.counter, range(count), log
        self.agreement = LaneUniformity(lanes.body, self.lane)
        self._copies: dict[Var, list[Var]] = {}
        self._names: Counter[str] = Counter()
        self._active = _Predicates((TRUE,) * count)
        self._needs_a_lane = False  # whether the arm in hand is unsafe with none active

    def body(self, body: Body, after: Live = frozenset()) -> Body:
        """Interleave `body`, after which the symbols in `after` are live."""
        parts = (self._statement(stmt, live) for stmt, live in with_liveness(body, after))
        return tuple([stmt for part in parts for stmt in part])

    def copies(self, variable: Var) -> list[Var]:
        """A varying variable in each lane."""
        if variable not in self._copies:
            name, type = variable.name, variable.type
            self._copies[variable] = [Var(f"{name}_{n}", type) for n in self.lanes]
        return self._copies[variable]

    def in_lane(self, stmt: Stmt, lane: int) -> Stmt:
        """The statement as one lane runs it, on that lane's copies of the variables."""
        own = [v for v in variables_among(effects(stmt).symbols) if v in self.agreement.varying]
        body = substitute_in((stmt,), {self.lane: const(lane)})
        return rename_variables(body, {v: self.copies(v)[lane] for v in own})[0]

    def new_flag(self, name: str, condition: Expr) -> Var:
        """A new variable of the threads, which will hold `condition`."""
        flag = Var(self._numbered(name), BOOL)
        self.agreement.varying[flag] = self.agreement.of(condition)
        return flag

    def _numbered(self, name: str) -> str:
        """A name that is not yet used. The printer's own `name_2` would read as a lane's."""
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}{self._names[name]}"

    def _statement(self, stmt: Stmt, after: Live) -> Body:
        kind = self.agreement.of_head(stmt)
        is_loop = is_rolled(stmt)
        if (is_loop or isinstance(stmt, If)) and stmt.loc.line:
            what = "loop" if is_loop else "branch"
            self.log.applied("branch", f"this {what} {_VERDICTS[kind]}", stmt.loc)
        match stmt:
            case If() if kind:
                return self.divergent_branch(stmt, after)
            case While() if kind:
                return self.divergent_loop(stmt, after)
            case For() if kind:
                return self._divergent_for(stmt, after)
            case Declare(Var() as variable) if variable in self._active.kept:
                return ()
            case Declare(Var() as variable) if variable in self.agreement.varying:
                return tuple(replace(stmt, symbol=copy) for copy in self.copies(variable))
            case Atomic() | Print():
                return self._for_each_lane(stmt)
        if kind or (isinstance(stmt, Assign) and stmt.target in self.agreement.varying):
            return self.side_by_side(stmt)
        is_harmless = isinstance(stmt, Assign | Declare | If | For) and not is_loop
        self._needs_a_lane |= not is_harmless or any(map(may_fault, expressions(stmt)))
        return (map_bodies(stmt, lambda inner: self.body(inner, live_inside(stmt, after))),)

    def side_by_side(self, stmt: Stmt) -> Body:
        """Copy a simple statement for each lane, with its uniform parts computed once."""
        once, rest = self._hoist_uniform(stmt)
        return *once, *self._for_each_lane(rest)

    def _hoist_uniform(self, stmt: Stmt) -> tuple[Body, Stmt]:
        """The costly parts that the threads agree on, and the statement that uses them."""
        common: dict[Expr, Var] = {}

        def factor(expr: Expr, certain: bool = True) -> Expr:
            is_common = not self.agreement.of(expr) and _is_costly(expr)
            if is_common and (certain or not may_fault(expr)):
                if expr not in common:
                    name = f"{expr.array.name}_value" if isinstance(expr, Load) else "common"
                    common[expr] = Var(self._numbered(name), expr.type)
                return common[expr]
            return map_operands(expr, lambda e: factor(e, certain and not _may_skip(expr, e)))

        rest = map_expressions(stmt, factor)
        self._needs_a_lane |= any(map(may_fault, common))
        return tuple(Assign(name, value, loc=stmt.loc) for value, name in common.items()), rest

    def _for_each_lane(self, stmt: Stmt) -> Body:
        """Copy the statement for each lane, under that lane's predicate where it needs one."""
        result: list[Stmt] = []
        for lane, mask in enumerate(self._active.masks):
            own = self.in_lane(stmt, lane)
            if mask == TRUE:
                result.append(own)
            elif isinstance(own, Assign) and self._active.kept.isdisjoint(killed(stmt)):
                guarded = select(mask, own.value, const(0, own.target.type))
                result.append(replace(own, value=guarded) if may_fault(own.value) else own)
            else:
                fresh = variables_among(killed(stmt) - self._active.kept)
                result += [Declare(self.copies(v)[lane]) for v in fresh if self.agreement.of(v)]
                result.append(If(mask, (own,), loc=stmt.loc))
        return tuple(result)

    def _divergent_for(self, loop: For, after: Live) -> Body:
        """Interleave a counted loop whose bounds differ between lanes, as a `while`."""
        counter, stop, loc = loop.counter, loop.stop, loop.loc
        start = [Assign(counter, loop.start, loc=loc)]
        if reads_memory(stop):
            stop = Var(f"{counter.name}_end", counter.type)
            start.append(Assign(stop, loop.stop, loc=loc))
            if kind := self.agreement.of(loop.stop):
                self.agreement.varying[stop] = kind
        step = Assign(counter, counter + loop.step, loc=loc)
        plain = While(binary("<", counter, stop), (*loop.body, step), loop.name, loc=loc)
        return *self.body(tuple(start)), *self.divergent_loop(plain, after)

    def divergent_branch(self, branch: If, after: Live) -> Body:
        """Run both arms, each under the predicates of the lanes that take it."""
        in_both = effects_of(branch.then).symbols & effects_of(branch.otherwise).symbols
        if arrays_among(in_both) and can_pipeline((branch,)):
            return self._for_each_lane(
                branch
            )  # arms that exclude each other share a memory's ports
        outer, loc = self._active, branch.loc
        taken = self.new_flag("active", branch.condition)
        result = self._set_flag(taken, branch.condition, branch)
        result += self._arm(branch.then, after, taken, live_before(branch.otherwise, after))
        if branch.otherwise:
            other = self.new_flag("active", branch.condition)
            for mask, one, rest in zip(outer.masks, *map(self.copies, (taken, other)), strict=True):
                result += (Assign(rest, binary("&&", mask, negate(one)), loc=loc),)
            result += self._arm(branch.otherwise, after, other, after)
        return result

    def divergent_loop(self, loop: While, after: Live) -> Body:
        """Iterate under predicates until the last lane is done."""
        active = self.new_flag("active", loop.condition)
        start = self._set_flag(active, loop.condition, loop)
        outer = self._enter(active, after)
        body = self.body(loop.body, live_inside(loop, after))
        body += self._set_flag(active, loop.condition, loop)
        self._active, self._needs_a_lane = outer
        return *start, replace(loop, condition=any_of(self.copies(active)), body=body)

    def _set_flag(self, flag: Var, condition: Expr, stmt: Stmt) -> Body:
        """Set `flag` in the active lanes that meet the condition, and clear it in all others."""
        once, test = self._hoist_uniform(Assign(flag, condition, loc=stmt.loc))
        return once + tuple(
            map_expressions(self.in_lane(test, lane), partial(binary, "&&", mask))
            for lane, mask in enumerate(self._active.masks)
        )

    def _arm(self, body: Body, after: Live, flag: Var, kept: Live) -> Body:
        """Interleave `body` for the lanes with `flag` set, skipped if it is unsafe with none."""
        outer = self._enter(flag, kept)
        arm = self.body(body, after)
        if self._needs_a_lane:
            fresh = killed_by(arm) - live_before(arm)
            fresh &= {copy for v in variables_among(after) for copy in self._copies.get(v, ())}
            guarded = If(any_of(self.copies(flag)), arm, loc=body[0].loc)
            arm = (*map(Declare, variables_among(fresh)), guarded)
        self._active, self._needs_a_lane = outer
        return arm

    def _enter(self, flag: Var, kept: Live) -> tuple[_Predicates, bool]:
        """Go on with only the lanes whose flag is set. Returns the state to come back to."""
        outer = self._active, self._needs_a_lane
        self._active = _Predicates(tuple(self.copies(flag)), self._active.kept | kept)
        self._needs_a_lane = False
        return outer


def _may_skip(expr: Expr, operand: Expr) -> bool:
    """Does `expr` evaluate this operand only under a condition?"""
    is_lazy = isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))
    return is_lazy and operand is not operands(expr)[0]


def _is_costly(expr: Expr) -> bool:
    return any(
        isinstance(node, Load | Call)
        or (isinstance(node, Binary) and (node.type.is_float or node.op in ("*", "/", "%")))
        for node in subexpressions(expr)
    )
