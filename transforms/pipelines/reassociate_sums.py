"""Under `--fast-math`, add up floating-point terms as a tree, in the logarithm of the time.

    for (k < 4) unrolled { sum += f(k) }
      =>   for (k < 4) unrolled { terms[k] = f(k) }
           sum += (terms[0] + terms[1]) + (terms[2] + terms[3])

The running sum stays at the root, so a loop around this one waits for one adder, and not for four.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.scalars.trip_counts import constant_trips
from fcuda_py.ir.build import cast, const, registers, tree, unary
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects, effects_of, uses, variables_among
from fcuda_py.ir.expressions import Binary, Expr, Load, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, map_expressions, map_operands, replace_statements, rewrite
from fcuda_py.ir.statements import Assign, Body, For, Stmt, Store
from fcuda_py.ir.types import I32

_FEWEST_TERMS = 4  # with fewer, a tree is no shallower than a chain


def reassociate_sums(kernel: Kernel, log: Log) -> Kernel:
    """Turn chains of floating-point additions, and unrolled reductions, into trees."""

    def balance(stmt: Stmt) -> Stmt | Body:
        balanced = map_expressions(stmt, _balanced)
        if balanced != stmt:
            log.applied("fast-math", "this sum is added up as a tree", stmt.loc)
        if not (isinstance(stmt, For) and stmt.schedule.unroll == "full"):
            return balanced
        before: Body = ()
        after: Body = ()
        for total in variables_among(effects(stmt).writes):
            if found := _with_terms_expanded(stmt, total):
                declare, stmt, addition = found
                before, after = (*before, declare), (*after, addition)
                log.applied("fast-math", "this loop's terms are added up as a tree", addition.loc)
        return *before, stmt, *after

    return replace(kernel, body=rewrite(kernel.body, balance))


def _balanced(expr: Expr) -> Expr:
    """Make a tree of each chain `a + b + c + d`. Brackets on the right are taken to be meant."""
    terms, rest = [], expr
    while isinstance(rest, Binary) and rest.op == "+" and rest.type.is_float:
        terms.append(rest.right)
        rest = rest.left
    is_chain = len(terms) + 1 >= _FEWEST_TERMS and not any(map(_is_sum, terms))
    if not is_chain:
        return map_operands(expr, _balanced)
    return tree("+", [_balanced(term) for term in (rest, *reversed(terms))])


def _is_sum(expr: Expr) -> bool:
    return isinstance(expr, Binary) and expr.op == "+"


def _added_term(assign: Assign) -> Expr | None:
    """What the assignment adds to its target."""
    match assign.value:
        case Binary("+" | "-" as op, left, term) if left is assign.target:
            return term if op == "+" else unary("-", term)
        case Binary("+", term, right) if right is assign.target:
            return term
    return None


def _with_terms_expanded(loop: For, total: Var) -> tuple[Stmt, For, Stmt] | None:
    """Keep a reduction's terms in registers: their declaration, the loop, and their sum."""
    additions = [assign for assign in find(loop.body, Assign) if assign.target is total]
    terms = [
        term for assign in additions if (term := _added_term(assign)) and total not in uses(term)
    ]
    count = (constant_trips(loop) or 0) * len(terms)
    if not total.type.is_float or len(terms) < len(additions) or count < _FEWEST_TERMS - 1:
        return None
    others = replace_statements(loop.body, {id(assign): () for assign in additions})
    if total in effects_of(others).symbols | effects_of(find(loop.body, For)).writes:
        return None
    kept, declare = registers(f"{total.name}_terms", total.type, (count,))
    iteration = cast((loop.counter - loop.start) / loop.step, I32)
    stores = {
        id(assign): Store(kept, (iteration * len(terms) + n,), term, loc=assign.loc)
        for n, (assign, term) in enumerate(zip(additions, terms, strict=True))
    }
    certain = set(map(id, loop.body))
    zeros = (replace(s, value=const(0, total.type)) for k, s in stores.items() if k not in certain)
    body = (*zeros, *replace_statements(loop.body, stores))
    terms_sum = tree("+", [Load(kept, (const(n),)) for n in range(count)])
    addition = Assign(total, total + terms_sum, loc=additions[0].loc)
    return declare, replace(loop, body=body), addition
