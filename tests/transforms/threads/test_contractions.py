"""Long reductions: groups of iterations, lanes on two axes, shared tiles, and their plans."""

from dataclasses import replace

from support import kernel, translate

from fcuda_py.ir.statements import Transfer
from fcuda_py.pipeline.plan import Lanes, TiledPlan
from fcuda_py.transforms.restructure.defer_constants import defer_constants
from fcuda_py.tuning.tiles import double_buffered

PRODUCT = """__global__ void k(const float *a, const float *b, float *c, int m, int n, int depth)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < m && y < n) {
        float sum = 0.5f * c[x * n + y];
        for (int k = 0; k < depth; k++) sum += a[x * depth + k] * b[k * n + y];
        c[x * n + y] = sum;
    }
}"""
USUAL = double_buffered(TiledPlan(), 128)
GROUPS = replace(USUAL.loops, most_copies=3, in_groups=True)


def test_all_choices_together_keep_the_values():
    lanes = Lanes(4, axis=1, jam=(1, 3))
    plan = replace(USUAL, merge=(2, 1, 1), split=(1, 2, 1), lanes=lanes, loops=GROUPS)
    design = translate(PRODUCT, (4, 16), plan)
    assert all(map(design.remarks, ("split-blocks", "turn", "groups", "jam")))
    tiles = {t.buffer for t in design.nodes("slot-tiles", Transfer) if t.array.name == "c"}
    assert len(tiles) == 1
    design.matches({"m": 11, "n": 29, "depth": 35}, {"m": 12, "n": 3, "depth": 0}, grid=(3, 2))


def test_a_tile_that_is_needed_beside_the_sums_is_not_theirs():
    source = PRODUCT.replace("0.5f * c[x * n + y]", "0").replace("y] = sum", "y] += sum")
    design = translate(source.replace("x * n + y", "y * m + x"), (8, 8), USUAL)
    tiles = {t.buffer for t in design.nodes("slot-tiles", Transfer) if t.array.name == "c"}
    assert len(tiles) == 2


def test_threads_that_meet_are_not_split():
    body = "__shared__ int s[64]; s[t] = n * x[i]; __syncthreads(); y[i] = s[63 - t];"
    assert not translate(kernel(body), 64, replace(USUAL, split=(2, 1, 1))).remarks("split-blocks")


def test_a_condition_is_not_loaded_again_after_a_store_that_may_be_in_place():
    def is_deferred(store):
        loop = "for (int k = 0; k < n; k++) v = 3 * v + k;"
        body = f"int v = 0; if (x[i] < 0) v = 7; else {{ {loop} {store} }} z[i] = v;"
        source = kernel(body, "const int *x, int *y, int *z, int n")
        regions = translate(source, level=0).stages["regions"]
        return defer_constants(regions) is not regions

    assert is_deferred("") and not is_deferred("y[i] = v;")


def test_rows_at_a_constant_pitch_get_strips():
    body = "int s = 0; for (int k = 0; k < n; k++) s += x[i * 1024 + k]; y[i] = s;"
    assert not translate(kernel(body), 64, USUAL).remarks("burst", applied=False)


def test_the_tuner_keeps_a_product_s_multipliers_busy():
    sizes = dict.fromkeys(("m", "n", "depth"), "1024")
    design = translate(PRODUCT, (16, 16), grid=(64, 64, 1), arguments=sizes, bram=64, dsp=300)
    assert design.translation.estimate.cycles < 2 * 1024**3 * 5 / 300
