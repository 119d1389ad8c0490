from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.scalars.wrapping_counters import stop_without_wrapping
from fcuda_py.ir.build import binary, const
from fcuda_py.ir.expressions import Array, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import Assign, Store, While
from fcuda_py.ir.types import U32

H, N = Var("h", U32), Var("n", U32)


def stop_of(stop, step, *body):
    step = const(step, U32)
    loop = While(binary("<", H, stop), (*body, Assign(H, H + step)))
    known = Definitions(formulas={H: const(0, U32)})
    return stop_without_wrapping(loop, H, stop, step, known, Ranges(Kernel("k", (), (loop,))))


def test_a_bound_that_leaves_room_for_a_step_stays():
    assert stop_of(const(1000, U32), 7) == const(1000, U32)


def test_a_long_step_may_wrap():
    assert stop_of(const(0xF0000000, U32), 0x9E3779B9) is None


def test_a_counter_that_indexes_a_buffer_stays_below_its_length():
    store = Store(Array("x", U32, (0,), Space.GLOBAL), (H,), H)
    assert stop_of(N, 7) is None
    assert stop_of(N, 7, store) == binary("min", N, 1 << 31)
