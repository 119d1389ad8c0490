"""From sets of points back to IR."""

import pytest

from fcuda_py.analyses.memory.accesses import ControlContext
from fcuda_py.analyses.symbolic.codegen import end, is_inhabited, least, scan
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.expressions import THREAD_IDX, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import substitute_in
from fcuda_py.ir.statements import Assert
from fcuda_py.ir.types import I32

T, N = cast(THREAD_IDX[0], I32), Var("n", I32)
SETS = Polyhedra(Kernel("k", (), (), (64, 1, 1)))


def touched(index):
    return SETS.image(ControlContext(guards=(binary("<", T, N),)), [SETS.algebra.value(index)])[0]


def at(n, expr):
    return int_value(substitute_in((Assert(expr),), {N: const(n)})[0].condition)


def test_the_ends_of_a_set_follow_its_parameter():
    points = touched(T + 3)
    assert at(10, least(SETS, points, 0)) == 3
    assert [at(n, end(SETS, points, 0)) for n in (0, 10, 99)] == [0, 13, 67]
    assert [at(n, is_inhabited(SETS, points)) for n in (0, 1)] == [0, 1]


def test_points_that_lie_apart_make_no_run():
    with pytest.raises(Unknown, match="skips"):
        scan(SETS, touched(T * 2), lambda *_: ())
