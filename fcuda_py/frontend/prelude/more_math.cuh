// The rest of C's math library, and what CUDA adds to it.
#pragma once
#include "math.cuh"

C_MATH_1(expm1) C_MATH_1(log1p) C_MATH_1(logb) C_MATH_1(cbrt) C_MATH_1(erf) C_MATH_1(erfc)
C_MATH_1(lgamma) C_MATH_1(tgamma) C_MATH_1(rint) C_MATH_1(nearbyint)
C_MATH_2(hypot) C_MATH_2(remainder) C_MATH_2(fdim) C_MATH_2(nextafter)

extern "C" __device__ double fcuda_sinpi(double);
extern "C" __device__ double fcuda_cospi(double);
extern "C" __device__ double fcuda_erfinv(double);
extern "C" __device__ double fcuda_erfcinv(double);

DERIVED_MATH(exp10, pow((T)10, x))
DERIVED_MATH(rcbrt, 1 / cbrt(x))
DERIVED_MATH(sinpi, fcuda_sinpi(x))
DERIVED_MATH(cospi, fcuda_cospi(x))
DERIVED_MATH(erfinv, fcuda_erfinv(x))
DERIVED_MATH(erfcinv, fcuda_erfcinv(x))
DERIVED_MATH(normcdf, erfc(x * -0.7071067811865476) / 2)
DERIVED_MATH(normcdfinv, fcuda_erfcinv(2.0 * x) * -1.4142135623730951)

#define TO_INTEGER(Result, name)                                                                  \
    extern "C" __device__ Result name##f(float);                                                  \
    extern "C" __device__ Result name(double);                                                    \
    __device__ Result name(float x) { return name##f(x); }                                        \
    IN_STD(name)

TO_INTEGER(long, lrint) TO_INTEGER(long, lround) TO_INTEGER(int, ilogb)
TO_INTEGER(long long, llrint) TO_INTEGER(long long, llround)

extern "C" __device__ float ldexpf(float, int);
extern "C" __device__ double ldexp(double, int);
__device__ float ldexp(float x, int exponent) { return ldexpf(x, exponent); }
template <class T> __device__ double ldexp(T x, int exponent) { return ldexp((double)x, exponent); }
IN_STD(ldexp)

#define CLASSIFY(T, smallest, Bits)                                                               \
    __device__ bool isnan(T x) { return x != x; }                                                 \
    __device__ bool isinf(T x) { return fabs(x) == (T)INFINITY; }                                 \
    __device__ bool isfinite(T x) { return fabs(x) < (T)INFINITY; }                               \
    __device__ bool isnormal(T x) { return isfinite(x) && fabs(x) >= smallest; }                  \
    __device__ int fpclassify(T x)                                                                \
    {                                                                                             \
        return isnormal(x) ? FP_NORMAL : x == 0 ? FP_ZERO : isfinite(x) ? FP_SUBNORMAL            \
            : isinf(x) ? FP_INFINITE : FP_NAN;                                                    \
    }                                                                                             \
    __device__ bool signbit(T x) { return __builtin_bit_cast(Bits, x) < 0; }

CLASSIFY(float, FLT_MIN, int)
CLASSIFY(double, DBL_MIN, long long)
template <class T> __device__ bool isnan(T x) { return isnan((double)x); }
template <class T> __device__ bool isinf(T x) { return isinf((double)x); }
template <class T> __device__ bool isfinite(T x) { return isfinite((double)x); }

// `f` is the suffix of the float version, or nothing.
#define WITH_SUFFIX(T, f)                                                                         \
    __device__ int __isnan##f(T x) { return isnan(x); }                                           \
    __device__ int __isinf##f(T x) { return isinf(x); }                                           \
    __device__ int __finite##f(T x) { return isfinite(x); }                                       \
    __device__ int __signbit##f(T x) { return signbit(x); }                                       \
    __device__ T nan##f(const char *) { return NAN; }                                             \
    __device__ T fdivide##f(T x, T y) { return x / y; }                                           \
    __device__ T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                  \
    __device__ T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                       \
    __device__ T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }        \
    __device__ T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                     \
    __device__ T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }             \
    WITH_POINTERS(T, f)

#define WITH_POINTERS(T, f)                                                                       \
    __device__ T scalbn##f(T x, int exponent) { return ldexp(x, exponent); }                      \
    __device__ T scalbln##f(T x, long exponent)                                                   \
    { return ldexp(x, (int)__fcuda_max(-4096l, __fcuda_min(exponent, 4096l))); }                  \
    __device__ T remquo##f(T x, T y, int *quotient) /* of which three bits are kept */            \
    {                                                                                             \
        T step = fabs(y), eighths = fmod(fabs(x), 8 * step), rest = remainder(eighths, step);     \
        int bits = rest == rest ? (int)rint(eighths / step - rest / step) & 7 : 0;                \
        *quotient = signbit(x) == signbit(y) ? bits : -bits;                                      \
        return signbit(x) ? -rest : rest;                                                         \
    }                                                                                             \
    __device__ void sincos##f(T x, T *sine, T *cosine) { *sine = sin(x); *cosine = cos(x); }      \
    __device__ void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi(x); *cosine = cospi(x); }\
    __device__ T modf##f(T x, T *whole)                                                           \
    {                                                                                             \
        *whole = trunc(x);                                                                        \
        return copysign(isinf(x) ? 0 : x - trunc(x), x);                                          \
    }                                                                                             \
    __device__ T frexp##f(T x, int *exponent)                                                     \
    {                                                                                             \
        int power = x != 0 && isfinite(x) ? ilogb(x) + 1 : 0;                                     \
        *exponent = power;                                                                        \
        return ldexp(x, -power);                                                                  \
    }

WITH_SUFFIX(float, f)
WITH_SUFFIX(double, )
WITH_POINTERS(float, )

#define COMPARISON(name, formula)                                                                 \
    template <class X, class Y> __device__ bool name(X x, Y y) { return formula; }                \
    namespace std { using ::name; }

COMPARISON(isgreater, x > y) COMPARISON(isgreaterequal, x >= y)
COMPARISON(isless, x < y) COMPARISON(islessequal, x <= y)
COMPARISON(islessgreater, x < y || x > y) COMPARISON(isunordered, x != x || y != y)

IN_STD(scalbln) IN_STD(remquo) IN_STD(scalbn) IN_STD(modf) IN_STD(frexp) IN_STD(nan)
namespace std {
using ::isnan; using ::isinf; using ::isfinite; using ::isnormal; using ::signbit; using ::fpclassify;
}
