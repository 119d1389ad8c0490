"""A load under a test of its own flat index still gets a tile."""

from support import tiled

CLIPPED = """__global__ void k(const float *a, float *y, int n, int first, int end)
{
    int x = blockIdx.x * 32 + threadIdx.x;
    float sum = 0.0f;
    for (int row = 0; row < 5; row++) {
        int at = row * n + STEP * x - 3;
        sum += at >= first && at < end ? a[at] : 0.5f;
    }
    y[x] = sum;
}"""


def test_runs_are_cut_at_both_ends():
    design = tiled(CLIPPED.replace("STEP", "1"), 32, merge=(2, 1, 1))
    assert not design.remarks("burst", applied=False)
    ends = (0, 1000), (7, 250), (130, 131), (50, 20)
    design.matches(*({"n": 99, "first": first, "end": end} for first, end in ends))


def test_runs_with_gaps_are_not():
    design = tiled(CLIPPED.replace("STEP", "2"), 32)
    assert any("'a'" in remark for remark in design.remarks("burst", applied=False))
