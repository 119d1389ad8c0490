"""The stretch of an array that an index stays in, whatever the data."""

from fcuda_py.analyses.memory.index_bounds import IndexRanges


def test_a_mask_bounds_an_index_from_its_uniform_base(accesses_to):
    stores, sets = accesses_to("y", "y[n + 2 * (x[i] & 63) + 1] = 0;")
    ranges = IndexRanges(sets.kernel)
    found = ranges.of(stores, frozenset())
    assert (found.low, found.high) == (1, 127)
    assert ranges.follows_data(stores[0])


def test_any_int_is_too_long_a_stretch(accesses_to):
    stores, sets = accesses_to("y", "y[x[i]] = 0;")
    assert IndexRanges(sets.kernel).of(stores, frozenset()) is None
