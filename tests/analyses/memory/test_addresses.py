"""Global addresses as rows and columns."""

import pytest

from fcuda_py.analyses.memory.addresses import address_of
from fcuda_py.analyses.unknown import Unknown


def test_a_large_constant_factor_starts_a_row(accesses_to):
    (load,), sets = accesses_to("x", "for (int k = 0; k < 8; k++) y[i] += x[k * 1024 + t];")
    address = address_of(load, sets.algebra)
    assert address.strides == (1024, 1)
    assert [sets.algebra.interval(c) for c in address.coordinates] == [(0, 7), (0, 63)]


def test_only_neighbours_share_a_base(accesses_to):
    loads, sets = accesses_to("x", "y[i] = x[i] + x[i + 2] + x[i + n];")
    first, near, far = (address_of(load, sets.algebra) for load in loads)
    assert near.rebased(first, sets.algebra).coordinates == (first.coordinates[0] + 2,)
    assert far.rebased(first, sets.algebra) is None


def test_a_gather_has_no_address(accesses_to):
    (store,), sets = accesses_to("y", "y[x[i]] = 1;")
    with pytest.raises(Unknown, match="depends on data"):
        address_of(store, sets.algebra)
