"""The quick costs of IR agree with the estimate of the printed design."""

import pytest
from support import translate

from fcuda_py.hardware.quick_costs import dsps_of


@pytest.mark.parametrize(
    ("type", "value"),
    [("float", "a * b + a"), ("float", "expf(a) / b"), ("double", "a * b - b"), ("int", "a * b")],
)
def test_one_lane_takes_the_dsps_that_the_estimator_counts(type, value):
    result = translate(
        f"__global__ void k({type} *x, {type} *y, {type} b) "
        f"{{ {type} a = x[threadIdx.x]; y[threadIdx.x] = {value}; }}",
        level=0,
    )
    source = result.translation.history[0].kernel
    counted = result.translation.estimate.area.dsp
    assert dsps_of(source.body, result.translation.options.target) == counted > 0
