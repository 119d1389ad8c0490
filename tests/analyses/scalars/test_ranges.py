from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.ir.build import const, loop
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, THREAD_IDX, Var
from fcuda_py.ir.kernel import Kernel, Promise
from fcuda_py.ir.types import I32

K, N, OTHER = (Var(name, I32) for name in ("k", "n", "other"))
PROMISE = Promise(N, 8, 256, power_of_two=True)
KERNEL = Kernel("k", (), (loop(K, 2, N, (), "loop"),), (64, 1, 1), promises=(PROMISE,))
WHOLE = I32.min, I32.max


def test_the_launch_the_promises_and_the_loops_bound_values():
    ranges = Ranges(KERNEL)
    assert ranges.of(THREAD_IDX[0] * 2 + 1) == (1, 127)
    assert ranges.of(K) == (2, 255)
    assert ranges.most_trips(const(0), N, const(16)) == 16


def test_a_launch_bounds_the_product_of_its_index_and_its_size():
    assert Ranges(Kernel("k", (), ())).of(BLOCK_IDX[0] * BLOCK_DIM[0]).fits(I32)


def test_an_index_does_not_overflow_where_a_value_may():
    value = (OTHER & I32.max) + 1
    assert Ranges(KERNEL).of(value) == WHOLE
    assert Ranges(KERNEL).of_index(value) == (1, I32.max)


def test_a_power_of_two_leaves_no_remainder():
    assert Ranges(KERNEL).of(N % 8) == (0, 0)
    assert Ranges(KERNEL).of(N % 16) == (0, 15)


def test_a_note_changes_earlier_answers_and_no_other_ranges():
    kernel = Kernel("k", (), ())
    ranges = Ranges(kernel)
    assert ranges.of(OTHER + 1) == WHOLE
    ranges.note(OTHER, Interval(0, 3))
    assert ranges.of(OTHER + 1) == (1, 4)
    assert Ranges(kernel).of(OTHER + 1) == WHOLE
