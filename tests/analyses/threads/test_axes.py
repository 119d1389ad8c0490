"""Which axes of a block or a grid need a loop, and where those loops end."""

from dataclasses import replace

from fcuda_py.analyses.threads.axes import (
    axes_read,
    axes_that_matter,
    block_sizes,
    lane_gap,
    presence,
    thread_stops,
)
from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, GRID_DIM, THREAD_IDX, Array, Space, Var
from fcuda_py.ir.kernel import Kernel, Merging
from fcuda_py.ir.statements import Assign, Atomic, Store, Threads
from fcuda_py.ir.types import I32, U32

Y = Array("y", U32, (0,), Space.GLOBAL)
BODY = (Store(Y, (THREAD_IDX[0] + THREAD_IDX[1],), BLOCK_IDX[1]),)
KERNEL = Kernel("k", (), BODY, block=(30, 4, 2))


def test_an_axis_matters_where_its_index_is_read():
    assert axes_that_matter(BODY, THREAD_IDX) == [0, 1]
    assert axes_that_matter(BODY, BLOCK_IDX) == [1]
    assert axes_read((Store(Y, (THREAD_IDX[0],), BLOCK_IDX[2]),)) == [0, 2]


def test_an_atomic_counts_the_threads_of_every_axis():
    assert axes_that_matter((Atomic(BODY),), BLOCK_IDX) == [0, 1, 2]
    assert axes_that_matter((Atomic(BODY, volatile=True),), BLOCK_IDX) == [1]


def test_block_sizes_are_constants_unless_the_launch_decides():
    assert list(map(int_value, block_sizes(KERNEL))) == [30, 4, 2]
    assert block_sizes(replace(KERNEL, block=None)) == BLOCK_DIM


def test_the_axis_of_the_lanes_is_innermost_and_a_limit_ends_its_loop():
    region = Threads(BODY, limits=(const(7), None, None), axis=1)
    stops = thread_stops(region, KERNEL)
    assert [(axis, int_value(stop)) for axis, stop in stops.items()] == [(1, 4), (0, 7)]
    assert list(thread_stops(region, replace(KERNEL, block=(30, 1, 1)))) == [0]


def test_gapped_lanes_spread_over_the_block_whatever_a_run_time_limit():
    region = Threads(BODY, lanes=4, gapped=True, limits=(Var("n", I32), None, None))
    assert int_value(lane_gap(region, KERNEL)) == 8
    assert int_value(lane_gap(replace(region, gapped=False), KERNEL)) == 1


def test_only_a_merged_block_has_absent_threads():
    parts = Assign(Var("merged_x", I32), const(2))
    merged = replace(KERNEL, merging=Merging((10, 4, 2), GRID_DIM, {0: (parts, 10)}))
    assert presence(KERNEL) == {}
    assert presence(merged) == {0: binary("<", cast(THREAD_IDX[0], I32), parts.target * 10)}
