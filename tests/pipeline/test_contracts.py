"""Each pass is held to the forms of IR that it needs and gives."""

import pytest
from support import framework, kernel, translate

from fcuda_py.ir.check import BrokenIR
from fcuda_py.ir.statements import Transfer
from fcuda_py.pipeline import passes
from fcuda_py.pipeline.forms import Form, check_forms
from fcuda_py.pipeline.plan import Strategy, TiledPlan

SOURCE = kernel(
    """__shared__ int s[64];
    if (n < 0) return;
    int v = __shfl_xor_sync(~0u, x[i], 1);
    if (t < n) { s[t] = v; __syncthreads(); y[i] = s[0] + v; }"""
)


@pytest.fixture(scope="module")
def history():
    return translate(SOURCE, level=0).translation.history


@pytest.mark.parametrize("form", Form)
def test_the_check_of_each_form_can_fail(history, form):
    lacking = [snapshot for snapshot in history if form not in snapshot.forms]
    with pytest.raises(BrokenIR, match=form.name):
        for snapshot in lacking:
            check_forms(snapshot.kernel, form)


def test_a_pass_runs_neither_too_early_nor_too_late(history):
    for snapshot in history[0], history[-1]:
        with pytest.raises(BrokenIR, match=r"'versions' needs .*REGIONS"):
            snapshot.after(passes.VERSION_ADDRESSES())


def test_each_label_is_used_once():
    assert len(set(passes.PASS_NAMES)) == len(passes.PASS_NAMES)


def test_a_plan_chooses_for_each_array():
    first = framework(kernel("y[i] = x[i];")).translation
    plan = TiledPlan().with_strategy(first.source_kernel.buffers["x"], Strategy.DIRECT)
    design = first.manager.block_program(plan, first.options)
    assert [s.array.name for s in design.body if isinstance(s, Transfer)] == ["y"]
