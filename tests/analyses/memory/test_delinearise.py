"""Taking an index apart into a base and strides."""

import pytest

from fcuda_py.analyses.memory.delinearise import (
    constant_steps,
    in_strides,
    linear_index,
    row_and_column,
)
from fcuda_py.analyses.symbolic.polynomials import number
from fcuda_py.ir.expressions import THREAD_IDX


@pytest.mark.parametrize(
    ("index", "is_unit"),
    [("i + n * n", True), ("2 * t", False), ("t * n", False), ("t + t / 8", False), ("n", False)],
)
def test_the_stride_along_the_thread(accesses_to, index, is_unit):
    (load,), sets = accesses_to("x", f"y[i] = x[{index}];")
    assert linear_index(load.index[0], sets.algebra).has_unit_stride(THREAD_IDX[0]) == is_unit


def test_a_square_is_not_linear_but_keeps_its_constant_step(accesses_to):
    (load,), sets = accesses_to("x", "y[i] = x[t * t + 3 * t];")
    assert linear_index(load.index[0], sets.algebra) is None
    index = sets.algebra.polynomial(load.index[0])
    assert constant_steps(index, THREAD_IDX, sets.algebra)[0] == [3, 0, 0]


def test_an_offset_is_the_nearest_whole_rows_and_columns():
    assert in_strides(number(199), [number(100), number(1)]) == ([2, -1], 0)


def test_a_column_must_stay_in_its_row(accesses_to):
    (load,), sets = accesses_to("x", "y[i] = x[t + 131];")
    row, column = row_and_column(load.index[0], 65, sets.algebra)
    assert (row, sets.algebra.interval(column)) == (2, (1, 64))
    assert row_and_column(load.index[0], 64, sets.algebra) is None
