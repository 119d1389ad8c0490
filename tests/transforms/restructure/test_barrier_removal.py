"""Which barriers go, and which must stay."""

import pytest
from recordings import sample
from support import framework, kernel

from fcuda_py.ir.statements import Threads


def across(first, second):
    """Only the second barrier is in question."""
    return kernel(f"""__shared__ int s[130]; int v = 0;
    s[129 - t] = x[i]; s[t] = i; if (t < 2) s[64 + t] = 7; __syncthreads();
    {first}
    __syncthreads();
    {second}
    y[i] = v;""")


def verdict(result):
    return next(r for r in result.translation.log.remarks if r.id == "barrier" and r.loc.line == 7)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("s[t] += 1;", "v = s[t];", "no thread depends on another"),
        ("s[2 * t] = t;", "v = s[2 * t + 1];", "no thread depends on another"),
        ("s[t + 1] = t;", "v = s[t];", "thread order"),
        ("v = s[2 * t];", "s[t] = v; v += s[t];", "thread order"),
        ("v = s[63 - t];", "s[t] = v + 1; v += s[t];", "renamed"),
    ],
)
def test_a_barrier_goes(first, second, reason):
    remark = verdict(framework(across(first, second)).matches({"n": 0}))
    assert remark.applied
    assert reason in remark.message


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("s[t] = t;", "v = s[t + 1];"),
        ("s[t] = t;", "v = s[t + n];"),
        ("s[t] = t;", "v = s[x[i] & 63];"),
        ("atomicAdd(&s[0], t);", "v = s[0];"),
        ("v = s[63 - t];", "s[t] += v; v = s[t];"),
    ],
)
def test_a_barrier_stays(first, second):
    remark = verdict(framework(across(first, second)).matches({"n": 1}))
    assert not remark.applied
    assert "threads" in remark.message


@pytest.mark.parametrize(
    "second",
    [
        "int c = x[i] & 1; if (c) s[t] = v + 1; if (v & 2) c = 1; if (c) v += s[t];",
        "y[i] = t & 1; if (y[i]) s[t] = v + 1; y[i] = 1; if (y[i]) v += s[t];",
    ],
)
def test_an_array_is_not_renamed_if_a_condition_changes_between_its_store_and_its_load(second):
    assert not verdict(framework(across("v = s[63 - t];", second)).matches({"n": 0})).applied


def test_an_array_is_renamed_if_that_condition_keeps_its_value():
    second = "int c = x[i] & 1; if (c) { s[t] = v + 1; v += s[t]; }"
    assert "renamed" in verdict(framework(across("v = s[63 - t];", second))).message


def test_a_removed_barrier_leaves_its_dependence_in_the_pragmas():
    result = framework(across("s[t + 1] = t;", "v = s[t];"))
    assert any(region.ordered for region in result.nodes("barriers", Threads))
    last_loop = result.code[result.code.rindex("threadIdx_x++") :]
    assert "dependent=false" not in last_loop


def test_dwt_loses_the_barrier_after_its_reads_and_expands_nothing():
    result = framework(sample("dwt"), block=256)
    assert result.translation.report["barriers"] == {"source": 4, "kept": 3}
    assert not result.remarks("expand")
