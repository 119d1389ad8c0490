"""`__int128`, held to Python's integers."""

import numpy as np
import pytest
from support import kernel, translate

from fcuda_py.ir.diagnostics import Refusal

EDGES = [1, 7, 2**63, 2**64 - 1, 2**64, 2**100 + 2**76 + 1, 2**127 - 1, 2**127, 3**80, 2**128 - 5]
PAIRS = [(a, b) for a in [0, *EDGES] for b in EDGES]


def signed(value, bits=128):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def single(value):
    """Rounded once, to 24 bits."""
    step = 2 ** max(abs(value).bit_length() - 24, 0)
    whole, rest = divmod(value, step)
    return (whole + (2 * rest + whole % 2 > step)) * step


# `a` and `b` are unsigned, `p` and `q` the same bits with a sign, and `n` is below 128.
EXPRESSIONS = {
    "a + b": lambda a, b, p, q, n: a + b,
    "a - b * 3": lambda a, b, p, q, n: a - b * 3,
    "p * q": lambda a, b, p, q, n: p * q,
    "a / b ^ a % b": lambda a, b, p, q, n: a // b ^ a % b,
    "p / q ^ p % q": lambda a, b, p, q, n: quotient(p, q) ^ p - q * quotient(p, q),
    "(a << n) + (b >> n) + (p >> n)": lambda a, b, p, q, n: (a << n) + (b >> n) + (p >> n),
    "(~a & b) | -p": lambda a, b, p, q, n: ~a & b | -p,
    "(a < b) + 2 * (p < q) + 4 * (p >= b) + 8 * (p < -1) + 16 * !a + 32 * (a == b)": (
        lambda a, b, p, q, n: (
            (a < b) + 2 * (p < q) + 4 * (a >= b) + 8 * (p < -1) + 16 * (not a) + 32 * (a == b)
        )
    ),
    "(int)a + (unsigned __int128)(unsigned short)b": lambda a, b, *_: signed(a, 32) + b % 2**16,
    "n & 1 ? a : -1": lambda a, b, p, q, n: a if n & 1 else -1,
    "(unsigned __int128)(double)(a / 2)": lambda a, *_: int(float(a // 2)),
    "(__int128_t)((float)p * 0.5)": lambda a, b, p, q, n: quotient(single(p), 2),
    "compound(a, b)": lambda a, b, *_: (a + 1 << 3) - b + (1000 // b) - 1,
    "BIG + table[a & 1]": lambda a, *_: 2**100 * 3 + [5, -6][a & 1],
}
HELPERS = """
typedef unsigned __int128 u128;
constexpr u128 BIG = ((u128)1 << 100) * 3;
static_assert(sizeof(u128) == 16 && alignof(__int128) == 16 && BIG > ~0ull);
static_assert(std::numeric_limits<u128>::max() / 2 == std::numeric_limits<__int128>::max());
static_assert(std::is_same_v<std::make_unsigned_t<__int128>, u128> && !std::is_class_v<u128>);
const __int128 table[2] = {5, -6};
__device__ u128 compound(u128 a, const u128 &b)
{
    unsigned small = 1000;
    small /= b;
    ++a <<= 3;
    a -= b;
    a--;
    return a + small;
}
"""


def as_words(values):
    return np.array([divmod(value % 2**128, 2**64)[::-1] for value in values], np.uint64)


def test_arithmetic_and_conversions(launch):
    count = len(PAIRS)
    setup = "u128 a = x[2 * t], b = x[2 * t + 1]; __int128 p = a, q = b; int n = t * 7 % 128;"
    stores = "".join(f"y[{k * count} + t] = {text};" for k, text in enumerate(EXPRESSIONS))
    buffers = {"x": as_words(sum(PAIRS, ())), "y": as_words([0] * count * len(EXPRESSIONS))}
    source = HELPERS + kernel(setup + stores, "const u128 *x, u128 *y")
    results = launch(source, buffers, block=count)["y"].reshape(len(EXPRESSIONS), count, 2)
    for (text, exact), found in zip(EXPRESSIONS.items(), results, strict=True):
        given = [(a, b, signed(a), signed(b), t * 7 % 128) for t, (a, b) in enumerate(PAIRS)]
        np.testing.assert_array_equal(found, as_words(exact(*each) for each in given), text)


def test_a_float_out_of_range_is_clamped(launch):
    source = kernel("y[t] = x[t]; y[4 + t] = (__uint128_t)x[t];", "const double *x, __int128 *y")
    buffers = {"x": np.array([1e39, -1e39, -2.5, np.nan]), "y": as_words([0] * 8)}
    expected = [2**127 - 1, 2**127, -2, 2**127, 2**128 - 1, 0, 0, 2**127]
    np.testing.assert_array_equal(launch(source, buffers, block=4)["y"], as_words(expected))


def test_a_switch_does_not_drop_the_upper_half():
    with pytest.raises(Refusal, match="at most 64 bits"):
        translate(kernel("switch ((__int128)n << 64) { case 0: *y = 1; }"), level=0)
