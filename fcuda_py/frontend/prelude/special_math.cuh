// Bessel functions, the scaled error function and vector norms. Vitis has none of them, so they
// are computed here, in double precision.
#pragma once
#include "more_math.cuh"
#include "special_series.cuh"

// Clenshaw's recurrence.
template <int N> __device__ double __fcuda_chebyshev(const double (&series)[N], double t)
{
    double sum = 0, earlier = 0;
    for (int k = N - 1; k > 0; k--) {
        double next = 2 * t * sum - earlier + series[k];
        earlier = sum;
        sum = next;
    }
    return t * sum - earlier + series[0];
}

// Hankel's form of J, or of Y if `Second`, for x of 8 or more. The phase is taken apart into sine
// and cosine, since x - pi / 4 would lose the digits of a large x.
template <int Order, bool Second> __device__ double __fcuda_bessel_far(double x)
{
    double t = 128 / (x * x) - 1, sine = sin(x), cosine = cos(x);
    double p = Order ? __fcuda_chebyshev(__fcuda_p1, t) : __fcuda_chebyshev(__fcuda_p0, t);
    double q = (Order ? __fcuda_chebyshev(__fcuda_q1, t) : __fcuda_chebyshev(__fcuda_q0, t)) / x;
    double in_phase = Order ? sine - cosine : sine + cosine;
    double in_quadrature = Order ? -sine - cosine : sine - cosine;
    double wave = Second ? p * in_quadrature + q * in_phase : p * in_phase - q * in_quadrature;
    return isinf(x) ? 0 : wave * (M_2_SQRTPI / 2) / sqrt(x);
}

__device__ double __fcuda_j0(double x)
{
    if (fabs(x) >= 8) return __fcuda_bessel_far<0, false>(fabs(x));
    return x == 0 ? 1 : __fcuda_chebyshev(__fcuda_j0_near, x * x / 32 - 1);
}

__device__ double __fcuda_j1(double x)
{
    if (fabs(x) >= 8) return copysign(1.0, x) * __fcuda_bessel_far<1, false>(fabs(x));
    return x * __fcuda_chebyshev(__fcuda_j1_near, x * x / 32 - 1);
}

__device__ double __fcuda_y0(double x)
{
    if (x >= 8) return __fcuda_bessel_far<0, true>(x);
    double t = x * x / 32 - 1, j0 = __fcuda_chebyshev(__fcuda_j0_near, t);
    return M_2_PI * j0 * log(x) + __fcuda_chebyshev(__fcuda_y0_near, t);
}

__device__ double __fcuda_y1(double x)
{
    if (x >= 8) return __fcuda_bessel_far<1, true>(x);
    double t = x * x / 32 - 1, j1 = x * __fcuda_chebyshev(__fcuda_j1_near, t);
    double y1 = M_2_PI * j1 * log(x) - M_2_PI / x + x * __fcuda_chebyshev(__fcuda_y1_near, t);
    return x == 0 ? -HUGE_VAL : y1;
}

// From orders 0 and 1 up to order n. That is stable for Y, and for J up to an order of x.
__device__ double __fcuda_bessel_upwards(int n, double x, double value, double next)
{
    for (int k = 1; k <= n; k++) {
        double after = isinf(next) ? next : 2.0 * k / x * next - value;
        value = next;
        next = after;
    }
    return value;
}

// Past an order of x, the ratio of each order to the one below comes from a continued fraction.
__device__ double __fcuda_jn(int n, double x)
{
    int rising = fabs(x) < n ? (int)fabs(x) : n;
    double value = __fcuda_bessel_upwards(rising, x, __fcuda_j0(x), __fcuda_j1(x)), ratio = 0;
    for (long long k = rising < n ? n + 16ll + (int)sqrt(160.0 * n) : 0; k > rising; k--) {
        ratio = x / (2.0 * k - x * ratio);
        value *= k <= n ? ratio : 1;
    }
    return n < 0 ? NAN : value;
}

__device__ double __fcuda_yn(int n, double x)
{ return n < 0 ? NAN : __fcuda_bessel_upwards(n, x, __fcuda_y0(x), __fcuda_y1(x)); }

// e^x comes in two halves, since it overflows before the result does.
template <int N> __device__ double __fcuda_modified_far(const double (&series)[N], double x)
{
    double half = exp(x / 2);
    return isinf(x) ? x : half * __fcuda_chebyshev(series, 16 / x - 1) / sqrt(x) * half;
}

__device__ double __fcuda_i0(double x)
{
    double size = fabs(x);
    if (size >= 8) return __fcuda_modified_far(__fcuda_i0_far, size);
    return x == 0 ? 1 : exp(size) * __fcuda_chebyshev(__fcuda_i0_near, size / 4 - 1);
}

__device__ double __fcuda_i1(double x)
{
    double size = fabs(x);
    if (size >= 8) return copysign(__fcuda_modified_far(__fcuda_i1_far, size), x);
    return x / (1 + size) * exp(size) * __fcuda_chebyshev(__fcuda_i1_near, size / 4 - 1);
}

// Below 0 it is 2 e^(x^2) - erfcx(-x), where the rounding of x^2 would be magnified.
__device__ double __fcuda_erfcx(double x)
{
    double size = fabs(x), square = x * x;
    double tail = __fcuda_chebyshev(__fcuda_erfcx_series, 1 - 8 / (size + 4)) / (size + 0.5);
    if (x < 0) return x < -27 ? HUGE_VAL : 2 * exp(square) * (1 + fma(x, x, -square)) - tail;
    return x == 0 ? 1 : tail;
}

DERIVED_MATH(j0, __fcuda_j0(x)) DERIVED_MATH(j1, __fcuda_j1(x))
DERIVED_MATH(y0, __fcuda_y0(x)) DERIVED_MATH(y1, __fcuda_y1(x))
DERIVED_MATH(cyl_bessel_i0, __fcuda_i0(x)) DERIVED_MATH(cyl_bessel_i1, __fcuda_i1(x))
DERIVED_MATH(erfcx, __fcuda_erfcx(x))

#define OF_AN_ORDER(name)                                                                         \
    __device__ float name##f(int n, float x) { return __fcuda_##name(n, x); }                     \
    __device__ float name(int n, float x) { return __fcuda_##name(n, x); }                        \
    template <class T> __device__ double name(int n, T x) { return __fcuda_##name(n, x); }

OF_AN_ORDER(jn) OF_AN_ORDER(yn)

template <class T> __device__ double __fcuda_norm(int count, const T *values)
{
    double length = 0;
    for (int k = 0; k < count; k++) length = hypot(length, (double)values[k]);
    return length;
}

__device__ float normf(int count, const float *values) { return __fcuda_norm(count, values); }
__device__ double norm(int count, const double *values) { return __fcuda_norm(count, values); }
__device__ float rnormf(int count, const float *values) { return 1 / __fcuda_norm(count, values); }
__device__ double rnorm(int count, const double *values) { return 1 / __fcuda_norm(count, values); }
