"""Which atomics are updates that may be regrouped."""

import pytest

from fcuda_py.analyses.memory.reductions import identity, update_in
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Atomic
from fcuda_py.ir.types import I32


@pytest.mark.parametrize(("name", "op"), [("Sub", "+"), ("Max", "max"), ("Exch", None)])
def test_an_update_is_commutative(lowered, name, op):
    (atomic,) = find(lowered(f"atomic{name}(y, x[i]);").body, Atomic)
    update = update_in(atomic, frozenset(), reorders_floats=False)
    assert (update and update.op) == op


def test_the_identity_of_a_maximum_is_the_least_value():
    assert identity("max", I32).value == I32.min
