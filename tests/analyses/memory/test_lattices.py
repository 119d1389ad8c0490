"""An address as a place in an image."""

from fcuda_py.analyses.memory.lattices import place_of
from fcuda_py.ir.expressions import THREAD_IDX


def test_an_offset_is_told_in_rows_and_columns(accesses_to):
    body = "for (int k = 0; k < 8; k++) y[i] += x[k * n + 3 * t - n + 2];"
    (load,), sets = accesses_to("x", body)
    place = place_of(load.index[0], [load.context.spans[0].counter, THREAD_IDX[0]], sets.algebra)
    assert (place.offsets, place.lattice.scales, place.lattice.base) == ((-1, 2), [1, 3], 0)
