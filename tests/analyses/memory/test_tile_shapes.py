"""The size and the corner of a tile's buffer."""

import pytest

from fcuda_py.analyses.memory.tile_shapes import find_tile_shape
from fcuda_py.analyses.memory.tiles import find_tiles
from fcuda_py.analyses.unknown import Unknown


def test_a_buffer_holds_the_halo_if_there_is_room(accesses_to):
    loads, sets = accesses_to("x", "y[i] = x[i] + x[i - 3];")
    (tile,) = find_tiles(loads, sets).reading
    found = find_tile_shape(tile, sets, 67)
    assert (found.shape, found.shift) == ((67,), [3])
    with pytest.raises(Unknown, match="does not fit"):
        find_tile_shape(tile, sets, 66)
