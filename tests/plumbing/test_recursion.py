"""Deep recursion leaves the interpreter's limits as it found them."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fcuda_py
from fcuda_py.support.recursion import raised_limits, with_deep_stack

DEEP = 50_000


@pytest.fixture(autouse=True)
def limits_are_restored():
    before = sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size()
    assert before[0] < DEEP
    yield
    assert (sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size()) == before


def depth(levels=DEEP):
    return levels and 1 + depth(levels - 1)


def test_work_may_recurse_deeply_or_fail():
    assert with_deep_stack(depth) == raised_limits()(depth)() == DEEP
    with pytest.raises(ZeroDivisionError):
        with_deep_stack(lambda: 1 / 0)


def test_a_nested_call_runs_on_the_same_thread_and_keeps_the_limit():
    def work():
        return with_deep_stack(threading.get_ident) == threading.get_ident(), depth()

    assert with_deep_stack(work) == (True, DEEP)


def test_a_call_that_ends_first_leaves_the_limit_to_the_other():
    first_began, second_began = threading.Event(), threading.Event()

    def early():
        first_began.set()
        return second_began.wait(60)

    def late():
        second_began.set()
        return first.result(60) and depth()

    with ThreadPoolExecutor() as pool:
        first = pool.submit(with_deep_stack, early)
        assert first_began.wait(60)
        assert with_deep_stack(late) == DEEP


def test_the_api_takes_a_deep_kernel():
    source = f"__global__ void k(int *y, int n) {{ *y = {'n * n + ' * 600}1; }}"
    design = fcuda_py.translate(source, block=1, grid=1, level=0, arguments={"n": 2})
    assert design.code and design.report and design.estimate() and design.remarks is not None
    assert design.verify().verdict == "match"
