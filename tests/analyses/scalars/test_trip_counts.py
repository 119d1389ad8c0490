from fcuda_py.analyses.scalars.trip_counts import constant_trips, rolled_loops, unrolled_copies
from fcuda_py.ir.build import loop, unrolled
from fcuda_py.ir.expressions import Var
from fcuda_py.ir.types import I32

K, N = Var("k", I32), Var("n", I32)


def test_constant_trip_counts():
    stops = 10, 0, N
    assert [constant_trips(loop(K, 1, stop, (), "loop", 4)) for stop in stops] == [3, 0, None]


def test_only_an_unrolled_loop_has_copies():
    inner = loop(K, 0, 8, (), "inner")
    outer = unrolled(N, 4, (inner,))
    assert (unrolled_copies(outer), unrolled_copies(inner)) == (4, 1)
    assert rolled_loops((outer,)) == [inner]
