"""Dependences between the threads of two regions."""

import pytest

from fcuda_py.analyses.memory.dependences import find_crossings


@pytest.mark.parametrize(
    ("index", "in_order"), [("t + 64", []), ("t - 1", [True]), ("t + 1", [False])]
)
def test_a_read_of_a_neighbour_crosses_the_barrier(accesses_to, index, in_order):
    (store, load), sets = accesses_to(
        "y", f'y[t] = n; __syncthreads(); if (y[{index}]) printf("!");'
    )
    crossings = find_crossings([store], [load], sets)
    assert [crossing.in_thread_order for crossing in crossings] == in_order
    assert all(crossing.hazard == "raw" and crossing.witness for crossing in crossings)
