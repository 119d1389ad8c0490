"""The functions that designs carry, built as plain C and held to exact arithmetic."""

import ctypes
import math
import random
import re
import subprocess
from fractions import Fraction
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

import fcuda_py.backend

TEXT = (Path(fcuda_py.backend.__file__).parent / "helpers.h").read_text()
C_TYPES = {
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "unsigned short": ctypes.c_ushort,
    "long long": ctypes.c_longlong,
    "unsigned long long": ctypes.c_ulonglong,
}
# Digits, the least exponent of a normal number, and the power of two that overflows.
HALF, BRAIN, SINGLE, DOUBLE = (11, -14, 16), (8, -126, 128), (24, -126, 128), (53, -1022, 1024)


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    path = tmp_path_factory.mktemp("helpers") / "helpers.so"
    command = ["gcc", "-xc", "-std=c99", "-shared", "-fPIC", "-ffp-contract=off", "-", "-lm"]
    source = "#include <math.h>\n" + TEXT.replace("static inline ", "")
    subprocess.run([*command, "-o", path], input=source, text=True, check=True)
    library = ctypes.CDLL(path)
    for result, name, parameters in re.findall(r"static inline (.+) (fcuda_\w+)\((.*)\)", TEXT):
        function = getattr(library, name)
        function.restype = C_TYPES[result]
        function.argtypes = [C_TYPES[item.rpartition(" ")[0]] for item in parameters.split(", ")]
    return library


@pytest.fixture
def rng():
    return random.Random(1)


def rounded(value, kind, to_integer=round):
    digits, least, beyond = kind
    value = Fraction(value)
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, least) - digits + 1)
    result = to_integer(value / step) * step
    return float(result) if abs(result) < 2**beyond else math.inf * (1 if value > 0 else -1)


def words(rng, bits):
    edges = [0, 1, (1 << bits) - 1, 1 << bits - 1]
    return edges + [rng.getrandbits(bits) >> rng.randrange(bits) for _ in range(500)]


def test_bit_counting(c, rng):
    for x in words(rng, 32):
        assert c.fcuda_popc(x) == x.bit_count()
        assert c.fcuda_clz(x) == 32 - x.bit_length()
        assert c.fcuda_brev(x) == int(f"{x:032b}"[::-1], 2)
        ones = [bit for bit in range(32) if x >> bit & 1]
        y, base, n = rng.getrandbits(32), rng.randrange(32), rng.randrange(1, 9)
        assert c.fcuda_pack_bits(y, x) == sum((y >> bit & 1) << i for i, bit in enumerate(ones))
        nowhere = [2**32 - 1] * n
        assert c.fcuda_fns(x, base, n) == ([b for b in ones if b >= base] + nowhere)[n - 1]
        assert c.fcuda_fns(x, base, -n) == ([b for b in ones[::-1] if b <= base] + nowhere)[n - 1]


def test_wide_integers(c, rng):
    for x, y in zip(words(rng, 64), reversed(words(rng, 64)), strict=True):
        assert c.fcuda_umul64hi(x, y) == x * y >> 64
        assert c.fcuda_clz64(x) == 64 - x.bit_length()
        for away, direction in enumerate((math.floor, math.ceil)):
            assert c.fcuda_u64_to_f32(x, away) == rounded(x, SINGLE, direction)
            assert c.fcuda_u64_to_f64(x, away) == rounded(x, DOUBLE, direction)


@pytest.mark.parametrize("source", ["f32", "f64"])
@pytest.mark.parametrize("target", ["i32", "u32", "i64", "u64"])
def test_conversions_to_integers_saturate(c, source, target):
    limits = np.iinfo(target.replace("i", "int").replace("u", "uint"))
    convert = getattr(c, f"fcuda_{source}_to_{target}")
    for x in (0.5, 1.75, 2.0**31 - 128, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 2.0**100):
        assert [convert(x), convert(-x)] == [min(int(x), limits.max), max(int(-x), limits.min)]


def test_directed_rounding_to_float(c, rng):
    for _ in range(500):
        x = rng.uniform(-1, 1) * 2.0 ** rng.randrange(-152, 127)
        assert c.fcuda_f64_to_f32_rz(x) == rounded(x, SINGLE, math.trunc)
        assert c.fcuda_f64_to_f32_ru(x) == rounded(x, SINGLE, math.ceil)
        assert c.fcuda_f64_to_f32_rd(x) == rounded(x, SINGLE, math.floor)
    assert (c.fcuda_f64_to_f32_rz(1e300), c.fcuda_f64_to_f32_ru(1e300)) == (
        np.finfo("float32").max,
        math.inf,
    )


def test_every_half_and_every_tie_between_halves(c):
    bits = np.arange(0x7C01, dtype=np.uint16)
    values = bits.view(np.float16).astype(np.float32)
    assert [c.fcuda_f16_to_f32(b | 0x8000) for b in bits.tolist()] == (-values).tolist()
    ties = np.append((values[:-2] + values[1:-1]) / 2, np.float32(65520))
    near = np.concatenate([values, ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    with np.errstate(over="ignore"):
        expected = near.astype(np.float16).view(np.uint16)
    assert [c.fcuda_f32_to_f16(x) for x in near.tolist()] == expected.tolist()
    assert [c.fcuda_f32_to_f16_rz(x) for x in ties.tolist()] == bits[:-1].tolist()
    assert math.isnan(c.fcuda_f16_to_f32(c.fcuda_f32_to_f16(math.nan)))


@pytest.mark.parametrize(
    ("name", "kind", "infinite"), [("f16", HALF, 0x7C00), ("bf16", BRAIN, 0x7F80)]
)
def test_a_narrow_fma_rounds_once(c, rng, name, kind, infinite):
    widen, fma = getattr(c, f"fcuda_{name}_to_f32"), getattr(c, f"fcuda_fma_{name}")
    for turn in range(3000):
        x, y, z = (widen(rng.randrange(infinite) | rng.getrandbits(1) << 15) for _ in range(3))
        if turn % 2:  # often a tie, which the tiny addend must break
            y, z = 1.5, math.copysign(widen(1), z)
        assert widen(fma(x, y, z)) == rounded(Fraction(x) * Fraction(y) + Fraction(z), kind)


def test_special_functions(c, rng):
    for x in [rng.uniform(-9, 9) for _ in range(200)]:
        assert c.fcuda_sinpi(x) == pytest.approx(math.sin(math.pi * x), abs=1e-14)
        assert c.fcuda_cospi(x) == pytest.approx(math.cos(math.pi * x), abs=1e-14)
    assert [c.fcuda_sinpi(1e15), c.fcuda_cospi(2.5), c.fcuda_cospi(-3)] == [0, 0, -1]
    for y in [1e-300, 1e-20, 1e-8, 0.999999, *(rng.uniform(-1, 1) for _ in range(200))]:
        assert math.erf(c.fcuda_erfinv(y)) == pytest.approx(y, rel=1e-14, abs=0)
        expected = -NormalDist().inv_cdf(abs(y) / 2) / math.sqrt(2)
        assert c.fcuda_erfcinv(abs(y)) == pytest.approx(expected, rel=1e-9)
    assert [c.fcuda_erfinv(-1), c.fcuda_erfinv(0), c.fcuda_erfcinv(0)] == [-math.inf, 0, math.inf]
