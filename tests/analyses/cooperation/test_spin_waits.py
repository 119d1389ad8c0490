"""Which loops are spin-waits."""

import pytest
from thread_code import names, thread_code

from fcuda_py.analyses.cooperation.spin_waits import find_spin_waits, modified_arrays


@pytest.mark.parametrize(
    ("code", "kind", "is_unbounded"),
    [
        ("while (!*flag);", "flag", True),
        ("while (!x[0]);", "flag", True),
        ("while (atomicAdd(count, 0) < n);", "flag", True),
        ("for (int k = 0; k < n && !*flag; k++);", "flag", False),
        ("while (atomicCAS(count, 0, 1));", "lock", True),
        ("while (atomicOr(count, 1));", "lock", True),
        ("for (int h = t; atomicCAS(&y[h], 0, 1); h++);", "retry", False),
    ],
)
def test_a_poll_is_classified(code, kind, is_unbounded):
    [wait] = find_spin_waits(thread_code(code).body)
    assert ({poll.kind for poll in wait.polls}, wait.is_unbounded) == ({kind}, is_unbounded)


def test_a_search_is_no_wait():
    assert not find_spin_waits(thread_code("while (x[t]) t++; y[i] = t;").body)


def test_an_atomic_that_only_reads_modifies_nothing():
    assert names(modified_arrays(thread_code("y[i] = atomicAdd(count, 0);").body)) == {"y"}
