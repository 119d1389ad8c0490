"""Dynamic convergence: merged threads stay in step for as long as they agree.

    if (c) A      =>   if (c_0 && c_1) { A_0, A_1 interleaved } else { if (c_0) A_0; if (c_1) A_1 }
    while (c) A   =>   while (c_0 && c_1) { A_0, A_1 interleaved }  for (lane) { while (c) A }

The interleaved path has no masks, so its accesses to neighbouring elements merge. The threads are
in step again after the statement. The path for threads that disagree is one copy of the code that
they take in turn, except within a pipeline, which has no room for a loop.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.liveness import Live, exposed, live_before, live_inside
from fcuda_py.analyses.scalars.trip_counts import can_pipeline
from fcuda_py.ir.build import all_of, any_of, binary, const, negate, select
from fcuda_py.ir.effects import effects, variables_among
from fcuda_py.ir.expressions import Expr, Var
from fcuda_py.ir.rewrite import rename_variables
from fcuda_py.ir.statements import Assign, Body, Declare, For, If, Stmt, While
from fcuda_py.transforms.pipelines.interleave import Interleaver


class ConvergingInterleaver(Interleaver):
    """Interleaves a branch or a loop only while a test at run time finds the threads agree."""

    def divergent_branch(self, branch: If, after: Live) -> Body:
        taken, loc = self.new_flag("taken", branch.condition), branch.loc
        self.log.applied("convergence", "merged threads that agree here stay interleaved", loc)
        test = self.side_by_side(Assign(taken, branch.condition, loc=loc))
        rest = self._one_by_one(replace(branch, condition=taken), after)
        if branch.otherwise:
            nobody = negate(any_of(self.copies(taken)))
            rest = (If(nobody, self.body(branch.otherwise, after), rest, loc=loc),)
        return *test, If(all_of(self.copies(taken)), self.body(branch.then, after), rest, loc=loc)

    def divergent_loop(self, loop: While, after: Live) -> Body:
        again = self.new_flag("again", loop.condition)
        message = "merged threads go round together until the first is done"
        self.log.applied("convergence", message, loop.loc)
        test = self.side_by_side(Assign(again, loop.condition, loc=loop.loc))
        body = (*self.body(loop.body, live_inside(loop, after)), *test)
        together = replace(loop, condition=all_of(self.copies(again)), body=body)
        return *test, together, *self._one_by_one(loop, after)

    def _one_by_one(self, stmt: If | While, after: Live) -> Body:
        """Run the statement for one thread after another, in copies or in a loop over them."""
        if can_pipeline((stmt,)):
            local = variables_among(effects(stmt).writes - after - exposed(stmt))
            copies = (rename_variables((stmt,), {v: replace(v) for v in local}) for _ in self.lanes)
            return tuple(self.in_lane(copy, lane) for lane, (copy,) in enumerate(copies))
        lane, loc, written = replace(self.lane), stmt.loc, effects(stmt).writes
        changing = (written | effects(stmt).reads & self.agreement.varying.keys()) - {self.lane}
        own = {variable: replace(variable) for variable in variables_among(changing)}
        inputs = variables_among(live_before((stmt,), after & written) & changing)
        results = variables_among(written & after)
        body: list[Stmt] = [Assign(own[v], self._copy_in_lane(v, lane), loc=loc) for v in inputs]
        body += rename_variables((stmt,), own | {self.lane: lane})
        for n in self.lanes if results else ():
            back = tuple(Assign(self.copies(v)[n], own[v], loc=loc) for v in results)
            body.append(If(binary("==", lane, n), back, loc=loc))
        fresh = [Declare(copy) for v in results if v not in inputs for copy in self.copies(v)]
        count = const(len(self.lanes))
        return *fresh, For(lane, const(0), count, const(1), tuple(body), "one_by_one", loc=loc)

    def _copy_in_lane(self, variable: Var, lane: Var) -> Expr:
        """The variable's value in a lane that is chosen at run time."""
        if variable not in self.agreement.varying:
            return variable
        picked: Expr = self.copies(variable)[-1]
        for n in reversed(self.lanes[:-1]):
            picked = select(binary("==", lane, n), self.copies(variable)[n], picked)
        return picked
