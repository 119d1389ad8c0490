"""Only what is certainly touched decides a fetch."""

from fcuda_py.analyses.memory.dependences import elements
from fcuda_py.analyses.memory.footprints import Footprint, certain, uncovered


def test_a_read_under_data_is_covered_only_within_the_certain_ones(accesses_to):
    loads, sets = accesses_to("x", "if (x[t] > 0) y[i] = x[63 - t] + x[t + 1];")
    footprints = [Footprint(load, *elements(load, sets)) for load in loads]
    assert len(certain(footprints)) == 1
    assert uncovered(footprints, certain(footprints)) == footprints[2:]
