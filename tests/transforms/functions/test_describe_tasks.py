"""Tasks become one function only if they do the same, and that function keeps its meaning."""

from fcuda_py.ir.build import const
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Array, Fetched, Load, Space, Var
from fcuda_py.ir.rewrite import functions_of
from fcuda_py.ir.statements import Assign, Function, Invoke
from fcuda_py.ir.types import I32
from fcuda_py.transforms.functions.describe_tasks import describe_tasks


def _call(name, volatile=False):
    array = Array(name, I32, (0,), Space.GLOBAL, volatile=volatile)
    at, result = Fetched("at", I32, element=Load(array, (const(0),))), Var("result", I32)
    body, symbols = (Assign(result, Load(array, (at,))),), (array, at, result)
    return Invoke(
        Function(f"read_{name}", symbols, body, results=(result,), purpose="Reads."), symbols
    )


def test_twins_keep_their_inputs_and_results():
    (merged,) = functions_of(describe_tasks((_call("x"), _call("y"))))
    assert effects_of(merged.body).symbols == set(merged.parameters)
    assert merged.results == merged.parameters[-1:]


def test_a_volatile_buffer_has_a_function_of_its_own():
    assert len(functions_of(describe_tasks((_call("x"), _call("y", volatile=True))))) == 2
