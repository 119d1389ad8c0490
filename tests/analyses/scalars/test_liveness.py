from fcuda_py.analyses.scalars.liveness import live_before, walk_live
from fcuda_py.ir.build import binary, loop
from fcuda_py.ir.expressions import Array, Space, Var
from fcuda_py.ir.statements import Assign, Declare, If, Store
from fcuda_py.ir.types import I32

A, B, K, N = (Var(name, I32) for name in "abkn")


def test_only_an_assignment_on_both_sides_kills():
    positive, side = binary(">", N, 0), (Assign(A, B),)
    assert live_before((If(positive, side),), frozenset([A])) == {A, B, N}
    assert live_before((If(positive, side, side),), frozenset([A])) == {B, N}


def test_a_loop_carries_what_it_exposes():
    add = Assign(A, A + K)
    live = dict(walk_live((loop(K, 0, N, (add,), "loop"),)))
    assert A in live[add]


def test_a_declaration_kills_an_array_and_a_store_does_not():
    x = Array("x", I32, (1,), Space.PRIVATE)
    assert x in live_before((Store(x, (K,), A),), frozenset([x]))
    assert x not in live_before((Declare(x),), frozenset([x]))
