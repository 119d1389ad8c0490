"""Test benches for launches whose pointers are not simply a buffer each."""

from project.stand_ins import build_with_card, cosimulate, generate, run

# As Rodinia's srad: a border element is loaded, and then discarded.
HALO = """
__global__ void k(const float *x, const float *margin, const float *bias, float *y) {
    static int launches = 5;
    int i = blockIdx.x * 64 + threadIdx.x;
    float left = x[i - 1];
    if (i == 0) left = x[0], launches++;
    y[i] = x[i] - left + margin[i - 3] + (bias ? bias[i] : 0);
}"""

HALVES = """
__global__ void k(const int *x, int *lo, int *hi, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) { lo[i] = x[i] + 1; hi[i] = x[i] - 1; }
}"""


def test_margins_null_pointers_and_static_locals(tmp_path, capsys):
    folder = tmp_path / "p"
    assert generate(folder, HALO, "--grid=2", "--block=64", "--arg=bias=null") == 0
    assert "co-simulation has no memory below a pointer" in capsys.readouterr().err
    assert "k: PASS" in run(folder, "make", "sim", "CXXFLAGS=-O0").stdout


def test_arguments_in_one_buffer(tmp_path):
    folder = tmp_path / "p"
    launch = ("--grid=2", "--block=64", "--arg=n=70", "--arg=hi=lo+70")
    assert generate(folder, HALVES, *launch) == 0
    assert cosimulate(folder) == "k: PASS\n"
    build_with_card(folder, "host/main.cpp", "-o", "on_fake")
    assert run(folder, "./on_fake", "design.xclbin").stdout == "k: PASS\n"
