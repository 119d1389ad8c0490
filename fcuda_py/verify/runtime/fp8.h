// Floats of eight bits. A number is encoded by a search among the codes.
#pragma once
#include "halves.h"

using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace fcuda {

struct Fp8Format {
  int fraction, bias, last;  // the code after the last number is NaN in E4M3, and infinity in E5M2

  constexpr Fp8Format(__nv_fp8_interpretation_t name)
      : fraction(name == __NV_E4M3 ? 3 : 2), bias(name == __NV_E4M3 ? 7 : 15), last(name == __NV_E4M3 ? 126 : 123) {}

  // As if the numbers went on after the last.
  double magnitude(int code) const {
    int exponent = max(code >> fraction, 1);
    return ldexp(code - ((exponent - 1) << fraction), exponent - bias - fraction);
  }

  float decode(unsigned char bits) const {
    int code = bits & 127;
    float value = code <= last ? magnitude(code) : code == 124 ? HUGE_VALF : NAN;
    return bits >> 7 ? -value : value;
  }

  unsigned char encode(double value, __nv_saturation_t saturation) const {
    if (value != value) return 127;
    int code = 0, end = saturation == __NV_SATFINITE ? last : last + 1;
    for (; code < end; code++) {
      double middle = (magnitude(code) + magnitude(code + 1)) / 2;
      if (fabs(value) < middle || (fabs(value) == middle && code % 2 == 0)) break;
    }
    return signbit(value) ? code + 128 : code;
  }
};

template <__nv_fp8_interpretation_t Format> struct Fp8 {
  __nv_fp8_storage_t __x;

  Fp8() = default;
  template <class T, class = decltype(double(T()))>
  explicit Fp8(T value) : __x(Fp8Format(Format).encode(double(value), __NV_SATFINITE)) {}
  explicit operator float() const { return Fp8Format(Format).decode(__x); }
  explicit operator __half() const { return float(*this); }
  explicit operator __nv_bfloat16() const { return float(*this); }
  template <class T, class = std::enable_if_t<is_number<T>>> explicit operator T() const {
    return T(__half(float(*this)));
  }
};

template <class One> struct Fp8Pair {
  __nv_fp8x2_storage_t __x;

  Fp8Pair() = default;
  template <class V> explicit Fp8Pair(V v) : __x(One(v.x).__x + 256 * One(v.y).__x) {}
  explicit operator float2() const { return {float(bits_as<One>(__x)), float(bits_as<One>(__x >> 8))}; }
  explicit operator __half2() const { return __float22half2_rn(float2(*this)); }
};

template <class One> struct Fp8Quad {
  __nv_fp8x4_storage_t __x;

  Fp8Quad() = default;
  template <class V> explicit Fp8Quad(V v) : Fp8Quad(double2{v.x, v.y}, double2{v.z, v.w}) {}
  template <class V> explicit Fp8Quad(V low, V high) : __x(Fp8Pair<One>(low).__x + 65536u * Fp8Pair<One>(high).__x) {}
  explicit operator float4() const {
    float2 low = float2(bits_as<Fp8Pair<One>>(__x)), high = float2(bits_as<Fp8Pair<One>>(__x >> 16));
    return {low.x, low.y, high.x, high.y};
  }
};

}  // namespace fcuda

#define FCUDA_FP8(name, Format)                            \
  using __nv_fp8_##name = fcuda::Fp8<Format>;              \
  using __nv_fp8x2_##name = fcuda::Fp8Pair<__nv_fp8_##name>; \
  using __nv_fp8x4_##name = fcuda::Fp8Quad<__nv_fp8_##name>;
FCUDA_FP8(e4m3, __NV_E4M3) FCUDA_FP8(e5m2, __NV_E5M2)

#define FCUDA_TO_FP8(name, From)                                                                          \
  FCUDA_API __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(From x, __nv_saturation_t saturation,             \
                                                        __nv_fp8_interpretation_t format) {               \
    return fcuda::Fp8Format(format).encode(x, saturation);                                                \
  }
FCUDA_TO_FP8(float, float) FCUDA_TO_FP8(double, double) FCUDA_TO_FP8(halfraw, __half)

FCUDA_API __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
  return __half(fcuda::Fp8Format(format).decode(x));
}
