"""A pragma's numbers are C++'s constant expressions."""

from fcuda_py.frontend.hls import Reading, read_design
from fcuda_py.ir.source import Source

EIGHTS = [
    "std::min(8, 16)",
    "std::max<int>(2, LANES * 2)",
    "std::min({16, 8, 32})",
    "MINIMUM(8, 16)",
    "width",
    "twice(4)",
    "N",
    "Pair<2, 4>::product",
    "Bytes<unsigned long long>::value",
    "bytes<double>",
    "sizeof(double)",
    "sizeof(T) * 2",
    "(int)width",
    "(unsigned int) 8.5",
    "(size_t)8",
    "static_cast<unsigned int>(N)",
    "N > 4 ? N : 4",
    "1 << 3",
    "0x8u",
    "Depth::eight",
]


def test_constant_expressions():
    loop = "for (int i = 0; i < 64; i++) {{\n#pragma HLS loop_tripcount max={} min=1\n x[i] = 0; }}"
    text = f"""
        #define LANES 4
        #define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
        constexpr int width = 8;
        constexpr int twice(int n) {{ return 2 * n; }}
        enum Depth {{ eight = 8 }};
        template <int A, int B> struct Pair {{ static const int product = A * B; }};
        template <class T> struct Bytes {{ static constexpr int value = sizeof(T); }};
        template <class T> constexpr int bytes = sizeof(T);
        template <class T, int N> void clear(T *x) {{ {"".join(map(loop.format, EIGHTS))} }}
        void top(float *x) {{ clear<float, 8>(x); }}"""
    design = read_design(Source("design.cpp", text), "top", Reading())
    read = dict(zip(EIGHTS, (d.numbers for d in design.directives), strict=True))
    assert read == {value: {"max": 8, "min": 1} for value in EIGHTS}
