from fcuda_py.analyses.scalars.value_bounds import Bounds, ValueBounds
from fcuda_py.ir.build import cast, const
from fcuda_py.ir.expressions import Array, Call, Load, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import Assign
from fcuda_py.ir.types import F32, I32

COUNT, X = Var("count", I32), Var("x", F32)
LOADED = Load(Array("data", I32, (0,), Space.GLOBAL), (const(0),))


def bounds(*body):
    return ValueBounds(Kernel("k", (), body))


def test_a_variable_lies_within_all_that_is_assigned_to_it():
    found = bounds(Assign(COUNT, const(-2)), Assign(COUNT, LOADED & 31))
    assert found.of(COUNT) == Bounds(-2, 31)
    assert found.of(cast(COUNT, F32) * const(0.5, F32)) == Bounds(-1.0, 15.5)


def test_a_clamp_bounds_a_float_that_may_be_nan():
    positive = Call("fmaxf", (X, const(0, F32)), F32)
    assert not bounds().of(X).truncates_into(I32)
    assert bounds().of(Call("fminf", (positive, const(9, F32)), F32)) == Bounds(0.0, 9.0)
