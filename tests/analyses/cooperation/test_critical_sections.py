"""Locks that a thread acquires and releases itself."""

import pytest
from thread_code import thread_code

from fcuda_py.analyses.cooperation.critical_sections import CriticalSections
from fcuda_py.analyses.cooperation.spin_waits import find_spin_waits


@pytest.mark.parametrize(
    ("code", "is_lock"),
    [
        ("while (atomicCAS(count, 0, 1)); *y += 1; atomicExch(count, 0);", True),
        ("while (atomicCAS(count, 0, 1)); *y += 1; atomicExch(count + 1, 0);", False),
        ("while (atomicCAS(count, 0, 1)); __syncthreads(); atomicExch(count, 0);", False),
        ("while (atomicCAS(count, t, -1) != t); *y += 1; atomicExch(count, t + 1);", False),
    ],
)
def test_a_lock_needs_its_own_release_and_no_barrier(code, is_lock):
    code = thread_code(code)
    [wait] = find_spin_waits(code.body)
    assert CriticalSections(code, [wait]).is_lock(wait) == is_lock


@pytest.mark.parametrize(("setter", "is_one"), [(0, True), (1, False)])
def test_one_thread_must_make_all_the_accesses(setter, is_one):
    code = thread_code(f"if (t == 0) while (!*flag); if (t == {setter}) *flag = 0;")
    assert CriticalSections(code, []).is_one_thread(code.body, {code.buffers["flag"]}) == is_one
