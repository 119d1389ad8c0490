"""Counting the accesses that have moved on chip, and those that have not."""

from support import kernel, tiled

from fcuda_py.analyses.memory.residence import count_direct_accesses, count_table_updates


def counts(body):
    block = tiled(kernel(body)).stages["motion"]
    return count_direct_accesses(block), count_table_updates(block)


def test_a_gather_stays_direct():
    assert counts("y[i] = x[x[i]];") == (1, 0)


def test_an_atomic_goes_to_a_table():
    assert counts("atomicAdd(&y[x[i] & 7], 1);") == (0, 1)
