"""Lanes that share an element with no barrier between them."""

import pytest
from thread_code import names, thread_code

from fcuda_py.analyses.cooperation.warp_races import warp_races


@pytest.mark.parametrize(
    ("code", "racing"),
    [
        ("y[i] += y[i + 1];", {"y"}),
        ("y[i] += y[i + 32];", set()),
        ("y[i] = 1; count[i] = y[i ^ 1];", {"y"}),
        ("y[i] = 1; __syncwarp(); count[i] = y[i ^ 1];", set()),
        ("atomicAdd(y, 1); atomicAdd(y, 2);", set()),
    ],
)
def test_only_lanes_of_one_warp_race(code, racing):
    assert names(race.array for race in warp_races(thread_code(code))) == racing
