"""Blocks that wait for a later one."""

import pytest
from thread_code import thread_code

from fcuda_py.analyses.cooperation.deadlocks import find_deadlock
from fcuda_py.analyses.cooperation.spin_waits import find_spin_waits


@pytest.mark.parametrize(
    ("wait", "stuck"),
    [
        ("if (b > 0) while (!flag[b - 1]);", None),
        ("if (b < 2) while (!flag[b + 1]);", 0),
        ("if (b == 1) while (!flag[2]);", 1),
        ("while (!flag[100]);", None),  # no block would end it on a GPU either
    ],
)
def test_the_first_block_that_needs_a_later_one_is_found(wait, stuck):
    code = thread_code(f"int b = blockIdx.x; {wait} flag[b] = 1;", block=1)
    found = find_deadlock(code, find_spin_waits(code.body))
    assert (found and found.block) == stuck
