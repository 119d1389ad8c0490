"""A missing header must not decide what a kernel computes, nor stop one that it cannot touch."""

import pytest

from fcuda_py.driver.compile import load_program
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.source import Source
from fcuda_py.options import Options

MISSING = "#include <app/config.h>\n"


def read(text, name="test.cu", **settings):
    """`|` stands for a line's end."""
    options = Options(**settings)
    source = Source(name, text.replace(" | ", "\n"))
    program = load_program(source, options, Log())
    return program.kernel(options.kernel, options.shared_bytes, not options.block)


def refusal(text, **settings):
    with pytest.raises(Refusal) as caught:
        read(text, **settings)
    return caught.value.diagnostic


def kernel(body="*y = 1;"):
    return f" | __global__ void k(int *y) {{ | {body} | }} | "


def launch(setup, configuration="1, n"):
    return kernel() + f"void run(int *y) {{ | {setup} | k<<<{configuration}>>>(y); | }}"


F = "__device__ int f(float x) { return 1; }"
DECIDED = [
    kernel("int v = 1; | #ifdef X | v += 1; | #endif | *y = v;"),
    kernel("#ifndef X | *y = 1; | #endif"),
    kernel("#if X == 2 | *y = 1; | #else | *y = 2; | #endif"),
    kernel("#if 0 | #elif defined X && __CUDA_ARCH__ >= 700 | *y = 1; | #endif"),
    kernel('#ifdef X | #include "more.inc" | #endif'),
    "#define ON (X + 0)" + kernel("#if ON | *y = 1; | #endif"),
    "#ifndef X | #define X 16 | #endif" + kernel("*y = X;"),
    "#ifndef X | #define X 16 | #endif | #define TWICE (2 * X)" + kernel("*y = TWICE;"),
    "#undef ON | #ifdef X | #define ON | #endif" + kernel("#ifdef ON | *y = 1; | #endif"),
    "#ifdef X | #define BIAS + 1 | #else | #define BIAS | #endif" + kernel("*y = 1 BIAS;"),
    "#define N 1 | #if X | #undef N | #define N 2 | #endif" + kernel("*y = N;"),
    "#ifdef X | #define sqrtf __fsqrt_rz | #endif" + kernel("*y = sqrtf(*y);"),
    "#ifndef X | #define X 2 | #endif | #define J(a, b) a##b | #define V(n) J(int, n)"
    + kernel("*y = sizeof(V(X));"),
    "#ifdef X | typedef double T; | #else | typedef float T; | #endif" + kernel("*y = sizeof(T);"),
    "#ifndef X | #define X | typedef float T; | #endif" + kernel("*y = sizeof(T);"),
    "struct S { int a; | #ifdef X | int b; | #endif | };" + kernel("*y = sizeof(S);"),
    "struct S { __device__ int f() { | #if X | return 2; | #endif | return 1; } };"
    + kernel("*y = S().f();"),
    F + " | #ifdef X | __device__ int f(int x) { return 2; } | #endif" + kernel("*y = f(1);"),
    "#ifdef X | __device__ float expf(float x) { return x; } | #endif" + kernel("*y = expf(*y);"),
    "#ifdef X | unsigned | #endif | char constexpr c = -1;" + kernel("*y = c;"),
    "#ifdef X | #pragma pack(1) | #endif | struct S { char c; int i; };"
    + kernel("*y = sizeof(S);"),
    "namespace a { enum { N = 1 }; } namespace b { enum { N = 2 }; } | #ifdef X | "
    "using namespace a; | #else | using namespace b; | #endif" + kernel("*y = N;"),
    '#ifndef X | #define X 1 | #endif | #pragma push_macro("X") | #undef X | '
    '#pragma pop_macro("X")' + kernel("*y = X;"),
    "__global__ void k(int *y | #ifdef X | , int n | #endif | ) { *y = 1; }",
    "template <class T> constexpr int N = 1; | #if X | template <> constexpr int N<int> = 2; "
    "| #endif" + kernel("*y = N<int>;"),
    "#ifdef X" + kernel("*y = 2;") + "#else" + kernel() + "#endif",
    "#ifndef X | #define X 16 | #endif | #if X > 8" + kernel("*y = X;") + "#endif",
    "#ifndef X | #define X 64 | #endif" + launch("", "1, X"),
    "#ifndef X | #define X 64 | #endif | const int N = X;" + launch("dim3 n(N / 2, 2);"),
    launch("int n = 64; | #ifdef X | n = 128; | #endif"),
    launch("#ifdef X | k<<<1, 32>>>(y); return; | #endif", "1, 64"),
    "#ifndef X | #define X 4 | #endif | template <int N>" + kernel("*y = N;")
    + "void run(int *y, int n) { k<X><<<1, n>>>(y); }",
    "#ifndef X | #define X 256 | #endif" + kernel("extern __shared__ int s[]; *y = s[*y];")
    + "void run(int *y, int n) { k<<<1, n, X>>>(y); }",
]  # fmt: skip


@pytest.mark.parametrize("text", DECIDED)
def test_a_conditional_that_touches_the_kernel_is_refused_until_it_is_settled(text):
    found = refusal(MISSING + text)
    assert found.id == "missing-header"
    assert "'app/config.h'" in found.message and "'X'" in found.message
    assert all(flag in found.notes[0] for flag in ("-I", "-D X", "-U X"))
    assert read(MISSING + text, undefines=("X",))


UNTOUCHED = [
    kernel() + "int main() { | #ifdef X | int y = 2; | #endif | }",
    "#ifndef X | #define X 3 | #endif" + kernel() + "int host() { return X; }",
    "__device__ int unused() { | #ifdef X | return 2; | #endif | }" + kernel(),
    "struct S { int a; void show() { | #ifdef X | puts(0); | #endif | } };" + kernel("*y = S{}.a;"),
    F + " | #ifdef X | int f(int x) { return 2; } | #include <mpi.h> | #endif"
    + kernel("*y = f(1);"),
    "#ifndef KERNEL_CU_ | #define KERNEL_CU_ | #define N 2 | #endif" + kernel("*y = N;"),
    "#ifndef CPU_ONLY | #define N 2" + launch("int n = N;") + " | #endif",
    "#ifndef CPU_ONLY | #define N 2" + kernel("#if N > 1 | *y = 1; | #endif") + "#endif",
    "#ifndef MIN | #define MIN(a, b) (a < b ? a : b) | #endif" + kernel("*y = MIN(*y, 1);"),
    "#ifndef FLT_MAX | #define FLT_MAX 3e38f | #endif" + kernel("*y = FLT_MAX > *y;"),
    "#undef X" + kernel("#ifdef X | *y = 1; | #endif"),
    "#ifdef X | #define N 1 | #endif | #undef N | #define N 2" + kernel("*y = N;"),
    kernel("#if defined(_WIN32) || defined(__HIPCC__) || __CUDA_ARCH__ < 300 | *y = 1; | #endif"),
    kernel("#if defined(__CUDACC__) || X | *y = 1; | #elif Y | *y = 2; | #endif"),
    kernel("#if 0 | #ifdef X | *y = 1; | #endif | #endif"),
    kernel("#ifdef X | #pragma unroll | #endif | for (int i = 0; i < 4; i++) y[i] = i;"),
    launch('int n = 64; | #ifdef X | printf("%d", n); | #endif'),
    "#ifndef X | #define X 64 | #endif" + launch("", "X, 32"),
]  # fmt: skip


@pytest.mark.parametrize("text", UNTOUCHED)
def test_any_other_conditional_does_no_harm(text):
    assert read(MISSING + text).name == "k"


def test_only_an_earlier_header_that_may_define_the_macro_counts():
    body = kernel("#ifdef USE_BIAS | *y = 1; | #endif")
    known = (
        "<optional> <sys/time.h> <cuda_fp16.h> <cub/cub.cuh> <helper_cuda.h> <torch/extension.h>"
    )
    assert read("".join(f"#include {header}\n" for header in known.split()) + body + MISSING)
    for header in ('"config.h"', "<app/config>"):
        assert refusal(f"#include {header}" + body).id == "missing-header"
    versioned = "#include <boost/version.hpp>" + kernel("#if BOOST_VERSION > 9 | *y = 1; | #endif")
    assert "BOOST_VERSION" in refusal(versioned).message


def test_a_launch_is_no_matter_where_the_user_gives_the_block():
    text = MISSING + "#ifndef X | #define X 64 | #endif" + launch("", "1, X")
    assert "--block" in refusal(text).notes[1]
    assert read(text, block=(32, 1, 1))


def test_headers_that_are_found_keep_their_guards_and_pass_on_their_doubts(tmp_path):
    files = {
        "guarded.h": "#ifndef ONCE\n#define ONCE\n#define N 2\n#endif",
        "height.h": "#ifndef TILE_H\n#define TILE_H 1\n#endif",
        "tuned.h": "#undef N\n#define N 4",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    name, start = str(tmp_path / "k.cu"), MISSING + '#include "guarded.h" | '
    assert read(start + '#include "height.h"' + kernel("*y = N;"), name)
    assert (
        "TILE_H"
        in refusal(start + '#include "height.h"' + kernel("*y = TILE_H;"), name=name).message
    )
    skipped = '#ifdef X | #include "tuned.h" | #endif'
    assert "'X'" in refusal(start + skipped + kernel("*y = N;"), name=name).message


def test_a_header_that_is_part_of_the_kernels_text_must_be_found():
    for text in (
        kernel("*y = 1; | #include <step.inc>"),
        'const int table[4] = { | #include "step.inc" | };' + kernel("*y = table[*y];"),
    ):
        assert "'step.inc' was not found" in refusal(text).message


def test_a_macro_that_a_condition_calls_must_be_defined():
    found = refusal(kernel("#if HAS(bias) | *y = 1; | #endif"))
    assert "calls 'HAS', which is not defined" in found.message
    assert read(kernel() + "#if HAS(bias) | int main() {} | #endif")


def test_an_error_directive_stops_the_translation():
    text = '#ifndef MODE | #error "build with -DMODE=1" | #endif' + kernel("*y = MODE;")
    found = refusal(text)
    assert (found.id, found.loc.line, found.notes) == ("error-directive", 2, ())
    assert "build with -DMODE=1" in found.message
    assert "'app/config.h' was not found, and may define 'MODE'" in refusal(MISSING + text).notes[0]
    assert read(text, defines=("MODE=1",))


@pytest.mark.parametrize("name", ["X", "__CUDA_ARCH__", "Y=1"])
def test_undefining_cannot_contradict_a_definition(name):
    assert refusal(kernel(), defines=("X",), undefines=(name,)).id == "option"
