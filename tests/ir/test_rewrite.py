"""What the rewriter keeps, and what it copies."""

import copy

from fcuda_py.ir.build import loop, refold
from fcuda_py.ir.expressions import Array, Load, Space, Var
from fcuda_py.ir.rewrite import distinct, map_accesses, rewrite_expressions, substitute_in, walk
from fcuda_py.ir.statements import Store
from fcuda_py.ir.types import I32, Scalar

K, N = Var("k", I32), Var("n", I32)
X, Y = (Array(name, I32, (8,), Space.SHARED) for name in "xy")
BODY = (loop(K, 0, N, (Store(X, (K,), Load(X, (N,)) + 1),), "loop"),)


def test_unchanged_code_is_returned_as_it_is():
    assert rewrite_expressions(BODY, refold)[0] is BODY[0]
    assert distinct(BODY) is BODY


def test_copies_share_no_statement():
    for twice in (distinct(BODY + BODY), BODY + substitute_in(BODY, {})):
        assert twice == BODY + BODY
        assert len(set(map(id, walk(twice)))) == 4


def test_loads_and_stores_move_alike():
    (moved,) = map_accesses(BODY, lambda array, index: (Y, (index[0] * 2,)))
    assert moved.body == (Store(Y, (K * 2,), Load(Y, (N * 2,)) + 1),)


def test_each_type_exists_once():
    assert Scalar("int", 32) is copy.deepcopy(I32) is I32
