"""A flat loop visits the points of its nest in the same order, and cores visit each point once."""

from dataclasses import replace

import pytest

from fcuda_py.ir.build import Code, const, int_value, loop, refold
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.rewrite import expressions, rewrite_expression
from fcuda_py.ir.statements import Assert, Assign, For, If, Print
from fcuda_py.ir.types import I32, I64
from fcuda_py.transforms.common.flatten import flatten
from fcuda_py.transforms.common.iteration_space import CORE, Share

Z, Y, X, N, U = (Var(name, I32) for name in "zyxnu")


def printed(body, values):
    """Run integer code, and yield the arguments of each `Print`."""
    for stmt in body:
        own = [rewrite_expression(e, lambda e: values.get(e, refold(e))) for e in expressions(stmt)]
        numbers = list(map(int_value, own))
        assert None not in numbers
        match stmt:
            case Assign():
                values[stmt.target] = own[0]
            case If():
                yield from printed(stmt.then if numbers[0] else stmt.otherwise, values)
            case For():
                for value in range(*numbers):
                    values[stmt.counter] = const(value, stmt.counter.type)
                    yield from printed(stmt.body, values)
            case Assert():
                assert numbers[0]
            case Print():
                yield numbers


def nest(start=1, step=1):
    columns = loop(X, start, N, (Print("", (Z, Y, X, U)),), "x", step)
    rows = loop(Y, -1, 2, (Assign(U, Z * 10 + Y), columns), "y")
    return [loop(Z, 0, N, (rows,), "z"), rows, columns]


@pytest.mark.parametrize("n", [-2, 1, 2, 5])
@pytest.mark.parametrize(
    ("loops", "how"),
    [(nest(), ("count", I64)), (nest(), ("divide", I64)), (nest(2, 2), ()), (nest(Z, 3), ())],
)
def test_the_order_of_iterations_stays(loops, how, n):
    setup, flat = flatten(loops, *how)
    assert list(printed((*setup, flat), {N: const(n)})) == list(printed(loops[:1], {N: const(n)}))


def test_a_flat_loop_still_runs_threads():
    planes, rows, columns = nest()
    assert flatten([planes, rows, replace(columns, over="threads")])[1].over == "threads"


@pytest.mark.parametrize("end", [3, 4, 13])
def test_the_shares_of_the_cores_cover_an_axis_once(end):
    share, code, show = Share(4), Code(), (Print("", (X,)),)
    piece = loop(X, *share.contiguous(const(2), const(end), code), show, "x")
    first, stride = share.cyclic()
    for body in ((*code, piece), (loop(X, first + 2, end, show, "x", stride),)):
        seen = [x for core in range(4) for (x,) in printed(body, {CORE: const(core)})]
        assert sorted(seen) == list(range(2, end))
