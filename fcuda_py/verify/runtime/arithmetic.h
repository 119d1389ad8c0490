// CUDA's integer and floating-point functions beyond the C library's.
#pragma once
#include <fenv.h>

namespace fcuda {

// `compute` under a rounding mode. It takes its operands as arguments, so g++ cannot fold it.
template <class Compute, class... T> auto rounded(int mode, Compute compute, T... operands) {
  hold(true);
  fesetround(mode);
  auto result = compute(operands...);
  fesetround(FE_TONEAREST);
  hold(false);
  return result;
}

// Far out, where the factors would leave the range, by the asymptotic series.
inline double scaled_erfc(long double x) {
  if (!(x > 50)) return expl(x * x) * erfcl(x);
  long double sum = 0, term = 1;
  for (int k = 0; k < 8; k++) sum += term, term *= -(k + 0.5L) / (x * x);
  return sum * M_2_SQRTPIl / (2 * x);
}

// By the power series, whose terms have one sign.
inline double modified_bessel(int order, long double x) {
  long double sum = 0, term = order ? x / 2 : 1;
  for (int k = 1; k < 1000 && sum + term != sum; k++) sum += term, term *= x * x / (4 * k * (k + order));
  return x == x ? sum : x;
}

// By bisection, for a function that falls from `most` to `least`.
inline double inverse(long double (*function)(long double), double value, double least, double most) {
  if (!(value > least && value < most)) return value == least ? HUGE_VAL : value == most ? -HUGE_VAL : NAN;
  long double low = -32, high = 32;
  for (int step = 0; step < 128; step++) (function((low + high) / 2) > value ? low : high) = (low + high) / 2;
  return high;
}

}  // namespace fcuda

#define FCUDA_MIN_MAX(A, B, R)                                         \
  FCUDA_API constexpr R min(A a, B b) { return (R)b < (R)a ? (R)b : (R)a; } \
  FCUDA_API constexpr R max(A a, B b) { return (R)a < (R)b ? (R)b : (R)a; }
#define FCUDA_INTEGER_MIN_MAX(T)                                                    \
  FCUDA_MIN_MAX(T, T, T) FCUDA_MIN_MAX(unsigned T, unsigned T, unsigned T)          \
  FCUDA_MIN_MAX(T, unsigned T, unsigned T) FCUDA_MIN_MAX(unsigned T, T, unsigned T)
FCUDA_INTEGER_MIN_MAX(int) FCUDA_INTEGER_MIN_MAX(long) FCUDA_INTEGER_MIN_MAX(long long)
#define FCUDA_FLOAT_MIN_MAX(A, B)                    \
  FCUDA_API auto min(A a, B b) { return fmin(a, b); } \
  FCUDA_API auto max(A a, B b) { return fmax(a, b); }
FCUDA_FLOAT_MIN_MAX(float, float) FCUDA_FLOAT_MIN_MAX(double, double)
FCUDA_FLOAT_MIN_MAX(float, double) FCUDA_FLOAT_MIN_MAX(double, float)
#define FCUDA_NAMED_MIN_MAX(prefix, T)                        \
  FCUDA_API T prefix##min(T a, T b) { return b < a ? b : a; } \
  FCUDA_API T prefix##max(T a, T b) { return a < b ? b : a; }
FCUDA_NAMED_MIN_MAX(u, unsigned) FCUDA_NAMED_MIN_MAX(ll, long long) FCUDA_NAMED_MIN_MAX(ull, unsigned long long)

// Integers

FCUDA_API int __popc(unsigned x) { return __builtin_popcount(x); }
FCUDA_API int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
FCUDA_API int __clz(int x) { return x ? __builtin_clz(x) : 32; }
FCUDA_API int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
FCUDA_API int __ffs(int x) { return __builtin_ffs(x); }
FCUDA_API int __ffsll(long long x) { return __builtin_ffsll(x); }
FCUDA_API unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; i++) reversed |= (x >> i & 1) << (63 - i);
  return reversed;
}
FCUDA_API unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
FCUDA_API int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
FCUDA_API unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
FCUDA_API int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
FCUDA_API unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
FCUDA_API long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
FCUDA_API unsigned long long __umul64hi(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }
FCUDA_API unsigned __sad(int a, int b, unsigned c) { return c + max(a, b) - min(a, b); }
FCUDA_API unsigned __usad(unsigned a, unsigned b, unsigned c) { return c + max(a, b) - min(a, b); }
FCUDA_API int __hadd(int a, int b) { return (int64_t(a) + b) >> 1; }
FCUDA_API int __rhadd(int a, int b) { return (int64_t(a) + b + 1) >> 1; }
FCUDA_API unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t(a) + b) >> 1; }
FCUDA_API unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t(a) + b + 1) >> 1; }
FCUDA_API unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) {
  return (uint64_t(high) << 32 | low) << min(n, 32u) >> 32;
}
FCUDA_API unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) {
  return (uint64_t(high) << 32 | low) >> min(n, 32u);
}
FCUDA_API unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __funnelshift_lc(low, high, n & 31); }
FCUDA_API unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, n & 31); }
FCUDA_API unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= ((uint64_t(high) << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
FCUDA_API unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (!offset) return mask >> base & 1 ? base : ~0u;
  for (int step = offset < 0 ? -1 : 1; base < 32; base += step)
    if (mask >> base & 1 && !(offset -= step)) return base;
  return ~0u;
}

// Conversions

#define FCUDA_BITS(name, From, To) FCUDA_API To name(From x) { return fcuda::bits_as<To>(x); }
FCUDA_BITS(__float_as_int, float, int) FCUDA_BITS(__int_as_float, int, float)
FCUDA_BITS(__float_as_uint, float, unsigned) FCUDA_BITS(__uint_as_float, unsigned, float)
FCUDA_BITS(__double_as_longlong, double, long long) FCUDA_BITS(__longlong_as_double, long long, double)
FCUDA_API int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
FCUDA_API int __double2loint(double x) { return __double_as_longlong(x); }
FCUDA_API double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }

#define FCUDA_EACH_ROUNDING(define, ...)                                                       \
  define(rn, FE_TONEAREST, rintl, __VA_ARGS__) define(rz, FE_TOWARDZERO, truncl, __VA_ARGS__)  \
  define(rd, FE_DOWNWARD, floorl, __VA_ARGS__) define(ru, FE_UPWARD, ceill, __VA_ARGS__)
#define FCUDA_TO_INTEGER(suffix, mode, whole, name, From, To) \
  FCUDA_API To name##_##suffix(From x) { return x == x ? fcuda::saturated<To>(whole(x)) : fcuda::from_nan<To, From>(); }
#define FCUDA_ROUNDED(suffix, mode, whole, name, parameters, result, ...)             \
  FCUDA_API auto name##_##suffix parameters {                                         \
    return fcuda::rounded(mode, [] parameters { return result; }, __VA_ARGS__);       \
  }
#define FCUDA_CONVERSIONS(Real, name, Integer)                            \
  FCUDA_EACH_ROUNDING(FCUDA_TO_INTEGER, __##Real##2##name, Real, Integer) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##name##2##Real, (Integer x), Real(x), x)
#define FCUDA_REAL(Real, letter)                                                    \
  FCUDA_CONVERSIONS(Real, int, int) FCUDA_CONVERSIONS(Real, uint, unsigned)         \
  FCUDA_CONVERSIONS(Real, ll, long long) FCUDA_CONVERSIONS(Real, ull, unsigned long long) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##add, (Real a, Real b), a + b, a, b) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##sub, (Real a, Real b), a - b, a, b) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##mul, (Real a, Real b), a * b, a, b) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##div, (Real a, Real b), a / b, a, b) \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##rcp, (Real a), 1 / a, a)            \
  FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __##letter##sqrt, (Real a), sqrt(a), a)
FCUDA_REAL(float, f) FCUDA_REAL(double, d)
FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __double2float, (double x), float(x), x)
FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __fmaf, (float a, float b, float c), fmaf(a, b, c), a, b, c)
FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __fmaf_ieee, (float a, float b, float c), fmaf(a, b, c), a, b, c)
FCUDA_EACH_ROUNDING(FCUDA_ROUNDED, __fma, (double a, double b, double c), fma(a, b, c), a, b, c)

// Real functions. The fast ones are computed as well as the slow ones.

#define FCUDA_FUNCTION(name, result)                                 \
  FCUDA_API double name(double x) { return result; }                 \
  FCUDA_API float name(float x) { return name(double(x)); }          \
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>> \
  double name(T x) { return name(double(x)); }                       \
  FCUDA_API float name##f(float x) { return name(double(x)); }
FCUDA_FUNCTION(rsqrt, 1 / sqrt(x))
FCUDA_FUNCTION(rcbrt, 1 / cbrt(x))
FCUDA_FUNCTION(sinpi, sinl(M_PIl * fmod(x, 2)))
FCUDA_FUNCTION(cospi, cosl(M_PIl * fmod(x, 2)))
FCUDA_FUNCTION(normcdf, erfc(-x * M_SQRT1_2) / 2)
FCUDA_FUNCTION(erfcx, fcuda::scaled_erfc(x))
FCUDA_FUNCTION(cyl_bessel_i0, fcuda::modified_bessel(0, x))
FCUDA_FUNCTION(cyl_bessel_i1, fcuda::modified_bessel(1, x))
FCUDA_FUNCTION(erfcinv, fcuda::inverse(erfcl, x, 0, 2))
FCUDA_FUNCTION(erfinv, fcuda::inverse([](long double y) { return -erfl(y); }, -x, -1, 1))
FCUDA_FUNCTION(normcdfinv, -M_SQRT2 * erfcinv(2 * x))
#define FCUDA_NORMS(T, f)                                                                             \
  FCUDA_API T norm4d##f(T x, T y, T z, T w) { return hypotl(hypotl(x, y), hypotl(z, w)); }            \
  FCUDA_API T norm3d##f(T x, T y, T z) { return norm4d##f(x, y, z, 0); }                              \
  FCUDA_API T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }                    \
  FCUDA_API T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                            \
  FCUDA_API T rhypot##f(T x, T y) { return 1 / hypotl(x, y); }                                        \
  FCUDA_API T fdivide##f(T a, T b) { return a / b; }
FCUDA_NORMS(float, f) FCUDA_NORMS(double, )
FCUDA_API void sincos(float x, float *s, float *c) { *s = sinf(x), *c = cosf(x); }
FCUDA_API void sincospi(double x, double *s, double *c) { *s = sinpi(x), *c = cospi(x); }
FCUDA_API void sincospif(float x, float *s, float *c) { *s = sinpif(x), *c = cospif(x); }
FCUDA_API void sincospi(float x, float *s, float *c) { sincospif(x, s, c); }
FCUDA_API float exp10(float x) { return exp10f(x); }
FCUDA_API float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
FCUDA_API float __fdividef(float a, float b) { return a / b; }
FCUDA_API float __frsqrt_rn(float x) { return rsqrtf(x); }

// These take the place of the C library's, whose conversions do not clamp, whose orders may be
// negative, and whose quotients may have more than three bits.
#define FCUDA_CLAMPING(Integer, name, whole)                                                \
  extern "C" Integer name(double x) noexcept { return fcuda::converted<Integer>(whole(x)); } \
  extern "C" Integer name##f(float x) noexcept { return fcuda::converted<Integer>(whole(x)); }
FCUDA_CLAMPING(long, lrint, rint) FCUDA_CLAMPING(long long, llrint, rint)
FCUDA_CLAMPING(long, lround, round) FCUDA_CLAMPING(long long, llround, round)
#define FCUDA_AS_ON_A_GPU(T, f)                                                \
  extern "C" T jn##f(int n, T x) noexcept { return n < 0 ? NAN : jnl(n, x); }  \
  extern "C" T yn##f(int n, T x) noexcept { return n < 0 ? NAN : ynl(n, x); }  \
  extern "C" T remquo##f(T x, T y, int *quotient) noexcept {                   \
    int bits = 0;                                                              \
    T rest = remquol(x, y, &bits);                                             \
    *quotient = bits % 8;                                                      \
    return rest;                                                               \
  }
FCUDA_AS_ON_A_GPU(float, f) FCUDA_AS_ON_A_GPU(double, )

// The C library declares these names, but does not define them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

// The C library's may return any number for "yes".
#define __isinf(x) int(isinf(double(x)))
#define __isinff(x) int(isinf(float(x)))
#define __isnan(x) int(isnan(double(x)))
#define __isnanf(x) int(isnan(float(x)))
#define __signbit(x) int(signbit(double(x)))
#define __signbitf(x) int(signbit(float(x)))

#define FCUDA_CONSTANT(name, value)          \
  constexpr double CUDART_##name = value;    \
  constexpr float CUDART_##name##_F = value;
FCUDA_CONSTANT(INF, HUGE_VAL) FCUDA_CONSTANT(NAN, NAN) FCUDA_CONSTANT(ZERO, 0) FCUDA_CONSTANT(ONE, 1)
FCUDA_CONSTANT(NEG_ZERO, -0.0) FCUDA_CONSTANT(THIRD, 1.0 / 3) FCUDA_CONSTANT(PI, M_PI)
FCUDA_CONSTANT(PIO2, M_PI_2) FCUDA_CONSTANT(PIO4, M_PI_4) FCUDA_CONSTANT(2_OVER_PI, M_2_PI)
FCUDA_CONSTANT(SQRT_TWO, M_SQRT2) FCUDA_CONSTANT(SQRT_HALF, M_SQRT1_2) FCUDA_CONSTANT(L2E, M_LOG2E)
FCUDA_CONSTANT(LN2, M_LN2) FCUDA_CONSTANT(LNT, M_LN10) FCUDA_CONSTANT(LGE, M_LOG10E)
FCUDA_CONSTANT(L2T, M_LN10 / M_LN2) FCUDA_CONSTANT(LG2, M_LN2 / M_LN10) FCUDA_CONSTANT(3PIO4, 3 * M_PI_4)
FCUDA_CONSTANT(SQRT_2OPI, M_2_SQRTPIl * M_SQRT1_2l) FCUDA_CONSTANT(SQRT_2_OVER_PI, CUDART_SQRT_2OPI)
FCUDA_CONSTANT(SQRT_2PI, 2 * M_SQRT2l / M_2_SQRTPIl) FCUDA_CONSTANT(LNPI, __builtin_logl(M_PIl))
constexpr float CUDART_MAX_NORMAL_F = FLT_MAX, CUDART_MIN_DENORM_F = FLT_TRUE_MIN;
