"""Reading global memory in place of a shared array."""

from support import kernel, translate

from fcuda_py.ir.diagnostics import Log
from fcuda_py.transforms.restructure.forward_shared import forward_shared


def test_a_remark_says_why_an_array_stays():
    body = "__shared__ int s[64]; s[t] = x[i] * n; __syncthreads(); y[i] = s[63 - t];"
    before, log = translate(kernel(body), level=0).stages["regions"], Log()
    assert forward_shared(before, log) is before
    assert [r.message for r in log.remarks] == ["'s' stays in shared memory: it holds results"]
