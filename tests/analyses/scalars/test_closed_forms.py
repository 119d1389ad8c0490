from fcuda_py.analyses.scalars.closed_forms import Definitions, loop_bounds, walk_known
from fcuda_py.ir.build import const, loop
from fcuda_py.ir.expressions import Array, Load, Space, Var
from fcuda_py.ir.statements import Assign, Threads
from fcuda_py.ir.types import I32

A, B, K, N = (Var(name, I32) for name in "abkn")


def after(*body):
    known = Definitions()
    for stmt in body:
        known.step(stmt)
    return known


def test_formulas_are_substituted_into_one_another():
    assert after(Assign(A, N * 4), Assign(B, A + K)).close(B) == N * 4 + K


def test_a_formula_ends_when_its_input_is_assigned():
    assert after(Assign(A, N * 4), Assign(N, K)).close(A) is A


def test_a_load_is_no_formula():
    x = Array("x", I32, (0,), Space.GLOBAL)
    assert after(Assign(A, Load(x, (N,)))).close(A) is A


def test_a_loop_forgets_what_it_assigns_from_its_start_on():
    use = Assign(B, A + N)
    body = Assign(A, const(1)), Assign(N, const(2)), loop(K, 0, 8, (use, Assign(A, B)), "loop")
    assert [known.close(s.value) for s, known in walk_known(body) if s is use] == [A + 2]


def test_bounds_are_closed_through_chains_and_regions():
    body = Assign(A, N + 1), Threads((Assign(B, A * 2),)), loop(K, 0, B, (), "loop")
    assert list(loop_bounds(body)) == [(K, (const(0), (N + 1) * 2, const(1)))]
