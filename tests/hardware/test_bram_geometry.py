"""How many BRAM18 blocks a bank takes."""

import pytest

from fcuda_py.hardware.memory import bram18_blocks


@pytest.mark.parametrize(
    ("words", "bits", "blocks"),
    [(512, 32, 1), (513, 32, 2), (3000, 32, 8), (8192, 32, 16), (2048, 8, 1), (512, 64, 2)],
)
def test_bram18_geometry(words, bits, blocks):
    assert bram18_blocks(words, bits) == blocks
