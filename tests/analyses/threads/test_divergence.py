"""What the analyses of divergence share."""

from thread_code import names, thread_code

from fcuda_py.analyses.threads.divergence import divergence_sources, propagate
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import THREAD_IDX


def test_private_arrays_vary_but_shared_ones_do_not():
    code = thread_code("int a[4]; __shared__ int s[4]; a[n] = s[n] = 1; y[i] = a[x[0]] + s[1];")
    assert names(divergence_sources(effects_of(code.body).symbols)) == {"a", *names(THREAD_IDX)}


def test_every_statement_is_visited_again_after_a_change():
    body, seen = thread_code("y[0] = 1; y[1] = 2;").body, []
    propagate(body, lambda stmt, after: seen.append(stmt) or len(seen) == 1)
    assert seen == [*body, *body]
