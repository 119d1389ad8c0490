"""Roll up a loop that was unrolled by hand, and join it to the loop for its remainder.

    for (j = 0; j + 2 <= n; j += 2) { A(j); A(j + 1); }  for (; j < n; j++) A(j);
      =>   for (j = 0; j < n; j++) A(j)

Pipelining takes the place of unrolling, and one loop needs one set of buffers and operators.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from fcuda_py.analyses.scalars.closed_forms import Definitions, size
from fcuda_py.analyses.scalars.liveness import Live, exposed, live_inside, with_liveness
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.reachability import reachable
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, may_fault, own_writes, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import THREAD_IDX, Binary, Call, Const, Expr, Load, Unary, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_bodies, map_expressions, operands, rename_variables, substitute
from fcuda_py.ir.statements import Assign, Body, Declare, For, Stmt, Store
from fcuda_py.transforms.canonical.close_inductions import trip_count
from fcuda_py.transforms.common.tidy import tidied

_LARGEST_FORMULA = 400  # nodes

_Action = Assign | Store  # with the values of the iteration's temporaries filled in


def reroll_loops(kernel: Kernel, log: Log) -> Kernel:
    """Reroll each loop whose body is straight code that repeats itself at a shifted counter."""
    return tidied(kernel, _Roller(kernel, log).body(kernel.body, Definitions(), frozenset()))


class _Roller:
    def __init__(self, kernel: Kernel, log: Log) -> None:
        self._log, self._ranges = log, Ranges(kernel)
        self._algebra = Algebra(self._ranges, frozenset())

    def body(self, body: Body, known: Definitions, after: Live) -> Body:
        known, result = known.copy(), list[Stmt]()
        rolled: tuple[int, For, Live] | None = None  # only settled values have followed it
        for stmt, live in with_liveness(body, after):
            inside = known.inside(stmt), live_inside(stmt, live)
            new = map_bodies(stmt, lambda inner: self.body(inner, *inside))  # noqa: B023
            if not isinstance(new, For):
                rolled = rolled if rolled and _can_pass(rolled[1], new) else None
            elif rolled and (whole := self._joined(rolled[1], new, rolled[2], live, known)):
                del result[rolled[0]]
                new, rolled = whole, None
            elif shorter := self._rerolled(new, live, known):
                self._log.applied("reroll", "this unrolled loop is rolled up again", new.loc)
                new, rolled = shorter, (len(result), shorter, live)
            else:
                rolled = None
            result.append(new)
            known.step(new)
        return tuple(result)

    def _rerolled(self, loop: For, live: Live, known: Definitions) -> For | None:
        """The loop with a shorter step, if its body is several shifted copies of one part."""
        step, start = int_value(loop.step) or 1, known.close(loop.start)
        # Threads that start apart would each get another stop.
        if step == 1 or not loop.counter.type.signed or not uses(start).isdisjoint(THREAD_IDX):
            return None
        if not effects(loop).writes.isdisjoint(uses(loop.start)):
            return None
        loop = _with_versions_merged(loop, live)
        if may_fault(loop.start) or not (found := _actions(loop, live)):
            return None
        actions, inside = list(found.values()), known.inside(loop)
        for copies in range(min(step, len(actions)), 1, -1):
            if step % copies or len(actions) % copies:
                continue
            length, stride = len(actions) // copies, step // copies
            if all(
                self._shape(action, inside, loop.counter, loop.counter)
                == self._shape(actions[at % length], inside, loop.counter, shifted)
                for at, action in enumerate(actions)
                for shifted in [loop.counter + at // length * stride]
            ):
                trips = trip_count(loop.start, loop.stop, step, known, self._ranges)
                stop = loop.start + cast(trips, loop.counter.type) * step
                body = loop.body[: list(found)[length - 1] + 1]
                return replace(loop, stop=stop, step=const(stride, stop.type), body=body)
        return None

    def _joined(
        self, main: For, rest: For, main_live: Live, live: Live, known: Definitions
    ) -> For | None:
        """One loop for both, if `rest` goes on where `main` ends, and does the same."""
        value, step = self._algebra.value, int_value(main.step)
        if step != 1 or rest.step != main.step or may_fault(rest.start):
            return None
        if not effects(main).writes.isdisjoint(
            uses(main.start) | uses(rest.start) | uses(rest.stop)
        ):
            return None
        first, middle, last = map(known.close, (main.start, rest.start, rest.stop))
        if value(known.close(main.stop)) != value(middle):
            return None
        inside = known.inside(main).inside(rest)
        shapes = [
            [self._shape(action, inside, loop.counter, main.counter) for action in found.values()]
            for loop, after in ((main, main_live), (rest, live))
            if (found := _actions(loop, after))
        ]
        if len(shapes) < 2 or shapes[0] != shapes[1]:
            return None
        starts_first = self._algebra.interval(value(middle) - value(first)).low >= 0
        start = main.start if starts_first else binary("min", main.start, rest.start)
        is_within = self._algebra.interval(value(last) - value(middle)).low >= 0
        return replace(
            rest, start=start, stop=rest.stop if is_within else binary("max", rest.stop, rest.start)
        )

    def _shape(self, action: _Action, known: Definitions, counter: Var, at: Expr) -> Hashable:
        """What is equal for two actions that do the same, with `at` for the counter."""

        def of(expr: Expr) -> Hashable:
            match expr:
                case _ if expr.type.is_integer and not reads_memory(expr):
                    return expr.type, self._algebra.value(known.close(expr))
                case Var() | Const():
                    return expr
                case Load(array, index):
                    return array, *map(of, index)
                case Unary(label) | Binary(label) | Call(label):
                    return label, *map(of, operands(expr))
            return type(expr).__name__, expr.type, *map(of, operands(expr))

        index = action.index if isinstance(action, Store) else ()
        return own_writes(action), *(
            of(substitute(e, {counter: at})) for e in (*index, action.value)
        )


def _can_pass(loop: For, stmt: Stmt) -> bool:
    """May the loop move down past the statement?"""
    return isinstance(stmt, Assign | Declare) and not effects(loop).conflicts(effects(stmt))


def _with_versions_merged(loop: For, live: Live) -> For:
    """Undo the splitting of webs in `a = sum + x; sum = a + y`, so that each copy updates `sum`."""
    inputs = {s.target: variables_among(uses(s.value)) for s in loop.body if isinstance(s, Assign)}
    carried, body = variables_among(exposed(loop) & inputs.keys()), loop.body
    for variable in carried:
        temporaries = (v for v in reachable([variable], inputs) if v in inputs)
        versions = {
            v
            for v in temporaries
            if v.type == variable.type and v not in live and v not in carried
            if variable in reachable([v], inputs)
        }
        group, after = versions | {variable}, live_inside(loop, live)
        if all(len(group & alive) <= 1 for _, alive in with_liveness(body, after)):
            body = rename_variables(body, dict.fromkeys(versions, variable))
    return replace(loop, body=body)


def _actions(loop: For, live: Live) -> dict[int, _Action] | None:
    """By position, the statements whose effect outlasts the iteration. None unless it is simple."""
    lasting, found = live | exposed(loop), dict[int, _Action]()
    formulas: dict[Var, Expr] = {}
    stale: set[Var] = set()
    for position, stmt in enumerate(loop.body):
        if (
            isinstance(stmt, Declare)
            and isinstance(stmt.symbol, Var)
            and stmt.symbol not in lasting
        ):
            continue
        if not stale.isdisjoint(effects(stmt).reads):
            return None
        filled = map_expressions(stmt, lambda expr: substitute(expr, formulas))
        if not isinstance(filled, _Action) or size(filled.value) > _LARGEST_FORMULA:
            return None
        if isinstance(filled, Assign) and filled.target not in lasting:
            formulas[filled.target] = filled.value
            stale.discard(filled.target)
        else:
            found[position] = filled
            stale.update(v for v, value in formulas.items() if uses(value) & own_writes(stmt))
    return found
