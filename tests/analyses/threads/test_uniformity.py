"""What differs between the threads of a block."""

import pytest
from thread_code import names, thread_code

from fcuda_py.analyses.threads.uniformity import (
    find_uniformity,
    may_spin,
    private_symbols,
    uses_atomic_results,
)
from fcuda_py.transforms.regions.form_regions import form_regions


@pytest.mark.parametrize(
    ("code", "is_uniform"),
    [
        ("int v = x[blockIdx.x];", True),
        ("int v = x[t];", False),
        ("int v = 0; if (x[0]) v = x[1];", True),
        ("int v = 0; if (x[t]) v = x[1];", False),
        ("int v = 0; while (v < t) v += n;", False),
        ("int a[4]; a[n] = 1; int v = a[0];", False),
        ("int v = atomicAdd(count, 1);", False),
        ("while (atomicCAS(count, 0, 1)); int v = y[0];", False),
        ("while (atomicCAS(count, 0, 1)); __syncthreads(); int v = y[0];", True),
    ],
)
def test_a_value_is_uniform_unless_the_thread_reaches_it(code, is_uniform):
    body = thread_code(f"{code} y[i] = v;").body
    assert find_uniformity(body).is_uniform(body[-1].value) == is_uniform


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("atomicAdd(count, 1);", (False, False)),
        ("y[i] = atomicAdd(count, 1);", (True, False)),
        ("while (atomicCAS(count, 0, 1));", (True, True)),
    ],
)
def test_threads_communicate_through_the_results_of_atomics(code, expected):
    body = thread_code(code).body
    assert (uses_atomic_results(body), may_spin(body)) == expected


def test_what_regions_assign_is_private():
    code = form_regions(thread_code("int u = x[0], v = x[t]; __syncthreads(); y[i] = u + v;"))
    assert names(private_symbols(code.body)) & {"u", "v"} == {"v"}
