"""Where an input may be the result's buffer, no thread is made to read another's element."""

from dataclasses import replace

import pytest
from support import kernel, translate

from fcuda_py.ir.diagnostics import Log
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import Lanes, StencilPlan, TiledPlan
from fcuda_py.tuning.tiles import double_buffered

_SPREAD = replace(double_buffered(TiledPlan(lanes=Lanes(4)), 128), spread=True)
_STAGED = "__shared__ int s[16]; int v = x[i]; s[t] = v; __syncthreads(); y[i] = "
_PAIRS = "int a = x[2 * i], b = x[2 * i + 1]; y[2 * i] = 3 * a + b; y[2 * i + 1] = 3 * b + a;"


@pytest.mark.parametrize(
    ("body", "remark"), [(_STAGED + "s[15 - t];", "staged"), (_PAIRS, "spread")]
)
def test_an_input_that_may_be_overwritten_is_read_by_its_own_thread(body, remark):
    result = translate(kernel(body), 16, _SPREAD)
    assert result.translation.source_kernel.in_place and not result.remarks(remark)


def test_no_window_slides_over_an_input_that_may_be_overwritten():
    plain = translate(kernel(_STAGED + "s[t] + (t > 0 ? s[t - 1] : 0);"), 16, level=0).translation
    manager = PassManager(plain.source_kernel, Log())
    assert plain.source_kernel.in_place
    assert manager.streaming(StencilPlan(), replace(plain.options, level=2)).obstacle
