"""Interpreting one thread of a sample launch."""

from thread_code import names, thread_code

from fcuda_py.analyses.cooperation.interpreter import Launch, Thread, slice_for
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Store


def stores(body, block=1, rank=5):
    code = thread_code(body)
    thread = Thread(Launch.of(code, 2, lambda position: 7), block, rank)
    list(thread.run(code.body))
    return [access for access in thread.trace if access.writes]


def test_indices_and_arguments_are_known():
    [store] = stores("y[i + n] = 2 * t;")
    assert store.element[1] == (64 + 5 + 7,)
    assert store.value.known and store.value.const.value == 10


def test_what_comes_from_data_is_opaque():
    [store] = stores("y[x[i]] = x[0] + 1;")
    assert store.opaque_index and not store.value.known


def test_a_branch_on_data_runs_both_ways():
    assert [s.arms[0][1] for s in stores("if (x[i]) y[0] = 1; else count[1] = 2;")] == [True, False]
    assert [s.arms for s in stores("if (t) y[0] = 1; else count[1] = 2;")] == [()]


def test_an_endless_loop_is_cut_short():
    assert 1 < len(stores("for (unsigned k = 0; n; k++) y[k] = 0;")) <= 16


def test_a_slice_keeps_only_what_the_observed_array_needs():
    code = thread_code("y[i] = x[i]; count[i] = 1;")
    [store] = find(slice_for(code.body, {code.buffers["y"]}), Store)
    assert names(effects_of([store]).symbols) & {"x", "y", "count"} == {"y"}
