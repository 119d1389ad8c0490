"""Jump threading: test the condition itself, where a variable only records that it held.

    j = -1;  if (c) j = i + h;  if (j != -1) A(j)   =>   if (c && i + h != -1) { j = i + h; A(j) }

Within `A`, the variable then has a closed form.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import is_

from fcuda_py.ir.build import all_of, negate, refold
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, effects_of, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import FALSE, Const, Expr, Select, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, rewrite_expression, substitute
from fcuda_py.ir.statements import Assign, Body, If, Stmt
from fcuda_py.transforms.common.simplify import remove_dead_code
from fcuda_py.transforms.common.split_webs import split_webs


@dataclass(frozen=True)
class _Choice:
    """A variable holds `value` if `condition` holds, and `sentinel` if not."""

    condition: Expr
    value: Expr
    sentinel: Const


def thread_jumps(kernel: Kernel, log: Log) -> Kernel:
    """Let each test for a sentinel say when the variable has its other value."""

    def within(body: Body) -> Body:
        choices: dict[Var, _Choice] = {}
        result = []
        for stmt in body:
            stmt = map_bodies(stmt, within)
            if (threaded := _threaded(stmt, choices)) is not stmt:
                log.applied("jump", "a test for a sentinel becomes the test that set it", stmt.loc)
            result.append(threaded)
            choices = _after(stmt, choices)
        return tuple(result)

    body = within(kernel.body)
    if all(map(is_, body, kernel.body)):
        return kernel
    return remove_dead_code(split_webs(replace(kernel, body=body)))


def _threaded(stmt: Stmt, choices: dict[Var, _Choice]) -> Stmt:
    """The branch on the test that set its variable, if the sentinel would fail its own."""
    if not isinstance(stmt, If) or stmt.otherwise or effects(stmt).synchronises:
        return stmt
    for variable in variables_among(uses(stmt.condition) & choices.keys()):
        choice = choices[variable]
        unset = rewrite_expression(substitute(stmt.condition, {variable: choice.sentinel}), refold)
        if unset == FALSE and choice.condition != FALSE and variable in effects_of(stmt.then).reads:
            test = all_of([choice.condition, substitute(stmt.condition, {variable: choice.value})])
            return If(
                test, (Assign(variable, choice.value, loc=stmt.loc), *stmt.then), loc=stmt.loc
            )
    return stmt


def _after(stmt: Stmt, choices: dict[Var, _Choice]) -> dict[Var, _Choice]:
    """The choices that hold after the statement. A constant is one whose condition is false."""
    made: dict[Var, _Choice] = {}
    match stmt:
        case Assign(target, Const() as sentinel):
            made[target] = _Choice(FALSE, sentinel, sentinel)
        case Assign(target, Select(condition, value, Const() as sentinel)):
            made[target] = _Choice(condition, value, sentinel)
        case Assign(target, Select(condition, Const() as sentinel, value)):
            made[target] = _Choice(negate(condition), value, sentinel)
        case If(condition, (Assign(target, value),), ()) if target in choices:
            if choices[target].condition == FALSE:
                made[target] = _Choice(condition, value, choices[target].sentinel)
    written = effects(stmt).writes
    kept = {variable: choice for variable, choice in choices.items() if variable not in written}
    return {
        variable: choice
        for variable, choice in (kept | made).items()
        if variable.type.is_integer
        and not any(reads_memory(e) or uses(e) & written for e in (choice.condition, choice.value))
    }
