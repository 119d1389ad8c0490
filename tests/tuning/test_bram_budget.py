"""What a design gives up to meet a BRAM budget, and the refusal where none does."""

import pytest
from recordings import sample
from support import framework, kernel

from fcuda_py import Refusal


def test_transfers_move_next_to_their_uses_as_the_budget_falls():
    body = """__shared__ int s[512];
    s[t] = a[i]; __syncthreads();
    s[511 - t] += b[i]; __syncthreads();
    c[i] = s[t];"""
    text = kernel(body, "const int *a, const int *b, int *c")
    roomy = framework(text, 512, unroll=1).matches()
    tight = framework(text, 512, unroll=1, bram=roomy.translation.report["bram18"] - 1).matches()
    assert roomy.remarks("motion") == ["the load of 'b' moves earlier"]
    assert not tight.remarks("motion")
    assert not tight.remarks("burst", applied=False)


def test_they_do_so_in_a_sample():
    options = {"block": (16, 16), "level": 1, "lutram": 0}
    roomy, tight = (framework(sample("lud"), bram=n, **options) for n in (None, 16))
    assert roomy.remarks("motion")
    assert not tight.remarks("motion") + tight.remarks("burst", applied=False)


def test_a_budget_that_nothing_meets_names_the_least_that_works():
    text = kernel(
        "__shared__ int s[4096]; s[64 * t] = x[i]; __syncthreads(); y[i] = s[64 * (63 - t)];"
    )
    with pytest.raises(Refusal, match=r"the least that works is --bram 8[\s\S]*'s' \(8\)"):
        framework(text, bram=3)
    framework(text, bram=8).matches({"n": 0})


def test_a_refusal_blames_no_buffer_that_could_be_dropped():
    with pytest.raises(Refusal, match="--bram 3") as refusal:
        framework(sample("mm"), (16, 16), bram=0, lutram=0)
    assert refusal.value.diagnostic.notes == (
        "needed by 'a_tile' (1), 'b_tile' (1), 'sum_slots' (1)",
    )
