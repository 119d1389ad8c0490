"""Which pointers may be equal."""

import pytest

from fcuda_py.analyses.memory.in_place import in_place_pairs


@pytest.mark.parametrize(("value", "pairs"), [("2 * x[i]", [("x", "y")]), ("x[i + 1]", [])])
def test_a_thread_may_read_only_the_element_that_it_writes(lowered, value, pairs):
    found = in_place_pairs(lowered(f"y[i] = {value};", "exits"))
    assert [(read.name, written.name) for read, written in found] == pairs
