// Floats of eight bits. CUDA only converts them: it has no arithmetic on them.
#pragma once
#include "half.cuh"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

__device__ __nv_fp8_storage_t __nv_cvt_float_to_fp8(const float x, const __nv_saturation_t saturation, const __nv_fp8_interpretation_t format)
{
    const int digits = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15;
    const int largest = format == __NV_E4M3 ? 0x7e : 0x7b, dropped = 23 - digits;
    const unsigned bits = __float_as_uint(x), size = bits & 0x7fffffff;
    const unsigned to_even = (1 << (dropped - 1)) - 1 + (size >> dropped & 1);
    const int code = size >> 23 <= 127 - bias ? (int)rintf(fabsf(x) * (1 << (bias - 1 + digits)))
                                              : (int)((size + to_even) >> dropped) - ((127 - bias) << digits);
    if (x != x) return 0x7f;
    return bits >> 31 << 7 | __fcuda_min(code, largest + (saturation == __NV_NOSAT));
}

__device__ __half_raw __nv_cvt_fp8_to_halfraw(const __nv_fp8_storage_t x, const __nv_fp8_interpretation_t format)
{
    if ((x & 0x7f) > (format == __NV_E4M3 ? 0x7e : 0x7c)) return __half_raw{0x7fff};
    if (format == __NV_E5M2) return __half_raw{(unsigned short)(x << 8)};
    return __float2half(256 * __half2float(__ushort_as_half((x & 0x80) << 8 | (x & 0x7f) << 7)));
}

__device__ __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{ return __nv_cvt_float_to_fp8(fcuda_f64_to_f32_odd(x), saturation, format); }
__device__ __nv_fp8_storage_t __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{ return __nv_cvt_float_to_fp8(__half2float(x), saturation, format); }

#define AS_HALF_DOES(T) __device__ explicit operator T() const { return (T)(__half)*this; }

#define FP8(name, FORMAT)                                                                         \
    struct __nv_fp8_##name {                                                                      \
        __nv_fp8_storage_t __x;                                                                   \
        __nv_fp8_##name() = default;                                                              \
        __device__ explicit __nv_fp8_##name(double x) : __x(__nv_cvt_double_to_fp8(x, __NV_SATFINITE, FORMAT)) {} \
        template <class T> __device__ explicit __nv_fp8_##name(T x)                               \
            : __x(__nv_cvt_float_to_fp8((float)x, __NV_SATFINITE, FORMAT)) {}                     \
        __device__ explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, FORMAT); } \
        __device__ explicit operator float() const { return at(__x, 0); }                         \
        AS_HALF_DOES(bool) AS_HALF_DOES(char) AS_HALF_DOES(signed char) AS_HALF_DOES(unsigned char) \
        AS_HALF_DOES(short) AS_HALF_DOES(unsigned short) AS_HALF_DOES(int) AS_HALF_DOES(unsigned) \
        AS_HALF_DOES(long) AS_HALF_DOES(unsigned long) AS_HALF_DOES(long long)                    \
        AS_HALF_DOES(unsigned long long)                                                          \
        static __device__ float at(unsigned packed, int i)                                        \
        { return __half2float(__nv_cvt_fp8_to_halfraw(packed >> 8 * i, FORMAT)); }                \
        static __device__ unsigned pair(float low, float high)                                    \
        { return __nv_fp8_##name(low).__x | __nv_fp8_##name(high).__x << 8; }                     \
    };                                                                                            \
    struct __nv_fp8x2_##name {                                                                    \
        typedef __nv_fp8_##name One;                                                              \
        __nv_fp8x2_storage_t __x;                                                                 \
        __nv_fp8x2_##name() = default;                                                            \
        template <class Pair> __device__ explicit __nv_fp8x2_##name(Pair v)                       \
            : __x(One(v.x).__x | One(v.y).__x << 8) {}                                            \
        __device__ explicit operator float2() const { return {One::at(__x, 0), One::at(__x, 1)}; } \
    };                                                                                            \
    struct __nv_fp8x4_##name {                                                                    \
        typedef __nv_fp8_##name One;                                                              \
        __nv_fp8x4_storage_t __x;                                                                 \
        __nv_fp8x4_##name() = default;                                                            \
        __device__ explicit __nv_fp8x4_##name(float4 v) : __x(One::pair(v.x, v.y) | One::pair(v.z, v.w) << 16) {} \
        template <class Pair> __device__ explicit __nv_fp8x4_##name(Pair low, Pair high)          \
            : __x(__nv_fp8x2_##name(low).__x | (unsigned)__nv_fp8x2_##name(high).__x << 16) {}    \
        __device__ explicit operator float4() const                                               \
        { return {One::at(__x, 0), One::at(__x, 1), One::at(__x, 2), One::at(__x, 3)}; }          \
    };

FP8(e4m3, __NV_E4M3)
FP8(e5m2, __NV_E5M2)
