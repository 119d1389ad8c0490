"""The preprocessor: against GNU cpp where they must agree, and on its own rules."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fcuda_py.frontend import limits
from fcuda_py.frontend.preprocess.lexer import tokenize
from fcuda_py.frontend.preprocess.preprocessor import preprocess
from fcuda_py.frontend.source import read_source
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.source import Source

SHOW = "#define SHOW(...) #__VA_ARGS__\n#define EXPANDED(...) SHOW(__VA_ARGS__)\n"
HARD_CASES = [
    "#define f 3\n2.0f 0xf 1e+f f",
    "#define N -1\na-N a - N -N",
    '#define N 5\nR"x(N )" N)x" N 1\'000 \'N\' "N" u8"N" L\'N\'',
    'R"(a\\\nb)" c\\\nd e\\  \nf',
    "#define a a b\n#define b a b\na b",
    "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)",
    "#define f(x) x f\nf(1)(2) f (3) f\n(4) f + f",
    "#define id(x) x\nid(id)(1) id(id(id(2))) id((a, b)) id()",
    "#define NIL(x) x\n#define G0(a) NIL(G1)(a)\n#define G1(a) NIL(a)\nG0(42)",
    "#define E\n#define LATER(m) m E\n#define A() 1\n#define GO(x) x\nLATER(A)() GO(LATER(A)())",
    "#define J(a, b) a##b\n#define K(a, b) J(a, b)\n#define X 1\nJ(X, 2) K(X, 2) J(, X) J(<, <=)",
    "#define J(a, b, c) a ## b ## c\nJ(1, , 3) J(, , ) J(a b, c d, e f) J(1, e, 5) J(., 5, f)",
    "#define HH # ## #\n" + SHOW + "EXPANDED(a HH b)",
    SHOW + "SHOW( a  +\n b ) SHOW(\"x\\n\" '\\'') SHOW() SHOW(a,b , c) SHOW(a/**/b)",
    SHOW + "#define TWO(a, b) a+b ( a )\nEXPANDED(TWO( 1 , 2 ))",
    "#define P(f, ...) p(f, ##__VA_ARGS__)\n#define N 1\nP(a) P(a, N) P(a, b, (c, d))",
    "#define P(f, rest...) p(f, ## rest)\nP(a) P(a, b, c)",
    "#define O(a, ...) f(a __VA_OPT__(, x##a,) __VA_ARGS__)\n#define E\nO(1) O(1, 2) O(1, E)",
    "#define S(...) #__VA_OPT__(a __VA_ARGS__)\nS() S(1, 2)",
    "#define F(a, b) a b\nF(1,\n#ifdef F\n2\n#else\n3\n#endif\n)",
    "#define X (a) a\nX(1)\n#undef X\nX",
    "#if true && not false and (1 bitor 2) == 3\nyes\n#endif",
    "#if -1 < 0u\na\n#elif -7 / 2 == -3 && -7 % 2 == -1 && -1 >> 1 == -1\nb\n#endif",
    "#if (1 ? -1 : 0u) > 0 && 0xffffffffffffffff > 0 && ~0 < 0 && 010 + 0b11 == 1'1\ny\n#endif",
    "#if 'a' == 97 && '\\n' == 10 && '\\377' < 0 && '\\x41' == 65\ny\n#endif",
    "#if 0 && 1 / 0 || (1 ? 2 : 1 % 0)\ny\n#endif",
    "#if 1 + 2 * 3 << 1 == 14 & 1 ^ 2 | 4 && 8 - 4 - 2 == 2\ny\n#endif",
    "#define A\n#define HAS defined(A) && !defined B\n#if HAS\ny\n#endif",
    "#if 0\ndon't /* stop\n#bogus\n#if (\n#else\n#endif\n#elif 1\ny\n#elif 1 / 0\n#else\nn\n#endif",
    "#if 0\n/*\n#endif\n*/\n#endif\n/* a\n*/ # /* b\n */ define A 1 // c \\\n d\nA\n#\n",
    '#if __has_include("none.h") || !defined(__has_include)\nn\n#else\ny\n#endif',
    '__LINE__\n#line 40 "x.cu"\n__LINE__ __FILE__\n#define L __LINE__\nL __COUNTER__ __COUNTER__',
    '#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA',
]


def run(text, defines=(), log=None, **options):
    return preprocess(Source("k.cu", text), defines, [], log or Log(), **options)


def words(stream):
    return " ".join(token.text for token in stream.tokens)


def run_file(path, *include_dirs, log=None):
    return preprocess(read_source(path), [], include_dirs, log or Log())


@pytest.mark.parametrize("text", HARD_CASES)
def test_agrees_with_cpp(text):
    command = ["g++", "-E", "-P", "-w", "-std=gnu++20", "-xc++", "-"]
    expected = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert words(run(text)).split() == words_of(expected.stdout)


def words_of(text):
    return " ".join(token.text for token in tokenize(Source("text", text))).split()


def test_tokens_are_placed_where_the_user_wrote_them():
    text = "#define F(x) [x]\n/* a\n */ a \\\n\tb\\\nc F(\n  d)"
    places = [(t.text, t.loc.line, t.loc.column) for t in run(text).tokens]
    assert places == [("a", 3, 5), ("bc", 4, 2), ("[", 5, 3), ("d", 6, 3), ("]", 5, 3)]


def test_pragmas_become_tokens_with_their_values_expanded():
    text = """
        #define N 4
        #define factor oops
        #define DO(x) _Pragma(#x)
        #pragma unroll N
        DO(unroll (N + 1)) x
        #pragma HLS unroll factor=N
    """
    assert [(token.kind, token.text) for token in run(text).tokens] == [
        ("pragma", "unroll 4"),
        ("pragma", "unroll (4 + 1)"),
        ("name", "x"),
        ("pragma", "HLS unroll factor=4"),
    ]


def test_defines_from_the_command_line():
    assert words(run("A B C F(2)", ["A", "B=x=1", "C=", "F(v)=v+v"])) == "1 x = 1 2 + 2"


def test_predefined_macros_depend_on_the_language():
    text = "__CUDA_ARCH__ __SYNTHESIS__ INT_MAX"
    assert words(run(text)) == "900 __SYNTHESIS__ 2147483647"
    assert words(run(text, cuda=False)) == "__CUDA_ARCH__ 1 2147483647"


def test_a_macro_counts_as_defined_once_its_header_is_included():
    guarded = "#ifndef FLT_MAX\n#define FLT_MAX 1e9\n#endif\nFLT_MAX"
    assert words(run(guarded)) == "1e9"
    assert words(run("#include <cfloat>\n" + guarded)) == words(run("FLT_MAX")) == "3.40282347e+38f"
    assert words(run("#ifndef __device__\n#define __device__\n#endif\n__device__")) == "__device__"


def test_ndebug_turns_assertions_off():
    assert "x" in words(run("assert(x)"))
    assert "x" not in words(run("assert(x)", ["NDEBUG"]))
    assert "x" not in words(run("#define NDEBUG\n#include <cassert>\nassert(x)"))


def test_the_host_sees_its_own_branch():
    stream = run("#if __CUDA_ARCH__ >= 200\n512\n#else\n256\n#endif")
    assert (stream.tokens[0].text, stream.host_tokens[0].text) == ("512", "256")


def test_a_missing_header_and_a_warning_directive_are_warnings():
    log = Log()
    stream = run('#include <any.h>\n#include "stdio.h"\n#include "my.h"\n#warning it\'s', log=log)
    assert stream.missing_headers == ("any.h", "my.h")
    assert [(w.id, w.loc.line) for w in log.warnings] == [
        ("missing-header", 1),
        ("missing-header", 3),
        ("warning-directive", 4),
    ]


def test_headers_are_sought_beside_their_user_and_then_in_the_include_folders(tmp_path):
    files = {
        "k.cu": '#define H <b.h>\n#include "sub\\A.h"\n#include "sub/../sub/a.h"\n#include H',
        "b.h": "wrong",
        "sub/a.h": '#pragma once\na\n#include "b.h"',
        "sub/b.h": "beside",
        "inc/b.h": "included",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert words(run_file(tmp_path / "k.cu", tmp_path / "inc")) == "a beside included"


def test_a_toolkit_is_not_read_even_if_it_is_on_the_path(tmp_path):
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda/cuda_runtime_api.h").write_text("theirs")
    (tmp_path / "k.cu").write_text("#include <cuda_runtime_api.h>\nours")
    assert words(run_file(tmp_path / "k.cu", tmp_path / "cuda")) == "ours"


@pytest.mark.parametrize(
    ("text", "id", "line"),
    [
        ("a\n/* b", "syntax", 2),
        ('R"(b', "syntax", 1),
        ("\n#if 1", "directive", 2),
        ("#endif", "directive", 1),
        ("#if 1\n#else\n#else\n#endif", "directive", 3),
        ("#if 1 +\n#endif", "directive", 1),
        ("#if 1.5\n#endif", "directive", 1),
        ("#if 1 / 0\n#endif", "directive", 1),
        ("#ifdef\n#endif", "directive", 1),
        ("#include", "directive", 1),
        ("#incude <x>", "directive", 1),
        ("_Pragma(1)", "directive", 1),
        ("#define 1", "macro", 1),
        ("#define F(a, a)", "macro", 1),
        ("#define F(a) a ##", "macro", 1),
        ("#define F(a)\nF(1, 2)", "macro", 2),
        ("#define F(a)\nF(1", "macro", 2),
        ("#define F(a) a\n" + "F(" * 200 + ")" * 200, "macro-limit", 2),
        ("#if " + "(" * 200, "macro-limit", 1),
        ("".join(f"#define A{i} A{i + 1}\n" for i in range(1100)) + "A0", "macro-limit", 1101),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_at_its_line(text, id, line):
    with pytest.raises(Refusal) as caught:
        run(text)
    assert (caught.value.diagnostic.id, caught.value.diagnostic.loc.line) == (id, line)


@pytest.mark.parametrize(
    "text",
    [
        "; " * 30_000,
        "".join(f"#define A{i} A{i + 1} A{i + 1}\n" for i in range(60)) + "A0",
        "#define J(a) a##a\n#define F(a) J(a)\n" + "F(" * 40 + "x" + ")" * 40,
        SHOW + "EXPANDED(" * 40 + '"x"' + ")" * 40,
    ],
    ids=["tokens", "doubling", "pasting", "quoting"],
)
def test_growth_is_limited(text, monkeypatch):
    monkeypatch.setattr(limits, "TOKENS", 20_000)
    with pytest.raises(Refusal, match="token-limit"):
        run(text)


def test_a_header_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "k.cu").write_text('#include "k.cu"')
    with pytest.raises(Refusal, match="include-limit"):
        run_file(tmp_path / "k.cu")


PIECES = [
    *"()#,\\'\"\n",
    "##",
    "...",
    "/*",
    "defined",
    "__VA_OPT__",
    "_Pragma",
    "\n#if ",
    "\n#define ",
]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(HARD_CASES), st.data())
def test_mangled_input_gives_tokens_or_a_placed_refusal(text, data):
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        inserted = data.draw(st.sampled_from(PIECES) | st.text(max_size=2))
        text = text[:start] + inserted + text[start + data.draw(st.integers(0, 3)) :]
    try:
        places = [token.loc for token in run(text).tokens]
    except Refusal as refusal:
        places = [refusal.diagnostic.loc]
    assert all(0 < place.line <= text.count("\n") + 1 for place in places)
