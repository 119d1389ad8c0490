"""The math functions that the prelude computes itself, held to mpmath."""

import math

import mpmath
import numpy as np
from support import kernel

SIZES = [1e-30, 1e-3, 0.5, 1, 2.3, 4.7, 7.99, 8, 11.3, 19.5, 26.5, 47, 300.25, 712, 1e6, 3e15]
SPECIAL = [0, math.inf, -math.inf, math.nan]
X = np.array([*SIZES, *(-size for size in SIZES), *SPECIAL])
INF, NAN = math.inf, math.nan


def second_kind(order):
    return lambda x: mpmath.bessely(order, x) if x > 0 else NAN


# By call: its exact value, and what it gives for the special arguments.
FUNCTIONS = {
    "j0(v)": (lambda x: mpmath.besselj(0, x), [1, 0, 0]),
    "j1(v)": (lambda x: mpmath.besselj(1, x), [0, 0, 0]),
    "jn(5, v)": (lambda x: mpmath.besselj(5, x), [0, 0, 0]),
    "jn(48, v)": (lambda x: mpmath.besselj(48, x), [0, 0, 0]),
    "y0(v)": (second_kind(0), [-INF, 0, NAN]),
    "y1(v)": (second_kind(1), [-INF, 0, NAN]),
    "yn(12, v)": (second_kind(12), [-INF, 0, NAN]),
    "cyl_bessel_i0(v)": (lambda x: mpmath.besseli(0, x), [1, INF, INF]),
    "cyl_bessel_i1(v)": (lambda x: mpmath.besseli(1, x), [0, INF, -INF]),
    "erfcx(v)": (lambda x: mpmath.exp(x * x) * mpmath.erfc(x), [1, 0, INF]),
}


def test_special_functions_are_right_to_a_doubles_precision(launch):
    stores = "".join(f"y[{k * len(X)} + t] = {call};" for k, call in enumerate(FUNCTIONS))
    source = kernel(f"double v = x[t]; {stores}", "const double *x, double *y")
    buffers = {"x": X, "y": np.zeros((len(FUNCTIONS), len(X)))}
    results = launch(source, buffers, block=len(X))["y"]
    for (call, (exact, special)), found in zip(FUNCTIONS.items(), results, strict=True):
        with mpmath.workdps(60):
            expected = [float(exact(mpmath.mpf(x))) for x in X[: -len(SPECIAL)]]
        expected += [*special, NAN]
        np.testing.assert_allclose(found, expected, rtol=2e-14, atol=0, err_msg=call)


def test_the_float_versions_and_the_rest_of_the_library(launch):
    calls = {
        "j0f(2.5f)": mpmath.besselj(0, 2.5),
        "ynf(2, 9.5f)": mpmath.bessely(2, 9.5),
        "erfcxf(30.f)": mpmath.exp(900) * mpmath.erfc(30),
        "sizeof(j1(1.f)) + sizeof(j1(1)) * 10": 84,
        "jnf(-1, 1.f)": NAN,
        "remquof(29.f, -3.f, &q)": -1,
        "q": -2,
        "remquo(-7.5, 3.0, &q)": -1.5,
        "q + 0": -2,
        "scalblnf(3.f, 4) + scalblnf(1.f, -(1l << 40))": 48,
        "normf(3, sides) + rnormf(2, sides)": 13.2,
        "fpclassify(1e-40f) + 10 * isunordered(NAN, 1) + 100 * isgreater(NAN, 1)": 13,
    }
    stores = "".join(f"y[{k}] = {call};" for k, call in enumerate(calls))
    source = kernel(f"int q; float sides[] = {{3, 4, 12}}; {stores}", "float *y")
    found = launch(source, {"y": np.zeros(len(calls), np.float32)}, block=1)["y"]
    np.testing.assert_allclose(found, [float(value) for value in calls.values()], rtol=2e-7)
