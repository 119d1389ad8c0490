"""Each file in language/ is held to what g++ makes of the same text."""

from pathlib import Path

import pytest
from support import translate

FILES = sorted((Path(__file__).parent / "language").glob("*.cu"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_design_computes_what_the_source_does(path):
    result = translate(path, block=8, level=0).design.verify(grid=1)
    assert result, str(result)
