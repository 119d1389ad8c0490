"""The windows and tables of a scan."""

import pytest

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.memory.windows import find_stencil
from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.expressions import THREAD_IDX
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Threads


def stencil_of(kernel):
    (region,) = find(kernel.body, Threads)
    accesses = find_accesses(region.body, Definitions())
    return find_stencil(accesses, (), THREAD_IDX[:1], {}, Polyhedra(kernel))


def test_a_clamped_neighbour_lies_in_the_window(lowered):
    stencil = stencil_of(lowered("y[t] = x[max(t - 1, 0)] + x[t + 2];"))
    assert [window.reach for window in stencil.inputs] == [((-1, 2),)]
    assert not stencil.is_pointwise


def test_an_array_that_does_not_move_is_a_table(lowered):
    assert [table.reach for table in stencil_of(lowered("y[t] = x[1] + x[4];")).tables] == [(1, 4)]


def test_places_far_apart_are_no_window(lowered):
    with pytest.raises(Unknown, match="'x' is no window"):
        stencil_of(lowered("y[t] = x[t] + x[t + n];"))
