// __half and __nv_bfloat16. Every operation is computed in long double and rounded once.
#pragma once
#include "vectors.h"

namespace fcuda {

template <int ExponentBits> struct Raw {
  unsigned short x;
};
template <class H> struct alignas(4) RawPair {
  unsigned short x, y;
};

template <int ExponentBits> struct Half {
  static constexpr int FRACTION = 15 - ExponentBits, BIAS = (1 << (ExponentBits - 1)) - 1;
  static constexpr int INFINITE = 0x7fff >> FRACTION << FRACTION;
  unsigned short bits;

  Half() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Half(T value) : bits(encode(value, rintl)) {
    if (std::is_same_v<T, double> && value != value) bits = INFINITE | 1 << (FRACTION - 1);  // another NaN
  }
  Half(Raw<ExponentBits> raw) : bits(raw.x) {}
  template <class T> Half(Operand<T> operand) : Half(operand.value) {}
  template <int Other> explicit Half(Half<Other> other) : Half(float(other)) {}

  static unsigned short encode(long double value, long double (*whole)(long double)) {
    if (value != value) return 0x7fff;
    int sign = signbit(value) ? 0x8000 : 0;
    if (value == 0 || isinf(value)) return sign | (value == 0 ? 0 : INFINITE);
    int exponent = max(ilogbl(value), 1 - BIAS);
    long units = fabsl(whole(ldexpl(value, FRACTION - exponent)));
    long magnitude = (long(exponent + BIAS - 1) << FRACTION) + units;
    bool rounds_outward = whole(sign ? -0.75L : 0.75L) != 0;
    return sign | (magnitude < INFINITE ? magnitude : INFINITE - !rounds_outward);
  }

  operator float() const {
    int magnitude = bits & 0x7fff, exponent = max(magnitude >> FRACTION, 1);
    float value = ldexpf(magnitude - ((exponent - 1) << FRACTION), exponent - BIAS - FRACTION);
    if (magnitude > INFINITE) return bits_as<float>(ExponentBits == 8 ? bits << 16 : 0x7fffffff);
    if (magnitude == INFINITE) value = HUGE_VALF;
    return bits >> 15 ? -value : value;
  }

  // Unlike a float, it clamps to the range of a narrow integer.
  template <class T, class = std::enable_if_t<is_integer<T>>> operator T() const {
    return exact() == exact() ? saturated<T>(exact()) : from_nan<T, Half>();
  }

  operator Raw<ExponentBits>() const { return {bits}; }

  long double exact() const { return float(*this); }
  friend Half operator+(Half a) { return a; }
  friend Half operator-(Half a) { return -float(a); }
  friend Half &operator++(Half &a) { return a += Half(1); }
  friend Half &operator--(Half &a) { return a -= Half(1); }
  friend Half operator++(Half &a, int) { return std::exchange(a, a + Half(1)); }
  friend Half operator--(Half &a, int) { return std::exchange(a, a - Half(1)); }
#define FCUDA_OPERATOR(op)                                                 \
  friend Half operator op(Half a, Half b) { return a.exact() op b.exact(); } \
  friend Half &operator op##=(Half &a, Half b) { return a = a op b; }
  FCUDA_OPERATOR(+) FCUDA_OPERATOR(-) FCUDA_OPERATOR(*) FCUDA_OPERATOR(/)
#undef FCUDA_OPERATOR
};

template <class H> struct alignas(4) Pair {
  H x, y;

  Pair() = default;
  Pair(H x, H y) : x(x), y(y) {}
  Pair(RawPair<H> raw) : x(bits_as<H>(raw.x)), y(bits_as<H>(raw.y)) {}
  operator RawPair<H>() const { return {x.bits, y.bits}; }

  // A comparison must hold for both halves, even that for "unequal".
#define FCUDA_OPERATOR(op) \
  friend bool operator op(Pair a, Pair b) { return a.x.exact() op b.x.exact() && a.y.exact() op b.y.exact(); }
  FCUDA_OPERATOR(==) FCUDA_OPERATOR(!=) FCUDA_OPERATOR(<) FCUDA_OPERATOR(<=) FCUDA_OPERATOR(>) FCUDA_OPERATOR(>=)
#undef FCUDA_OPERATOR

  friend Pair operator-(Pair a) { return {-a.x, -a.y}; }
#define FCUDA_OPERATOR(op)                                                   \
  friend Pair operator op(Pair a, Pair b) { return {a.x op b.x, a.y op b.y}; } \
  friend Pair &operator op##=(Pair &a, Pair b) { return a = a op b; }
  FCUDA_OPERATOR(+) FCUDA_OPERATOR(-) FCUDA_OPERATOR(*) FCUDA_OPERATOR(/)
#undef FCUDA_OPERATOR
};

// As IEEE 754's minimumNumber and maximumNumber: NaN loses, and -0 is less than +0.
inline float lesser(float a, float b) { return a == b && signbit(a) ? a : a == b ? b : fminf(a, b); }
inline float greater(float a, float b) { return -lesser(-a, -b); }

// An addend too small to show in the sum still decides a tie.
inline long double fused(long double a, long double b, long double c) {
  long double product = a * b, sum = product + c;
  return isfinite(sum) && sum == product && c ? nextafterl(sum, c * HUGE_VALL) : sum;
}

}  // namespace fcuda

using __half = fcuda::Half<5>;
using __half2 = fcuda::Pair<__half>;
using __nv_bfloat16 = fcuda::Half<8>;
using __nv_bfloat162 = fcuda::Pair<__nv_bfloat16>;
using __nv_half = __half;
using nv_half = __half;
using __nv_half2 = __half2;
using nv_half2 = __half2;
using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
using __half_raw = fcuda::Raw<5>;
using __half2_raw = fcuda::RawPair<__half>;
using __nv_bfloat16_raw = fcuda::Raw<8>;
using __nv_bfloat162_raw = fcuda::RawPair<__nv_bfloat16>;

#define FCUDA_HALF_CONSTANTS(suffix, H)                                                                  \
  const H CUDART_ZERO_##suffix = 0, CUDART_NEG_ZERO_##suffix = -0.0, CUDART_ONE_##suffix = 1,            \
          CUDART_INF_##suffix = HUGE_VAL, CUDART_NAN_##suffix = NAN,                                     \
          CUDART_MIN_DENORM_##suffix = fcuda::bits_as<H>(1), CUDART_MAX_NORMAL_##suffix = fcuda::bits_as<H>(H::INFINITE - 1);
FCUDA_HALF_CONSTANTS(FP16, __half) FCUDA_HALF_CONSTANTS(BF16, __nv_bfloat16)

#define FCUDA_TO_HALF(suffix, mode, whole, name, From, H) \
  FCUDA_API H name##_##suffix(From x) { return fcuda::bits_as<H>(H::encode(x, whole)); }
#define FCUDA_HALF_INTEGER(half, H, name, Integer)                      \
  FCUDA_EACH_ROUNDING(FCUDA_TO_HALF, __##name##2##half, Integer, H)     \
  FCUDA_EACH_ROUNDING(FCUDA_TO_INTEGER, __##half##2##name, H, Integer)

#define FCUDA_HALF_1(H, P, name, pair_name, result)  \
  FCUDA_API H name(H a) { return result; }           \
  FCUDA_API P pair_name(P a) { return {name(a.x), name(a.y)}; }
#define FCUDA_HALF_2(H, P, name, pair_name, result)  \
  FCUDA_API H name(H a, H b) { return result; }      \
  FCUDA_API P pair_name(P a, P b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define FCUDA_HALF_3(H, P, name, pair_name, result)      \
  FCUDA_API H name(H a, H b, H c) { return result; }     \
  FCUDA_API P pair_name(P a, P b, P c) { return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; }
#define FCUDA_HALF_OPERATION(H, P, name, pair_name, op)                                           \
  FCUDA_HALF_2(H, P, name, pair_name, a op b) FCUDA_HALF_2(H, P, name##_rn, pair_name##_rn, a op b) \
  FCUDA_HALF_2(H, P, name##_sat, pair_name##_sat, __saturatef(a op b))
#define FCUDA_HALF_EXTREME(H, P, name, function)           \
  FCUDA_HALF_2(H, P, name, name##2, fcuda::function(a, b)) \
  FCUDA_HALF_2(H, P, name##_nan, name##2_nan, __hisnan(a) || __hisnan(b) ? H(NAN) : name(a, b))
#define FCUDA_HALF_TEST(H, P, name, op)                                               \
  FCUDA_API bool __h##name(H a, H b) { return !isunordered(float(a), float(b)) && float(a) op float(b); } \
  FCUDA_API bool __h##name##u(H a, H b) { return isunordered(float(a), float(b)) || __h##name(a, b); } \
  FCUDA_PAIR_TEST(P, name) FCUDA_PAIR_TEST(P, name##u)
#define FCUDA_PAIR_TEST(P, name)                                                            \
  FCUDA_API P __h##name##2(P a, P b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
  FCUDA_API bool __hb##name##2(P a, P b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define FCUDA_HALF_MATH(H, P, name) FCUDA_HALF_1(H, P, h##name, h2##name, name##f(a))

#define FCUDA_HALF(half, H, P)                                                                    \
  FCUDA_API H __float2##half(float x) { return x; }                                               \
  FCUDA_API H __double2##half(double x) { return x; }                                             \
  FCUDA_API float __##half##2float(H x) { return x; }                                             \
  FCUDA_EACH_ROUNDING(FCUDA_TO_HALF, __float2##half, float, H)                                    \
  FCUDA_HALF_INTEGER(half, H, int, int) FCUDA_HALF_INTEGER(half, H, uint, unsigned)               \
  FCUDA_HALF_INTEGER(half, H, short, short) FCUDA_HALF_INTEGER(half, H, ushort, unsigned short)   \
  FCUDA_HALF_INTEGER(half, H, ll, long long) FCUDA_HALF_INTEGER(half, H, ull, unsigned long long) \
  FCUDA_BITS(__##half##_as_ushort, H, unsigned short) FCUDA_BITS(__ushort_as_##half, unsigned short, H) \
  FCUDA_BITS(__##half##_as_short, H, short) FCUDA_BITS(__short_as_##half, short, H)               \
  FCUDA_API P make_##half##2(H x, H y) { return {x, y}; }                                         \
  FCUDA_API P __halves2##half##2(H x, H y) { return {x, y}; }                                     \
  FCUDA_API P __##half##2##half##2(H x) { return {x, x}; }                                        \
  FCUDA_API P __float2##half##2_rn(float x) { return {x, x}; }                                    \
  FCUDA_API P __floats2##half##2_rn(float x, float y) { return {x, y}; }                          \
  FCUDA_API P __float22##half##2_rn(float2 v) { return {v.x, v.y}; }                              \
  FCUDA_API float2 __##half##22float2(P v) { return {v.x, v.y}; }                                 \
  FCUDA_API H __low2##half(P v) { return v.x; }                                                   \
  FCUDA_API H __high2##half(P v) { return v.y; }                                                  \
  FCUDA_API P __low2##half##2(P v) { return {v.x, v.x}; }                                         \
  FCUDA_API P __high2##half##2(P v) { return {v.y, v.y}; }                                        \
  FCUDA_API P __lows2##half##2(P a, P b) { return {a.x, b.x}; }                                   \
  FCUDA_API P __highs2##half##2(P a, P b) { return {a.y, b.y}; }                                  \
  FCUDA_API P __lowhigh2highlow(P v) { return {v.y, v.x}; }                                       \
  FCUDA_API float __low2float(P v) { return v.x; }                                                \
  FCUDA_API float __high2float(P v) { return v.y; }                                               \
  FCUDA_API bool __hisnan(H x) { return isnan(float(x)); }                                        \
  FCUDA_API int __hisinf(H x) { return isinf(float(x)) ? (float(x) < 0 ? -1 : 1) : 0; }           \
  FCUDA_HALF_OPERATION(H, P, __hadd, __hadd2, +) FCUDA_HALF_OPERATION(H, P, __hsub, __hsub2, -)   \
  FCUDA_HALF_OPERATION(H, P, __hmul, __hmul2, *) FCUDA_HALF_OPERATION(H, P, __hdiv, __h2div, /)   \
  FCUDA_HALF_EXTREME(H, P, __hmin, lesser) FCUDA_HALF_EXTREME(H, P, __hmax, greater)              \
  FCUDA_HALF_3(H, P, __hfma, __hfma2, fcuda::fused(a.exact(), b.exact(), c.exact()))              \
  FCUDA_HALF_3(H, P, __hfma_sat, __hfma2_sat, __saturatef(__hfma(a, b, c)))                       \
  FCUDA_HALF_3(H, P, __hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), H(0)))                \
  FCUDA_HALF_1(H, P, __hneg, __hneg2, -a) FCUDA_HALF_1(H, P, __habs, __habs2, fabsf(a))           \
  FCUDA_HALF_1(H, P, hrcp, h2rcp, 1 / float(a))                                                   \
  FCUDA_HALF_TEST(H, P, eq, ==) FCUDA_HALF_TEST(H, P, ne, !=) FCUDA_HALF_TEST(H, P, lt, <)        \
  FCUDA_HALF_TEST(H, P, le, <=) FCUDA_HALF_TEST(H, P, gt, >) FCUDA_HALF_TEST(H, P, ge, >=)        \
  FCUDA_HALF_MATH(H, P, sqrt) FCUDA_HALF_MATH(H, P, rsqrt) FCUDA_HALF_MATH(H, P, exp)             \
  FCUDA_HALF_MATH(H, P, exp2) FCUDA_HALF_MATH(H, P, exp10) FCUDA_HALF_MATH(H, P, log)             \
  FCUDA_HALF_MATH(H, P, log2) FCUDA_HALF_MATH(H, P, log10) FCUDA_HALF_MATH(H, P, sin)             \
  FCUDA_HALF_MATH(H, P, cos) FCUDA_HALF_MATH(H, P, tanh) FCUDA_HALF_MATH(H, P, floor)             \
  FCUDA_HALF_MATH(H, P, ceil) FCUDA_HALF_MATH(H, P, trunc) FCUDA_HALF_MATH(H, P, rint)

FCUDA_HALF(half, __half, __half2)
FCUDA_HALF(bfloat16, __nv_bfloat16, __nv_bfloat162)
